/* `rowbridge import`: survey the files, make or widen the table, load the rows, and say what happened. */
#include "connectors/cli/grid.h"
#include "connectors/cli/import/design.h"
#include "connectors/cli/import/flags.h"
#include "connectors/cli/import/load.h"
#include "store/base/files.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct importer {
    invocation *call;
    bool replace, dry_run;
    file_path scratch_dir; /* Stands in for a folder that a dry run must not create; or "". */
    table_design design;
    dataset *rows;
    uint64_t replacement; /* Where the rows go for --replace and --dry-run, until it ends; or 0. */
    load_tally tally;
} importer;

static status connect_for(importer *im, error_info *err)
{
    invocation *call = im->call;
    const status rc = command_connect(call, !im->dry_run, err);
    if (rc != STATUS_NOT_FOUND || !im->dry_run)
        return rc;
    session_close(call->session);
    call->session = NULL;
    if (path_join(&im->scratch_dir, err, getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir, "rowbridge-XXXXXX") !=
        STATUS_OK)
        return err->code;
    if (mkdtemp(im->scratch_dir.text) == NULL)
        return error_from_errno(err, errno, "making a temporary folder");
    const arguments in_scratch = {.flags = (flag[]){{"data", im->scratch_dir.text}, {"index-url", "embedded"}},
                                  .flag_count = 2};
    return session_open(&call->session, &in_scratch, false, err);
}

static status survey_files(importer *im, error_info *err)
{
    status rc;
    while ((rc = dataset_survey_more(im->rows, err)) == STATUS_OK)
        display_progress(dataset_progress(im->rows), "inferring types");
    return rc == STATUS_DONE ? design_finish(&im->design, im->call, dataset_survey(im->rows), err) : rc;
}

static const char *time_zone_of(const importer *im)
{
    return im->design.hints.time_zone ? im->design.hints.time_zone : "UTC";
}

static status print_mapping(const importer *im, error_info *err)
{
    grid g = {0};
    bool has_dates = false;
    survey_finding found;
    for (size_t position = 0; survey_next_finding(&found, dataset_survey(im->rows), &position);) {
        grid_add_row(&g);
        grid_put(&g, "field", found.name);
        grid_put(&g, "type", field_type_name(found.type));
        if (found.reading[0] != 0)
            grid_put(&g, "read as", found.reading);
        has_dates |= found.type == FIELD_DATE;
    }
    const status rc = grid_print(&g, err);
    command_print_key(&im->design.result->key,
                      "_id, or else the file's hash and the record's number; --key chooses fields");
    if (has_dates)
        display_line("Time zone of dates that name none: %s%s", time_zone_of(im),
                     im->design.hints.time_zone ? "" : "; --time-zone chooses another");
    return rc;
}

static void print_notes(const importer *im)
{
    for (slice rest = dataset_notes(im->rows), note; slice_cut(&note, &rest, 0);)
        display_note("%s", (const char *)note.data);
}

/* Unlike command_call, it prints nothing for --json. */
static status call_quietly(json_object **reply, importer *im, const char *method, const char *route, slice body,
                           error_info *err)
{
    session_target(im->call->session, im->call->table, route);
    return session_call(reply, im->call->session, method, body, err);
}

static status prepare_table(importer *im, error_info *err)
{
    const table_design *design = &im->design;
    const bool staged = im->replace || im->dry_run;
    if (design->exists && !staged)
        return design->additions.size
                   ? call_quietly(NULL, im, "PUT", "/_mapping", buffer_slice(&design->additions), err)
                   : STATUS_OK;
    const char *route = im->replace ? "/_replacement" : staged ? "/_replacement?dry_run=true" : "?auto_create=true";
    buffer *body = &im->call->body;
    json_object *reply = NULL;
    command_add_table_body(body, design->result);
    status rc = buffer_status(body, err);
    if (rc == STATUS_OK)
        rc = call_quietly(&reply, im, staged ? "POST" : "PUT", route, buffer_slice(body), err);
    im->replacement = member_count(reply, "replacement");
    buffer_clear(body);
    return rc;
}

