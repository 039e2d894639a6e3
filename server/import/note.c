#include "server/import/note.h"

#include <ctype.h>
#include <string.h>

static bool is_word(const char *text) {
    for (const char *c = text; *c; c++)
        if (!isgraph((unsigned char)*c))
            return false;
    return *text;
}

static void append(char note[VW_NOTE_SIZE], const char *key, const char *value) {
    size_t used = strlen(note);
    if (is_word(value) && used + 1 + strlen(key) + strlen(value) < VW_NOTE_SIZE)
        (void)snprintf(note + used, VW_NOTE_SIZE - used, " %s%s", key, value);
}

void vw_note_write(const vw_description *description, char note[VW_NOTE_SIZE]) {
    char unspaced[4] = {0};
    for (int axis = 0, count = 0; axis < 3; axis++)
        if (description->spacing_mm[axis] == 0)
            unspaced[count++] = "xyz"[axis];
    (void)snprintf(note, VW_NOTE_SIZE, "voxwire%s%s", description->lossy ? " lossy" : "",
                   description->inverted ? " inverted" : "");
    append(note, "unspaced=", unspaced);
    append(note, "modality=", description->modality);
    append(note, "units=", description->units);
}

void vw_note_read(const char *note, vw_description *description) {
    char words[VW_NOTE_SIZE];
    char *rest = NULL;
    if (strncmp(note, "voxwire ", 8) != 0)
        return;
    (void)snprintf(words, sizeof words, "%s", note);
    for (char *word = strtok_r(words, " ", &rest); word && is_word(word);
         word = strtok_r(NULL, " ", &rest)) {
        char unspaced[4] = {0};
        description->lossy |= strcmp(word, "lossy") == 0;
        description->inverted |= strcmp(word, "inverted") == 0;
        (void)sscanf(word, "modality=%16s", description->modality);
        (void)sscanf(word, "units=%64s", description->units);
        (void)sscanf(word, "unspaced=%3[xyz]", unspaced);
        for (const char *axis = unspaced; *axis; axis++)
            description->spacing_mm[*axis - 'x'] = 0;
    }
}
