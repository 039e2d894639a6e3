// The atoms of PDB and PQR files.
//
// gemmi's PDB reader takes a damaged coordinate for 0, cuts the long residue names and numbers that
// simulation programs write, and does not know PQR, so these few columns are read here.
#include "server/molecule/read/records.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LINE = 80, MOST_WORDS = 13 };

typedef struct word {
    const char *text;
    size_t length;
} word;

// Columns count from 1, as in the format's description.
static word columns(const char *line, size_t first, size_t last) {
    return (word){line + first - 1, last - first + 1};
}

static bool number_of(word field, double *number) {
    return vw_read_number(field.text, field.length, number);
}

static vw_status name_of(word field, char name[VW_NAME_SIZE]) {
    return vw_set_name(name, field.text, field.length);
}

// Before 1996, columns 73-80 held the entry's code and a line number.
static bool has_line_number(const char *line) {
    return isdigit((unsigned char)line[79]) && line[78] != '+' && line[78] != '-';
}

static vw_status read_columns(const char *line, vw_record *record) {
    for (size_t axis = 0; axis < 3; axis++)
        if (!number_of(columns(line, 31 + 8 * axis, 38 + 8 * axis), &record->center[axis]))
            return vw_fail(VW_INVALID, "columns %zu-%zu do not hold the atom's %c coordinate",
                           31 + 8 * axis, 38 + 8 * axis, "xyz"[axis]);
    double occupancy = 1;
    record->occupancy = number_of(columns(line, 55, 60), &occupancy) ? (float)occupancy : 1;
    record->alternate = line[16] == ' ' ? '\0' : line[16];
    record->wide_symbol = isalpha((unsigned char)line[12]) && line[15] == ' ';
    // Column 21 is the fourth letter of TIP3 and the like, or the first of a two-letter chain.
    VW_TRY(name_of(columns(line, 18, 21), record->residue));
    bool long_chain = line[20] != ' ' && line[21] != ' ' && !vw_is_water(record->residue);
    if (long_chain)
        VW_TRY(name_of(columns(line, 18, 20), record->residue));
    VW_TRY(name_of(columns(line, long_chain ? 21 : 22, 22), record->chain));
    VW_TRY(name_of(columns(line, 13, 16), record->name));
    VW_TRY(name_of(columns(line, 23, 27), record->number));
    if (has_line_number(line))
        return vw_ok();
    char symbol[VW_NAME_SIZE];
    VW_TRY(name_of(columns(line, 77, 78), symbol));
    (void)vw_find_element(symbol, record->element);
    return record->chain[0] ? vw_ok() : name_of(columns(line, 73, 76), record->chain);
}

// Also splits numbers that have run together, as in "-12.345-100.250".
static size_t split(const char *line, word words[MOST_WORDS]) {
    size_t count = 0;
    for (line += strspn(line, " \t"); *line && count < MOST_WORDS; line += strspn(line, " \t")) {
        size_t length = strcspn(line, " \t"), digits = strspn(line + 1, "0123456789.") + 1;
        if (line[digits] == '-' && memchr(line, '.', digits))
            length = digits;
        words[count++] = (word){line, length};
        line += length;
    }
    return count;
}

// After the record's name: serial, atom, residue, an optional chain, residue number, x, y, z,
// charge, radius, and an optional element.
static vw_status read_words(const char *line, vw_record *record) {
    word words[MOST_WORDS];
    size_t count = split(line + strspn(line, "ATOMHE"), words);
    char symbol[VW_NAME_SIZE];
    if (count > 9 && !VW_FAILED(name_of(words[count - 1], symbol)) &&
        vw_find_element(symbol, record->element))
        count--;
    double charge = 0;
    bool sound = count == 9 || count == 10;
    for (size_t axis = 0; sound && axis < 3; axis++)
        sound = number_of(words[count - 5 + axis], &record->center[axis]);
    if (!sound || !number_of(words[count - 2], &charge) ||
        !number_of(words[count - 1], &record->radius) || record->radius < 0)
        return vw_fail(VW_INVALID, "an atom of a PQR file ends in x, y, z, charge and radius");
    word chain = count == 10 ? words[3] : (word){"", 0}, number = words[count - 6];
    if (count == 9 && isalpha((unsigned char)*number.text)) { // as in "A1000"
        chain = (word){number.text++, 1};
        number.length--;
    }
    VW_TRY(name_of(words[1], record->name));
    VW_TRY(name_of(words[2], record->residue));
    VW_TRY(name_of(chain, record->chain));
    return name_of(number, record->number);
}

// A PDB file has its occupancy and B-factor in fixed columns with two decimals each, or lacks them.
static bool is_pqr(const char *line, const char *padded) {
    vw_record trial = {0};
    bool fixed = padded[34] == '.' && padded[42] == '.' && padded[50] == '.' && padded[57] == '.' &&
                 padded[63] == '.' && !isdigit((unsigned char)padded[66]);
    return !fixed && !VW_FAILED(read_words(line, &trial));
}

static vw_status read_atom(const char *line, uint32_t model, vw_records *records) {
    char padded[LINE + 1];
    size_t length = strnlen(line, LINE);
    memset(padded, ' ', LINE);
    memcpy(padded, line, length);
    padded[LINE] = '\0';
    if (records->count == 0)
        records->format = is_pqr(line, padded) ? "pqr" : "pdb";
    vw_record record = {.radius = -1, .occupancy = 1, .model = model, .hetero = line[0] == 'H'};
    if (strcmp(records->format, "pqr") == 0)
        VW_TRY(read_words(line, &record));
    else if (length < 54)
        return vw_fail(VW_INVALID, "the line ends before the atom's coordinates do, in column 54");
    else
        VW_TRY(read_columns(padded, &record));
    return vw_add_record(records, &record);
}

static bool starts_with(const char *line, const char *start) {
    return strncmp(line, start, strlen(start)) == 0;
}

vw_status vw_read_pdb(char *text, vw_records *records) {
    uint32_t model = 0;
    const char *line = NULL;
    for (size_t number = 1; (line = vw_next_line(&text)); number++) {
        bool started = records->count && records->list[records->count - 1].model == model;
        line += strspn(line, " \t\xEF\xBB\xBF"); // joined files keep their byte order marks
        if (*line && !isprint((unsigned char)*line) &&
            (strstr(line, "ATOM") || strstr(line, "HETATM")))
            return vw_at_line(vw_fail(VW_INVALID, "stray bytes stand before the atom's record"),
                              number);
        if ((starts_with(line, "ATOM") && !isalpha((unsigned char)line[4])) ||
            starts_with(line, "HETATM"))
            VW_TRY(vw_at_line(read_atom(line, model, records), number));
        // Some programs part the frames of a trajectory with END alone.
        else if (started && (starts_with(line, "END") || starts_with(line, "MODEL")))
            model += !starts_with(line, "ENDROOT") && !starts_with(line, "ENDBRANCH");
    }
    return vw_ok();
}
