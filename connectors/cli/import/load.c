#include "connectors/cli/import/load.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH_BYTES = 1024 * 1024, BATCH_ROWS = 8192, ERRORS_ON_TERMINAL = 20, ERRORS_IN_JSON = 1000 };

/* Rows that follow one another in one file. One that could not be read leaves a blank line. */
typedef struct batch {
    buffer body;
    dataset_row first;
    size_t count;
    uint64_t lines[BATCH_ROWS];
    const char *problems[BATCH_ROWS];
    arena memory;
} batch;

typedef struct loader {
    load_tally *tally;
    invocation *call;
    load_target target;
    bool began;
    uint64_t began_seq;
    batch batch;
} loader;

static void report(load_tally *tally, const char *file, uint64_t line, const char *reason)
{
    if (++tally->failed <= ERRORS_ON_TERMINAL || !display_notes_are_watched())
        display_note("%s:%" PRIu64 ": %s", file, line, reason);
    else if (tally->failed == ERRORS_ON_TERMINAL + 1)
        display_note("More rows fail; add 2> errors.txt to list them all.");
    if (tally->failed > ERRORS_IN_JSON)
        return;
    json_add_comma(&tally->errors);
    buffer_add_u8(&tally->errors, '{');
    json_put_string(&tally->errors, "file", file);
    json_put_uint(&tally->errors, "line", line);
    json_put_string(&tally->errors, "reason", reason);
    buffer_add_u8(&tally->errors, '}');
}

static void keep_telling_fields(load_tally *tally, json_object *differing)
{
    if (tally->telling == NULL) {
        tally->telling = json_object_get(differing);
        return;
    }
    for (size_t i = json_list_count(tally->telling); i-- > 0;) {
        bool differs = false;
        for (size_t j = 0; j < json_list_count(differing); j++)
            differs |= json_object_equal(json_list_at(tally->telling, i), json_list_at(differing, j)) != 0;
        if (!differs)
            json_object_array_del_idx(tally->telling, i, 1);
    }
}

static const char *reason_of(load_tally *tally, json_object *failure, buffer *scratch)
{
    if (json_member(failure, "taken_by") == NULL)
        return member_string(failure, "reason");
    const bool collided = strcmp(member_string(failure, "taken_by"), "import") == 0;
    tally->collided += collided;
    tally->preoccupied += !collided;
    if (collided && json_object_is_type(json_member(failure, "differs_in"), json_type_array))
        keep_telling_fields(tally, json_member(failure, "differs_in"));
    buffer_clear(scratch);
    buffer_printf(scratch, "the key [%s] %s", member_string(failure, "_id"),
                  collided ? "collides with a different row of this import"
                           : "belongs to a different row of the table");
    return buffer_string(scratch);
}

static void report_batch(loader *l, json_object *errors)
{
    batch *b = &l->batch;
    buffer scratch = {0};
    for (size_t i = 0; i < json_list_count(errors); i++) {
        json_object *failure = json_list_at(errors, i);
        const uint64_t at = member_count(failure, "line") - 1;
        const char *reason = arena_string(&b->memory, slice_of_string(reason_of(l->tally, failure, &scratch)));
        if (at < b->count)
            b->problems[at] = reason ? reason : "refused";
    }
    for (size_t i = 0; i < b->count; i++)
        if (b->problems[i] != NULL)
            report(l->tally, b->first.place.file, b->lines[i], b->problems[i]);
    buffer_free(&scratch);
}

static status send_batch(loader *l, error_info *err)
{
    batch *b = &l->batch;
    session *s = l->call->session;
    char first_id[48]; /* Padded, so that key order is the file's. */
    (void)snprintf(first_id, sizeof first_id, "%016" PRIx64 "-%0*" PRIu64, b->first.file_hash,
                   snprintf(NULL, 0, "%" PRIu64, b->first.count), b->first.number);
    session_target(s, l->call->table, "/_import");
    session_add_parameter(s, "first_id", first_id);
    session_add_parameter(s, "overwrite", arguments_flag(&l->call->args, "overwrite") ? "true" : NULL);
    if (l->began)
        session_add_number(s, "began_seq", l->began_seq);
    if (l->target.replacement != 0)
        session_add_number(s, "replacement", l->target.replacement);
    session_add_parameter(s, "compare", l->target.compare ? "true" : NULL);

    json_object *reply;
    status rc = buffer_status(&b->body, err);
    if (rc != STATUS_OK || session_call(&reply, s, "POST", buffer_slice(&b->body), err) != STATUS_OK)
        return error_prefix(err, "the import stopped at %s:%" PRIu64 ", and is safe to run again", b->first.place.file,
                            b->first.place.line);
    l->began = true;
    l->began_seq = member_count(reply, "began_seq");
    l->tally->added += member_count(reply, "added");
    l->tally->changed += member_count(reply, "changed");
    l->tally->unchanged += member_count(reply, "unchanged");
    report_batch(l, json_member(reply, "errors"));
    b->count = 0;
    buffer_clear(&b->body);
    arena_reset(&b->memory);
    return STATUS_OK;
}

static status add_row(batch *b, const dataset_row *r, error_info *err)
{
    if (b->count == 0)
        b->first = *r;
    const char *problem = r->problem ? arena_string(&b->memory, slice_of_string(r->problem)) : NULL;
    b->lines[b->count] = r->place.line;
    b->problems[b->count++] = problem;
    buffer_add(&b->body, r->text);
    buffer_add_u8(&b->body, '\n');
    return r->problem != NULL && problem == NULL ? error_no_memory(err) : STATUS_OK;
}

status load_rows(load_tally *tally, invocation *call, dataset *rows, load_target target, error_info *err)
{
    loader *l = calloc(1, sizeof *l);
    if (l == NULL)
        return error_no_memory(err);
    l->tally = tally;
    l->call = call;
    l->target = target;
    batch *b = &l->batch;
    status rc;
    for (dataset_row r; (rc = dataset_next(rows, &r, err)) == STATUS_OK && (rc = add_row(b, &r, err)) == STATUS_OK;) {
        if (r.number < r.count && b->count < BATCH_ROWS && b->body.size < BATCH_BYTES)
            continue;
        if ((rc = send_batch(l, err)) != STATUS_OK)
            break;
        display_progress(dataset_progress(rows), "loading: %s rows",
                         display_count(tally->added + tally->changed + tally->unchanged).text);
    }
    buffer_free(&b->body);
    arena_free(&b->memory);
    free(l);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

void load_tally_free(load_tally *tally)
{
    json_object_put(tally->telling);
    buffer_free(&tally->errors);
}
