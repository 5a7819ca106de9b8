/* DIR/backends is a sealed file that holds a JSON object of the remembered settings, as strings.
 * A folder that has ever had a remote index also has "folder_id" there, and the "folder_mark" that it belongs to. */
#include "connectors/backends.h"
#include "connectors/elasticsearch/janitor.h"
#include "indexer/embedded/embedded.h"
#include "query/executor/embedded.h"
#include "store/base/files.h"
#include "store/base/text.h"
#include "store/lsm/check.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>

#define MEMORY_FILE "backends"

enum { SHARDS_MAX = 1024, MARK_BYTES = 64 };

static const file_format MEMORY_FORMAT = {"RBBACKND", 1};

typedef struct backends {
    engine_backends base;
    lsm_shared *stores;
    uint64_t memory_bytes;
    remote_cluster *cluster; /* NULL for the embedded index. */
    remote_options remote;
    remote_janitor *janitor;
    char folder_mark[MARK_BYTES]; /* Empty if the folder has no id. */
    arena memory;
} backends;

typedef struct setting {
    const char *variable;
    const char *name; /* In the folder's file; NULL for credentials. */
    size_t offset;    /* Of its string in backends_options. */
} setting;

static const setting SETTINGS[] = {
    {"ROWBRIDGE_INDEX_URL", "index_url", offsetof(backends_options, index_url)},
    {"ROWBRIDGE_INDEX_CA", "index_ca", offsetof(backends_options, index_ca)},
    {"ROWBRIDGE_INDEX_PREFIX", "index_prefix", offsetof(backends_options, index_prefix)},
    {"ROWBRIDGE_INDEX_SHARDS", "index_shards", offsetof(backends_options, index_shards)},
    {"ROWBRIDGE_INDEX_REPLICAS", "index_replicas", offsetof(backends_options, index_replicas)},
    {"ROWBRIDGE_INDEX_BACKLOG", "index_backlog", offsetof(backends_options, index_backlog)},
    {"ROWBRIDGE_INDEX_USER", NULL, offsetof(backends_options, index_user)},
    {"ROWBRIDGE_INDEX_PASSWORD", NULL, offsetof(backends_options, index_password)},
    {"ROWBRIDGE_INDEX_API_KEY", NULL, offsetof(backends_options, index_api_key)},
    {"ROWBRIDGE_INDEX_TOKEN", NULL, offsetof(backends_options, index_token)},
};

static const char **value_of(backends_options *options, const setting *which)
{
    return (const char **)((char *)options + which->offset);
}

static status open_rows(engine_backends *base, rows_store **out, const table_place *place,
                        const rows_settings *settings, error_info *err)
{
    return lsm_open(out, ((backends *)base)->stores, place->env, place->dir, settings, err);
}

static status load_rows(engine_backends *base, const table_place *place, const rows_settings *settings,
                        const rows_image *image, error_info *err)
{
    return lsm_load(((backends *)base)->stores, place->env, place->dir, settings, image, err);
}

static status check_rows(engine_backends *base, const table_place *place, damage_report *found, error_info *err)
{
    return lsm_check_closed(((backends *)base)->stores, place->env, place->dir, found, err);
}

static status check_index(engine_backends *base, const table_place *place, damage_report *found, error_info *err)
{
    return ((backends *)base)->cluster == NULL ? embedded_check(place->env, place->dir, found, err) : STATUS_OK;
}

/* The folder that holds a backend's place, from the data folder on. */
static void table_dir_of(file_path *out, const table_place *place, const char *data_dir)
{
    const char *start = place->dir + strlen(data_dir) + 1;
    (void)snprintf(out->text, sizeof out->text, "%.*s", (int)(strrchr(start, '/') - start), start);
}