static status end_replacement(importer *im, bool commit, error_info *err)
{
    char route[48];
    (void)snprintf(route, sizeof route, "/_replacement/%" PRIu64, im->replacement);
    const status rc = call_quietly(NULL, im, commit ? "POST" : "DELETE", route, SLICE_EMPTY, err);
    if (rc == STATUS_OK)
        im->replacement = 0;
    return rc;
}

static status settle(importer *im, error_info *err)
{
    display_progress(1, "indexing");
    if (im->dry_run || (im->replace && im->tally.failed > 0))
        return STATUS_OK;
    if (im->replace && im->tally.added == 0)
        return error_set(err, STATUS_INVALID, "the files hold no rows, so %s is left as it was", im->call->table);
    if (im->replace)
        return end_replacement(im, true, err);
    /* A flush spares the next command on a folder the replay. A server has no such need, and would ask for more
     * access than loading the rows did. */
    return call_quietly(NULL, im, "POST", session_is_local(im->call->session) ? "/_flush" : "/_refresh", SLICE_EMPTY,
                        err);
}

/* Of the fields that told colliding rows apart, an integer or a keyword makes the best key part. */
static const char *telling_field(const importer *im)
{
    const char *best = NULL;
    for (size_t i = json_list_count(im->tally.telling); i-- > 0;) {
        const schema_field *field = schema_find(im->design.result, json_text(json_list_at(im->tally.telling, i)));
        if (field != NULL &&
            (field_type_is_integer(field->type) || (best == NULL && field_type_has_bytes(field->type))))
            best = field->name;
    }
    return best ? best : "FIELD";
}

static void print_advice(const importer *im)
{
    const load_tally *tally = &im->tally;
    buffer key = {0};
    command_add_key(&key, &im->design.result->key);
    if (tally->collided > 0)
        display_note(
            "%s row%s collide%s: the key does not tell them from others. Add a field that does, as in --key '%s%s%s'%s",
            display_count(tally->collided).text, plural(tally->collided), tally->collided == 1 ? "s" : "",
            buffer_string(&key), key.size ? "," : "", telling_field(im),
            im->dry_run && !im->design.exists ? "" : " --replace");
    if (tally->preoccupied > 0)
        display_note("The table has different rows under %s of the keys; --overwrite replaces them.",
                     display_count(tally->preoccupied).text);
    if (im->replace && !im->dry_run && tally->failed > 0)
        display_note("--replace is all or nothing, so %s is left as it was.", im->call->table);
    buffer_free(&key);
}

static status print_json(const importer *im, error_info *err)
{
    buffer *out = &im->call->body;
    command_add_table_body(out, im->design.result);
    out->size -= out->size > 0;
    json_put_string(out, "time_zone", time_zone_of(im));
    json_put_bool(out, "dry_run", im->dry_run);
    json_put_uint(out, "added", im->tally.added);
    json_put_uint(out, "changed", im->tally.changed);
    json_put_uint(out, "unchanged", im->tally.unchanged);
    json_put_uint(out, "failed", im->tally.failed);
    json_put_raw(out, "notes", "[");
    for (slice rest = dataset_notes(im->rows), note; slice_cut(&note, &rest, 0);) {
        json_add_comma(out);
        json_add_string(out, note);
    }
    buffer_add_u8(out, ']');
    json_put_raw(out, "errors", "[");
    buffer_add(out, buffer_slice(&im->tally.errors));
    buffer_add_string(out, "]}\n");
    return out->failed ? error_no_memory(err) : display_json(buffer_slice(out), err);
}

static status print_result(importer *im, int64_t elapsed_ms, error_info *err)
{
    load_tally *tally = &im->tally;
    const uint64_t good = tally->added + tally->changed + tally->unchanged;
    im->call->unmet = tally->failed > 0;
    if (im->replace && !im->dry_run && tally->failed > 0)
        tally->added = tally->unchanged = 0;
    print_advice(im);
    if (im->call->json)
        return print_json(im, err);
    if (im->dry_run)
        display_line("Dry run: %s good row%s, %s failed; it would add %s and change %s. Nothing was stored.",
                     display_count(good).text, plural(good), display_count(tally->failed).text,
                     display_count(tally->added).text, display_count(tally->changed).text);
    else
        display_line("%s: %s added, %s changed, %s unchanged, %s failed, in %.1f s.", im->call->table,
                     display_count(tally->added).text, display_count(tally->changed).text,
                     display_count(tally->unchanged).text, display_count(tally->failed).text,
                     (double)elapsed_ms / 1000);
    return STATUS_OK;
}

