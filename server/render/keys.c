#include "server/render/keys.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const json_t *vw_given(const json_t *object, const char *name) {
    const json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

bool vw_read_numbers(const json_t *json, size_t count, double most, double *numbers) {
    if (json_array_size(json) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const json_t *number = json_array_get(json, i);
        numbers[i] = json_number_value(number);
        if (!json_is_number(number) || !(fabs(numbers[i]) <= most))
            return false;
    }
    return true;
}

vw_status vw_fail_quoting(const char *problem, const char *text) {
    char quoted[41];
    size_t length = strnlen(text, sizeof quoted - 1);
    for (size_t i = 0; i < length; i++)
        quoted[i] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
    quoted[length] = '\0';
    return vw_fail(VW_INVALID, "%s \"%s\"", problem, quoted);
}

static vw_status read_choice(const json_t *json, const vw_key *key) {
    char choices[128] = "";
    for (size_t i = 0; i < key->count; i++) {
        if (json_is_string(json) && strcmp(json_string_value(json), key->names[i]) == 0) {
            *(int *)key->value = (int)i;
            return vw_ok();
        }
        size_t used = strlen(choices);
        (void)snprintf(choices + used, sizeof choices - used, "%s%s", i ? ", " : "", key->names[i]);
    }
    return vw_fail(VW_INVALID, "%s is one of %s", key->name, choices);
}

static vw_status read_numbers(const json_t *json, const vw_key *key) {
    bool whole = key->kind == VW_KEY_WHOLES;
    bool sound = key->count == 1 || json_array_size(json) == key->count;
    for (size_t i = 0; sound && i < key->count; i++) {
        const json_t *element = key->count == 1 ? json : json_array_get(json, i);
        double number = json_number_value(element);
        sound = json_is_number(element) && number >= key->least && number <= key->most &&
                (!whole || number == floor(number));
        if (sound && whole)
            ((int *)key->value)[i] = (int)number;
        else if (sound)
            ((double *)key->value)[i] = number;
    }
    if (sound)
        return vw_ok();
    if (key->count == 1)
        return vw_fail(VW_INVALID, "%s is a %snumber from %g to %g", key->name,
                       whole ? "whole " : "", key->least, key->most);
    return vw_fail(VW_INVALID, "%s is an array of %zu %snumbers from %g to %g", key->name,
                   key->count, whole ? "whole " : "", key->least, key->most);
}

static vw_status read_key(const json_t *json, const vw_key *key) {
    if (key->kind == VW_KEY_OTHER || json_is_null(json))
        return vw_ok();
    if (key->kind == VW_KEY_CHOICE)
        return read_choice(json, key);
    if (key->kind != VW_KEY_FLAG)
        return read_numbers(json, key);
    if (!json_is_boolean(json))
        return vw_fail(VW_INVALID, "%s is true or false", key->name);
    *(bool *)key->value = json_is_true(json);
    return vw_ok();
}

vw_status vw_read_keys(const json_t *object, const char *what, const vw_key *keys) {
    if (object && !json_is_object(object))
        return vw_fail(VW_INVALID, "%s is a JSON object", what);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)object, name, value) {
        const vw_key *key = keys;
        while (key->name && strcmp(key->name, name) != 0)
            key++;
        VW_TRY(vw_in_context(
            key->name ? read_key(value, key) : vw_fail_quoting("unknown key", name), what));
    }
    return vw_ok();
}
