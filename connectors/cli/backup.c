/* connectors/cli/backup.c: the commands that look after the files: backup, restore and check. */
#include "query/engine/backup.h"
#include "connectors/cli/command.h"
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

enum { UPLOAD_PIECE_BYTES = 8 * 1024 * 1024, HTTP_CONFLICT = 409 };

static bool is_pipe(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* `listing` is as backup_add_listing writes it. */
static void print_listing(json_object *listing, const char *verb)
{
    json_object *tables = json_member(listing, "tables");
    if (!json_object_is_type(tables, json_type_object) || json_object_object_length(tables) == 0) {
        display_line("The backup has no tables.");
        return;
    }
    json_object_object_foreach (tables, name, entry) {
        const uint64_t rows = member_count(entry, "rows");
        display_line("%s %s: %s row%s", verb, name, display_count(rows).text, plural(rows));
    }
}

/* The route, under the tables that are named after the file. */
static status set_target(invocation *call, const char *route, error_info *err)
{
    buffer names = {0};
    for (size_t i = 1; i < call->args.operand_count; i++)
        buffer_printf(&names, "%s%s", i > 1 ? "," : "", call->args.operands[i]);
    session_target(call->session, names.size > 0 ? buffer_string(&names) : NULL, route);
    const status rc = buffer_status(&names, err);
    buffer_free(&names);
    return rc;
}

static status read_through(backup_listing *out, arena *memory, const char *path, error_info *err)
{
    env_file *file;
    status rc = env_posix()->open(env_posix(), &file, path, ENV_READ, err);
    if (rc == STATUS_OK)
        rc = backup_list(out, memory, file, err);
    env_file_close(file);
    return rc;
}

/* ---- backup ---- */

typedef struct download {
    env_file *file;
    uint64_t size;
} download;

static status save_piece(void *context, slice piece, error_info *err)
{
    download *d = context;
    d->size += piece.size;
    display_progress(-1, "%s", display_bytes(d->size).text);
    return d->file->write(d->file, piece, d->size - piece.size, err);
}

static status fetch_archive(session *from, const char *path, error_info *err)
{
    download d = {0};
    status rc = env_posix()->open(env_posix(), &d.file, path, ENV_CREATE, err);
    if (rc == STATUS_OK)
        rc = session_receive(from, "GET", SLICE_EMPTY, save_piece, &d, err);
    if (rc == STATUS_OK)
        rc = d.file->sync(d.file, err);
    env_file_close(d.file);
    return rc;
}

/* The file gets its name only once it has been read back whole. */
static status save_archive(backup_listing *out, invocation *call, const char *path, error_info *err)
{
    env *e = env_posix();
    buffer draft = {0};
    buffer_printf(&draft, "%s.%ld.tmp", path, (long)getpid());
    char *parent = arena_string(call->memory, slice_of_string(path));
    const char *draft_path = buffer_string(&draft);
    status rc = parent != NULL && !draft.failed ? fetch_archive(call->session, draft_path, err) : error_no_memory(err);
    if (rc == STATUS_OK)
        rc = read_through(out, call->memory, draft_path, err);
    if (rc == STATUS_OK)
        rc = e->rename(e, draft_path, path, err);
    if (rc == STATUS_OK)
        rc = e->sync_dir(e, dirname(parent), err);
    if (rc != STATUS_OK)
        (void)e->remove(e, draft_path, &(error_info){0});
    buffer_free(&draft);
    return rc;
}

static status print_piece(void *context, slice piece, error_info *err)
{
    (void)context;
    return fwrite(piece.data, 1, piece.size, stdout) == piece.size ? STATUS_OK
                                                                   : error_from_errno(err, errno, "writing the backup");
}

static status report_backup(invocation *call, const backup_listing *listing, error_info *err)
{
    json_object *tree;
    backup_add_listing(&call->body, listing);
    buffer_add_u8(&call->body, '\n');
    status rc = buffer_status(&call->body, err);
    if (rc == STATUS_OK && call->json)
        return display_json(buffer_slice(&call->body), err);
    if (rc == STATUS_OK && (rc = json_read_in(&tree, call->memory, buffer_slice(&call->body), err)) == STATUS_OK)
        print_listing(tree, "Backed up");
    return rc;
}

static status backup(invocation *call, error_info *err)
{
    const char *path = call->args.operands[0];
    if (is_pipe(path) && isatty(STDOUT_FILENO))
        return error_usage(err, "a backup is not for a terminal; name a file, or pipe it to a program");
    if (!is_pipe(path) && arguments_flag(&call->args, "overwrite") == NULL && access(path, F_OK) == 0)
        return error_set(err, STATUS_CONFLICT, "%s exists; name a new file, or give --overwrite", path);
    status rc = command_connect(call, false, err);
    if (rc == STATUS_OK)
        rc = set_target(call, "/_backup", err);
    if (rc != STATUS_OK)
        return rc;
    if (is_pipe(path))
        return session_receive(call->session, "GET", SLICE_EMPTY, print_piece, NULL, err);
    backup_listing listing;
    rc = save_archive(&listing, call, path, err);
    return rc == STATUS_OK ? report_backup(call, &listing, err) : rc;
}

/* ---- restore ---- */

static status read_piece(buffer *out, FILE *file, const char *path, error_info *err)
{
    buffer_clear(out);
    if (buffer_reserve(out, UPLOAD_PIECE_BYTES) == NULL)
        return error_no_memory(err);
    out->size = fread(out->data, 1, UPLOAD_PIECE_BYTES, file);
    return ferror(file) ? error_set(err, STATUS_IO, "reading %s: %s", path, strerror(errno)) : STATUS_OK;
}

/* Sends all but the last piece, which it leaves in call->body with its target set. */
static status upload(invocation *call, FILE *file, error_info *err)
{
    for (uint64_t id = 0, sent = 0;; sent += UPLOAD_PIECE_BYTES) {
        json_object *reply;
        display_progress(-1, "%s", display_bytes(sent).text);
        status rc = read_piece(&call->body, file, call->args.operands[0], err);
        if (rc == STATUS_OK)
            rc = set_target(call, "/_restore", err);
        if (id != 0)
            session_add_number(call->session, "upload", id);
        if (rc != STATUS_OK || feof(file))
            return rc;
        session_add_parameter(call->session, "more", "true");
        if ((rc = session_call(&reply, call->session, "POST", buffer_slice(&call->body), err)) != STATUS_OK)
            return rc;
        id = member_count(reply, "upload");
    }
}

static status restore_from(invocation *call, FILE *file, error_info *err)
{
    json_object *reply = NULL;
    status rc = command_connect(call, true, err);
    if (rc == STATUS_OK)
        rc = upload(call, file, err);
    if (rc != STATUS_OK)
        return rc;
    session_add_parameter(call->session, "replace", arguments_flag(&call->args, "replace") != NULL ? "true" : NULL);
    rc = command_call(&reply, call, "POST", err);
    if (member_count(reply, "status") == HTTP_CONFLICT)
        return error_prefix(err, "restore into a new folder, or give --replace");
    if (rc == STATUS_OK && !call->json)
        print_listing(reply, "Restored");
    return rc;
}

static status restore(invocation *call, error_info *err)
{
    const char *path = call->args.operands[0];
    if (is_pipe(path))
        return restore_from(call, stdin, err);
    /* Reading it first leaves no empty folder behind a mistyped or damaged file. */
    backup_listing listing;
    status rc = read_through(&listing, call->memory, path, err);
    if (rc != STATUS_OK)
        return rc;
    FILE *file = fopen(path, "rbe");
    if (file == NULL)
        return error_from_errno(err, errno, "opening %s", path);
    rc = restore_from(call, file, err);
    (void)fclose(file);
    return rc;
}

/* ---- check ---- */

static status check(invocation *call, error_info *err)
{
    json_object *reply;
    status rc = command_connect(call, false, err);
    if (rc != STATUS_OK)
        return rc;
    session_target(call->session, call->table, "/_check");
    if ((rc = command_call(&reply, call, "POST", err)) != STATUS_OK)
        return rc;
    json_object *problems = json_member(reply, "problems");
    call->unmet = json_list_count(problems) > 0;
    for (size_t i = 0; !call->json && i < json_list_count(problems); i++) {
        json_object *problem = json_list_at(problems, i);
        display_line("%s", member_string(problem, "reason"));
        if (strcmp(member_string(problem, "part"), "index") == 0)
            display_line("  That is in the index of %s, which `rowbridge reindex` builds anew.",
                         member_string(problem, "table"));
        else if (json_member(problem, "table") != NULL)
            display_line("  That is in the rows of %s, which `rowbridge restore` brings back from a backup.",
                         member_string(problem, "table"));
    }
    const uint64_t tables = member_count(reply, "tables");
    if (!call->json)
        display_line("Checked %s table%s: %s.", display_count(tables).text, plural(tables),
                     call->unmet ? "damaged" : "no damage");
    return STATUS_OK;
}

const command COMMAND_BACKUP = {
    .name = "backup",
    .operands = "FILE [TABLE...]",
    .operands_least = 1,
    .operands_most = SIZE_MAX,
    .summary = "Copy all tables, or those named, to one file or `-`, while they are in use",
    .examples = "backup monday.backup --url http://127.0.0.1:9280\nbackup events.backup events --data data",
    .flags = (const flag_spec[]){{"overwrite", NULL, "replace FILE, once the new one is whole"}, {0}},
    .run = backup,
    .starts_with_path = true,
};

const command COMMAND_RESTORE = {
    .name = "restore",
    .operands = "FILE [TABLE...]",
    .operands_least = 1,
    .operands_most = SIZE_MAX,
    .summary = "Bring a backup's tables, or those named, back from a file or `-`",
    .examples =
        "restore monday.backup --data restored\nrestore monday.backup events --replace --url http://127.0.0.1:9280",
    .flags = (const flag_spec[]){{"replace", NULL, "put them in place of tables that exist"}, {0}},
    .run = restore,
    .starts_with_path = true,
};

const command COMMAND_CHECK = {
    .name = "check",
    .operands = "[TABLE]",
    .operands_most = 1,
    .summary = "Read every file and its checksums; exit with 1 if any is damaged",
    .examples = "check --data data\ncheck events --url http://127.0.0.1:9280",
    .run = check,
};
