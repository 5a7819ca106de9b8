/* Writes take no lock of their own. One that depends on its row reads it, and then writes on the
 * condition that the row is unchanged, or else tries again.
 *
 * A batch runs in rounds, each one call to the store. The writes to one key form a chain, and a round
 * takes from every chain all that it can without knowing how the earlier ones end. Most batches
 * take one round.
 */
#include "query/engine/write.h"
#include "query/engine/prepare.h"
#include "store/base/intern.h"
#include "store/base/pace.h"
#include <inttypes.h>

/* A batch is cut into groups of about this size, so that its copies of rows stay small. */
enum {
    ROUND_ROW_BYTES = 16 * 1024 * 1024,
    GROUP_WRITES_MAX = 16384,
    GROUP_BYTES = 8 * 1024 * 1024,
    ATTEMPTS_MAX = 1000
};

typedef struct step step;
struct step {
    row_write *write;
    slice cells;
    step *next;        /* The next write to the same key. */
    bool compares;     /* A put that must not replace a different row. */
    bool same;         /* The row that it replaces has the same content. */
    uint32_t attempts; /* That lost to another writer. */
    bool finished;
};

typedef struct batch {
    rows_store *store;
    preparer preparer;
    arena *results; /* The caller's. */
    arena scratch;  /* For one group. */
    arena rows;     /* Those that one round reads and rewrites. */
    intern_table keys;
    step **chains, **chain_ends;
    size_t chain_count;
    mutation *mutations;
    step **senders; /* Of each mutation. */
} batch;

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

static void fail(batch *b, step *s, const error_info *err, uint64_t row_seq)
{
    s->write->failure = keep_error(b->results, err);
    finish(s, WRITE_FAILED, row_seq);
}

/* Fails the write with a message that starts with its `_id`. */
static void refuse(batch *b, step *s, error_info *err, uint64_t row_seq)
{
    buffer id = {0};
    if (s->write->has_id)
        buffer_add(&id, s->write->id);
    else
        key_add_id(&id, &b->preparer.schema->key, s->write->key);
    error_prefix(err, "[%.*s]", SLICE_ARGS(buffer_slice(&id)));
    buffer_free(&id);
    fail(b, s, err, row_seq);
}

static void refuse_conflict(batch *b, step *s, uint64_t row_seq)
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
    refuse(b, s, &err, row_seq);
}

/* For a write that needs a row, when there is none. */
static void finish_absent(batch *b, step *s)
{
    if (s->write->kind == WRITE_UPDATE && s->write->upsert == NULL)
        refuse(b, s, &(error_info){STATUS_NOT_FOUND, "document_missing_exception", "document missing"}, 0);
    else if (s->write->has_if_seq)
        refuse_conflict(b, s, 0);
    else
        finish(s, WRITE_ABSENT, 0);
}

