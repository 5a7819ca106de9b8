#include "connectors/cli/command.h"
#include "connectors/cli/folder.h"
#include "connectors/http/server.h"
#include "connectors/monitor/monitor.h"
#include "store/base/log.h"
#include "store/base/text.h"
#include <signal.h>
#include <sys/resource.h>

#define SLOW_QUERY_DEFAULT "1s"

/* An absent flag leaves *out alone. */
static status read_choice(unsigned *out, const arguments *args, const char *name, const char *const *choices,
                          error_info *err)
{
    const char *text = arguments_flag(args, name);
    for (unsigned i = 0; text != NULL && choices[i] != NULL; i++) {
        if (strcmp(text, choices[i]) == 0) {
            *out = i;
            return STATUS_OK;
        }
    }
    if (text == NULL)
        return STATUS_OK;
    buffer list = {0};
    for (size_t i = 0; choices[i] != NULL; i++)
        buffer_printf(&list, "%s%s", i == 0 ? "" : choices[i + 1] != NULL ? ", " : " or ", choices[i]);
    const status rc = error_usage(err, "--%s takes %s, not [%s]", name, buffer_string(&list), text);
    buffer_free(&list);
    return rc;
}

/* *slow_ms is negative for `off`. */
static status set_up_log(int64_t *slow_ms, const arguments *args, error_info *err)
{
    unsigned level = LOG_INFO;
    unsigned format = LOG_TEXT;
    if (read_choice(&level, args, "log-level", LOG_LEVEL_NAMES, err) != STATUS_OK ||
        read_choice(&format, args, "log-format", LOG_FORMAT_NAMES, err) != STATUS_OK)
        return err->code;
    log_set_level(level);
    log_set_format(format);

    const char *slow = arguments_flag(args, "slow-query");
    slow = slow != NULL ? slow : SLOW_QUERY_DEFAULT;
    *slow_ms = -1;
    if (strcmp(slow, "off") != 0 && !text_parse_duration(slow_ms, slice_of_string(slow)))
        return error_usage(err, "--slow-query takes a time, such as 250ms or 2s, or off, not [%s]", slow);
    return STATUS_OK;
}

/* Each connection and each sorted file holds a descriptor, and the usual soft limit is 1,024. */
static void raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static status start_server(http_server **out, api *routes, keyring *keys, const arguments *args, error_info *err)
{
    memory_plan memory = {0};
    const status rc = folder_memory(&memory, args, err);
    const http_options options = {
        .listen = arguments_flag(args, "listen"),
        .keys = keys,
        .certificate_file = arguments_flag(args, "tls-cert"),
        .private_key_file = arguments_flag(args, "tls-key"),
        .held_bytes_max = memory.request_bytes,
        .heap_bytes_max = memory.total_bytes,
    };
    return rc == STATUS_OK ? http_server_start(out, routes, &options, err) : rc;
}

static status serve(invocation *call, error_info *err)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    raise_file_limit();

    engine *eng = NULL;
    api *routes = NULL;
    keyring *keys = NULL;
    http_server *server = NULL;
    const char *dir = folder_path(&call->args);
    int64_t slow_ms = 0;
    status rc = set_up_log(&slow_ms, &call->args, err);
    if (rc == STATUS_OK)
        rc = folder_open(&eng, &call->args, false, err);
    if (rc == STATUS_OK)
        rc = api_open(&routes, eng, err);
    if (rc == STATUS_OK) {
        monitor_start_logging(api_monitor(routes), slow_ms);
        rc = keyring_open(&keys, env_posix(), dir, err);
    }
    if (rc == STATUS_OK)
        rc = start_server(&server, routes, keys, &call->args, err);
    if (rc == STATUS_OK) {
        folder_note_server(dir, http_server_url(server));
        rc = engine_open_tables(eng, err);
    }
    if (rc == STATUS_OK) {
        monitor_set_ready(api_monitor(routes));
        display_line("rowbridge " ROWBRIDGE_VERSION " is listening on %s", http_server_url(server));
        (void)display_flush(err); /* Nobody may be reading, and it serves all the same. */
        log_write(LOG_INFO, "serving %s; the console is at %s/_console", dir, http_server_url(server));
        int which;
        sigwait(&stops, &which);
        log_write(LOG_INFO, "stopping on SIG%s", sigabbrev_np(which));
    }
    if (server != NULL)
        folder_note_server(dir, NULL);
    http_server_stop(server);
    keyring_close(keys);
    api_close(routes);
    engine_close(eng);
    return rc;
}

const command COMMAND_SERVE = {
    .name = "serve",
    .operands = "",
    .summary = "Serve a data folder over HTTP until SIGTERM or Ctrl-C",
    .examples = "serve --data data\nserve --data data --index-url http://localhost:9200",
    .flags =
        (const flag_spec[]){
            {"listen", "HOST:PORT",
             "the default is " HTTP_LISTEN_DEFAULT "; any address but loopback needs `rowbridge keys`"},
            {"tls-cert", "FILE", "serve HTTPS with this PEM certificate, or chain"},
            {"tls-key", "FILE", "its private key"},
            {"log-level", "LEVEL", "debug, info (the default), warning, error or off"},
            {"log-format", "FORMAT", "text (the default) or json"},
            {"slow-query", "TIME", "log searches that take this long, or off; the default is " SLOW_QUERY_DEFAULT},
            {0},
        },
    .run = serve,
    .is_server = true,
};
