// Tables of balls: columns x, y, z and r, as programs and spreadsheets write them.
#include "server/molecule/read/records.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST_COLUMNS = 256, MOST_HEADER_BYTES = 4096 };

typedef enum role { X, Y, Z, RADIUS, CHAIN, NUMBER, INSERTION, RESIDUE, ATOM, ELEMENT, ROLES } role;

static const char *const headings[ROLES][3] = {{"x"},     {"y"},
                                               {"z"},     {"r", "radius"},
                                               {"chain"}, {"resseq", "residue_number"},
                                               {"icode"}, {"resname", "residue"},
                                               {"atom"},  {"element"}};

typedef struct layout {
    char separator; // a space stands for any run of blanks
    int places[ROLES];
    int columns; // in the header; 0 without one
} layout;

static char separator_of(const char *line) {
    for (const char *separator = "\t;,|"; *separator; separator++)
        if (strchr(line, *separator))
            return *separator;
    return ' ';
}

// Cuts a line into its cells, without their quotes or the blanks round them.
static int split(char *line, char separator, char *cells[MOST_COLUMNS]) {
    int count = 0;
    for (bool more = true; more && count < MOST_COLUMNS;) {
        line += strspn(line, separator == '\t' ? " " : " \t");
        if (!*line && separator == ' ')
            break;
        char *end = cells[count++] = line;
        for (bool quoted = false; *line; line++) {
            if (!quoted && (*line == separator || (separator == ' ' && *line == '\t')))
                break;
            if (*line == '"')
                quoted = !quoted;
            else
                *end++ = *line;
        }
        more = *line++ != '\0';
        while (end > cells[count - 1] && end[-1] == ' ')
            end--;
        *end = '\0';
    }
    return count;
}

// Returns how many of x, y, z and r a line names. `repeated` gets a role that it names twice.
static int read_header(const char *line, layout *table, int *repeated) {
    char copy[MOST_HEADER_BYTES], *cells[MOST_COLUMNS];
    (void)snprintf(copy, sizeof copy, "%s", line + strspn(line, "# "));
    table->separator = separator_of(copy);
    table->columns = split(copy, table->separator, cells);
    int found = 0;
    *repeated = -1;
    for (int i = 0; i < ROLES; i++) {
        table->places[i] = -1;
        for (int place = 0; place < table->columns; place++)
            for (const char *const *name = headings[i]; *name; name++)
                if (strcasecmp(cells[place], *name) == 0) {
                    *repeated = table->places[i] >= 0 ? i : *repeated;
                    table->places[i] = place;
                }
        found += i <= RADIUS && table->places[i] >= 0;
    }
    return found;
}

bool vw_is_balls_header(const char *line) {
    layout table;
    int repeated = 0;
    return read_header(line, &table, &repeated) == 4;
}

static bool read_cell(const layout *table, char *cell, double *number) {
    char *comma = table->separator == ',' ? NULL : strchr(cell, ',');
    if (comma && !strchr(cell, '.'))
        *comma = '.';
    return vw_read_number(cell, strlen(cell), number);
}

static vw_status read_names(const layout *table, char *const *cells, int count, vw_record *record) {
    char names[ROLES][VW_NAME_SIZE] = {0};
    for (int i = CHAIN; i < ROLES; i++) {
        int place = table->places[i];
        if (place >= 0 && place < count && strcmp(cells[place], ".") != 0)
            VW_TRY(vw_set_name(names[i], cells[place], strlen(cells[place])));
    }
    char number[2 * VW_NAME_SIZE];
    (void)snprintf(number, sizeof number, "%s%s", names[NUMBER], names[INSERTION]);
    memcpy(record->chain, names[CHAIN], VW_NAME_SIZE);
    memcpy(record->residue, names[RESIDUE], VW_NAME_SIZE);
    memcpy(record->name, names[ATOM], VW_NAME_SIZE);
    (void)vw_find_element(names[ELEMENT], record->element);
    return vw_set_name(record->number, number, strlen(number));
}

static vw_status read_row(const layout *table, char *line, vw_records *records) {
    char *cells[MOST_COLUMNS];
    int count = split(line, table->separator, cells);
    while (count > 0 && !*cells[count - 1])
        count--;
    if (!table->columns && count != 4)
        return vw_fail(VW_INVALID, "a table without a header has just the columns x, y, z and r");
    if (table->columns && count > table->columns)
        return vw_fail(VW_INVALID, "the row has %d cells, but the header has %d", count,
                       table->columns);
    if (count > 0 && (strcasecmp(cells[0], "total") == 0 || strcasecmp(cells[0], "sum") == 0))
        return vw_fail(VW_INVALID, "a row of totals is not a ball: remove it");
    double values[4];
    for (int i = X; i <= RADIUS; i++) {
        int place = table->places[i];
        char *cell = place >= 0 && place < count ? cells[place] : (char[1]){""};
        char shown[VW_NAME_SIZE];
        if (read_cell(table, cell, &values[i]))
            continue;
        (void)vw_set_name(shown, cell, strlen(cell));
        return vw_fail(VW_INVALID, "%s is \"%s\", which is not a number", headings[i][0], shown);
    }
    if (values[RADIUS] < 0)
        return vw_fail(VW_INVALID, "the radius is negative");
    vw_record record = {{values[X], values[Y], values[Z]}, values[RADIUS], .occupancy = 1};
    VW_TRY(read_names(table, cells, count, &record));
    return vw_add_record(records, &record);
}

// Spreadsheets write their errors as #DIV/0!, #NAME? and #N/A, which are cells and not comments.
static void cut_comment(char *line) {
    char *mark = strchr(line, '#');
    if (!mark || strncmp(mark, "#N/A", 4) == 0)
        return;
    size_t length = 1 + strspn(mark + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    if (length == 1 || (mark[length] != '!' && mark[length] != '?'))
        *mark = '\0';
}

static bool is_bare_row(const char *line) {
    line += strspn(line, " \t\"");
    return *line && strchr("+-.0123456789", *line) &&
           strspn(line, "+-.0123456789eE \t,;|\"") == strcspn(line, "#");
}

vw_status vw_read_balls(char *text, vw_records *records) {
    records->format = "balls";
    layout table = {0};
    bool started = false;
    char *line = NULL;
    for (size_t number = 1; (line = vw_next_line(&text)); number++) {
        int repeated = -1, named = started ? 0 : read_header(line, &table, &repeated);
        if (named >= 3 && (named < 4 || repeated >= 0))
            return vw_at_line(vw_fail(VW_INVALID, "the header must name x, y, z and r, once each"),
                              number);
        if (!started && !named && is_bare_row(line)) {
            cut_comment(line);
            table = (layout){separator_of(line), {0, 1, 2, 3, -1, -1, -1, -1, -1, -1}, 0};
            started = true;
        }
        // Under a header, a name in a row may hold the mark too.
        if (!table.columns || line[strspn(line, " \t\"")] == '#')
            cut_comment(line);
        if (started && line[strspn(line, " \t,;|\"")])
            VW_TRY(vw_at_line(read_row(&table, line, records), number));
        started |= named == 4;
    }
    return vw_ok();
}
