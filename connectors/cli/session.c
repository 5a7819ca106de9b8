#include "connectors/cli/session.h"
#include "connectors/cli/display.h"
#include "connectors/cli/folder.h"
#include <curl/curl.h>
#include <stdlib.h>

enum { CONNECT_SECONDS = 10, HTTP_ERRORS = 400, HTTP_NOT_FOUND = 404, HTTP_TOO_MANY_REQUESTS = 429 };
enum { PAUSE_FIRST_MS = 50, PAUSE_MOST_MS = 2000, PATIENCE_MS = 60 * 1000 };

const char NO_TABLE_ERROR[] = "no table";

const flag_spec CLIENT_FLAGS[] = {
    {"url", "URL", "a running server, instead of --data (or ROWBRIDGE_URL)"},
    {"api-key", "SECRET", "the key that the server asks for; safer as ROWBRIDGE_API_KEY"},
    {"ca", "FILE", "the certificate authority that signed the server's certificate (or ROWBRIDGE_CA)"},
    {"json", NULL, "print the route's own reply"},
    {0},
};

struct session {
    engine *engine; /* With `routes`, on a folder. */
    api *routes;
    const char *url; /* With `http`, on a server. */
    const char *api_key, *ca_file;
    CURL *http;
    struct curl_slist *headers;

    buffer target;
    api_reply reply;
    json_object *parsed;
    session_take *take;
    void *take_context;
    error_info drain_failure;
};

static const char *flag_or_variable(const arguments *args, const char *name, const char *variable)
{
    const char *value = arguments_flag(args, name) ? arguments_flag(args, name) : getenv(variable);
    return value != NULL && value[0] != 0 ? value : NULL;
}

static status open_client(session *s, const arguments *args, error_info *err)
{
    s->api_key = flag_or_variable(args, "api-key", "ROWBRIDGE_API_KEY");
    s->ca_file = flag_or_variable(args, "ca", "ROWBRIDGE_CA");
    if (s->api_key != NULL && strpbrk(s->api_key, " \r\n") != NULL)
        return error_usage(err, "an API key holds no space or line end");
    s->http = curl_easy_init();
    s->headers = curl_slist_append(NULL, "Content-Type: application/json");
    if (s->http == NULL || s->headers == NULL || curl_slist_append(s->headers, "Expect:") == NULL)
        return error_no_memory(err);
    return STATUS_OK;
}

status session_open(session **out, const arguments *args, bool must_exist, error_info *err)
{
    session *s = *out = calloc(1, sizeof *s);
    if (s == NULL)
        return error_no_memory(err);
    s->url = arguments_flag(args, "url");
    for (const flag_spec *spec = FOLDER_FLAGS; s->url != NULL && spec->name != NULL; spec++)
        if (arguments_flag(args, spec->name) != NULL)
            return error_usage(err, "--url and --%s cannot be combined: a server has its own folder and backends",
                               spec->name);
    if (s->url == NULL && arguments_flag(args, "data") == NULL)
        s->url = getenv("ROWBRIDGE_URL");
    if (s->url != NULL)
        return open_client(s, args, err);
    if (folder_path(args) == NULL)
        return error_usage(err, "give a data folder with --data DIR, or a server with --url URL");
    const status rc = folder_open(&s->engine, args, must_exist, err);
    return rc == STATUS_OK ? api_open(&s->routes, s->engine, err) : rc;
}

void session_close(session *s)
{
    if (s == NULL)
        return;
    api_close(s->routes);
    engine_close(s->engine);
    if (s->http != NULL)
        curl_easy_cleanup(s->http);
    curl_slist_free_all(s->headers);
    json_object_put(s->parsed);
    buffer_free(&s->reply.body);
    buffer_free(&s->target);
    free(s);
}

bool session_is_local(const session *s)
{
    return s->url == NULL;
}

void session_target(session *s, const char *name, const char *route)
{
    buffer_clear(&s->target);
    if (name != NULL)
        session_add_segment(s, name);
    buffer_add_string(&s->target, route);
}

void session_add_segment(session *s, const char *text)
{
    buffer_add_u8(&s->target, '/');
    api_target_add(&s->target, slice_of_string(text));
}