static status open_index(engine_backends *base, index_writer **writer, searcher **reader, const table_place *place,
                         rows_store *store, error_info *err)
{
    backends *chosen = (backends *)base;
    if (chosen->cluster == NULL) {
        const status rc = embedded_open(writer, place->env, place->dir, store, err);
        if (rc == STATUS_OK && chosen->memory_bytes != 0)
            embedded_limit_memory(*writer, chosen->memory_bytes);
        return rc == STATUS_OK ? embedded_searcher_open(reader, *writer, err) : rc;
    }
    status rc = dir_remove(place->env, place->dir, err); /* An embedded index from before would only go stale. */
    file_path table_dir;
    table_dir_of(&table_dir, place, chosen->remote.dir);
    if (rc == STATUS_OK)
        rc = remote_writer_open(writer, chosen->cluster, &chosen->remote, place->name, table_dir.text, store, err);
    return rc == STATUS_OK ? remote_searcher_open(reader, *writer, err) : rc;
}

static void close_backends(engine_backends *base)
{
    backends *chosen = (backends *)base;
    janitor_stop(chosen->janitor);
    cluster_close(chosen->cluster);
    lsm_shared_free(chosen->stores);
    arena_free(&chosen->memory);
    free(chosen);
}

/* Fills in what `options` leaves out, and sets *remembered and *saved to the folder's file, or to "{}". */
static status complete_options(backends_options *options, buffer *remembered, json_object **saved, arena *memory,
                               error_info *err)
{
    status rc = sealed_read(remembered, options->env, options->dir, MEMORY_FILE, &MEMORY_FORMAT, err);
    if (rc == STATUS_NOT_FOUND)
        buffer_set(remembered, SLICE_LITERAL("{}"));
    else if (rc != STATUS_OK)
        return rc;
    rc = json_read_in(saved, memory, buffer_slice(remembered), err);
    for (size_t i = 0; i < COUNT_OF(SETTINGS) && rc == STATUS_OK; i++) {
        const char **value = value_of(options, &SETTINGS[i]);
        const char *variable = options->use_environment ? getenv(SETTINGS[i].variable) : NULL;
        if (*value == NULL && variable != NULL && variable[0] != 0)
            *value = variable;
        if (*value == NULL && SETTINGS[i].name != NULL)
            *value = json_object_get_string(json_member(*saved, SETTINGS[i].name));
        if (*value != NULL && (*value)[0] == 0)
            *value = NULL;
    }
    if (options->index_url != NULL && strcmp(options->index_url, "embedded") == 0)
        options->index_url = NULL;
    const char *claim = options->use_environment ? getenv("ROWBRIDGE_INDEX_CLAIM") : NULL;
    options->index_claim |= claim != NULL && strcmp(claim, "1") == 0;
    return rc;
}

static status parse_count(uint32_t *out, const char *text, const char *name, int64_t least, error_info *err)
{
    int64_t count = 0;
    if (text != NULL && (!text_parse_int(&count, slice_of_string(text)) || count < least || count > SHARDS_MAX))
        return error_set(err, STATUS_INVALID, "the index's %s must be from %d to %d, not [%.40s]", name, (int)least,
                         SHARDS_MAX, text);
    *out = (uint32_t)count;
    return STATUS_OK;
}

static status parse_backlog(uint64_t *bytes, const char *text, error_info *err)
{
    if (text != NULL && (!text_parse_size(bytes, slice_of_string(text)) || *bytes == 0))
        return error_set(err, STATUS_INVALID, "the index's backlog must be a size such as 500mb, not [%.40s]", text);
    return STATUS_OK;
}

/* So that the folder finds the file again from any working directory. */
static status make_absolute(const char **path, arena *memory, error_info *err)
{
    char *absolute = realpath(*path, NULL);
    if (absolute == NULL)
        return error_from_errno(err, errno, "the index's CA file %.400s", *path);
    *path = absolute;
    return arena_own(memory, absolute, free) ? STATUS_OK : error_no_memory(err);
}

