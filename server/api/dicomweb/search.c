// QIDO-RS. The store does the matching.
#include "server/store/search.h"

#include "server/api/dicomweb/bundle.h"
#include "server/export/dicom_json.h"
#include "server/import/dicom/tags.h"

#include <string.h>

enum { TAG_RETRIEVE_URL = 0x00081190 };

// A parameter that is given again makes a list.
static vw_status add_value(json_t *values, const char *name, const char *value) {
    const char *earlier = json_string_value(json_object_get(values, name));
    json_t *text = earlier ? json_sprintf("%s,%s", earlier, value) : json_string(value);
    return json_object_set_new(values, name, text) == 0
               ? vw_ok()
               : vw_fail(VW_INVALID, "the query must be UTF-8 text");
}

static vw_status search(const vw_visit *visit, json_t *values, json_t **results, bool *more) {
    const char *end = strrchr(visit->route->pattern, '/');
    vw_search query = {
        .level = strcmp(end, "/studies") == 0  ? VW_FIND_STUDIES
                 : strcmp(end, "/series") == 0 ? VW_FIND_SERIES
                                               : VW_FIND_INSTANCES,
        .study_uid = *visit->study ? visit->study : NULL,
        .series_uid = *visit->series ? visit->series : NULL,
        .matches = values,
    };
    VW_TRY(vw_number_parameter(visit, "offset", &query.offset));
    VW_TRY(vw_number_parameter(visit, "limit", &query.limit));
    VW_TRY(vw_flag_parameter(visit, "fuzzymatching", &query.fuzzy));
    const char *name = NULL;
    for (const char *value; (value = vw_http_next_parameter(visit->exchange, &name));)
        VW_TRY(add_value(values, name, value));
    query.include = json_string_value(json_object_get(values, "includefield"));
    return vw_store_search(visit->service->store, &query, results, more);
}

vw_status vw_search_dicom(vw_visit *visit) {
    json_t *values = json_object();
    json_t *results = NULL;
    bool more = false;
    vw_status status = search(visit, values, &results, &more);
    json_decref(values);
    VW_TRY(status);
    if (json_array_size(results) == 0) {
        json_decref(results);
        vw_http_respond(visit->exchange, 204, NULL, NULL);
        return vw_ok();
    }
    size_t index = 0;
    json_t *result = NULL;
    json_array_foreach (results, index, result) {
        char url[VW_RESOURCE_SIZE];
        vw_resource_url(visit, json_string_value(vw_first_value(result, TAG_STUDY_INSTANCE_UID)),
                        json_string_value(vw_first_value(result, TAG_SERIES_INSTANCE_UID)),
                        json_string_value(vw_first_value(result, TAG_SOP_INSTANCE_UID)), url);
        vw_dicom_json_set(result, TAG_RETRIEVE_URL, "UR", url);
    }
    if (more)
        vw_http_add_header(visit->exchange, "Warning",
                           "299 voxwire: There are additional results that can be requested");
    return vw_answer_attributes(visit, 200, results);
}
