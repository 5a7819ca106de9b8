#include "tests/support/client.h"
#include "connectors/backends.h"
#include "store/base/text.h"
#include "tests/support/check.h"
#include <curl/curl.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

enum { FORMAT_SLOTS = 16, URL_LINE_BYTES = 512, REQUEST_SECONDS = 300, PREFIX_BYTES = 32, EMBEDDED_ARGUMENTS = 6 };

struct client {
    client_options options;
    bool shared; /* The engine or the server is another client's. */
    bool running;
    char index_prefix[PREFIX_BYTES];

    engine *engine;
    api *routes;

    pid_t server;
    FILE *server_output;
    char url[URL_LINE_BYTES];
    CURL *http;

    buffer reply;
    json_object *tree; /* Of the reply, once somebody has asked. */
    arena memory;      /* Lasts until the next request. */
    char *formatted[FORMAT_SLOTS];
    size_t format_count;
};

/* ---- Starting and stopping ---- */

static void start_engine(client *c)
{
    const backends_options options = {
        .env = c->options.env,
        .dir = c->options.dir,
        .index_url = client_index_is_remote(c) ? c->options.index_url : NULL,
        .index_prefix = client_index_is_remote(c) ? c->index_prefix : NULL,
        .hbase_url = c->options.hbase_url,
        .index_claim = true, /* Tests put a copy in the folder's place. */
    };
    assert_ok(backends_open_engine(&c->engine, &options, &err));
    assert_ok(api_open(&c->routes, c->engine, &err));
}

static void start_server(client *c)
{
    const char *arguments[] = {ROWBRIDGE_PROGRAM, "serve",         "--data",      c->options.dir,
                               "--listen",        "127.0.0.1:0",   "--index-url", c->options.index_url,
                               "--index-prefix",  c->index_prefix, NULL};
    if (!client_index_is_remote(c))
        arguments[EMBEDDED_ARGUMENTS] = NULL;
    int output[2];
    require(pipe2(output, O_CLOEXEC) == 0);
    c->server = fork();
    require(c->server >= 0);
    if (c->server == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* A test that fails does not get to stop it. */
        dup2(output[1], STDOUT_FILENO);
        execv(ROWBRIDGE_PROGRAM, (char *const *)arguments);
        _exit(EXIT_FAILURE);
    }
    close(output[1]);

    char line[URL_LINE_BYTES];
    c->server_output = fdopen(output[0], "r");
    require(c->server_output != NULL);
    const char *url = fgets(line, sizeof line, c->server_output) != NULL ? strstr(line, "http://") : NULL;
    if (url == NULL)
        check_fail(__FILE__, __LINE__, "`%s serve` printed no URL", ROWBRIDGE_PROGRAM);
    (void)snprintf(c->url, sizeof c->url, "%.*s", (int)strcspn(url, " ,;\n"), url);
}

void client_start(client *c)
{
    require(!c->running && !c->shared);
    if (c->options.serve)
        start_server(c);
    else
        start_engine(c);
    c->running = true;
}

static int end_server(client *c, int signal_number)
{
    int outcome = 0;
    require(c->running && !c->shared && c->options.serve);
    c->running = false;
    require(kill(c->server, signal_number) == 0 && waitpid(c->server, &outcome, 0) == c->server);
    (void)fclose(c->server_output);
    return outcome;
}

void client_kill(client *c)
{
    const int outcome = end_server(c, SIGKILL);
    require(WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGKILL);
}

void client_stop(client *c)
{
    if (c->options.serve) {
        const int outcome = end_server(c, SIGTERM);
        require(WIFEXITED(outcome) && WEXITSTATUS(outcome) == 0);
        return;
    }
    require(c->running && !c->shared);
    c->running = false;
    api_close(c->routes);
    engine_close(c->engine);
    c->routes = NULL;
    c->engine = NULL;
}

void client_restart(client *c)
{
    client_stop(c);
    client_start(c);
}