/* Leaves in `options` a URL that holds no credentials. */
static status connect_cluster(backends *chosen, backends_options *options, error_info *err)
{
    const char *prefix = options->index_prefix != NULL ? options->index_prefix : REMOTE_PREFIX_DEFAULT;
    chosen->remote.prefix = arena_string(&chosen->memory, slice_of_string(prefix));
    chosen->remote.env = options->env;
    chosen->remote.dir = arena_string(&chosen->memory, slice_of_string(options->dir));
    chosen->remote.has_replicas = options->index_replicas != NULL;
    status rc = chosen->remote.prefix != NULL && chosen->remote.dir != NULL ? remote_check_prefix(prefix, err)
                                                                            : error_no_memory(err);
    if (rc == STATUS_OK)
        rc = parse_count(&chosen->remote.shards, options->index_shards, "shards", 1, err);
    if (rc == STATUS_OK)
        rc = parse_count(&chosen->remote.replicas, options->index_replicas, "replicas", 0, err);
    if (rc == STATUS_OK && options->index_ca != NULL)
        rc = make_absolute(&options->index_ca, &chosen->memory, err);
    const cluster_options cluster = {
        .urls = options->index_url,
        .user = options->index_user,
        .password = options->index_password,
        .api_key = options->index_api_key,
        .token = options->index_token,
        .ca_file = options->index_ca,
    };
    if (rc == STATUS_OK)
        rc = cluster_open(&chosen->cluster, &cluster, err);
    if (rc == STATUS_OK)
        options->index_url = cluster_urls(chosen->cluster);
    return rc;
}

/* What a rename keeps and a copy does not: the folder's inode, and its time of birth where the file system
 * has one. The device is left out, since its number can change at a restart. */
static status read_mark(char out[MARK_BYTES], const backends_options *options, error_info *err)
{
    struct statx facts = {0};
    /* A folder of any other env is not on this machine's disks. */
    if (options->env == env_posix() && statx(AT_FDCWD, options->dir, 0, STATX_INO | STATX_BTIME, &facts) != 0)
        return error_from_errno(err, errno, "examining %s", options->dir);
    const struct statx_timestamp born = facts.stx_mask & STATX_BTIME ? facts.stx_btime : (struct statx_timestamp){0};
    (void)snprintf(out, MARK_BYTES, "%llu@%lld.%09u", (unsigned long long)facts.stx_ino, (long long)born.tv_sec,
                   born.tv_nsec);
    return STATUS_OK;
}

/* The URL does not decide, since one cluster can have many. */
static bool shares_names(const backends *chosen, json_object *saved)
{
    const char *prefix = json_object_get_string(json_member(saved, "index_prefix"));
    return chosen->cluster != NULL && json_member(saved, "index_url") != NULL &&
           strcmp(chosen->remote.prefix, prefix != NULL ? prefix : REMOTE_PREFIX_DEFAULT) == 0;
}

/* Keeps the remembered id if this is the folder that it was made for, or its successor, and else makes one. */
static status identify_folder(backends *chosen, const backends_options *options, json_object *saved, error_info *err)
{
    json_object *saved_id = json_member(saved, "folder_id");
    if (chosen->cluster == NULL && saved_id == NULL)
        return STATUS_OK;
    status rc = read_mark(chosen->folder_mark, options, err);
    if (rc != STATUS_OK)
        return rc;
    uint8_t *id = chosen->remote.folder_id;
    if (saved_id != NULL &&
        (options->index_claim || slice_is(json_text(json_member(saved, "folder_mark")), chosen->folder_mark))) {
        buffer bytes = {0};
        if (text_parse_hex(&bytes, json_text(saved_id)) && bytes.size == ROWS_ID_BYTES)
            slice_copy_to(id, buffer_slice(&bytes));
        else
            rc = error_set(err, STATUS_CORRUPT, "%s/" MEMORY_FILE " has a malformed folder_id", options->dir);
        buffer_free(&bytes);
        return rc;
    }
    if (saved_id != NULL && shares_names(chosen, saved))
        return error_set(err, STATUS_CONFLICT,
                         "%.200s is a copy of a data folder, and would write to the original's remote index. If it "
                         "takes the original's place, open it once with --index-claim. If not, give it an index of "
                         "its own: --index-url embedded, or another --index-prefix",
                         options->dir);
    return getrandom(id, ROWS_ID_BYTES, 0) == ROWS_ID_BYTES ? STATUS_OK
                                                            : error_from_errno(err, errno, "making the folder's id");
}