static status run_steps(importer *im, error_info *err)
{
    const arguments *args = &im->call->args;
    const int64_t start_ms = clock_elapsed_ms();
    status rc = flags_read_hints(&im->design.hints, im->call, err);
    /* This reads a pipe to its end, by when an `export` that feeds it has let go of the folder. */
    if (rc == STATUS_OK)
        rc = dataset_open(&im->rows, args->operands + 1, args->operand_count - 1, &im->design.hints, err);
    if (rc == STATUS_OK)
        rc = connect_for(im, err);
    if (rc == STATUS_OK)
        rc = design_start(&im->design, im->call, err);
    if (rc == STATUS_OK)
        rc = survey_files(im, err);
    if (rc == STATUS_OK && !im->call->json)
        rc = print_mapping(im, err);
    if (rc == STATUS_OK) {
        print_notes(im);
        rc = prepare_table(im, err);
    }
    if (rc == STATUS_OK)
        rc = load_rows(&im->tally, im->call, im->rows,
                       (load_target){im->replacement, im->dry_run && im->design.exists && !im->replace}, err);
    if (rc == STATUS_OK)
        rc = settle(im, err);
    return rc == STATUS_OK ? print_result(im, clock_elapsed_ms() - start_ms, err) : rc;
}

static status import_files(invocation *call, error_info *err)
{
    importer im = {.call = call,
                   .replace = arguments_flag(&call->args, "replace") != NULL,
                   .dry_run = arguments_flag(&call->args, "dry-run") != NULL};
    const status rc = run_steps(&im, err);
    error_info ignored; /* What is left of a replacement goes at the folder's next start. */
    if (im.replacement != 0)
        (void)end_replacement(&im, false, &ignored);
    if (im.scratch_dir.text[0] != 0) {
        session_close(call->session);
        call->session = NULL;
        (void)dir_remove(env_posix(), im.scratch_dir.text, &ignored);
    }
    load_tally_free(&im.tally);
    dataset_close(im.rows);
    design_free(&im.design);
    return rc;
}

const command COMMAND_IMPORT = {
    .name = "import",
    .operands = "TABLE FILE...",
    .operands_least = 2,
    .operands_most = SIZE_MAX,
    .summary = "Load JSON Lines, JSON arrays or CSV, plain or gzipped (- is standard input)",
    .examples =
        "import notes notes.csv --data data\nimport edits edits.jsonl.gz --key 'user,time desc' --salt 16 --data data",
    .flags =
        (const flag_spec[]){
            {"key", "FIELDS", "build the row key from these, such as 'user,time desc'"},
            {"salt", "N", "spread the keys over so many buckets"},
            {"salt-on", "FIELDS", "the key parts that choose the bucket; the default is the first that is no date"},
            {"overwrite", NULL, "replace different rows that had these keys before"},
            {"replace", NULL, "build the table anew and swap it in, all or nothing"},
            {"dry-run", NULL, "show the mapping, bad rows, key collisions and counts, and store nothing"},
            {"type", "FIELD=TYPE", "set a field's type; may be repeated, and FIELD may hold *"},
            {"date-format", "PATTERN",
             "such as dd/MM/yyyy, yyyyMMdd, epoch_second, or excel for a spreadsheet's serial numbers"},
            {"time-zone", "ZONE", "of dates that name none, such as Europe/Paris; the default is UTC"},
            {"encoding", "NAME", "such as windows-1252; the default is UTF-8"},
            {"delimiter", "CHARACTER", "between a CSV file's cells; `tab` for a tab"},
            {"decimal", ".|,", "the decimal mark in a CSV file"},
            {"header", "LINE", "where a CSV file's header is"},
            {"columns", "NAMES", "name a CSV file's columns; it has no header unless --header says so"},
            {"skip", "LINES", "pass over these lines of a CSV file, such as 2,57; `none` loads every row"},
            {"null", "TEXT", "a CSV cell that counts as empty, such as n/a; may be repeated"},
            {0},
        },
    .run = import_files,
};
