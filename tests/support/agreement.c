#include "tests/support/agreement.h"
#include "store/base/json.h"
#include <math.h>

static bool is_number(json_object *value)
{
    return json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double);
}

/* Members that may differ. Ties go by key in one engine and by arrival in the other, so a hit is
 * compared by its score and its sort values. */
static bool may_differ(const char *name, bool is_hit, agreement check)
{
    static const char *const names[] = {"took", "_shards", "_version", "_seq_no", "_primary_term", "terminated_early"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    if (is_hit)
        return strcmp(name, "sort") != 0 && (check == SAME_TOTAL || strcmp(name, "_score") != 0);
    return check == SAME_TOTAL && (strcmp(name, "aggregations") == 0 || strcmp(name, "max_score") == 0);
}

static bool agrees(json_object *ours, json_object *peers, agreement check)
{
    if (json_object_is_type(peers, json_type_double) && is_number(ours))
        return fabs(json_object_get_double(ours) - json_object_get_double(peers)) <=
               1e-5 * fabs(json_object_get_double(peers));
    bool same = json_object_get_type(ours) == json_object_get_type(peers);
    if (same && json_object_is_type(peers, json_type_array)) {
        same = json_list_count(ours) == json_list_count(peers);
        for (size_t i = 0; same && i < json_list_count(peers); i++)
            same = agrees(json_list_at(ours, i), json_list_at(peers, i), check);
    } else if (same && json_object_is_type(peers, json_type_object)) {
        const bool is_hit = json_object_object_get_ex(peers, "_score", NULL);
        json_object_object_foreach (peers, name, value)
            same = same && (may_differ(name, is_hit, check) || agrees(json_member(ours, name), value, check));
    } else {
        same = json_object_equal(ours, peers);
    }
    return same;
}

bool replies_agree(slice ours, slice peers, agreement check)
{
    arena memory = {0};
    error_info err;
    json_object *trees[2];
    const bool same = json_read_in(&trees[0], &memory, ours, &err) == STATUS_OK &&
                      json_read_in(&trees[1], &memory, peers, &err) == STATUS_OK && agrees(trees[0], trees[1], check);
    arena_free(&memory);
    return same;
}