static status remember(const backends *chosen, backends_options *options, slice remembered, error_info *err)
{
    buffer body = {0};
    buffer_add_u8(&body, '{');
    for (size_t i = 0; i < COUNT_OF(SETTINGS) && options->index_url != NULL; i++) {
        if (SETTINGS[i].name != NULL && *value_of(options, &SETTINGS[i]) != NULL)
            json_put_string(&body, SETTINGS[i].name, *value_of(options, &SETTINGS[i]));
    }
    if (chosen->folder_mark[0] != 0) {
        json_put_string(&body, "folder_mark", chosen->folder_mark);
        json_put_raw(&body, "folder_id", "\"");
        text_add_hex(&body, slice_of(chosen->remote.folder_id, ROWS_ID_BYTES));
        buffer_add_u8(&body, '"');
    }
    buffer_add_u8(&body, '}');
    const bool is_known = slice_is(remembered, buffer_string(&body));
    status rc = buffer_status(&body, err);
    if (rc == STATUS_OK && !is_known && options->keep_settings)
        rc = error_set(err, STATUS_INVALID, "a dry run cannot change the index settings that %s remembers",
                       options->dir);
    if (rc == STATUS_OK && !is_known)
        rc = sealed_write(options->env, options->dir, MEMORY_FILE, &MEMORY_FORMAT, buffer_slice(&body), err);
    buffer_free(&body);
    return rc;
}

/* Larger memtables would only lengthen recovery, so what is over the default goes to the cache. */
memory_plan backends_plan_memory(uint64_t bytes)
{
    const uint64_t base = bytes < MEMORY_BYTES_DEFAULT ? bytes : MEMORY_BYTES_DEFAULT;
    return (memory_plan){
        .total_bytes = bytes,
        .memtable_bytes = base / 8,
        .cache_bytes = base / 16 + (bytes - base) / 2,
        .request_bytes = bytes / 8 * 3,
        .resident_bytes = MEMORY_BYTES_LEAST + (bytes - base),
    };
}

status backends_open_engine(engine **out, const backends_options *options, error_info *err)
{
    *out = NULL;
    backends *chosen = calloc(1, sizeof *chosen);
    if (chosen == NULL)
        return error_no_memory(err);
    chosen->base = (engine_backends){open_rows, load_rows, check_rows, check_index, open_index, close_backends};
    chosen->memory_bytes = options->memory_bytes;
    backends_options complete = *options;
    complete.env = options->env != NULL ? options->env : env_posix();
    buffer remembered = {0};
    json_object *saved = NULL;

    status rc = complete_options(&complete, &remembered, &saved, &chosen->memory, err);
    if (rc == STATUS_OK && complete.index_url != NULL)
        rc = connect_cluster(chosen, &complete, err);
    if (rc == STATUS_OK)
        rc = parse_backlog(&complete.store.change_log_bytes, complete.index_backlog, err);
    if (rc == STATUS_OK)
        rc = lsm_shared_create(&chosen->stores, &complete.store, err);
    if (rc == STATUS_OK)
        rc = engine_open(out, complete.env, options->dir, !options->must_exist, &chosen->base, err);
    else
        close_backends(&chosen->base);
    /* Only now, with the folder locked, and before any table has opened. */
    if (rc == STATUS_OK)
        rc = identify_folder(chosen, &complete, saved, err);
    if (rc == STATUS_OK)
        rc = remember(chosen, &complete, buffer_slice(&remembered), err);
    if (rc == STATUS_OK && chosen->cluster != NULL)
        rc = janitor_start(&chosen->janitor, chosen->cluster, &chosen->remote, err);
    if (rc != STATUS_OK) {
        engine_close(*out);
        *out = NULL;
    }
    buffer_free(&remembered);
    return rc;
}
