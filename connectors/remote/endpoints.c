#include "connectors/remote/endpoints.h"
#include "store/base/arena.h"
#include <curl/curl.h>
#include <stdlib.h>

enum {
    NODES_MAX = 64,
    IDLE_CONNECTIONS_MAX = 32,
    CONNECT_TIMEOUT_MS = 2000,
    REQUEST_TIMEOUT_MS = 90000, /* A cluster waits up to a minute for a missing shard or region, and then says so. */
    NODE_REST_MS = 5000,        /* A node that failed is passed over for so long, if another answers. */
    REST_PER_WAIT = 4,          /* And for this many times as long as it took to fail, which the next try may cost. */
    SILENCE_MS = 2000,          /* So is one that has kept requests waiting for so long, and answered none. */
    REPLY_BYTES_MAX = 512 * 1024 * 1024,
    RECEIVE_BYTES = 128 * 1024,
};

struct endpoint {
    const char *url; /* With no credentials, and no slash at its end. */
    _Atomic int64_t rests_until_ms;
    _Atomic int64_t silent_since_ms; /* When the first request since its last answer was sent, or 0. */
    atomic_size_t waiting;           /* Requests that are under way. */
};

struct endpoints {
    arena memory;
    endpoint nodes[NODES_MAX];
    size_t node_count;
    const char *kind, *name, *urls;
    const char *user, *password, *ca_file;
    bool negotiate;
    atomic_size_t turn;

    pthread_mutex_t lock;
    CURL *idle[IDLE_CONNECTIONS_MAX]; /* Each keeps its connections open, and its cookies. */
    size_t idle_count;
};

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static bool keep_string(const char **out, endpoints *service, const char *text)
{
    if (text != NULL)
        *out = arena_string(&service->memory, slice_of_string(text));
    return text == NULL || *out != NULL;
}

/* Moves a part of the URL, if it has it, to *out. */
static bool take_url_part(const char **out, endpoints *service, CURLU *url, CURLUPart part)
{
    char *text = NULL;
    curl_url_get(url, part, &text, CURLU_URLDECODE);
    const bool kept = keep_string(out, service, text) && curl_url_set(url, part, NULL, 0) == CURLUE_OK;
    curl_free(text);
    return kept;
}

/* A bad URL is named by its position, since its text may hold a password. */
static status add_node(endpoints *service, CURLU *url, const char *text, error_info *err)
{
    if (service->node_count == NODES_MAX)
        return error_set(err, STATUS_INVALID, "there are more than %d %s URLs", NODES_MAX, service->kind);
    if ((strncmp(text, "http://", 7) != 0 && strncmp(text, "https://", 8) != 0) || strpbrk(text, "?#") != NULL ||
        curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK)
        return error_set(err, STATUS_INVALID, "%s URL number %zu is not of the form http[s]://HOST[:PORT][/PATH]",
                         service->kind, service->node_count + 1);
    /* A slash in a password ends the host, and the rest of the password would be shown as a path. */
    const char *path = strchr(strstr(text, "//") + 2, '/');
    if (path != NULL && strchr(path, '@') != NULL)
        return error_set(err, STATUS_INVALID, "%s URL number %zu has an @ after a /; in a password, write / as %%2F",
                         service->kind, service->node_count + 1);
    char *bare = NULL;
    if (take_url_part(&service->user, service, url, CURLUPART_USER) &&
        take_url_part(&service->password, service, url, CURLUPART_PASSWORD))
        curl_url_get(url, CURLUPART_URL, &bare, 0);
    if (bare != NULL && bare[strlen(bare) - 1] == '/')
        bare[strlen(bare) - 1] = 0;
    const bool kept = bare != NULL && keep_string(&service->nodes[service->node_count++].url, service, bare);
    curl_free(bare);
    return kept ? STATUS_OK : error_no_memory(err);
}

static status add_nodes(endpoints *service, const char *urls, error_info *err)
{
    buffer text = {0};
    buffer all = {0};
    status rc = STATUS_OK;
    slice rest = slice_of_string(urls);
    for (bool more = true; more && rc == STATUS_OK;) {
        slice one;
        more = slice_cut(&one, &rest, ',');
        buffer_set(&text, one);
        CURLU *url = curl_url();
        rc = url != NULL ? add_node(service, url, buffer_string(&text), err) : error_no_memory(err);
        curl_url_cleanup(url);
        if (rc == STATUS_OK)
            buffer_printf(&all, "%s%s", all.size > 0 ? "," : "", service->nodes[service->node_count - 1].url);
    }
    if (rc == STATUS_OK && (all.failed || !keep_string(&service->urls, service, buffer_string(&all))))
        rc = error_no_memory(err);
    buffer_free(&text);
    buffer_free(&all);
    return rc;
}

