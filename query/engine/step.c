#include "query/engine/step.h"
#include "query/engine/attached.h"
#include <inttypes.h>

enum { ATTEMPTS_MAX = 1000 };

static void finish(step *s, write_outcome outcome, uint64_t seq)
{
    s->write->outcome = outcome;
    s->write->seq = seq;
    s->finished = true;
}

static const error_info *keep_error(arena *memory, const error_info *err)
{
    static const error_info no_memory = {STATUS_NO_MEMORY, NULL, "out of memory"};
    error_info *kept = arena_new(memory, error_info);
    if (kept == NULL)
        return &no_memory;
    *kept = *err;
    return kept;
}

static void fail(step_context *c, step *s, const error_info *err, uint64_t row_seq)
{
    s->write->failure = keep_error(c->results, err);
    finish(s, WRITE_FAILED, row_seq);
}

void step_fail(step_context *c, step *s, const error_info *err)
{
    fail(c, s, err, 0);
}

/* Fails the write with a message that starts with its `_id`. */
static void refuse(step_context *c, step *s, error_info *err, uint64_t row_seq)
{
    buffer id = {0};
    if (s->write->has_id)
        buffer_add(&id, s->write->id);
    else
        key_add_id(&id, &c->preparer.schema->key, s->write->key);
    error_prefix(err, "[%.*s]", SLICE_ARGS(buffer_slice(&id)));
    buffer_free(&id);
    fail(c, s, err, row_seq);
}

static void refuse_conflict(step_context *c, step *s, uint64_t row_seq)
{
    error_info err = {.code = STATUS_CONFLICT};
    const char *const type = "version_conflict_engine_exception";
    if (s->write->has_if_seq && row_seq == 0)
        error_format(&err, type, "version conflict, required seqNo [%" PRIu64 "], but no document was found",
                     s->write->if_seq);
    else if (s->write->has_if_seq)
        error_format(&err, type,
                     "version conflict, required seqNo [%" PRIu64 "], current document has seqNo [%" PRIu64 "]",
                     s->write->if_seq, row_seq);
    else if (s->attempts >= ATTEMPTS_MAX)
        error_format(&err, type, "version conflict, other writes kept changing the document");
    else if (s->compares)
        error_format(&err, type, "version conflict, a different document has this key; name the _id to replace it");
    else
        error_format(&err, type, "version conflict, document already exists (current version [%" PRIu64 "])", row_seq);
    refuse(c, s, &err, row_seq);
}

/* For a write that needs a row, when there is none. */
static void finish_absent(step_context *c, step *s)
{
    if (s->write->kind == WRITE_UPDATE && s->write->upsert == NULL)
        refuse(c, s, &(error_info){STATUS_NOT_FOUND, "document_missing_exception", "document missing"}, 0);
    else if (s->write->has_if_seq)
        refuse_conflict(c, s, 0);
    else
        finish(s, WRITE_ABSENT, 0);
}

static status prepare(step_context *c, step *s, arena *memory, error_info *err)
{
    row_write *write = s->write;
    s->compares =
        write->kind == WRITE_PUT && !write->has_if_seq &&
        (write->if_taken == TAKEN_COMPARE || (!write->has_id && !write->named_by_fields && write->key.size == 0));
    const status rc = prepare_write(&c->preparer, write, err);
    if (rc != STATUS_OK)
        return rc;
    const document *doc = &c->preparer.doc;
    if (doc->cells.size > ROW_BYTES_MAX)
        return error_set(err, STATUS_TOO_LARGE, "a row of %zu bytes is past the limit of %d", doc->cells.size,
                         ROW_BYTES_MAX);
    if (!arena_copy(&write->key, c->results, buffer_slice(&doc->key)) ||
        !arena_copy(&s->cells, memory, buffer_slice(&doc->cells)))
        return error_no_memory(err);
    if (write->kind == WRITE_MERGE && table_admit_merge(c->preparer.table, write->key, s->cells, err) != STATUS_OK)
        return err->code;
    return STATUS_OK;
}

void step_prepare(step_context *c, step *s, arena *memory)
{
    error_info err;
    const status rc = prepare(c, s, memory, &err);
    if (rc == STATUS_NOT_FOUND && s->write->kind != WRITE_PUT && s->write->kind != WRITE_MERGE)
        finish_absent(c, s);
    else if (rc != STATUS_OK)
        step_fail(c, s, &err);
}