client *client_open(const client_options *options)
{
    client *c = calloc(1, sizeof *c);
    require(c != NULL);
    if (options != NULL)
        c->options = *options;
    if (c->options.dir == NULL)
        c->options.dir = scratch_dir();
    if (c->options.index_url == NULL)
        c->options.index_url = getenv("ROWBRIDGE_TEST_INDEX_URL");
    (void)snprintf(c->index_prefix, sizeof c->index_prefix, "test-%jx-",
                   (uintmax_t)XXH3_64bits(c->options.dir, strlen(c->options.dir)));
    client_start(c);
    return c;
}

client *client_share(client *owner)
{
    client *c = calloc(1, sizeof *c);
    require(c != NULL);
    *c = (client){
        .options = owner->options, .shared = true, .running = true, .engine = owner->engine, .routes = owner->routes};
    memcpy(c->index_prefix, owner->index_prefix, sizeof c->index_prefix);
    memcpy(c->url, owner->url, sizeof c->url);
    return c;
}

/* So that their indices leave the cluster. */
static void drop_tables(client *c)
{
    client_expect(c, 200, "GET /_cat/indices?format=json&h=index", NULL);
    json_object *names = json_object_get(client_json(c, "*.index"));
    for (size_t i = 0; i < json_list_count(names); i++) {
        buffer target = {0};
        buffer_add_u8(&target, '/');
        api_target_add(&target, json_text(json_list_at(names, i)));
        client_send(c, "DELETE", buffer_slice(&target), SLICE_EMPTY);
        buffer_free(&target);
    }
    json_object_put(names);
}

void client_close(client *c)
{
    if (c == NULL)
        return;
    if (!c->shared && c->running) {
        if (client_index_is_remote(c) || c->options.hbase_url != NULL)
            drop_tables(c);
        client_stop(c);
    }
    curl_easy_cleanup(c->http);
    buffer_free(&c->reply);
    arena_free(&c->memory);
    for (size_t i = 0; i < FORMAT_SLOTS; i++)
        free(c->formatted[i]);
    free(c);
}

int client_setup(void **state)
{
    *state = client_open(NULL);
    return 0;
}

int client_teardown(void **state)
{
    client_close(*state);
    return 0;
}

const char *client_dir(const client *c)
{
    return c->options.dir;
}

const char *client_url(const client *c)
{
    return c->url;
}

struct engine *client_engine(const client *c)
{
    return c->engine;
}

api *client_api(const client *c)
{
    return c->routes;
}

bool client_index_is_remote(const client *c)
{
    return c->options.index_url != NULL && c->options.index_url[0] != '\0';
}

/* ---- Requests ---- */

static status keep_piece(api_reply *reply, slice piece, error_info *err)
{
    buffer_add(reply->context, piece);
    return buffer_status(reply->context, err);
}

static int send_in_process(client *c, const char *method, slice target, slice body)
{
    error_info err;
    api_reply reply = {.drain = keep_piece, .context = &c->reply};
    const api_request request = {.method = method, .target = target, .body = body};
    const status rc = api_handle(c->routes, &reply, &request, &err);
    buffer_add(&c->reply, buffer_slice(&reply.body));
    buffer_free(&reply.body);
    return rc == STATUS_OK ? reply.http_status : 0;
}

static size_t keep_bytes(char *bytes, size_t size, size_t count, void *reply)
{
    buffer_add(reply, slice_of(bytes, size * count));
    return size * count;
}

