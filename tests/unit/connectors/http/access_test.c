/* API keys and TLS. Where it may, it runs in a network of its own, in which it can listen on more than loopback. */
#include "connectors/http/server.h"
#include "tests/support/check.h"
#include "tests/support/client.h"
#include "tests/support/program.h"
#include <arpa/inet.h>
#include <curl/curl.h>
#include <ftw.h>
#include <gnutls/x509.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OUTER_ADDRESS "192.0.2.1"

static bool has_own_network;

typedef struct fixture {
    client *direct;
    const char *dir;
    keyring *ring;
    http_server *server;
    buffer keys[API_ADMIN + 1];
    const char *ca_file;
    buffer reply; /* With its headers. */
} fixture;

static status try_to_serve(fixture *f, http_options options, error_info *err)
{
    http_server_stop(f->server);
    keyring_close(f->ring);
    f->server = NULL;
    const status rc = keyring_open(&f->ring, env_posix(), f->dir, err);
    options.listen = "127.0.0.1:0";
    options.keys = f->ring;
    return rc == STATUS_OK ? http_server_start(&f->server, client_api(f->direct), &options, err) : rc;
}

static void serve_with_keys(fixture *f, http_options options)
{
    for (api_access level = API_READ; level <= API_ADMIN; level++)
        assert_ok(api_keys_create(&f->keys[level], env_posix(), f->dir, api_access_names[level], level, &err));
    assert_ok(try_to_serve(f, options, &err));
}

static int start(void **state)
{
    fixture *f = calloc(1, sizeof *f);
    require(f != NULL);
    f->direct = client_open(&(client_options){.index_url = ""});
    f->dir = client_dir(f->direct);
    client_expect(f->direct, 201, "PUT /t/_doc/1", "{'n':1}");
    *state = f;
    return 0;
}

static int stop(void **state)
{
    fixture *f = *state;
    http_server_stop(f->server);
    keyring_close(f->ring);
    client_close(f->direct);
    for (size_t i = 0; i < COUNT_OF(f->keys); i++)
        buffer_free(&f->keys[i]);
    buffer_free(&f->reply);
    free(f);
    return 0;
}

static size_t keep(char *bytes, size_t size, size_t count, void *reply)
{
    buffer_add(reply, slice_of(bytes, size * count));
    return size * count;
}