/* Sets old->seq to 0 if there is no row. */
static status read_row(row *old, step_context *c, const step *s, error_info *err)
{
    const status rc = c->store->ops->get(c->store, old, &c->rows, s->write->key, &(rows_read){0}, err);
    if (rc == STATUS_NOT_FOUND)
        old->seq = 0;
    return rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

/* Sets the cells that an update makes of `old`, which is NULL for no row, and whether it may leave them unwritten. */
static status rewrite(mutation *m, bool *needless, step_context *c, row_write *write, const row *old, error_info *err)
{
    const status rc = prepare_update(&c->preparer, write, old, err);
    if (rc != STATUS_OK)
        return rc;
    if (!arena_copy(&m->cells, write->wants_cells ? c->results : &c->rows, buffer_slice(&c->preparer.doc.cells)))
        return error_no_memory(err);
    if (write->wants_cells)
        write->cells = m->cells;
    *needless = old != NULL && !write->always_write && put_is_same(c->preparer.schema, old->cells, m->cells);
    return STATUS_OK;
}

/* Each plan_* completes the mutation, or finishes the step with none. */

static status plan_update(mutation *m, step_context *c, step *s, error_info *err)
{
    row_write *write = s->write;
    row old;
    status rc = read_row(&old, c, s, err);
    if (rc != STATUS_OK)
        return rc;
    if (old.seq == 0 && (write->upsert == NULL || write->has_if_seq)) {
        finish_absent(c, s);
        return STATUS_OK;
    }
    if (write->has_if_seq && old.seq != write->if_seq) {
        refuse_conflict(c, s, old.seq);
        return STATUS_OK;
    }
    bool needless = false;
    if ((rc = rewrite(m, &needless, c, write, old.seq ? &old : NULL, err)) != STATUS_OK)
        return rc;
    if (needless)
        finish(s, WRITE_UNCHANGED, old.seq);
    m->condition = CONDITION_SEQ_IS;
    m->expected_seq = old.seq;
    return STATUS_OK;
}

/* The first attempt bets that the key is free, and so reads nothing. */
static status plan_comparison(mutation *m, step_context *c, step *s, error_info *err)
{
    row old = {0};
    const status rc = s->attempts > 0 ? read_row(&old, c, s, err) : STATUS_OK;
    m->condition = CONDITION_SEQ_IS;
    m->expected_seq = old.seq;
    s->same = false;
    if (rc != STATUS_OK || old.seq == 0)
        return rc;
    row_write *write = s->write;
    s->same = put_is_same(c->preparer.schema, old.cells, s->cells);
    write->taken_order = write_order_of(c->preparer.schema, &old);
    if (write->replace_upto != 0 && write->taken_order <= write->replace_upto)
        return STATUS_OK;
    if (s->same)
        finish(s, WRITE_UNCHANGED, old.seq);
    else
        refuse_conflict(c, s, old.seq);
    return STATUS_OK;
}

static status plan(mutation *m, step_context *c, step *s, error_info *err)
{
    static const mutation_kind kinds[] = {[WRITE_PUT] = MUTATION_PUT,
                                          [WRITE_UPDATE] = MUTATION_PUT,
                                          [WRITE_MERGE] = MUTATION_MERGE,
                                          [WRITE_REMOVE] = MUTATION_REMOVE,
                                          [WRITE_DELETE] = MUTATION_DELETE};
    const row_write *write = s->write;
    *m = (mutation){.kind = kinds[write->kind], .key = write->key, .cells = s->cells, .columns = write->columns};
    if (write->kind == WRITE_UPDATE)
        return plan_update(m, c, s, err);
    if (s->compares)
        return plan_comparison(m, c, s, err);
    if (write->has_if_seq || write->if_taken == TAKEN_REFUSE) {
        m->condition = CONDITION_SEQ_IS;
        /* To the store, 0 asks for an absent row; from a client it is just a sequence that no row has. */
        m->expected_seq = !write->has_if_seq ? 0 : write->if_seq ? write->if_seq : UINT64_MAX;
    } else {
        m->condition = write->blind ? CONDITION_NONE : CONDITION_ANY;
    }
    return STATUS_OK;
}

void step_plan(mutation *m, step_context *c, step *s)
{
    error_info err;
    if (plan(m, c, s, &err) != STATUS_OK)
        step_fail(c, s, &err);
}

bool step_plan_after(mutation *m, step_context *c, step *s, const mutation *before)
{
    if (s->write->kind != WRITE_UPDATE || s->write->has_if_seq || s->attempts != 0 || before->kind != MUTATION_PUT)
        return false;
    *m = (mutation){.kind = MUTATION_PUT, .key = before->key, .condition = CONDITION_FOLLOWS};
    bool needless = false;
    error_info ignored;
    const row old = {.key = before->key, .cells = before->cells};
    return rewrite(m, &needless, c, s->write, &old, &ignored) == STATUS_OK && !needless;
}

bool step_reads_row(const step *s)
{
    return s->compares || s->write->kind == WRITE_UPDATE;
}

void step_settle(step_context *c, step *s, const mutation *m)
{
    const bool existed = m->condition == CONDITION_NONE || m->previous_seq != 0;
    if (m->seq == 0) {
        if (!step_reads_row(s) || ++s->attempts >= ATTEMPTS_MAX)
            refuse_conflict(c, s, m->previous_seq);
    } else if (m->kind == MUTATION_DELETE || m->kind == MUTATION_REMOVE) {
        finish(s, !existed ? WRITE_ABSENT : m->kind == MUTATION_DELETE ? WRITE_DELETED : WRITE_UPDATED, m->seq);
    } else {
        finish(s, !existed ? WRITE_CREATED : s->same ? WRITE_UNCHANGED : WRITE_UPDATED, m->seq);
    }
}