status endpoints_open(endpoints **out, const endpoints_options *options, error_info *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    *out = NULL;
    endpoints *service = calloc(1, sizeof *service);
    if (service == NULL)
        return error_no_memory(err);
    pthread_mutex_init(&service->lock, NULL);
    service->negotiate = options->negotiate;
    status rc = STATUS_OK;
    if (!keep_string(&service->kind, service, options->kind) ||
        !keep_string(&service->name, service, options->service) ||
        !keep_string(&service->user, service, options->user) ||
        !keep_string(&service->password, service, options->password) ||
        !keep_string(&service->ca_file, service, options->ca_file))
        rc = error_no_memory(err);
    if (rc == STATUS_OK)
        rc = add_nodes(service, options->urls, err);
    if (rc == STATUS_OK && service->password != NULL && service->user == NULL)
        rc = error_set(err, STATUS_INVALID, "%s has a password but no user", service->name);
    if (rc == STATUS_OK && service->negotiate && service->user != NULL)
        rc = error_set(err, STATUS_INVALID, "give %s a user or Kerberos, not both", service->name);
    if (rc == STATUS_OK)
        *out = service;
    else
        endpoints_close(service);
    return rc;
}

void endpoints_close(endpoints *service)
{
    if (service == NULL)
        return;
    for (size_t i = 0; i < service->idle_count; i++)
        curl_easy_cleanup(service->idle[i]);
    pthread_mutex_destroy(&service->lock);
    arena_free(&service->memory);
    free(service);
}

const char *endpoints_urls(const endpoints *service)
{
    return service->urls;
}

bool endpoints_have_user(const endpoints *service)
{
    return service->user != NULL;
}

static void free_headers(void *headers)
{
    curl_slist_free_all(headers);
}

const struct curl_slist *endpoints_headers(endpoints *service, const char *const *lines)
{
    /* Without the empty Expect, libcurl spends a round trip asking before each large body. */
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    bool built = headers != NULL && arena_own(&service->memory, headers, free_headers);
    for (; built && *lines != NULL; lines++)
        built = curl_slist_append(headers, *lines) != NULL;
    return built ? headers : NULL;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    endpoint_reply *reply = context;
    buffer_add(&reply->body, slice_of(bytes, size * count));
    reply->too_large = reply->body.size > REPLY_BYTES_MAX;
    return reply->body.failed || reply->too_large ? 0 : size * count;
}

static int watch_deadline(void *limit, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    error_info ignored;
    return deadline_check(limit, &ignored) != STATUS_OK;
}

static long timeout_ms_of(const deadline *limit)
{
    const int64_t left_ms = limit != NULL && limit->at_ms != 0 ? limit->at_ms - clock_elapsed_ms() + 2 : INT64_MAX;
    return left_ms < 1 ? 1 : left_ms < REQUEST_TIMEOUT_MS ? (long)left_ms : REQUEST_TIMEOUT_MS;
}

static void set_access(CURL *curl, const endpoints *service)
{
    if (service->user != NULL) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, service->user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, service->password != NULL ? service->password : "");
    }
    if (service->negotiate) {
        /* Only when challenged: the server answers a ticket with a cookie, which is far cheaper to check. */
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, (long)(CURLAUTH_NEGOTIATE | CURLAUTH_ONLY));
        curl_easy_setopt(curl, CURLOPT_USERNAME, "");
        curl_easy_setopt(curl, CURLOPT_COOKIEFILE, "");
    }
    if (service->ca_file != NULL) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, service->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

static CURL *open_connection(const endpoints *service)
{
    CURL *curl = curl_easy_init();
    if (curl == NULL)
        return NULL;
    set_access(curl, service);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "rowbridge");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BYTES);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch_deadline);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    return curl;
}

static CURL *borrow_connection(endpoints *service)
{
    pthread_mutex_lock(&service->lock);
    CURL *curl = service->idle_count > 0 ? service->idle[--service->idle_count] : NULL;
    pthread_mutex_unlock(&service->lock);
    return curl != NULL ? curl : open_connection(service);
}

static void return_connection(endpoints *service, CURL *curl)
{
    /* Closing a connection may write to these. */
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 1L);
    pthread_mutex_lock(&service->lock);
    const bool kept = service->idle_count < IDLE_CONNECTIONS_MAX;
    if (kept)
        service->idle[service->idle_count++] = curl;
    pthread_mutex_unlock(&service->lock);
    if (!kept)
        curl_easy_cleanup(curl);
}

/* Replaces all that the connection's last request set. */
static void set_options(CURL *curl, const endpoint_request *request, endpoint_reply *reply)
{
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.data);
    if (request->body.size == 0)
        curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms_of(request->limit));
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)(request->limit == NULL));
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, request->limit);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
}

void endpoints_add_escaped(buffer *url, slice bytes)
{
    if (bytes.size == 0)
        return;
    char *escaped = curl_easy_escape(NULL, (const char *)bytes.data, (int)bytes.size);
    buffer_add_string(url, escaped != NULL ? escaped : "");
    url->failed |= escaped == NULL;
    curl_free(escaped);
}

