/* A batch runs in rounds, each one call to the store. The writes to one key form a chain, and a round
 * takes from every chain all that it can without knowing how the earlier ones end. Most batches
 * take one round.
 */
#include "query/engine/write.h"
#include "query/engine/step.h"
#include "store/base/intern.h"
#include "store/base/pace.h"

/* A batch is cut into groups of about this size, so that its copies of rows stay small. */
enum { ROUND_ROW_BYTES = 16 * 1024 * 1024, GROUP_WRITES_MAX = 16384, GROUP_BYTES = 8 * 1024 * 1024 };

typedef struct batch {
    step_context steps;
    arena scratch; /* For one group. */
    intern_table keys;
    step **chains, **chain_ends;
    size_t chain_count;
    mutation *mutations;
    step **senders; /* Of each mutation. */
} batch;

static size_t plan_followers(batch *b, size_t count)
{
    for (step *s = b->senders[count - 1]->next; s != NULL && b->steps.rows.bytes < ROUND_ROW_BYTES; s = s->next) {
        if (!step_plan_after(&b->mutations[count], &b->steps, s, &b->mutations[count - 1]))
            break;
        b->senders[count++] = s;
    }
    return count;
}

/* Plans the writes that the chain can send now, and returns how many mutations the round then has. */
static size_t plan_chain(batch *b, step *first, size_t count)
{
    const size_t start = count;
    for (step *s = first; s != NULL && !(step_reads_row(s) && count > start); s = s->next) {
        step_plan(&b->mutations[count], &b->steps, s);
        if (s->finished)
            continue;
        b->senders[count++] = s;
        if (step_reads_row(s))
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
    status rc = table_check_writable(b->steps.preparer.table, &err);
    const bool may_split = rc == STATUS_OK && b->steps.store->shared != NULL && end - first > 1;
    if (rc == STATUS_OK)
        rc = b->steps.store->ops->write(b->steps.store, b->mutations + first, end - first, &err);
    const bool splits = may_split && (rc == STATUS_INVALID || rc == STATUS_TOO_LARGE);
    size_t left = end;
    while (splits && left > first && b->mutations[left - 1].seq == 0)
        left--;
    for (size_t i = first; i < left; i++) {
        b->senders[i]->write->failure = NULL;
        if (rc == STATUS_OK || splits)
            step_settle(&b->steps, b->senders[i], &b->mutations[i]);
        else
            step_fail(&b->steps, b->senders[i], &err);
    }
    const size_t middle = left + (end - left) / 2;
    send_mutations(b, left, middle);
    send_mutations(b, middle, end);
}

static void run_round(batch *b)
{
    size_t count = 0;
    arena_reset(&b->steps.rows);
    for (size_t i = 0; i < b->chain_count && b->steps.rows.bytes < ROUND_ROW_BYTES; i++)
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
    const uint32_t chain = alone ? 0 : intern_add(&b->keys, s->write->key);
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
        step_fail(&b->steps, &(step){.write = writes}, &err);
        return 1;
    }
    b->chains = lists;
    b->chain_ends = lists + count;
    b->senders = lists + 2 * count;

    size_t taken = 0;
    for (size_t bytes = 0; taken < count && bytes < GROUP_BYTES; bytes += steps[taken++].cells.size) {
        step *s = &steps[taken];
        s->write = &writes[taken];
        step_prepare(&b->steps, s, &b->scratch);
        if (!s->finished && enlist(b, s, count == 1, &err) != STATUS_OK)
            step_fail(&b->steps, s, &err);
    }
    while (b->chain_count > 0)
        run_round(b);
    return taken;
}

void table_write(table *t, row_write *writes, size_t count, arena *memory)
{
    batch b = {.steps = {.store = table_store(t), .results = memory}};
    indexer *ix = table_indexer(t);
    const pace before = count >= INDEXER_BULK_WRITES ? pace_give_way() : (pace){0};
    const bool held = ix != NULL && indexer_hold_writes(ix, count);
    preparer_open(&b.steps.preparer, t);
    for (size_t done = 0; done < count;) {
        const size_t taken = run_group(&b, writes + done, count - done);
        done += taken;
        arena_reset(&b.scratch);
        intern_free(&b.keys);
        if (ix != NULL)
            indexer_notice_writes(ix, taken);
    }
    preparer_close(&b.steps.preparer);
    arena_free(&b.scratch);
    arena_free(&b.steps.rows);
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
