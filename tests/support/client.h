/* tests/support/client.h: drives the routes from a test, in process or through a real server.
 *
 *     client *c = client_open(NULL);
 *     client_expect(c, 201, "PUT /books/_doc/1", "{'title':'Dune'}");
 *     client_expect(c, 200, "GET /books/_search?q=title:dune", NULL);
 *     assert_reply(c, "hits.hits.*._id", "['1']");
 *     client_close(c);
 *
 * Quotes:  in bodies and in expected JSON, ' stands for ", and ` for '. client_send changes nothing.
 * Paths:   names and array positions between dots. `*` maps the rest of the path over an array, `#` is
 *          the size of an array or object, and "" is the whole reply. A name may itself hold dots.
 * Index:   with ROWBRIDGE_TEST_INDEX_URL (and ROWBRIDGE_TEST_INDEX_SHARDS) set, tables are indexed in
 *          that cluster, and client_close drops them.
 * Threads: one at a time; client_share gives another thread its own. Anything that goes wrong fails
 *          the running test, so other threads use only client_send, client_call and the getters.
 */
#pragma once
#include "connectors/api/api.h"
#include "store/base/env.h"
#include "store/base/json.h"

typedef struct client client;

/* A zeroed struct, or NULL, is an engine in this process on a new temporary folder. */
typedef struct client_options {
    env *env;              /* In process only; NULL for the real one. */
    const char *dir;       /* The data folder, which then is the caller's to remove. */
    const char *index_url; /* Overrides ROWBRIDGE_TEST_INDEX_URL; "" for the embedded index. */
    const char *hbase_url; /* In process only: the tables are kept there, and client_close drops them. */
    bool serve;            /* Start `rowbridge serve` as a child, and call it over HTTP. */
} client_options;

client *client_open(const client_options *options);
client *client_share(client *owner); /* Of the same engine or server; close it before that stops. */
void client_close(client *c);        /* Accepts NULL. */

/* As cmocka's setup and teardown: *state is a client with the default options. */
int client_setup(void **state);
int client_teardown(void **state);

void client_stop(client *c);    /* Closes the engine; or sends SIGTERM, and expects exit status 0. */
void client_kill(client *c);    /* SIGKILL to the server. */
void client_start(client *c);   /* Again, on the same folder. A server gets a new port. */
void client_restart(client *c); /* Stop, then start. */

const char *client_dir(const client *c);
const char *client_url(const client *c);       /* Of the server. */
struct engine *client_engine(const client *c); /* In process. */
api *client_api(const client *c);              /* In process. */
bool client_index_is_remote(const client *c);

/* Each returns the HTTP status, or 0 if the server did not answer or the reply was cut short.
 * `request` is "METHOD /target", and `body` may be NULL. */
int client_send(client *c, const char *method, slice target, slice body);
int client_call(client *c, const char *request, const char *body);

/* Fails the test, showing the request and the reply, unless the status is `http_status`. */
#define client_expect(c, http_status, request, body) client_expect_at(c, http_status, request, body, __FILE__, __LINE__)

/* For building a request or a body. The text lasts for the next 15 calls of this function. */
PRINTF_LIKE(2, 3) const char *client_format(client *c, const char *format, ...);

/* The last reply. All that these return expires at the next request. */
const char *client_text(client *c);
json_object *client_json(client *c, const char *path);  /* NULL if absent or null. */
const char *client_string(client *c, const char *path); /* NULL if absent or null. */
int64_t client_int(client *c, const char *path);        /* Fails the test if it is no integer. */

/* The value at `path` is JSON-equal to `expected`; or is absent, if `expected` is NULL. */
#define assert_reply(c, path, expected) client_assert_at(c, path, expected, __FILE__, __LINE__)
/* The reply's text holds `part`, such as the name of the field that an error must cite. */
#define assert_reply_has(c, part) client_assert_has_at(c, part, __FILE__, __LINE__)

void client_expect_at(client *c, int http_status, const char *request, const char *body, const char *file, int line);
void client_assert_at(client *c, const char *path, const char *expected, const char *file, int line);
void client_assert_has_at(client *c, const char *part, const char *file, int line);
