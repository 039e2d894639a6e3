#include "server/cli/volumes.h"

static void print_page(const json_t *page) {
    size_t index = 0;
    const json_t *entry = NULL;
    json_array_foreach (json_object_get(page, "volumes"), index, entry) {
        char prefix[256];
        const char *id = "";
        const char *date = "";
        const char *patient = "";
        json_unpack((json_t *)entry, "{ss s?s s?s}", "id", &id, "study_date", &date, "patient_id",
                    &patient);
        (void)snprintf(prefix, sizeof prefix, "%s  %-8s  %-16s  ", id, date, patient);
        vw_print_volume(prefix, entry);
    }
    json_int_t total = json_integer_value(json_object_get(page, "total"));
    if ((json_int_t)index < total)
        printf("%zu of %lld volumes; --offset and --limit show others\n", index, total);
}

static vw_status run(vw_arguments *arguments) {
    const char *data = NULL;
    bool as_json = false;
    vw_query query = {0};
    const vw_option options[] = {
        VW_DATA_OPTION(data),
        {"json", 0, VW_OPTION_FLAG, &as_json, NULL, "Print what GET /api/volumes gives"},
        {"offset", 0, VW_OPTION_COUNT, &query.offset, "N", "Skip this many"},
        {"limit", 0, VW_OPTION_COUNT, &query.limit, "N", "100 by default, and at most 1000"},
        {0},
    };
    VW_TRY(vw_parse_options(arguments, options));
    query.text = arguments->count ? arguments->words[0] : NULL;
    vw_store *store = NULL;
    json_t *page = NULL;
    VW_TRY(vw_open_existing_store(data, &store));
    vw_status status = vw_store_list(store, &query, &page);
    vw_store_close(store);
    VW_TRY(status);
    if (as_json)
        vw_print_json(page, JSON_INDENT(2));
    else
        print_page(page);
    json_decref(page);
    return vw_ok();
}

const vw_command vw_list_command = {
    "list", "[WORDS] [--data DIR]", "List or search the stored volumes", 0, 1, run,
};