/* The status, or 0 with no reply. Either header may be NULL. */
static int ask(fixture *f, const char *method, const char *target, const char *header, const char *second_header)
{
    struct curl_slist *headers = header != NULL ? curl_slist_append(NULL, header) : NULL;
    if (second_header != NULL)
        headers = curl_slist_append(headers, second_header);
    CURL *http = curl_easy_init();
    buffer_clear(&f->reply);
    curl_easy_setopt(http, CURLOPT_URL, client_format(f->direct, "%s%s", http_server_url(f->server), target));
    curl_easy_setopt(http, CURLOPT_PROXY, "");
    curl_easy_setopt(http, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(http, CURLOPT_POSTFIELDS, "{}");
    curl_easy_setopt(http, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(http, CURLOPT_HEADER, 1L);
    curl_easy_setopt(http, CURLOPT_WRITEFUNCTION, keep);
    curl_easy_setopt(http, CURLOPT_WRITEDATA, &f->reply);
    if (f->ca_file != NULL)
        curl_easy_setopt(http, CURLOPT_CAINFO, f->ca_file);
    long http_status = 0;
    if (curl_easy_perform(http) == CURLE_OK)
        curl_easy_getinfo(http, CURLINFO_RESPONSE_CODE, &http_status);
    curl_easy_cleanup(http);
    curl_slist_free_all(headers);
    return (int)http_status;
}

static const char *bearer(fixture *f, api_access level)
{
    return client_format(f->direct, "Authorization: Bearer %s", buffer_string(&f->keys[level]));
}

static const char *encoded(fixture *f, const char *scheme, const char *user, const char *key)
{
    const char *pair = client_format(f->direct, "%s:%s", user, key);
    gnutls_datum_t text;
    require(gnutls_base64_encode2(&(gnutls_datum_t){(unsigned char *)pair, (unsigned)strlen(pair)}, &text) == 0);
    const char *header = client_format(f->direct, "Authorization: %s %.*s", scheme, (int)text.size, text.data);
    gnutls_free(text.data);
    return header;
}

static void a_key_is_taken_in_each_usual_form_and_no_other(void **state)
{
    fixture *f = *state;
    serve_with_keys(f, (http_options){0});
    const char *key = buffer_string(&f->keys[API_READ]);
    assert_int_equal(ask(f, "GET", "/", bearer(f, API_READ), NULL), 200);
    assert_int_equal(ask(f, "GET", "/", client_format(f->direct, "authorization: apikey  %s", key), NULL), 200);
    assert_int_equal(ask(f, "GET", "/", encoded(f, "ApiKey", "read", key), NULL), 200);
    assert_int_equal(ask(f, "GET", "/", encoded(f, "Basic", "", key), NULL), 200);

    assert_int_equal(ask(f, "GET", "/no/such/route", NULL, NULL), 401);
    require(strstr(buffer_string(&f->reply), "WWW-Authenticate: Basic") != NULL);
    static const char *const wrong[] = {"Bearer",    "Bearer %.66s", "Bearer %s0", "Basic %s",
                                        "Digest %s", "%s",           "Basic Og=="};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        const char *header = client_format(f->direct, "Authorization: %s", client_format(f->direct, wrong[i], key));
        assert_int_equal(ask(f, "GET", "/", header, NULL), 401);
        require(strstr(buffer_string(&f->reply), "rb_") == NULL);
    }
    assert_int_equal(ask(f, "GET", "/", encoded(f, "Basic", key, ""), NULL), 401);
}

static void a_key_reaches_only_the_routes_of_its_level(void **state)
{
    static const struct {
        const char *method, *target;
        api_access level;
    } routes[] = {
        {"GET", "/t/_doc/1", API_READ},
        {"POST", "/t/_search", API_READ},
        {"POST", "/t/_scan", API_READ},
        {"GET", "/t/_export", API_READ},
        {"GET", "/t/_status", API_READ},
        {"PUT", "/t/_doc/2", API_WRITE},
        {"POST", "/t/_update/1", API_WRITE},
        {"POST", "/_bulk", API_WRITE},
        {"DELETE", "/t/_row/2", API_WRITE},
        {"POST", "/t/_import", API_WRITE},
        {"POST", "/t/_delete_by_query", API_WRITE},
        {"PUT", "/new", API_ADMIN},
        {"PUT", "/t/_mapping", API_ADMIN},
        {"GET", "/t/_flush", API_ADMIN},
        {"POST", "/t/_verify", API_ADMIN},
        {"POST", "/t/_replacement", API_ADMIN},
        {"GET", "/t/_backup", API_ADMIN},
        {"POST", "/_restore", API_ADMIN},
        {"POST", "/_check", API_ADMIN},
        {"DELETE", "/t", API_ADMIN},
    };
    fixture *f = *state;
    serve_with_keys(f, (http_options){0});
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        assert_int_equal(ask(f, routes[i].method, routes[i].target, NULL, NULL), 401);
        for (api_access level = API_READ; level <= API_ADMIN; level++) {
            const int got = ask(f, routes[i].method, routes[i].target, bearer(f, level), NULL);
            if (got == 0 || got == 401 || (got == 403) != (level < routes[i].level))
                check_fail(__FILE__, __LINE__, "%s with a %s key gave %d", routes[i].target, api_access_names[level],
                           got);
        }
    }
}

static void with_keys_any_host_will_do_but_no_other_origin(void **state)
{
    fixture *f = *state;
    serve_with_keys(f, (http_options){0});
    assert_int_equal(ask(f, "GET", "/", bearer(f, API_READ), "Host: rows.example"), 200);
    assert_int_equal(ask(f, "PUT", "/t/_doc/2", bearer(f, API_ADMIN), "Origin: https://page.example"), 403);
    client_expect(f->direct, 404, "GET /t/_doc/2", NULL);
}

