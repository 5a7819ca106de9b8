#include "tests/support/lifecycle.h"
#include "connectors/backends.h"
#include <stdlib.h>

#define ARCHIVE "/archive"

typedef struct step step;
struct step {
    bool (*run)(client *c, fault_env *machine, const step *s);
    const char *request, *body;
    int status_if_done_before;
};

static bool call(client *c, fault_env *machine, const step *s)
{
    (void)machine;
    const int http_status = client_call(c, s->request, s->body);
    if (http_status == s->status_if_done_before)
        return true;
    const char *job_state = http_status < 300 ? client_string(c, "state") : NULL;
    return http_status < 300 && !json_object_get_boolean(client_json(c, "errors")) &&
           (job_state == NULL || strcmp(job_state, "done") == 0);
}

static bool replace(client *c, fault_env *machine, const step *s)
{
    (void)machine;
    if (client_call(c, "POST /a/_replacement", "{'settings':{'rowkey':{'parts':['n'],'salt':{'buckets':3}}}}") != 200)
        return false;
    const int id = (int)client_int(c, "replacement");
    return client_call(c, client_format(c, "POST /a/_import?replacement=%d", id), s->body) == 200 &&
           client_int(c, "failed") == 0 && client_call(c, client_format(c, "POST /a/_replacement/%d", id), NULL) == 200;
}

static bool back_up(client *c, fault_env *machine, const step *s)
{
    (void)s;
    env *e = fault_env_base(machine);
    api_reply reply = {0};
    env_file *file = NULL;
    error_info err;
    const bool done =
        api_handle(client_api(c), &reply, &(api_request){.method = "GET", .target = SLICE_LITERAL("/a/_backup")},
                   &err) == STATUS_OK &&
        reply.http_status == 200 && e->open(e, &file, ARCHIVE, ENV_CREATE, &err) == STATUS_OK &&
        file->write(file, buffer_slice(&reply.body), 0, &err) == STATUS_OK;
    env_file_close(file);
    buffer_free(&reply.body);
    return done;
}

static bool restore(client *c, fault_env *machine, const step *s)
{
    (void)s;
    env *e = fault_env_base(machine);
    env_file *file;
    slice archive;
    error_info err;
    const bool done = e->open(e, &file, ARCHIVE, ENV_READ, &err) == STATUS_OK &&
                      file->map(file, &archive, &err) == STATUS_OK &&
                      client_send(c, "POST", SLICE_LITERAL("/_restore?replace"), archive) == 200;
    env_file_close(file);
    return done;
}

/* A client cannot take an engine that fails to open, so the one that meets the faults is opened beside it. */
static bool restart(client *c, fault_env *machine, const step *s)
{
    (void)s;
    client_stop(c);
    engine *eng;
    error_info err;
    if (backends_open_engine(&eng, &(backends_options){.env = fault_env_base(machine), .dir = LIFECYCLE_DIR}, &err) ==
        STATUS_OK)
        (void)engine_open_tables(eng, &err);
    engine_close(eng);
    fault_env_spare_calls(machine, true);
    client_start(c);
    fault_env_spare_calls(machine, false);
    return true;
}

#define PUT(id, fields) "{'index':{'_id':'" id "'}}\n{" fields "}\n"
#define DELETE(id) "{'delete':{'_id':'" id "'}}\n"
#define FLUSH {call, "POST /a/_flush"}

static const step STEPS[] = {
    {call, "PUT /a",
     "{'settings':{'flush_size':'1kb'},'mappings':{'properties':{'n':{'type':'long'},'msg':{'type':'text'}}}}", 400},
    {call, "POST /a/_bulk", PUT("1", "'n':1,'msg':'red foxes'") PUT("2", "'n':2,'msg':'red dog'") PUT("3", "'n':3")},
    FLUSH,
    {call, "PUT /a/_doc/4", "{'n':4,'msg':'red bird','new':'field'}"},
    {call, "GET /a/_search?q=msg:red"},
    {call, "POST /a/_update/1", "{'doc':{'n':10}}"},
    FLUSH,
    {call, "PUT /b", "{'settings':{'ttl':'1d'},'mappings':{'properties':{'n':{'type':'long'},'msg':{'type':'text'}}}}",
     400},
    {call, "PUT /b/_doc/1", "{'n':1,'msg':'red'}"},
    {call, "POST /a/_bulk",
     DELETE("2") PUT("5", "'n':5,'msg':'red'") PUT("6", "'n':6,'msg':'blue'") PUT("7", "'n':7") PUT("8", "'n':8")
         PUT("9", "'n':9,'msg':'red'") PUT("10", "'n':10") PUT("11", "'n':11")},
    {call, "PUT /a/_row/3", "{'cells':{'cf:raw':'x','d:msg':'red again'}}"},
    {restart},
    {call, "DELETE /a/_row/4?columns=d:msg"},
    {call, "POST /a/_forcemerge"},
    {back_up},
    {call, "DELETE /a/_doc/5", NULL, 404},
    {call, "POST /a/_reindex?wait_for_completion"},
    {call, "PUT /a/_doc/2", "{'n':20,'msg':'red foxes'}"},
    {call, "POST /a/_reindex?wait_for_completion",
     "{'mapping':{'properties':{'msg':{'type':'text','analyzer':'english'}}}}"},
    {call, "DELETE /b", NULL, 404},
    {replace, NULL, "{'n':100,'msg':'red'}\n{'n':200,'msg':'green'}\n"},
    {call, "POST /a/_doc", "{'n':300,'msg':'red'}"},
    FLUSH,
    {restore},
    {call, "PUT /a/_doc/1", "{'n':-1,'msg':'not so'}"},
    FLUSH,
    {call, "PUT /b", "{'mappings':{'properties':{'n':{'type':'long'},'msg':{'type':'text'}}}}", 400},
    {call, "PUT /b/_doc/2", "{'n':2,'msg':'red'}"},
    {call, "DELETE /a/_doc/9", NULL, 404},
};