void session_add_parameter(session *s, const char *name, const char *value)
{
    if (value == NULL)
        return;
    buffer_printf(&s->target, "%c%s=", strchr(buffer_string(&s->target), '?') ? '&' : '?', name);
    api_target_add(&s->target, slice_of_string(value));
}

void session_add_number(session *s, const char *name, uint64_t value)
{
    session_add_parameter(s, name, "");
    buffer_add_uint(&s->target, value);
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    session *s = context;
    const slice piece = slice_of(bytes, size * count);
    long http_status = 0;
    curl_easy_getinfo(s->http, CURLINFO_RESPONSE_CODE, &http_status);
    if (s->reply.drain != NULL && http_status < HTTP_ERRORS)
        return s->reply.drain(&s->reply, piece, &s->drain_failure) == STATUS_OK ? piece.size : 0;
    buffer_add(&s->reply.body, piece);
    return s->reply.body.failed ? 0 : piece.size;
}

static status send_over_http(session *s, const char *method, slice body, error_info *err)
{
    char problem[CURL_ERROR_SIZE] = "";
    buffer url = {0};
    buffer_add_string(&url, s->url);
    url.size -= url.size > 0 && url.data[url.size - 1] == '/';
    buffer_add(&url, buffer_slice(&s->target));
    curl_easy_reset(s->http);
    curl_easy_setopt(s->http, CURLOPT_URL, buffer_string(&url));
    curl_easy_setopt(s->http, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(s->http, CURLOPT_PATH_AS_IS, 1L); /* A key may be "..". */
    curl_easy_setopt(s->http, CURLOPT_NOPROXY, "localhost,127.0.0.1,::1");
    curl_easy_setopt(s->http, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(s->http, CURLOPT_ERRORBUFFER, problem);
    curl_easy_setopt(s->http, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(s->http, CURLOPT_WRITEDATA, s);
    curl_easy_setopt(s->http, CURLOPT_HTTPHEADER, s->headers);
    curl_easy_setopt(s->http, CURLOPT_CUSTOMREQUEST, method);
    if (s->api_key != NULL) {
        curl_easy_setopt(s->http, CURLOPT_HTTPAUTH, (long)CURLAUTH_BEARER);
        curl_easy_setopt(s->http, CURLOPT_XOAUTH2_BEARER, s->api_key);
    }
    if (s->ca_file != NULL)
        curl_easy_setopt(s->http, CURLOPT_CAINFO, s->ca_file);
    if (body.size > 0) {
        curl_easy_setopt(s->http, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
        curl_easy_setopt(s->http, CURLOPT_POSTFIELDS, body.data);
    }
    s->drain_failure.code = STATUS_OK;
    const CURLcode result = curl_easy_perform(s->http);
    long http_status = 0;
    curl_easy_getinfo(s->http, CURLINFO_RESPONSE_CODE, &http_status);
    curl_easy_setopt(s->http, CURLOPT_ERRORBUFFER, NULL);
    s->reply.http_status = (int)http_status;
    buffer_free(&url);
    if (s->drain_failure.code != STATUS_OK) {
        *err = s->drain_failure;
        return err->code;
    }
    return result == CURLE_OK ? STATUS_OK
                              : error_set(err, STATUS_UNAVAILABLE, "calling the server: %s",
                                          problem[0] ? problem : curl_easy_strerror(result));
}

/* A busy server has done nothing of the request. A full disk is a 429 too, but waiting does not empty it. */
static bool server_is_busy(const session *s)
{
    json_object *reply = NULL;
    if (s->reply.http_status != HTTP_TOO_MANY_REQUESTS ||
        json_read(&reply, buffer_slice(&s->reply.body), &(error_info){0}) != STATUS_OK)
        return false;
    json_object *type = json_member(json_member(reply, "error"), "type");
    const bool is_busy = type != NULL && !slice_is(json_text(type), "cluster_block_exception");
    json_object_put(reply);
    return is_busy;
}

static status send_patiently(session *s, const char *method, slice body, error_info *err)
{
    const int64_t until_ms = clock_elapsed_ms() + PATIENCE_MS;
    for (int64_t pause_ms = PAUSE_FIRST_MS;; pause_ms *= pause_ms < PAUSE_MOST_MS ? 2 : 1) {
        const status rc = send_over_http(s, method, body, err);
        if (rc != STATUS_OK || !server_is_busy(s) || clock_elapsed_ms() > until_ms)
            return rc;
        display_progress(-1, "the server is busy; waiting");
        clock_sleep_ms(pause_ms);
        buffer_clear(&s->reply.body);
    }
}

static status exchange(session *s, const char *method, slice body, error_info *err)
{
    json_object_put(s->parsed);
    s->parsed = NULL;
    buffer_clear(&s->reply.body);
    if (s->target.failed)
        return error_no_memory(err);
    if (s->url != NULL)
        return send_patiently(s, method, body, err);
    return api_handle(s->routes, &s->reply,
                      &(api_request){.method = method, .target = buffer_slice(&s->target), .body = body}, err);
}

static status read_reply(session *s, error_info *err)
{
    const int http_status = s->reply.http_status;
    if (json_read(&s->parsed, buffer_slice(&s->reply.body), err) != STATUS_OK)
        return error_set(err, STATUS_UNAVAILABLE, "the server answered %d, and not in JSON: %.*s", http_status,
                         SLICE_ARGS(buffer_slice(&s->reply.body)));
    if (http_status < HTTP_ERRORS)
        return STATUS_OK;
    json_object *failure = json_member(s->parsed, "error");
    json_object *cause = json_member(json_list_at(json_member(failure, "root_cause"), 0), "reason");
    const char *reason = failure ? json_object_get_string(cause ? cause : failure) : "there is no such row";
    const char *const absent = "no such index ";
    if (strncmp(reason, absent, strlen(absent)) == 0)
        return error_typed(err, STATUS_NOT_FOUND, NO_TABLE_ERROR, "there is no table %s", reason + strlen(absent));
    return error_set(err, http_status == HTTP_NOT_FOUND ? STATUS_NOT_FOUND : STATUS_INVALID, "%s", reason);
}

status session_call(json_object **reply, session *s, const char *method, slice body, error_info *err)
{
    s->reply.drain = NULL;
    status rc = exchange(s, method, body, err);
    if (rc == STATUS_OK)
        rc = read_reply(s, err);
    if (reply != NULL)
        *reply = s->parsed;
    return rc;
}

slice session_reply_text(const session *s)
{
    return buffer_slice(&s->reply.body);
}

static status pass_piece(api_reply *reply, slice piece, error_info *err)
{
    const session *s = reply->context;
    return s->take(s->take_context, piece, err);
}

status session_receive(session *s, const char *method, slice body, session_take *take, void *context, error_info *err)
{
    s->take = take;
    s->take_context = context;
    s->reply.drain = pass_piece;
    s->reply.context = s;
    const status rc = exchange(s, method, body, err);
    if (rc != STATUS_OK)
        return rc;
    return s->reply.http_status < HTTP_ERRORS ? take(context, buffer_slice(&s->reply.body), err) : read_reply(s, err);
}

static status print_piece(void *context, slice piece, error_info *err)
{
    (void)context;
    return display_json(piece, err);
}

status session_stream(session *s, const char *method, slice body, error_info *err)
{
    return session_receive(s, method, body, print_piece, NULL, err);
}

status session_table_names(json_object **out, session *s, error_info *err)
{
    session_target(s, NULL, "/_cat/indices?format=json&h=index");
    return session_call(out, s, "GET", SLICE_EMPTY, err);
}

status session_table_body(json_object **out, session *s, const char *name, error_info *err)
{
    json_object *reply;
    session_target(s, name, "");
    const status rc = session_call(&reply, s, "GET", SLICE_EMPTY, err);
    json_object *body = json_member(reply, name);
    *out = NULL;
    if (rc != STATUS_OK)
        return rc;
    if (body == NULL)
        return error_usage(err, "[%s] must name one table", name);
    json_object *settings = json_object_get(json_member(json_member(body, "settings"), "index"));
    json_object_object_del(body, "aliases");
    json_object_object_add(body, "settings", settings);
    *out = json_object_get(body);
    return STATUS_OK;
}
