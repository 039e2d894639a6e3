// Elements from names, and radii from elements or from the user's rules.
#include "server/disk/disk.h"
#include "server/molecule/read/records.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_RULES = 100000 };

// Ions as CHARMM names them. Other programs name an ion and its residue by the element.
static const char *const ions[][2] = {{"SOD", "Na"}, {"POT", "K"},  {"CLA", "Cl"}, {"CAL", "Ca"},
                                      {"CES", "Cs"}, {"LIT", "Li"}, {"RUB", "Rb"}, {"BAR", "Ba"}};

bool vw_is_water(const char *residue) {
    static const char *const names[] = {"HOH",  "DOD", "WAT", "H2O", "SOL", "TIP",  "TIP3", "TIP4",
                                        "TIP5", "TP3", "T3P", "T4P", "SPC", "SPCE", "OPC"};
    for (size_t i = 0; i < VW_COUNT(names); i++)
        if (strcasecmp(residue, names[i]) == 0)
            return true;
    return false;
}

// The first run of letters: "HB" of "1HB2", "NA" of "Na+".
static void letters_of(const char *name, char letters[VW_NAME_SIZE]) {
    size_t count = 0;
    for (name += strspn(name, "0123456789"); isalpha((unsigned char)*name); name++)
        letters[count++] = (char)toupper((unsigned char)*name);
    letters[count] = '\0';
}

void vw_infer_element(vw_record *record) {
    char name[VW_NAME_SIZE] = "", residue[VW_NAME_SIZE] = "";
    if (record->element[0])
        return;
    letters_of(record->name, name);
    letters_of(record->residue, residue);
    if (strcmp(name, residue) == 0) {
        const char *symbol = name;
        for (size_t i = 0; i < VW_COUNT(ions); i++)
            symbol = strcmp(name, ions[i][0]) == 0 ? ions[i][1] : symbol;
        if (vw_find_element(symbol, record->element))
            return;
    }
    // CA, CD, HG and NE are parts of amino acids far more often than metals or neon.
    const char one[2] = {name[0]}, two[3] = {name[0], name[1]};
    bool organic = name[0] && strchr("HDCNOSP", name[0]);
    bool wide = !organic || strcmp(two, "CL") == 0 || (record->hetero && record->wide_symbol);
    if ((strcmp(name, "SE") == 0 || (wide && !vw_is_standard_residue(record->residue))) &&
        vw_find_element(two, record->element))
        return;
    if (organic || (name[0] && strchr("FIB", name[0])))
        (void)vw_find_element(one, record->element);
}

static int by_names(const void *a, const void *b) {
    const vw_radius_rule *first = a, *second = b;
    int order = strcasecmp(first->residue, second->residue);
    return order ? order : strcasecmp(first->name, second->name);
}

static vw_status add_rule(char *line, vw_radii *radii) {
    char *words[4], *rest = NULL, element[4];
    size_t count = 0;
    line[strcspn(line, "#")] = '\0';
    while (count < 4 && (words[count] = strtok_r(count ? NULL : line, " \t,;", &rest)))
        count++;
    if (count == 0 || (radii->count == 0 && strcasecmp(words[count - 1], "radius") == 0))
        return vw_ok();
    vw_radius_rule rule = {0};
    if (count < 2 || count > 3 || (count == 2 && !vw_find_element(words[0], element)) ||
        !vw_read_number(words[count - 1], strlen(words[count - 1]), &rule.radius) ||
        rule.radius < 0 || rule.radius > 100 ||
        strspn(words[count - 2], "0123456789") == strlen(words[count - 2]))
        return vw_fail(VW_INVALID, "a rule is like \"C 1.7\" or \"ALA CB 1.9\", with a decimal "
                                   "point and a radius up to 100");
    VW_TRY(vw_set_name(rule.name, words[count - 2], strlen(words[count - 2])));
    if (count == 3)
        VW_TRY(vw_set_name(rule.residue, words[0], strlen(words[0])));
    if (radii->count == MOST_RULES)
        return vw_fail(VW_LIMIT, "there may be at most %d rules", MOST_RULES);
    if (!vw_grow(&radii->rules, radii->count, sizeof rule))
        return vw_no_memory();
    radii->rules[radii->count++] = rule;
    return vw_ok();
}

vw_status vw_read_radii(char *text, vw_radii *radii) {
    char *line = NULL;
    for (size_t number = 1; (line = vw_next_line(&text)); number++)
        VW_TRY(vw_at_line(add_rule(line, radii), number));
    if (radii->count == 0)
        return vw_fail(VW_INVALID, "it holds no radii");
    qsort(radii->rules, radii->count, sizeof *radii->rules, by_names);
    for (const vw_radius_rule *rule = radii->rules + 1; rule < radii->rules + radii->count; rule++)
        if (by_names(rule - 1, rule) == 0 && rule[-1].radius != rule->radius)
            return vw_fail(VW_INVALID, "it gives %s two different radii", rule->name);
    return vw_ok();
}

vw_status vw_radius_of(const vw_radii *radii, const vw_record *record, double *radius) {
    const char *const keys[][2] = {
        {record->residue, record->name}, {"*", record->name}, {"", record->element}};
    for (size_t i = !record->residue[0]; radii->count && i < VW_COUNT(keys); i++) {
        vw_radius_rule key = {0};
        memcpy(key.residue, keys[i][0], strlen(keys[i][0]));
        memcpy(key.name, keys[i][1], strlen(keys[i][1]));
        const vw_radius_rule *rule =
            bsearch(&key, radii->rules, radii->count, sizeof key, by_names);
        if (rule) {
            *radius = rule->radius;
            return vw_ok();
        }
    }
    if (record->radius < 0 && !record->element[0])
        return vw_fail(VW_INVALID,
                       "the element of atom %s in %s %s%s%s is unknown: fill in the file's element "
                       "column, or give \"%s %s RADIUS\" in a --radii file",
                       record->name, record->residue, record->number,
                       record->chain[0] ? " of chain " : "", record->chain, record->residue,
                       record->name);
    *radius = record->radius >= 0 ? record->radius : vw_van_der_waals_radius(record->element);
    return vw_ok();
}