const size_t LIFECYCLE_STEPS = COUNT_OF(STEPS);
static const char *const TABLES[] = {"a", "b"};

client *lifecycle_open(fault_env *machine)
{
    return client_open(&(client_options){.env = fault_env_base(machine), .dir = LIFECYCLE_DIR, .index_url = ""});
}

bool lifecycle_step(client *c, fault_env *machine, size_t number)
{
    return STEPS[number].run(c, machine, &STEPS[number]);
}

bool lifecycle_describe(buffer *out, client *c)
{
    buffer_clear(out);
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        const int http_status = client_call(c, client_format(c, "GET /%s/_export", TABLES[i]), NULL);
        if (http_status != 200 && http_status != 404)
            return false;
        buffer_printf(out, "%s: %s\n", TABLES[i], http_status == 200 ? client_text(c) : "absent");
    }
    return true;
}

bool lifecycle_describe_searches(buffer *out, client *c, const char *plan)
{
    buffer_clear(out);
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        const int http_status =
            client_call(c, client_format(c, "POST /%s/_search?plan=%s&filter_path=hits,aggregations", TABLES[i], plan),
                        "{'size':20,'query':{'bool':{'filter':{'match':{'msg':'red "
                        "fox'}}}},'sort':'n','aggs':{'n':{'sum':{'field':'n'}}}}");
        if (http_status != 200 && http_status != 404)
            return false;
        buffer_printf(out, "%s: %s\n", TABLES[i], http_status == 200 ? client_text(c) : "absent");
    }
    return true;
}

/* From a run with no faults, made once. */
static slice rows_after(size_t steps)
{
    static buffer states[COUNT_OF(STEPS) + 1];
    if (states[0].size == 0) {
        fault_env *machine = fault_env_create();
        client *c = lifecycle_open(machine);
        for (size_t i = 0; i <= COUNT_OF(STEPS); i++) {
            require(lifecycle_describe(&states[i], c));
            if (i < COUNT_OF(STEPS) && !lifecycle_step(c, machine, i))
                check_fail(__FILE__, __LINE__, "step %zu: %s", i, client_text(c));
        }
        client_close(c);
        fault_env_free(machine);
    }
    return buffer_slice(&states[steps < COUNT_OF(STEPS) ? steps : COUNT_OF(STEPS)]);
}

void lifecycle_expect_rows(client *c, size_t least, size_t most)
{
    buffer rows = {0};
    if (!lifecycle_describe(&rows, c))
        check_fail(__FILE__, __LINE__, "after step %zu: %s", least, client_text(c));
    if (!slice_equal(buffer_slice(&rows), rows_after(most)))
        assert_slice_equal(buffer_slice(&rows), rows_after(least));
    buffer_free(&rows);
}

void lifecycle_expect_sound(client *c)
{
    client_expect(c, 200, "POST /_check", NULL);
    assert_reply(c, "problems", "[]");
    buffer from_store = {0}, from_index = {0};
    if (!lifecycle_describe_searches(&from_index, c, "index") || !lifecycle_describe_searches(&from_store, c, "store"))
        check_fail(__FILE__, __LINE__, "searching: %s", client_text(c));
    assert_string_equal(buffer_string(&from_index), buffer_string(&from_store));
    buffer_free(&from_store);
    buffer_free(&from_index);
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        if (client_call(c, client_format(c, "POST /%s/_verify?wait_for_completion", TABLES[i]), NULL) != 404)
            assert_reply(c, "clean", "true");
}

size_t test_size(const char *variable, size_t usual)
{
    const char *given = getenv(variable);
    return given != NULL ? strtoul(given, NULL, 10) : usual;
}
