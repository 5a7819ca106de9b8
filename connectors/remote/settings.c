#include "connectors/remote/settings.h"
#include "store/base/files.h"
#include "store/base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>

#define MEMORY_FILE "backends"

enum { MARK_BYTES = 64 };

static const file_format MEMORY_FORMAT = {"RBBACKND", 1};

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
    {"ROWBRIDGE_HBASE_URL", "hbase_url", offsetof(backends_options, hbase_url)},
    {"ROWBRIDGE_HBASE_CA", "hbase_ca", offsetof(backends_options, hbase_ca)},
    {"ROWBRIDGE_HBASE_AUTH", "hbase_auth", offsetof(backends_options, hbase_auth)},
    {"ROWBRIDGE_HBASE_USER", NULL, offsetof(backends_options, hbase_user)},
    {"ROWBRIDGE_HBASE_PASSWORD", NULL, offsetof(backends_options, hbase_password)},
};

static const char **value_of(backends_options *options, const setting *which)
{
    return (const char **)((char *)options + which->offset);
}

static bool is_switched_on(const backends_options *options, const char *variable)
{
    const char *value = options->use_environment ? getenv(variable) : NULL;
    return value != NULL && strcmp(value, "1") == 0;
}

/* An embedded backend has no CA. Any other's is made absolute, to be found again from any working directory. */
static status settle_backend(const char **url, const char **ca_file, const char *whose, arena *memory, error_info *err)
{
    if (*url != NULL && strcmp(*url, "embedded") == 0)
        *url = NULL;
    if (*url == NULL || *ca_file == NULL)
        return STATUS_OK;
    char *absolute = realpath(*ca_file, NULL);
    if (absolute == NULL)
        return error_from_errno(err, errno, "%s CA file %.400s", whose, *ca_file);
    *ca_file = absolute;
    return arena_own(memory, absolute, free) ? STATUS_OK : error_no_memory(err);
}

static status read_memory(remembered_settings *out, const backends_options *options, arena *memory, error_info *err)
{
    buffer text = {0};
    *out = (remembered_settings){.text = SLICE_LITERAL("{}")};
    status rc = sealed_read(&text, options->env, options->dir, MEMORY_FILE, &MEMORY_FORMAT, err);
    if (rc == STATUS_OK && !arena_copy(&out->text, memory, buffer_slice(&text)))
        rc = error_no_memory(err);
    buffer_free(&text);
    return rc == STATUS_OK || rc == STATUS_NOT_FOUND ? json_read_in(&out->saved, memory, out->text, err) : rc;
}