static int send_over_http(client *c, const char *method, slice target, slice body)
{
    if (c->http == NULL)
        c->http = curl_easy_init();
    curl_easy_reset(c->http); /* It keeps the connection. */
    curl_easy_setopt(c->http, CURLOPT_URL, c->url);
    curl_easy_setopt(c->http, CURLOPT_REQUEST_TARGET, arena_string(&c->memory, target));
    curl_easy_setopt(c->http, CURLOPT_PROXY, "");
    curl_easy_setopt(c->http, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(c->http, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
    curl_easy_setopt(c->http, CURLOPT_WRITEFUNCTION, keep_bytes);
    curl_easy_setopt(c->http, CURLOPT_WRITEDATA, &c->reply);
    curl_easy_setopt(c->http, CURLOPT_NOBODY, (long)(strcmp(method, "HEAD") == 0));
    curl_easy_setopt(c->http, CURLOPT_CUSTOMREQUEST, method);
    if (body.size != 0) {
        curl_easy_setopt(c->http, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
        curl_easy_setopt(c->http, CURLOPT_POSTFIELDS, body.data);
    }
    long http_status = 0;
    if (curl_easy_perform(c->http) == CURLE_OK)
        curl_easy_getinfo(c->http, CURLINFO_RESPONSE_CODE, &http_status);
    return (int)http_status;
}

/* The body, but if it creates a table on a remote index, with ROWBRIDGE_TEST_INDEX_SHARDS as the default. */
static slice with_shards(client *c, const char *method, slice target, slice body)
{
    const char *shards = getenv("ROWBRIDGE_TEST_INDEX_SHARDS");
    const bool creates = strcmp(method, "PUT") == 0 && target.size > 1 && target.data[1] != '_' &&
                         memchr(target.data + 1, '/', target.size - 1) == NULL;
    if (shards == NULL || !creates || !client_index_is_remote(c))
        return body;

    error_info err;
    json_object *table_body;
    if (json_read_in(&table_body, &c->memory, body.size != 0 ? body : SLICE_LITERAL("{}"), &err) != STATUS_OK ||
        !json_object_is_type(table_body, json_type_object) ||
        strstr(json_object_to_json_string(table_body), "number_of_shards") != NULL)
        return body;
    if (!json_object_object_get_ex(table_body, "settings", NULL))
        json_object_object_add(table_body, "settings", json_object_new_object());
    json_object *settings = json_member(table_body, "settings");
    if (json_object_is_type(settings, json_type_object))
        json_object_object_add(settings, "number_of_shards", json_object_new_string(shards));
    return json_text(table_body);
}

int client_send(client *c, const char *method, slice target, slice body)
{
    /* The request may be built from the last reply, so that goes only afterwards. */
    arena last_memory = c->memory;
    buffer last_reply = c->reply;
    c->memory = (arena){0};
    c->reply = (buffer){0};
    c->tree = NULL;
    body = with_shards(c, method, target, body);
    const int http_status = (c->options.serve ? send_over_http : send_in_process)(c, method, target, body);
    arena_free(&last_memory);
    buffer_free(&last_reply);
    return http_status;
}

static void add_unquoted(buffer *out, const char *text)
{
    for (; text != NULL && *text != '\0'; text++)
        buffer_add_u8(out, *text == '\'' ? '"' : *text == '`' ? '\'' : (uint8_t)*text);
}

int client_call(client *c, const char *request, const char *body)
{
    slice method;
    slice target = slice_of_string(request);
    slice_cut(&method, &target, ' ');
    buffer name = {0};
    buffer json = {0};
    buffer_add(&name, method);
    add_unquoted(&json, body);
    const int http_status = client_send(c, buffer_string(&name), target, buffer_slice(&json));
    buffer_free(&name);
    buffer_free(&json);
    return http_status;
}

void client_expect_at(client *c, int http_status, const char *request, const char *body, const char *file, int line)
{
    const int got = client_call(c, request, body);
    if (got != http_status)
        check_fail(file, line, "%.500s %.2000s\ngave %d, not %d: %.2000s", request, body != NULL ? body : "", got,
                   http_status, client_text(c));
}

const char *client_format(client *c, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    require(size >= 0);
    char **slot = &c->formatted[c->format_count++ % FORMAT_SLOTS];
    free(*slot);
    *slot = text;
    return text;
}

/* ---- Replies ---- */

const char *client_text(client *c)
{
    return buffer_string(&c->reply);
}

static void put_tree(void *tree)
{
    json_object_put(tree);
}

static bool follow(json_object **out, arena *memory, json_object *value, slice path);

/* Tries ever longer names, since one may hold dots. */
static bool follow_member(json_object **out, arena *memory, json_object *object, slice path)
{
    for (slice rest = path, step; rest.size != 0;) {
        slice_cut(&step, &rest, '.');
        const char *name = arena_string(memory, slice_take(path, (size_t)(step.data - path.data) + step.size));
        json_object *member;
        if (json_object_object_get_ex(object, name, &member) && follow(out, memory, member, rest))
            return true;
    }
    return false;
}

/* Whether the path leads anywhere; a null is there, though *out is NULL. */
static bool follow(json_object **out, arena *memory, json_object *value, slice path)
{
    const bool is_array = json_object_is_type(value, json_type_array);
    const bool is_object = json_object_is_type(value, json_type_object);
    *out = path.size == 0 ? value : NULL;
    if (path.size == 0 || (!is_array && !is_object))
        return path.size == 0;
    if (slice_is(path, "#")) {
        *out = json_object_new_int64(is_array ? (int64_t)json_list_count(value) : json_object_object_length(value));
        return arena_own(memory, *out, put_tree);
    }
    if (is_object)
        return follow_member(out, memory, value, path);

    slice step;
    int64_t position;
    slice_cut(&step, &path, '.');
    if (!slice_is(step, "*"))
        return text_parse_int(&position, step) && (uint64_t)position < json_list_count(value) &&
               follow(out, memory, json_list_at(value, (size_t)position), path);
    *out = json_object_new_array();
    for (size_t i = 0; i < json_list_count(value); i++) {
        json_object *item;
        json_object_array_add(*out, follow(&item, memory, json_list_at(value, i), path) ? json_object_get(item) : NULL);
    }
    return arena_own(memory, *out, put_tree);
}

static bool find(json_object **out, client *c, const char *path)
{
    error_info err;
    *out = NULL;
    if (c->tree == NULL && json_read_in(&c->tree, &c->memory, buffer_slice(&c->reply), &err) != STATUS_OK)
        check_fail(__FILE__, __LINE__, "the reply is not JSON (%s): %.2000s", err.message, client_text(c));
    return follow(out, &c->memory, c->tree, slice_of_string(path));
}

json_object *client_json(client *c, const char *path)
{
    json_object *value;
    return find(&value, c, path) ? value : NULL;
}

const char *client_string(client *c, const char *path)
{
    return json_object_get_string(client_json(c, path));
}

int64_t client_int(client *c, const char *path)
{
    json_object *value = client_json(c, path);
    if (!json_object_is_type(value, json_type_int))
        check_fail(__FILE__, __LINE__, "[%s] is no integer in %.2000s", path, client_text(c));
    return json_object_get_int64(value);
}

void client_assert_at(client *c, const char *path, const char *expected, const char *file, int line)
{
    json_object *got;
    json_object *wanted = NULL;
    const bool found = find(&got, c, path);
    if (expected != NULL) {
        error_info err;
        buffer text = {0};
        add_unquoted(&text, expected);
        const status rc = json_read_in(&wanted, &c->memory, buffer_slice(&text), &err);
        buffer_free(&text);
        if (rc != STATUS_OK)
            check_fail(file, line, "%s is not JSON: %s", expected, err.message);
    }
    if (found != (expected != NULL) || (found && !json_object_equal(got, wanted)))
        check_fail(file, line, "[%s] is %.1000s, not %s, in %.2000s", path,
                   found ? json_object_to_json_string(got) : "absent", expected != NULL ? expected : "absent",
                   client_text(c));
}

void client_assert_has_at(client *c, const char *part, const char *file, int line)
{
    if (strstr(client_text(c), part) == NULL)
        check_fail(file, line, "no \"%s\" in %.2000s", part, client_text(c));
}