/* Sets old->seq to 0 if there is no row. */
static status read_row(row *old, batch *b, const step *s, error_info *err)
{
    const status rc = b->store->ops->get(b->store, old, &b->rows, s->write->key, &(rows_read){0}, err);
    if (rc == STATUS_NOT_FOUND)
        old->seq = 0;
    return rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

/* Sets the cells that an update makes of `old`, which is NULL for no row, and whether it may leave them unwritten. */
static status rewrite(mutation *m, bool *needless, batch *b, row_write *write, const row *old, error_info *err)
{
    const status rc = prepare_update(&b->preparer, write, old, err);
    if (rc != STATUS_OK)
        return rc;
    if (!arena_copy(&m->cells, write->wants_cells ? b->results : &b->rows, buffer_slice(&b->preparer.doc.cells)))
        return error_no_memory(err);
    if (write->wants_cells)
        write->cells = m->cells;
    *needless = old != NULL && !write->always_write && document_cells_equal(old->cells, m->cells);
    return STATUS_OK;
}

/* Each plan_* completes the mutation, or finishes the step with none. */

static status plan_update(mutation *m, batch *b, step *s, error_info *err)
{
    row_write *write = s->write;
    row old;
    status rc = read_row(&old, b, s, err);
    if (rc != STATUS_OK)
        return rc;
    if (old.seq == 0 && (write->upsert == NULL || write->has_if_seq)) {
        finish_absent(b, s);
        return STATUS_OK;
    }
    if (write->has_if_seq && old.seq != write->if_seq) {
        refuse_conflict(b, s, old.seq);
        return STATUS_OK;
    }
    bool needless = false;
    if ((rc = rewrite(m, &needless, b, write, old.seq ? &old : NULL, err)) != STATUS_OK)
        return rc;
    if (needless)
        finish(s, WRITE_UNCHANGED, old.seq);
    m->condition = CONDITION_SEQ_IS;
    m->expected_seq = old.seq;
    return STATUS_OK;
}

/* The first attempt bets that the key is free, and so reads nothing. */
static status plan_comparison(mutation *m, batch *b, step *s, error_info *err)
{
    row old = {0};
    const status rc = s->attempts > 0 ? read_row(&old, b, s, err) : STATUS_OK;
    m->condition = CONDITION_SEQ_IS;
    m->expected_seq = old.seq;
    s->same = rc == STATUS_OK && old.seq != 0 && document_cells_equal(old.cells, s->cells);
    if (rc == STATUS_OK && old.seq > s->write->replace_upto_seq) {
        if (s->same)
            finish(s, WRITE_UNCHANGED, old.seq);
        else
            refuse_conflict(b, s, old.seq);
    }
    return rc;
}

static status plan(mutation *m, batch *b, step *s, error_info *err)
{
    static const mutation_kind kinds[] = {[WRITE_PUT] = MUTATION_PUT,
                                          [WRITE_UPDATE] = MUTATION_PUT,
                                          [WRITE_MERGE] = MUTATION_MERGE,
                                          [WRITE_REMOVE] = MUTATION_REMOVE,
                                          [WRITE_DELETE] = MUTATION_DELETE};
    const row_write *write = s->write;
    *m = (mutation){.kind = kinds[write->kind], .key = write->key, .cells = s->cells, .columns = write->columns};
    if (write->kind == WRITE_UPDATE)
        return plan_update(m, b, s, err);
    if (s->compares)
        return plan_comparison(m, b, s, err);
    if (write->has_if_seq || write->if_taken == TAKEN_REFUSE) {
        m->condition = CONDITION_SEQ_IS;
        /* To the store, 0 asks for an absent row; from a client it is just a sequence that no row has. */
        m->expected_seq = !write->has_if_seq ? 0 : write->if_seq ? write->if_seq : UINT64_MAX;
    } else {
        m->condition = write->blind ? CONDITION_NONE : CONDITION_ANY;
    }
    return STATUS_OK;
}

static bool reads_row(const step *s)
{
    return s->compares || s->write->kind == WRITE_UPDATE;
}

static void settle(batch *b, step *s, const mutation *m)
{
    const bool existed = m->condition == CONDITION_NONE || m->previous_seq != 0;
    if (m->seq == 0) {
        if (!reads_row(s) || ++s->attempts >= ATTEMPTS_MAX)
            refuse_conflict(b, s, m->previous_seq);
    } else if (m->kind == MUTATION_DELETE || m->kind == MUTATION_REMOVE) {
        finish(s, !existed ? WRITE_ABSENT : m->kind == MUTATION_DELETE ? WRITE_DELETED : WRITE_UPDATED, m->seq);
    } else {
        finish(s, !existed ? WRITE_CREATED : s->same ? WRITE_UNCHANGED : WRITE_UPDATED, m->seq);
    }
}

/* Updates that come after a whole row are worked out from it, on the bet that it will be written, so that many
 * updates of one row share a sync. Once such a bet is lost, each waits for its own round. */
static size_t plan_followers(batch *b, size_t count)
{
    for (; b->rows.bytes < ROUND_ROW_BYTES; count++) {
        const mutation *before = &b->mutations[count - 1];
        step *s = b->senders[count - 1]->next;
        if (s == NULL || s->write->kind != WRITE_UPDATE || s->write->has_if_seq || s->attempts != 0 ||
            before->kind != MUTATION_PUT)
            break;
        mutation *m = &b->mutations[count];
        *m = (mutation){.kind = MUTATION_PUT, .key = before->key, .condition = CONDITION_FOLLOWS};
        bool needless = false;
        error_info ignored;
        const row old = {.key = before->key, .cells = before->cells};
        if (rewrite(m, &needless, b, s->write, &old, &ignored) != STATUS_OK || needless)
            break;
        b->senders[count] = s;
    }
    return count;
}

/* Plans the writes that the chain can send now, and returns how many mutations the round then has. */
static size_t plan_chain(batch *b, step *first, size_t count)
{
    const size_t start = count;
    for (step *s = first; s != NULL && !(reads_row(s) && count > start); s = s->next) {
        error_info err;
        if (plan(&b->mutations[count], b, s, &err) != STATUS_OK)
            fail(b, s, &err, 0);
        if (s->finished)
            continue;
        b->senders[count++] = s;
        if (reads_row(s))
            break;
    }
    return count > start ? plan_followers(b, count) : count;
}

/* A shared store has rules of its own, and refuses a batch for one row that breaks them. That row alone must fail, so
 * what is left unwritten is sent again in halves. */
static void send_mutations(batch *b, size_t first, size_t end)
{
    if (first == end)
        return;
    error_info err;
    status rc = table_check_writable(b->preparer.table, &err);
    const bool may_split = rc == STATUS_OK && b->store->shared != NULL && end - first > 1;
    if (rc == STATUS_OK)
        rc = b->store->ops->write(b->store, b->mutations + first, end - first, &err);
    const bool splits = may_split && (rc == STATUS_INVALID || rc == STATUS_TOO_LARGE);
    size_t left = end;
    while (splits && left > first && b->mutations[left - 1].seq == 0)
        left--;
    const error_info *failure = rc == STATUS_OK || splits ? NULL : keep_error(b->results, &err);
    for (size_t i = first; i < left; i++) {
        b->senders[i]->write->failure = failure;
        if (failure != NULL)
            finish(b->senders[i], WRITE_FAILED, 0);
        else
            settle(b, b->senders[i], &b->mutations[i]);
    }
    const size_t middle = left + (end - left) / 2;
    send_mutations(b, left, middle);
    send_mutations(b, middle, end);
}

static void run_round(batch *b)
{
    size_t count = 0;
    arena_reset(&b->rows);
    for (size_t i = 0; i < b->chain_count && b->rows.bytes < ROUND_ROW_BYTES; i++)
        count = plan_chain(b, b->chains[i], count);

    send_mutations(b, 0, count);

    size_t kept = 0;
    for (size_t i = 0; i < b->chain_count; i++) {
        step *first = b->chains[i];
        while (first != NULL && first->finished)
            first = first->next;
        if (first != NULL)
            b->chains[kept++] = first;
    }
    b->chain_count = kept;
}

static status enlist(batch *b, step *s, bool alone, error_info *err)
{
    row_write *write = s->write;
    s->compares =
        write->kind == WRITE_PUT && !write->has_if_seq &&
        (write->if_taken == TAKEN_COMPARE || (!write->has_id && !write->named_by_fields && write->key.size == 0));
    const status rc = prepare_write(&b->preparer, write, err);
    if (rc != STATUS_OK)
        return rc;
    const document *doc = &b->preparer.doc;
    if (doc->cells.size > ROW_BYTES_MAX)
        return error_set(err, STATUS_TOO_LARGE, "a row of %zu bytes is past the limit of %d", doc->cells.size,
                         ROW_BYTES_MAX);
    if (!arena_copy(&write->key, b->results, buffer_slice(&doc->key)) ||
        !arena_copy(&s->cells, &b->scratch, buffer_slice(&doc->cells)))
        return error_no_memory(err);
    if (write->kind == WRITE_MERGE && table_admit_merge(b->preparer.table, write->key, s->cells, err) != STATUS_OK)
        return err->code;

    const uint32_t chain = alone ? 0 : intern_add(&b->keys, write->key);
    if (chain == INTERN_NONE)
        return error_no_memory(err);
    if (chain == b->chain_count)
        b->chains[b->chain_count++] = s;
    else
        b->chain_ends[chain]->next = s;
    b->chain_ends[chain] = s;
    return STATUS_OK;
}

/* Runs the first of the writes, and returns how many. */
static size_t run_group(batch *b, row_write *writes, size_t count)
{
    count = count < GROUP_WRITES_MAX ? count : GROUP_WRITES_MAX;
    step *steps = arena_array(&b->scratch, step, count);
    step **lists = arena_array(&b->scratch, step *, 3 * count);
    b->mutations = arena_array(&b->scratch, mutation, count);
    error_info err;
    if (steps == NULL || lists == NULL || b->mutations == NULL) {
        error_no_memory(&err);
        fail(b, &(step){.write = writes}, &err, 0);
        return 1;
    }
    b->chains = lists;
    b->chain_ends = lists + count;
    b->senders = lists + 2 * count;

    size_t taken = 0;
    for (size_t bytes = 0; taken < count && bytes < GROUP_BYTES; bytes += steps[taken++].cells.size) {
        step *s = &steps[taken];
        s->write = &writes[taken];
        const status rc = enlist(b, s, count == 1, &err);
        if (rc == STATUS_NOT_FOUND && s->write->kind != WRITE_PUT && s->write->kind != WRITE_MERGE)
            finish_absent(b, s);
        else if (rc != STATUS_OK)
            fail(b, s, &err, 0);
    }
    while (b->chain_count > 0)
        run_round(b);
    return taken;
}

void table_write(table *t, row_write *writes, size_t count, arena *memory)
{
    batch b = {.store = table_store(t), .results = memory};
    indexer *ix = table_indexer(t);
    const pace before = count >= INDEXER_BULK_WRITES ? pace_give_way() : (pace){0};
    const bool held = ix != NULL && indexer_hold_writes(ix, count);
    preparer_open(&b.preparer, t);
    for (size_t done = 0; done < count;) {
        const size_t taken = run_group(&b, writes + done, count - done);
        done += taken;
        arena_reset(&b.scratch);
        intern_free(&b.keys);
        if (ix != NULL)
            indexer_notice_writes(ix, taken);
    }
    preparer_close(&b.preparer);
    arena_free(&b.scratch);
    arena_free(&b.rows);
    if (ix != NULL)
        indexer_acknowledge(ix, held);
    pace_restore(before);
}

status table_write_one(table *t, row_write *write, arena *memory, error_info *err)
{
    table_write(t, write, 1, memory);
    if (write->outcome != WRITE_FAILED)
        return STATUS_OK;
    *err = *write->failure;
    return err->code;
}

const char *write_outcome_name(write_outcome outcome)
{
    static const char *const names[] = {
        [WRITE_FAILED] = "failed",  [WRITE_CREATED] = "created", [WRITE_UPDATED] = "updated",
        [WRITE_UNCHANGED] = "noop", [WRITE_DELETED] = "deleted", [WRITE_ABSENT] = "not_found"};
    return names[outcome];
}