status settings_complete(remembered_settings *out, backends_options *options, arena *memory, error_info *err)
{
    status rc = read_memory(out, options, memory, err);
    for (size_t i = 0; i < COUNT_OF(SETTINGS) && rc == STATUS_OK; i++) {
        const char **value = value_of(options, &SETTINGS[i]);
        const char *variable = options->use_environment ? getenv(SETTINGS[i].variable) : NULL;
        if (*value == NULL && variable != NULL && variable[0] != 0)
            *value = variable;
        if (*value == NULL && SETTINGS[i].name != NULL)
            *value = json_object_get_string(json_member(out->saved, SETTINGS[i].name));
        if (*value != NULL && (*value)[0] == 0)
            *value = NULL;
    }
    options->index_claim |= is_switched_on(options, "ROWBRIDGE_INDEX_CLAIM");
    options->read_only |= is_switched_on(options, "ROWBRIDGE_READ_ONLY");
    if (rc == STATUS_OK)
        rc = settle_backend(&options->index_url, &options->index_ca, "the index's", memory, err);
    return rc == STATUS_OK ? settle_backend(&options->hbase_url, &options->hbase_ca, "HBase's", memory, err) : rc;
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
static bool shares_names(const backends_options *options, json_object *saved, const char *default_prefix)
{
    const char *prefix = json_object_get_string(json_member(saved, "index_prefix"));
    return options->index_url != NULL && json_member(saved, "index_url") != NULL &&
           strcmp(options->index_prefix != NULL ? options->index_prefix : default_prefix,
                  prefix != NULL ? prefix : default_prefix) == 0;
}

/* Keeps the remembered id if this is the folder that it was made for, or its successor, and else makes one. */
static status identify_folder(uint8_t id[ROWS_ID_BYTES], char mark[MARK_BYTES], const backends_options *options,
                              json_object *saved, const char *default_prefix, error_info *err)
{
    json_object *saved_id = json_member(saved, "folder_id");
    if (options->index_url == NULL && options->hbase_url == NULL && saved_id == NULL)
        return STATUS_OK;
    status rc = read_mark(mark, options, err);
    if (rc != STATUS_OK)
        return rc;
    if (saved_id != NULL && (options->index_claim || slice_is(json_text(json_member(saved, "folder_mark")), mark))) {
        buffer bytes = {0};
        if (text_parse_hex(&bytes, json_text(saved_id)) && bytes.size == ROWS_ID_BYTES)
            slice_copy_to(id, buffer_slice(&bytes));
        else
            rc = error_set(err, STATUS_CORRUPT, "%s/" MEMORY_FILE " has a malformed folder_id", options->dir);
        buffer_free(&bytes);
        return rc;
    }
    if (saved_id != NULL && options->hbase_url != NULL && json_member(saved, "hbase_url") != NULL)
        return error_set(err, STATUS_CONFLICT,
                         "%.200s is a copy of a data folder, and would write to the original's tables in HBase, or "
                         "drop them. If it takes the original's place, open it once with --index-claim. If not, "
                         "give it --hbase-url embedded, or start from an empty folder",
                         options->dir);
    if (saved_id != NULL && shares_names(options, saved, default_prefix))
        return error_set(err, STATUS_CONFLICT,
                         "%.200s is a copy of a data folder, and would write to the original's remote index. If it "
                         "takes the original's place, open it once with --index-claim. If not, give it an index of "
                         "its own: --index-url embedded, or another --index-prefix",
                         options->dir);
    return getrandom(id, ROWS_ID_BYTES, 0) == ROWS_ID_BYTES ? STATUS_OK
                                                            : error_from_errno(err, errno, "making the folder's id");
}

static void put_settings(buffer *out, backends_options *options)
{
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        const char *name = SETTINGS[i].name, *value = *value_of(options, &SETTINGS[i]);
        if (name == NULL || value == NULL)
            continue;
        const bool is_of_hbase = slice_starts_with(slice_of_string(name), SLICE_LITERAL("hbase_"));
        if ((is_of_hbase ? options->hbase_url : options->index_url) != NULL)
            json_put_string(out, name, value);
    }
}

status settings_remember(uint8_t folder_id[ROWS_ID_BYTES], backends_options *options, const remembered_settings *before,
                         const char *default_prefix, error_info *err)
{
    char mark[MARK_BYTES] = "";
    status rc = identify_folder(folder_id, mark, options, before->saved, default_prefix, err);
    if (rc != STATUS_OK)
        return rc;
    buffer body = {0};
    buffer_add_u8(&body, '{');
    put_settings(&body, options);
    if (mark[0] != 0) {
        json_put_string(&body, "folder_mark", mark);
        json_put_raw(&body, "folder_id", "\"");
        text_add_hex(&body, slice_of(folder_id, ROWS_ID_BYTES));
        buffer_add_u8(&body, '"');
    }
    buffer_add_u8(&body, '}');
    const bool is_known = slice_equal(before->text, buffer_slice(&body));
    rc = buffer_status(&body, err);
    if (rc == STATUS_OK && !is_known && options->keep_settings)
        rc = error_set(err, STATUS_INVALID, "a dry run cannot change the backends that %s remembers", options->dir);
    if (rc == STATUS_OK && !is_known)
        rc = sealed_write(options->env, options->dir, MEMORY_FILE, &MEMORY_FORMAT, buffer_slice(&body), err);
    buffer_free(&body);
    return rc;
}