static void a_running_server_follows_the_file_and_never_reopens(void **state)
{
    fixture *f = *state;
    assert_ok(try_to_serve(f, (http_options){0}, &err));
    assert_int_equal(ask(f, "GET", "/", NULL, NULL), 200);
    assert_ok(api_keys_create(&f->keys[API_READ], env_posix(), f->dir, "one", API_READ, &err));
    clock_sleep_ms(KEYRING_REREAD_MS);
    assert_int_equal(ask(f, "GET", "/", NULL, NULL), 401);
    assert_int_equal(ask(f, "GET", "/", bearer(f, API_READ), NULL), 200);

    assert_ok(api_keys_revoke(env_posix(), f->dir, "one", &err));
    clock_sleep_ms(KEYRING_REREAD_MS);
    assert_int_equal(ask(f, "GET", "/", bearer(f, API_READ), NULL), 401);
    assert_ok(try_to_serve(f, (http_options){0}, &err));
    assert_int_equal(ask(f, "GET", "/", NULL, NULL), 401);

    require(unlink(client_format(f->direct, "%s/keys", f->dir)) == 0);
    clock_sleep_ms(KEYRING_REREAD_MS);
    assert_int_equal(ask(f, "GET", "/", NULL, NULL), 401);
    assert_ok(try_to_serve(f, (http_options){0}, &err));
    assert_int_equal(ask(f, "GET", "/", NULL, NULL), 200);
}

static void a_damaged_file_admits_nobody(void **state)
{
    fixture *f = *state;
    serve_with_keys(f, (http_options){0});
    require(truncate(client_format(f->direct, "%s/keys", f->dir), 60) == 0);
    clock_sleep_ms(KEYRING_REREAD_MS);
    assert_int_equal(ask(f, "GET", "/", bearer(f, API_READ), NULL), 401);
    assert_status(STATUS_CORRUPT, try_to_serve(f, (http_options){0}, &err), "/keys");
}

static int is_exposed(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)kind;
    gnutls_datum_t bytes = {0};
    require(!S_ISREG(about->st_mode) || gnutls_load_file(path, &bytes) == 0);
    const bool holds_key =
        strstr(path, "/keys") != NULL && bytes.size != 0 && memmem(bytes.data, bytes.size, "rb_", 3) != NULL;
    gnutls_free(bytes.data);
    return holds_key || (place->level != 0 && (about->st_mode & (S_IRWXG | S_IRWXO)) != 0);
}

static void the_folder_is_private_and_holds_no_key(void **state)
{
    fixture *f = *state;
    serve_with_keys(f, (http_options){0});
    client_expect(f->direct, 200, "POST /t/_flush", NULL);
    static const char *const escapes[] = {"PUT /..", "PUT /%2E%2E%2Fout", "PUT /a%2Fb", "PUT /a%5Cb", "PUT /."};
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        client_expect(f->direct, 400, escapes[i], NULL);
    http_server_stop(f->server);
    f->server = NULL;
    client_stop(f->direct);
    assert_int_equal(nftw(f->dir, is_exposed, 8, FTW_PHYS), 0);

    buffer text = {0};
    assert_status(STATUS_CONFLICT, api_keys_create(&text, env_posix(), f->dir, "read", API_ADMIN, &err), "[read]");
    assert_status(STATUS_INVALID, api_keys_create(&text, env_posix(), f->dir, "a b", API_READ, &err), "name");
    assert_status(STATUS_NOT_FOUND, api_keys_revoke(env_posix(), f->dir, "nobody", &err), "[nobody]");
    assert_ok(api_keys_revoke(env_posix(), f->dir, "write", &err));
    buffer_clear(&text);
    assert_ok(api_keys_list(&text, env_posix(), f->dir, &err));
    assert_string_equal(buffer_string(&text),
                        "[{\"name\":\"read\",\"access\":\"read\"},{\"name\":\"admin\",\"access\":\"admin\"}]");
    buffer_free(&text);
}

