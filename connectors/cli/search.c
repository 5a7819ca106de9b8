/* `rowbridge search`: hits as a table, with the columns that the query is about first. */
#include "connectors/cli/grid.h"
#include "connectors/cli/query.h"
#include "store/base/names.h"
#include <ctype.h>
#include <stdio.h>

enum { PLAN_RANGES_SHOWN = 20 };

/* As the route takes it: "ts:desc,device:asc". */
static void add_sort(buffer *out, field_check *fields, const char *sort)
{
    for (slice rest = slice_of_string(sort), item; rest.size > 0;) {
        bool descending;
        slice_cut(&item, &rest, ',');
        const slice field = fields_resolve(fields, command_split_order(&descending, item));
        buffer_printf(out, "%s%.*s%s:%s", out->size ? "," : "", SLICE_ARGS(field), fields_sort_suffix(fields, field),
                      descending ? "desc" : "asc");
    }
}

static status aim(field_check *fields, const char *route, const char *shown, error_info *err)
{
    static const char *const passed_on[] = {"size", "from", "cursor", "plan", "timeout"};
    const arguments *args = &fields->call->args;
    session *s = fields->call->session;
    buffer sort = {0};
    if (arguments_flag(args, "sort") != NULL)
        add_sort(&sort, fields, arguments_flag(args, "sort"));

    session_target(s, fields->call->table, route);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        session_add_parameter(s, passed_on[i], arguments_flag(args, passed_on[i]));
    session_add_parameter(s, "_source_includes", shown);
    session_add_parameter(s, "track_total_hits", "true");
    session_add_parameter(s, "sort", sort.size > 0 ? buffer_string(&sort) : NULL);
    /* With no server to finish it later, an index that is being rebuilt is worth waiting for. */
    if (session_is_local(s) && arguments_flag(args, "timeout") == NULL)
        session_add_parameter(s, "timeout", "1d");
    const status rc = buffer_status(&sort, err);
    buffer_free(&sort);
    return rc;
}

static void print_plan(json_object *plan)
{
    const char *source = member_string(plan, "source");
    if (strcmp(source, "store") != 0) {
        display_aside("Plan: %s, because %s.", source, member_string(plan, "reason"));
        return;
    }
    const uint64_t ranges = member_count(plan, "ranges"), rows = member_count(plan, "rows_read");
    char read[64] = "";
    if (json_member(plan, "rows_read") != NULL)
        (void)snprintf(read, sizeof read, ", %s row%s read", display_count(rows).text, plural(rows));
    display_aside("Plan: store (%s key range%s%s), because %s.", display_count(ranges).text, plural(ranges), read,
                  member_string(plan, "reason"));
}

static status print_explanation(json_object *reply, error_info *err)
{
    json_object *plan = json_member(reply, "plan") ? json_member(reply, "plan") : reply;
    json_object *ranges = json_member(plan, "keys");
    print_plan(plan);
    grid g = {0};
    for (size_t i = 0; i < json_list_count(ranges) && i < PLAN_RANGES_SHOWN; i++) {
        grid_add_row(&g);
        grid_put_json(&g, "start", json_member(json_list_at(ranges, i), "start"));
        grid_put_json(&g, "stop", json_member(json_list_at(ranges, i), "stop"));
    }
    return grid_print(&g, err);
}

/* Whether the query names the field, or has a word of no field that its value holds. */
static bool is_relevant(const char *field, json_object *value, const char *typed)
{
    const char *const separators = " \t\"():+-";
    for (const char *word = typed + strspn(typed, separators); *word != 0; word += strspn(word, separators)) {
        char text[256];
        const size_t size = strcspn(word, separators);
        (void)snprintf(text, sizeof text, "%.*s", (int)size, word);
        const bool is_bare = word == typed || word[-1] != ':';
        word += size;
        const bool is_operator =
            strcmp(text, "AND") == 0 || strcmp(text, "OR") == 0 || strcmp(text, "NOT") == 0 || strcmp(text, "TO") == 0;
        if (*word == ':' ? names_agree(slice_of_string(text), slice_of_string(field))
                         : is_bare && !is_operator && value != NULL && !isdigit((uint8_t)text[0]) &&
                               strcasestr(json_object_get_string(value), text) != NULL)
            return true;
    }
    return false;
}

typedef struct asked {
    const char *query;  /* As typed. */
    const char *fields; /* To show, between commas; or NULL. */
} asked;

