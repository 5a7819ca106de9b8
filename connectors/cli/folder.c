#include "connectors/cli/folder.h"
#include "store/base/files.h"
#include "store/base/log.h"
#include "store/base/resident.h"
#include "store/base/text.h"
#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const file_format SERVER_FORMAT = {"RBSERVER", 1};

const flag_spec FOLDER_FLAGS[] = {
    {"data", "DIR", "the data folder (or ROWBRIDGE_DATA)"},
    {"config", "FILE", "a JSON object of flags by name, such as {\"data\": \"DIR\"}; the command line overrides it"},
    {"memory", "SIZE", "the memory to stay within, such as 512m; the default is 1g"},
    {"index-url", "URL[,URL...]", "keep the index in this Elasticsearch or OpenSearch; `embedded` goes back"},
    {"index-user", "NAME", "with --index-password, for basic authentication"},
    {"index-password", "SECRET", "safer as ROWBRIDGE_INDEX_PASSWORD; each --index flag has such a variable"},
    {"index-api-key", "SECRET", "an Elasticsearch API key"},
    {"index-token", "SECRET", "a bearer token"},
    {"index-ca", "FILE", "the certificate authority that signed the cluster's certificate"},
    {"index-prefix", "TEXT", "what the names of the remote indices start with"},
    {"index-shards", "N", "shards of a new remote index"},
    {"index-replicas", "N", "replicas of a new remote index"},
    {"index-backlog", "SIZE", "changed keys that a table keeps for an index that is down; the default is 1g"},
    {"index-claim", NULL, "take over the remote indices of this copy's original, or another folder's read aliases"},
    {"hbase-url", "URL[,URL...]", "keep the rows of new tables in the HBase behind these REST gateways"},
    {"hbase-auth", "KIND", "basic (the default), or spnego for the Kerberos ticket that kinit gave"},
    {"hbase-user", "NAME", "with --hbase-password, for basic authentication"},
    {"hbase-password", "SECRET", "safer as ROWBRIDGE_HBASE_PASSWORD"},
    {"hbase-ca", "FILE", "the certificate authority that signed the gateways' certificates"},
    {"read-only", NULL, "take no writes; with HBase and a remote index, leave indexing to another process"},
    {0},
};

const char *folder_path(const arguments *args)
{
    return arguments_flag(args, "data");
}

status folder_memory(memory_plan *out, const arguments *args, error_info *err)
{
    const char *text = arguments_flag(args, "memory");
    uint64_t bytes = MEMORY_BYTES_DEFAULT;
    if (text != NULL && (!text_parse_size(&bytes, slice_of_string(text)) || bytes < MEMORY_BYTES_LEAST))
        return error_usage(err, "--memory takes a size of at least %dm, such as 512m or 4g, not [%s]",
                           MEMORY_BYTES_LEAST >> 20, text);
    *out = backends_plan_memory(bytes);
    return STATUS_OK;
}

void folder_note_server(const char *dir, const char *url)
{
    env *e = env_posix();
    error_info err;
    file_path path;
    if (url == NULL && path_join(&path, &err, dir, "server") == STATUS_OK)
        (void)e->remove(e, path.text, &err);
    if (url != NULL && sealed_write(e, dir, "server", &SERVER_FORMAT, slice_of_string(url), &err) != STATUS_OK)
        log_write(LOG_WARN, "commands on this folder will not be told the server's URL: %s", err.message);
}

/* Left alone, glibc makes eight heaps for each core and comes to put blocks of up to 32 MiB in them,
 * where what is freed is kept. Under overload that took the process to twice its budget. */
static void fit_heaps(uint64_t memory_bytes)
{
    enum { MIB = 1024 * 1024, STEP_BYTES = 256 * MIB, STEPS_MAX = 64 };
    const int steps = memory_bytes / STEP_BYTES < STEPS_MAX ? (int)(memory_bytes / STEP_BYTES) : STEPS_MAX;
    mallopt(M_ARENA_MAX, steps);
    mallopt(M_MMAP_THRESHOLD, steps * (MIB / 2));
    mallopt(M_TRIM_THRESHOLD, steps * 4 * MIB);
}

/* A folder with no data yet is another user's only if it is closed to the rest, as a service's is. */
status folder_check_owner(const char *dir, error_info *err)
{
    file_path marker;
    struct stat about;
    if (path_join(&marker, err, dir, "catalog") != STATUS_OK)
        return err->code;
    const bool is_owned = stat(marker.text, &about) == 0 ||
                          (stat(dir, &about) == 0 && !(about.st_mode & S_IRWXO) && !(about.st_mode & S_IWGRP));
    if (!is_owned || about.st_uid == geteuid())
        return STATUS_OK;
    return error_set(err, STATUS_INVALID,
                     "%s belongs to another user, who could not read what this wrote there; run it as that user, such "
                     "as with `sudo -u '#%u' rowbridge ...`",
                     dir, about.st_uid);
}

status folder_open(engine **out, const arguments *args, bool must_exist, error_info *err)
{
    memory_plan memory = {0};
    *out = NULL;
    if (folder_memory(&memory, args, err) != STATUS_OK)
        return err->code;
    fit_heaps(memory.total_bytes);
    resident_limit(memory.resident_bytes);
    const backends_options options = {
        .store = {.cache_bytes = memory.cache_bytes, .memtable_bytes = memory.memtable_bytes},
        .memory_bytes = memory.total_bytes,
        .dir = folder_path(args),
        .must_exist = must_exist,
        .index_url = arguments_flag(args, "index-url"),
        .use_environment = true,
        .index_ca = arguments_flag(args, "index-ca"),
        .index_prefix = arguments_flag(args, "index-prefix"),
        .index_shards = arguments_flag(args, "index-shards"),
        .index_replicas = arguments_flag(args, "index-replicas"),
        .index_user = arguments_flag(args, "index-user"),
        .index_password = arguments_flag(args, "index-password"),
        .index_api_key = arguments_flag(args, "index-api-key"),
        .index_token = arguments_flag(args, "index-token"),
        .index_backlog = arguments_flag(args, "index-backlog"),
        .index_claim = arguments_flag(args, "index-claim") != NULL,
        .hbase_url = arguments_flag(args, "hbase-url"),
        .hbase_auth = arguments_flag(args, "hbase-auth"),
        .hbase_user = arguments_flag(args, "hbase-user"),
        .hbase_password = arguments_flag(args, "hbase-password"),
        .hbase_ca = arguments_flag(args, "hbase-ca"),
        .read_only = arguments_flag(args, "read-only") != NULL,
        .keep_settings = arguments_flag(args, "dry-run") != NULL,
    };
    if (options.dir == NULL || options.dir[0] == 0)
        return error_usage(err, "give the data folder with --data DIR");
    if (folder_check_owner(options.dir, err) != STATUS_OK)
        return err->code;
    const status rc = backends_open_engine(out, &options, err);
    if (rc != STATUS_LOCKED)
        return rc;
    buffer url = {0};
    if (sealed_read(&url, env_posix(), options.dir, "server", &SERVER_FORMAT, err) == STATUS_OK)
        error_format(err, NULL, "%s is in use by a server; reach it with --url %s", options.dir, buffer_string(&url));
    else
        error_format(err, NULL, "%s is in use by another process", options.dir);
    buffer_free(&url);
    return error_with_code(err, STATUS_LOCKED);
}