static void save(file_path *path, const char *dir, const char *name, gnutls_datum_t pem)
{
    env_file *file;
    assert_ok(path_join(path, &err, dir, "%s", name));
    assert_ok(env_posix()->open(env_posix(), &file, path->text, ENV_CREATE, &err));
    assert_ok(file->write(file, slice_of(pem.data, pem.size), 0, &err));
    env_file_close(file);
    gnutls_free(pem.data);
}

/* Self-signed. */
static void make_certificate(file_path *certificate_path, file_path *key_path, const char *address)
{
    enum { DAY_SECONDS = 24 * 60 * 60 };
    const in_addr_t subject = inet_addr(address);
    const char *dir = scratch_dir();
    gnutls_x509_privkey_t key;
    gnutls_x509_crt_t certificate;
    gnutls_datum_t pem;
    require(gnutls_x509_privkey_init(&key) == 0 && gnutls_x509_crt_init(&certificate) == 0);
    require(gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA, GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0) ==
            0);
    gnutls_x509_crt_set_version(certificate, 3);
    gnutls_x509_crt_set_serial(certificate, "\1", 1);
    gnutls_x509_crt_set_dn(certificate, "CN=test", NULL);
    gnutls_x509_crt_set_key(certificate, key);
    gnutls_x509_crt_set_activation_time(certificate, time(NULL) - DAY_SECONDS);
    gnutls_x509_crt_set_expiration_time(certificate, time(NULL) + DAY_SECONDS);
    gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_IPADDRESS, &subject, sizeof subject, GNUTLS_FSAN_SET);
    require(gnutls_x509_crt_sign2(certificate, certificate, key, GNUTLS_DIG_SHA256, 0) == 0);
    require(gnutls_x509_crt_export2(certificate, GNUTLS_X509_FMT_PEM, &pem) == 0);
    save(certificate_path, dir, "certificate.pem", pem);
    require(gnutls_x509_privkey_export2(key, GNUTLS_X509_FMT_PEM, &pem) == 0);
    save(key_path, dir, "key.pem", pem);
    gnutls_x509_crt_deinit(certificate);
    gnutls_x509_privkey_deinit(key);
}

static void tls_serves_those_who_trust_its_certificate(void **state)
{
    fixture *f = *state;
    file_path certificate, key, other_certificate, other_key;
    make_certificate(&certificate, &key, "127.0.0.1");
    make_certificate(&other_certificate, &other_key, "127.0.0.1");
    serve_with_keys(f, (http_options){.certificate_file = certificate.text, .private_key_file = key.text});
    require(strncmp(http_server_url(f->server), "https://", 8) == 0);
    f->ca_file = other_certificate.text;
    assert_int_equal(ask(f, "GET", "/", bearer(f, API_READ), NULL), 0);
    f->ca_file = certificate.text;
    assert_int_equal(ask(f, "GET", "/", NULL, NULL), 401);
    assert_int_equal(ask(f, "PUT", "/t/_doc/2", bearer(f, API_WRITE), NULL), 201);

    client_expect(f->direct, 201, "PUT /t/_doc/long", client_format(f->direct, "{'s':'%1000000s'}", "end"));
    assert_int_equal(ask(f, "GET", "/t/_export", bearer(f, API_READ), NULL), 200);
    require(strstr(buffer_string(&f->reply), "chunked") != NULL && strstr(buffer_string(&f->reply), " end\"") != NULL);

    http_options bad = {.certificate_file = certificate.text};
    assert_status(STATUS_INVALID, try_to_serve(f, bad, &err), "--tls-key");
    bad.private_key_file = other_key.text;
    assert_status(STATUS_INVALID, try_to_serve(f, bad, &err), other_key.text);
    bad.private_key_file = "absent.pem";
    assert_status(STATUS_IO, try_to_serve(f, bad, &err), "absent.pem");
}