static void order_columns(grid *g, json_object *first_hit, const invocation *call, const asked *what)
{
    json_object *source = json_member(first_hit, "_source");
    for (slice rest = slice_of_string(what->fields ? what->fields : ""), item; rest.size > 0;) {
        slice_cut(&item, &rest, ',');
        const char *name = arena_string(call->memory, item);
        if (name != NULL && json_member(source, name) != NULL)
            grid_add_column(g, name);
    }
    if (source == NULL)
        return;
    json_object_object_foreach (source, field, value) {
        if (is_relevant(field, value, what->query))
            grid_add_column(g, field);
    }
}

static status print_hits(json_object *reply, const invocation *call, const asked *what, error_info *err)
{
    json_object *page = json_member(reply, "hits"), *hits = json_member(page, "hits");
    const size_t count = json_list_count(hits);
    const bool scored = count > 0 && !json_object_equal(json_member(json_list_at(hits, 0), "_score"),
                                                        json_member(json_list_at(hits, count - 1), "_score"));
    grid g = {0};
    for (size_t i = 0; i < count; i++) {
        json_object *hit = json_list_at(hits, i), *source = json_member(hit, "_source");
        char score[32];
        (void)snprintf(score, sizeof score, "%.2f", json_object_get_double(json_member(hit, "_score")));
        grid_add_row(&g);
        if (strpbrk(call->table, "*,") != NULL)
            grid_put_json(&g, "_index", json_member(hit, "_index"));
        grid_put_json(&g, "_id", json_member(hit, "_id"));
        if (scored)
            grid_put(&g, "_score", score);
        if (i == 0)
            order_columns(&g, hit, call, what);
        if (source == NULL)
            continue;
        json_object_object_foreach (source, field, value) {
            grid_put_json(&g, field, value);
        }
    }
    const status rc = grid_print(&g, err);
    const uint64_t total = member_count(json_member(page, "total"), "value");
    const uint64_t refused = member_count(json_member(reply, "plan"), "failed_rows");
    if (json_member(reply, "aggregations") != NULL)
        display_line("%s", (const char *)json_text(json_member(reply, "aggregations")).data);
    display_aside("%zu of %s hit%s in %s ms%s.", count, display_count(total).text, plural(total),
                  member_string(reply, "took"), count > 0 && count < total ? "; --size and --from show others" : "");
    print_plan(json_member(reply, "plan"));
    if (refused > 0)
        display_note("The index refused %s row%s, which this search may miss; see `rowbridge status`.",
                     display_count(refused).text, plural(refused));
    return rc;
}

static status search(invocation *call, error_info *err)
{
    const arguments *args = &call->args;
    field_check fields = {.call = call};
    asked what = {0};
    json_object *request, *reply;
    status rc = arguments_int(&(int64_t){0}, args, "size", 0, INT32_MAX, err);
    if (rc == STATUS_OK && (rc = arguments_int(&(int64_t){0}, args, "from", 0, INT32_MAX, err)) == STATUS_OK)
        rc = query_read_words(&what.query, call, (const char *const *)args->operands + 1, args->operand_count - 1, err);
    if (rc != STATUS_OK || (rc = command_connect(call, false, err)) != STATUS_OK ||
        (rc = query_make_request(&request, &fields, what.query, err)) != STATUS_OK)
        return rc;
    what.fields = fields_resolve_list(&fields, arguments_flag(args, "fields"));
    const bool explain = arguments_flag(args, "explain") != NULL;
    if ((rc = aim(&fields, explain ? "/_plan" : "/_search", what.fields, err)) != STATUS_OK)
        return rc;
    json_add_value(&call->body, request);
    if ((rc = command_call(&reply, call, "POST", err)) != STATUS_OK || call->json)
        return rc;
    return explain ? print_explanation(reply, err) : print_hits(reply, call, &what, err);
}

const command COMMAND_SEARCH = {
    .name = "search",
    .operands = "TABLE [QUERY]",
    .operands_least = 1,
    .operands_most = SIZE_MAX,
    .summary = "Search by a query string, or by a query in JSON (- is standard input)",
    .examples = "search events 'device:dev-7 AND level:error' --data data\n"
                "search events '\"disk full\"' --sort 'ts desc' --fields ts,message --data data\n"
                "search events 'device:dev-7' --explain --data data",
    .flags =
        (const flag_spec[]){
            {"explain", NULL, "show the plan and its key ranges, and run nothing"},
            {"size", "N", "how many hits; the default is 10"},
            {"from", "N", "pass over so many first"},
            {"cursor", "CURSOR", "go on after an earlier reply's last hit"},
            {"sort", "LIST", "such as 'ts desc,device'"},
            {"fields", "LIST", "show only these"},
            {"plan", "store|index", "force a side"},
            {"timeout", "TIME", "such as 5s"},
            {0},
        },
    .run = search,
};