static CURLcode set_url(CURL *curl, const endpoint *to, const endpoint_request *request)
{
    buffer url = {0};
    buffer_add_string(&url, to->url);
    if (request->first_step != NULL) {
        buffer_add_u8(&url, '/');
        endpoints_add_escaped(&url, slice_of_string(request->first_step));
    }
    buffer_add_string(&url, request->path != NULL ? request->path : "");
    const char *text = buffer_string(&url);
    const CURLcode code = url.failed ? CURLE_OUT_OF_MEMORY : curl_easy_setopt(curl, CURLOPT_URL, text);
    buffer_free(&url);
    return code;
}

static CURLcode attempt(endpoints *service, endpoint_reply *reply, const endpoint_request *request,
                        char failure[CURL_ERROR_SIZE])
{
    buffer_clear(&reply->body);
    buffer_clear(&reply->location);
    reply->http_status = 0;
    reply->too_large = false;
    failure[0] = 0;
    CURL *curl = borrow_connection(service);
    if (curl == NULL)
        return CURLE_OUT_OF_MEMORY;
    set_options(curl, request, reply);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, failure);
    CURLcode code = set_url(curl, reply->from, request);
    if (code == CURLE_OK)
        code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->http_status);
    struct curl_header *location;
    if (reply->http_status == REPLY_CREATED &&
        curl_easy_header(curl, "Location", 0, CURLH_HEADER, -1, &location) == CURLHE_OK)
        buffer_add_string(&reply->location, location->value);
    return_connection(service, curl);
    /* A server that refuses a body for its size may hang up before it is all sent. */
    return reply->http_status == REPLY_TOO_LARGE ? CURLE_OK : code;
}

static bool is_silent(const endpoint *node, int64_t now_ms)
{
    const int64_t since_ms = node->silent_since_ms;
    return since_ms != 0 && now_ms - since_ms > SILENCE_MS;
}

static bool is_passed_over(const endpoint *node, int64_t now_ms)
{
    return node->rests_until_ms > now_ms || (node->waiting > 0 && is_silent(node, now_ms));
}

/* An attempt, and what it shows of the node's health. A caller's short limit is no fault of the node's. */
static CURLcode try_node(endpoints *service, endpoint_reply *reply, const endpoint_request *request,
                         char failure[CURL_ERROR_SIZE])
{
    endpoint *node = reply->from;
    const int64_t began_ms = clock_elapsed_ms();
    atomic_compare_exchange_strong(&node->silent_since_ms, &(int64_t){0}, began_ms);
    node->waiting++;
    const CURLcode code = attempt(service, reply, request, failure);
    const int64_t now_ms = clock_elapsed_ms();
    bool failed = !reply->too_large;
    if (code == CURLE_OK) {
        node->silent_since_ms = 0;
        failed = endpoint_reply_is_unavailable(reply);
    } else if (deadline_check(request->limit, &(error_info){0}) != STATUS_OK) {
        failed = is_silent(node, now_ms);
    }
    if (failed)
        node->rests_until_ms = now_ms + NODE_REST_MS + REST_PER_WAIT * (now_ms - began_ms);
    node->waiting--;
    return code;
}

static size_t first_node(endpoints *service)
{
    const size_t turn = atomic_fetch_add(&service->turn, 1);
    const int64_t now_ms = clock_elapsed_ms();
    size_t passed = 0;
    while (passed < service->node_count &&
           is_passed_over(&service->nodes[(turn + passed) % service->node_count], now_ms))
        passed++;
    return turn + passed;
}

static bool was_cut(CURLcode code)
{
    return code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR ||
           code == CURLE_PARTIAL_FILE;
}

status endpoints_send(endpoints *service, endpoint_reply *reply, const endpoint_request *request, error_info *err)
{
    char failure[CURL_ERROR_SIZE];
    const bool pinned = request->pinned != NULL;
    const size_t first = pinned ? 0 : first_node(service);
    status rc = STATUS_OK;
    for (size_t tried = 0, tries = pinned ? 1 : service->node_count; tried < tries; tried++) {
        endpoint *to = reply->from = pinned ? request->pinned : &service->nodes[(first + tried) % service->node_count];
        const CURLcode code = try_node(service, reply, request, failure);
        rc = code == CURLE_OK ? STATUS_OK : deadline_check(request->limit, err);
        if (rc != STATUS_OK)
            return error_prefix(err, "waiting for %s at %s", service->name, to->url);
        if (reply->too_large)
            return error_set(err, STATUS_UNAVAILABLE, "%s at %s sent a reply of more than %d bytes", service->name,
                             to->url, REPLY_BYTES_MAX);
        if (code == CURLE_OK && !endpoint_reply_is_unavailable(reply))
            break;
        if (code != CURLE_OK)
            rc = error_set(err, STATUS_UNAVAILABLE, "%s at %s is unreachable: %s", service->name, to->url,
                           failure[0] != 0 ? failure : curl_easy_strerror(code));
        tries += !pinned && was_cut(code) && tries == service->node_count;
    }
    return rc;
}

void endpoint_reply_free(endpoint_reply *reply)
{
    buffer_free(&reply->body);
    buffer_free(&reply->location);
    *reply = (endpoint_reply){0};
}