static void the_program_serves_another_address_with_keys_and_tls(void **state)
{
    shell *sh = *state;
    if (!has_own_network) {
        print_message("This system does not let a test make a network namespace.\n");
        skip();
    }
    file_path certificate, key;
    make_certificate(&certificate, &key, OUTER_ADDRESS);
    require(setenv("ROWBRIDGE_CA", certificate.text, true) == 0 && setenv("TLS_KEY", key.text, true) == 0 &&
            setenv("no_proxy", "*", true) == 0);
#define SERVE "'" ROWBRIDGE_PROGRAM "' serve --listen 0.0.0.0:9280 --tls-cert $ROWBRIDGE_CA --tls-key $TLS_KEY"
#define THERE " --url https://" OUTER_ADDRESS ":9280"
    shell_expect(sh, 1, SERVE, "needs API keys");
    shell_expect(sh, 0,
                 "for level in read write; do rowbridge keys create $level --access $level > $level; done; "
                 "mkfifo ready; " SERVE " > ready & read -r line < ready; "
                 "rowbridge put t 1 '{\"s\":\"fox\"}' --api-key $(cat write)" THERE "; "
                 "rowbridge search t fox --api-key $(cat read)" THERE "; "
                 "rowbridge delete t 1 --api-key $(cat read)" THERE "; "
                 "rowbridge get t 1" THERE "; "
                 "rowbridge get t 1 --api-key $(cat read) --url http://" OUTER_ADDRESS ":9280 || echo only TLS; "
                 "kill $!; wait $!",
                 "created 1", "1 of 1 hit", "a key with [write] access", "needs an API key", "only TLS");
}

static bool write_setting(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    return file != NULL && (fputs(text, file) >= 0) + (fclose(file) == 0) == 2;
}

/* It has only a loopback device, which also gets OUTER_ADDRESS, so nothing leaves it. */
static bool enter_own_network(void)
{
    char user[32], group[32];
    (void)snprintf(user, sizeof user, "%u %u 1", geteuid(), geteuid());
    (void)snprintf(group, sizeof group, "%u %u 1", getegid(), getegid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
        return false;
    struct ifreq up = {.ifr_name = "lo", .ifr_flags = IFF_UP}, outer = {.ifr_name = "lo:1"};
    const struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr(OUTER_ADDRESS)};
    memcpy(&outer.ifr_addr, &address, sizeof address);
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    const bool entered = write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/setgroups", "deny") &&
                         write_setting("/proc/self/gid_map", group) && ioctl(fd, SIOCSIFFLAGS, &up) == 0 &&
                         ioctl(fd, SIOCSIFADDR, &outer) == 0;
    close(fd);
    return entered;
}

/* There is no way back out of a namespace, and some systems allow one but no use of it. So a child tries first. */
static bool may_have_own_network(void)
{
    int outcome = 1;
    const pid_t child = fork();
    if (child == 0)
        _exit(!enter_own_network());
    return child > 0 && waitpid(child, &outcome, 0) == child && outcome == 0;
}

int main(void)
{
    has_own_network = may_have_own_network() && enter_own_network();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_key_is_taken_in_each_usual_form_and_no_other, start, stop),
        cmocka_unit_test_setup_teardown(a_key_reaches_only_the_routes_of_its_level, start, stop),
        cmocka_unit_test_setup_teardown(with_keys_any_host_will_do_but_no_other_origin, start, stop),
        cmocka_unit_test_setup_teardown(a_running_server_follows_the_file_and_never_reopens, start, stop),
        cmocka_unit_test_setup_teardown(a_damaged_file_admits_nobody, start, stop),
        cmocka_unit_test_setup_teardown(the_folder_is_private_and_holds_no_key, start, stop),
        cmocka_unit_test_setup_teardown(tls_serves_those_who_trust_its_certificate, start, stop),
        cmocka_unit_test_setup_teardown(the_program_serves_another_address_with_keys_and_tls, shell_setup,
                                        shell_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
