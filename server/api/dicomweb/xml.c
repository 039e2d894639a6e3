// DICOM JSON as the XML of PS3.19, annex A.1.
#include "server/api/dicomweb/bundle.h"

#include "protocol/portable.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void put_text(FILE *out, const char *text, size_t size) {
    for (const char *at = text; at < text + size; at++) {
        if (strchr("<>&\"\r", *at))
            fprintf(out, "&#%d;", *at);
        else if ((unsigned char)*at >= ' ' || *at == '\n' || *at == '\t') // XML has no others
            fputc(*at, out);
    }
}

static void put_name(FILE *out, const json_t *name) {
    static const char *const groups[] = {"Alphabetic", "Ideographic", "Phonetic"};
    static const char *const parts[] = {"FamilyName", "GivenName", "MiddleName", "NamePrefix",
                                        "NameSuffix"};
    for (size_t group = 0; group < VW_COUNT(groups); group++) {
        const char *text = json_string_value(json_object_get(name, groups[group]));
        if (!text)
            continue;
        fprintf(out, "<%s>", groups[group]);
        for (size_t part = 0; part < VW_COUNT(parts) && *text; part++) {
            size_t size = strcspn(text, "^");
            fprintf(out, "<%s>", parts[part]);
            put_text(out, text, size);
            fprintf(out, "</%s>", parts[part]);
            text += size + (text[size] == '^');
        }
        fprintf(out, "</%s>", groups[group]);
    }
}

static void put_set(FILE *out, const json_t *set);

static void put_value(FILE *out, const char *vr, size_t number, const json_t *value) {
    const char *element = strcmp(vr, "SQ") == 0   ? "Item"
                          : strcmp(vr, "PN") == 0 ? "PersonName"
                                                  : "Value";
    fprintf(out, "<%s number=\"%zu\">", element, number);
    if (*element == 'I')
        put_set(out, value);
    else if (*element == 'P')
        put_name(out, value);
    else if (json_is_number(value))
        json_dumpf(value, out, JSON_ENCODE_ANY);
    else if (json_is_string(value))
        put_text(out, json_string_value(value), json_string_length(value));
    fprintf(out, "</%s>", element);
}

static void put_set(FILE *out, const json_t *set) {
    const char *tag = NULL;
    json_t *attribute = NULL;
    json_object_foreach ((json_t *)set, tag, attribute) {
        const char *vr = "UN";
        const char *url = NULL;
        const char *binary = NULL;
        json_t *values = NULL;
        json_unpack(attribute, "{ss s?s s?s s?o}", "vr", &vr, "BulkDataURI", &url, "InlineBinary",
                    &binary, "Value", &values);
        fprintf(out, "<DicomAttribute tag=\"%s\" vr=\"", tag);
        put_text(out, vr, strlen(vr));
        fputs("\">", out);
        for (size_t i = 0; i < json_array_size(values); i++)
            put_value(out, vr, i + 1, json_array_get(values, i));
        if (binary)
            fprintf(out, "<InlineBinary>%s</InlineBinary>", binary);
        if (url) {
            fputs("<BulkData uri=\"", out);
            put_text(out, url, strlen(url));
            fputs("\"/>", out);
        }
        fputs("</DicomAttribute>", out);
    }
}

char *vw_native_xml(const json_t *attributes) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<NativeDicomModel xml:space=\"preserve\" "
          "xmlns=\"http://dicom.nema.org/PS3.19/models/NativeDICOM\">",
          out);
    put_set(out, attributes);
    fputs("</NativeDicomModel>\n", out);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}
