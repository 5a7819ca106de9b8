#include "connectors/http/server.h"
#include "connectors/http/address.h"
#include "connectors/http/loops.h"
#include "store/base/log.h"
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    BODY_BYTES_DEFAULT = 100 * 1024 * 1024,
    HELD_BYTES_DEFAULT = 384 * 1024 * 1024,
    CONNECTIONS_DEFAULT = 4096,
    STREAMS_DEFAULT = 64,
    IDLE_SECONDS_DEFAULT = 120,
};

struct http_server {
    http_service service;
    http_loops *loops;
    tls_identity tls;
    buffer url;
};

/* Half of the process's file descriptors are left to the tables. */
static unsigned connection_limit(unsigned wanted)
{
    struct rlimit files;
    return getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur / 2 < wanted ? (unsigned)(files.rlim_cur / 2)
                                                                                : wanted;
}

static http_options with_defaults(http_options given)
{
    given.listen = given.listen ? given.listen : HTTP_LISTEN_DEFAULT;
    given.body_bytes_max = given.body_bytes_max ? given.body_bytes_max : BODY_BYTES_DEFAULT;
    given.held_bytes_max = given.held_bytes_max ? given.held_bytes_max : HELD_BYTES_DEFAULT;
    given.connections_max = connection_limit(given.connections_max ? given.connections_max : CONNECTIONS_DEFAULT);
    given.streams_max = given.streams_max ? given.streams_max : STREAMS_DEFAULT;
    given.idle_seconds = given.idle_seconds ? given.idle_seconds : IDLE_SECONDS_DEFAULT;
    return given;
}

static status start(http_server *server, error_info *err)
{
    const http_options *options = &server->service.options;
    const bool is_tls = options->certificate_file != NULL || options->private_key_file != NULL;
    http_address address;
    status rc = http_address_parse(&address, options->listen, keyring_is_locked(options->keys), err);
    if (rc == STATUS_OK && is_tls)
        rc = tls_identity_read(&server->tls, options->certificate_file, options->private_key_file, err);
    if (rc != STATUS_OK)
        return rc;
    if (!address.is_loopback && !is_tls)
        log_write(LOG_WARN, "without --tls-cert and --tls-key, API keys and rows cross the network in clear");

    int socket_fd;
    buffer_add_string(&server->url, is_tls ? "https://" : "http://");
    rc = http_listen(&socket_fd, &server->url, address, err);
    if (rc != STATUS_OK)
        return rc;
    buffer_add_u8(&server->url, '\0');
    rc = buffer_status(&server->url, err);
    if (rc == STATUS_OK)
        rc = http_loops_start(&server->loops, &server->service, socket_fd, &server->tls, err);
    close(socket_fd);
    return rc;
}

status http_server_start(http_server **out, api *routes, const http_options *options, error_info *err)
{
    *out = NULL;
    http_server *server = calloc(1, sizeof *server);
    if (server == NULL)
        return error_no_memory(err);
    server->service.routes = routes;
    server->service.options = with_defaults(*options);
    server->service.budget.bytes_max = server->service.options.held_bytes_max;
    server->service.budget.heap_bytes_max = options->heap_bytes_max;
    const status rc = start(server, err);
    if (rc == STATUS_OK)
        *out = server;
    else
        http_server_stop(server);
    return rc;
}

const char *http_server_url(const http_server *server)
{
    return (const char *)server->url.data;
}

void http_server_stop(http_server *server)
{
    if (server == NULL)
        return;
    http_loops_stop(server->loops);
    tls_identity_free(&server->tls);
    buffer_free(&server->url);
    free(server);
}
