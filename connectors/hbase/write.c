#include "connectors/hbase/write.h"
#include "connectors/hbase/cells.h"
#include "connectors/hbase/lookup.h"
#include "connectors/hbase/pushdown.h"
#include "connectors/hbase/send.h"

enum { RUN_ROWS_MAX = 1024, RUN_BYTES = 4 * 1024 * 1024, LEAD_MS_MAX = 65536 };

/* One mutation of a run, whose condition holds. */
typedef struct step {
    mutation *mutation;
    const hbase_row *stored;
    cells_writing writing;
    hbase_change change;
    bool deletes_row;
    bool sweeps;  /* It replaces the row, and an earlier write is in doubt. */
    bool guarded; /* HBase is still to check its condition. */
    bool pending; /* Its put is still to be sent, or to be seen. */
    bool refused; /* By that check. */
} step;

typedef struct run {
    hbase_writer *writer;
    const hbase_table *table;
    const schema *schema;
    arena memory;
    buffer scratch, merged;
    int64_t now_ms;   /* For expiry. */
    int64_t stamp_ms; /* The least. */
    step *steps;
    slice *keys; /* Of the steps. */
    size_t count;
} run;

/* Sets *out to the cells of the mutation that the table keeps. */
static status admit(slice *out, run *r, arena *memory, const mutation *m, error_info *err)
{
    *out = SLICE_EMPTY;
    status rc = mutation_check(m, err);
    if (rc != STATUS_OK || (m->kind != MUTATION_PUT && m->kind != MUTATION_MERGE))
        return rc;
    buffer_clear(&r->scratch);
    rc = cells_admit(&r->scratch, r->table, r->schema, m->cells, err);
    if (rc == STATUS_OK)
        rc = families_check(&r->writer->families, r->table, buffer_slice(&r->scratch), err);
    if (rc != STATUS_OK)
        return rc;
    *out = m->cells;
    const slice kept = buffer_slice(&r->scratch);
    return slice_equal(kept, m->cells) || arena_copy(out, memory, kept) ? STATUS_OK : error_no_memory(err);
}

/* Sets *base to what a put leaves of the row. */
static status plan_put(slice *base, step *s, run *r, slice old_cells, error_info *err)
{
    *base = SLICE_EMPTY;
    if (!r->table->attached)
        return STATUS_OK;
    buffer staying = {0};
    buffer sent = {0};
    cells_spare_unmapped(&staying, &sent, r->schema, old_cells, s->writing.given);
    const bool planned = !staying.failed && !sent.failed && arena_copy(base, &r->memory, buffer_slice(&staying)) &&
                         arena_copy(&s->writing.given, &r->memory, buffer_slice(&sent));
    buffer_free(&staying);
    buffer_free(&sent);
    return planned ? STATUS_OK : error_no_memory(err);
}

static status plan_cells(step *s, run *r, slice old_cells, error_info *err)
{
    const mutation *m = s->mutation;
    buffer *cells = &r->merged;
    buffer_clear(cells);
    if (m->kind == MUTATION_REMOVE)
        cells_select(cells, old_cells, m->columns, false);
    else if (m->kind != MUTATION_DELETE)
        cells_merge(cells, old_cells, s->writing.given, false);
    const bool removes = m->kind == MUTATION_DELETE || m->kind == MUTATION_REMOVE;
    if (cells->size > ROW_BYTES_MAX)
        return error_set(err, STATUS_TOO_LARGE, "a row of %zu bytes is over the limit of %d", cells->size,
                         ROW_BYTES_MAX);
    if (cells->size == 0 && !removes && r->table->attached)
        return error_set(err, STATUS_INVALID, "a row of the attached table [%s] needs a value in some column",
                         r->table->name);
    s->deletes_row = removes && cells->size == 0;
    return !cells->failed && arena_copy(&s->writing.after.cells, &r->memory, buffer_slice(cells))
               ? STATUS_OK
               : error_no_memory(err);
}

static status plan_stamp(step *s, run *r, error_info *err)
{
    const mutation *m = s->mutation;
    const int64_t doubted_ms = claims_doubted_stamp(&r->writer->claims, m->key);
    const int64_t stored_ms = hbase_row_newest_ms(s->stored);
    const int64_t newest_ms = stored_ms > doubted_ms ? stored_ms : doubted_ms;
    /* The very highest stamp asks HBase for its own time. */
    if (newest_ms >= INT64_MAX - 2 * (int64_t)LEAD_MS_MAX)
        return error_set(err, STATUS_INVALID, "a row of [%s] has a timestamp that no write can follow", r->table->name);
    s->writing.stamp_ms = newest_ms >= r->stamp_ms ? newest_ms + 1 : r->stamp_ms;
    s->sweeps = doubted_ms != 0 && (s->deletes_row || (m->kind == MUTATION_PUT && !r->table->attached));
    return STATUS_OK;
}

/* Adds a step, unless the mutation's condition fails. */
static status plan(run *r, mutation *m, slice given, const hbase_row *stored, bool alone, error_info *err)
{
    row old;
    const cells_reading reading = {.table = r->table, .schema = r->schema, .now_ms = r->now_ms};
    status rc = cells_from_hbase(&old, &r->scratch, stored, &reading, err);
    if (rc != STATUS_OK)
        return rc;
    m->previous_seq = old.seq;
    if (m->condition == CONDITION_FOLLOWS || (m->condition == CONDITION_SEQ_IS && m->expected_seq != old.seq))
        return STATUS_OK;
    r->keys[r->count] = m->key;
    step *s = &r->steps[r->count++];
    *s = (step){.mutation = m,
                .stored = stored,
                .writing = {.table = r->table, .schema = r->schema, .stored = stored, .given = given},
                .guarded = m->condition == CONDITION_SEQ_IS && (old.seq != 0 || alone)};
    s->writing.after = (row){.key = m->key, .written_ms = r->table->ttl_ms > 0 ? r->now_ms : 0};
    if (m->kind == MUTATION_PUT)
        rc = plan_put(&old.cells, s, r, old.cells, err);
    if (rc == STATUS_OK)
        rc = plan_cells(s, r, old.cells, err);
    s->pending = !s->deletes_row;
    return rc == STATUS_OK ? plan_stamp(s, r, err) : rc;
}

/* The first of the cells that the write changes, or else the first at all, with the value that it had. */
static bool choose_guard(hbase_cell *out, const hbase_row *cells, const hbase_row *stored)
{
    bool found = false;
    for (const hbase_cell *c = cells->cells; c < cells->cells + cells->count; c++) {
        const hbase_cell *old = hbase_row_find(stored, c->column);
        const bool changes = old == NULL || !slice_equal(old->value, c->value);
        if (column_qualifier(c->column).size == 0 || (found && !changes))
            continue;
        *out = (hbase_cell){.column = c->column, .value = old != NULL ? old->value : SLICE_EMPTY};
        found = true;
        if (changes)
            break;
    }
    return found;
}

/* A check that failed may have failed on the work of its own first attempt. */
static status judge_refusal(run *r, step *s, const hbase_cell *guard, error_info *err)
{
    hbase_row now;
    row found;
    const cells_reading reading = {.table = r->table, .schema = r->schema, .now_ms = r->now_ms};
    status rc = hbase_lookup_many(&now, &r->memory, r->table, &s->mutation->key, 1, NULL, err);
    if (rc == STATUS_OK)
        rc = cells_from_hbase(&found, &r->scratch, &now, &reading, err);
    if (rc != STATUS_OK)
        return rc;
    const hbase_cell *held = hbase_row_find(&now, guard->column);
    bool ours = s->deletes_row ? now.count == 0 : held != NULL && held->stamp_ms == s->writing.stamp_ms;
    for (size_t i = 0; ours && i < s->change.put.count; i++) {
        const hbase_cell *put = &s->change.put.cells[i];
        held = hbase_row_find(&now, put->column);
        ours = held != NULL && slice_equal(held->value, put->value);
    }
    s->refused = !ours;
    s->pending = false;
    if (s->refused)
        s->mutation->previous_seq = found.seq;
    return STATUS_OK;
}

static bool adds_column(const step *s)
{
    for (size_t i = 0; i < s->change.put.count; i++) {
        if (hbase_row_find(s->stored, s->change.put.cells[i].column) == NULL)
            return true;
    }
    return false;
}

static status put_step(run *r, step *s, buffer *cell_set, error_info *err)
{
    status rc = cells_to_hbase(&s->change, &r->memory, &s->writing, err);
    if (rc != STATUS_OK)
        return rc;
    /* No delete can be above a cell that was there to be read. */
    s->pending = adds_column(s);
    hbase_cell guard;
    const bool guarded = s->guarded && choose_guard(&guard, &s->change.put, s->stored);
    s->guarded = false;
    if (!guarded) {
        if (s->change.put.count > 0)
            cellset_add_row(cell_set, &s->change.put);
        return STATUS_OK;
    }
    bool done;
    rc = hbase_send_guarded_put(&done, r->table, &s->change.put, &guard, err);
    return rc != STATUS_OK || done ? rc : judge_refusal(r, s, &guard, err);
}

static bool shows(const hbase_row *now, const hbase_row *put)
{
    for (size_t i = 0; i < put->count; i++) {
        if (hbase_row_find(now, put->cells[i].column) == NULL)
            return false;
    }
    return true;
}

/* Reads back the pending puts, and counts those that are hidden. */
static status find_hidden(size_t *hidden, run *r, error_info *err)
{
    slice *keys = arena_array(&r->memory, slice, r->count);
    hbase_row *rows = arena_array(&r->memory, hbase_row, r->count);
    if (keys == NULL || rows == NULL)
        return error_no_memory(err);
    size_t count = 0;
    for (size_t i = 0; i < r->count; i++) {
        if (r->steps[i].pending)
            keys[count++] = r->keys[i];
    }
    const status rc =
        hbase_lookup_many(rows, &r->memory, r->table, keys, count, &(filter_node){.kind = NODE_KEY_ONLY}, err);
    *hidden = 0;
    for (step *s = r->steps; rc == STATUS_OK && s < r->steps + r->count; s++) {
        s->pending = s->pending && !shows(rows++, &s->change.put);
        *hidden += s->pending;
    }
    return rc;
}

static status put_rows(run *r, error_info *err)
{
    buffer cell_set = {0};
    status rc = STATUS_OK;
    size_t hidden = r->count;
    for (int64_t lead_ms = 0; rc == STATUS_OK && hidden > 0; lead_ms = lead_ms == 0 ? 1 : 2 * lead_ms) {
        if (lead_ms == LEAD_MS_MAX) {
            rc = error_set(
                err, STATUS_UNAVAILABLE,
                "HBase hides a write to [%s]: a delete is dated more than a minute ahead of this machine's clock",
                r->table->name);
            break;
        }
        buffer_clear(&cell_set);
        for (step *s = r->steps; rc == STATUS_OK && s < r->steps + r->count; s++) {
            s->writing.stamp_ms += s->pending ? lead_ms : 0;
            rc = s->pending ? put_step(r, s, &cell_set, err) : STATUS_OK;
        }
        if (rc == STATUS_OK)
            rc = hbase_send_puts(r->table, &cell_set, err);
        if (rc == STATUS_OK)
            rc = find_hidden(&hidden, r, err);
    }
    buffer_free(&cell_set);
    return rc;
}

static status delete_cells(run *r, step *s, error_info *err)
{
    const int64_t below_ms = s->writing.stamp_ms - 1;
    if (s->refused)
        return STATUS_OK;
    if (!s->deletes_row && !s->sweeps)
        return hbase_send_delete(r->table, &s->change.dropped, below_ms, err);
    hbase_row whole;
    hbase_cell guard;
    status rc = families_list(&whole, &r->memory, &r->writer->families, s->stored, s->sweeps, err);
    if (rc != STATUS_OK)
        return rc;
    if (!s->guarded || !choose_guard(&guard, s->stored, s->stored))
        return hbase_send_delete(r->table, &whole, below_ms, err);
    bool done;
    rc = hbase_send_guarded_delete(&done, r->table, &whole, &guard, below_ms, err);
    return rc != STATUS_OK || done ? rc : judge_refusal(r, s, &guard, err);
}

static status report_seq(run *r, const step *s, error_info *err)
{
    row written = s->writing.after;
    const cells_reading reading = {.table = r->table, .schema = r->schema};
    const status rc = r->table->attached && !s->deletes_row
                          ? cells_from_hbase(&written, &r->scratch, &s->change.result, &reading, err)
                          : STATUS_OK;
    s->mutation->seq = s->refused ? 0 : written.seq;
    return rc;
}

static status send_steps(run *r, error_info *err)
{
    status rc = put_rows(r, err);
    for (step *s = r->steps; rc == STATUS_OK && s < r->steps + r->count; s++)
        rc = delete_cells(r, s, err);
    for (const step *s = r->steps; rc == STATUS_OK && s < r->steps + r->count; s++)
        rc = report_seq(r, s, err);
    for (const step *s = r->steps; rc != STATUS_OK && s < r->steps + r->count; s++)
        claims_doubt(&r->writer->claims, s->mutation->key, s->writing.stamp_ms);
    return rc;
}

static status write_claimed(run *r, mutation *mutations, const slice *given, const claim *held, error_info *err)
{
    const size_t count = held->keys.count;
    rows_store *keys = journal_keys(r->writer->journal);
    r->now_ms = keys->ops->now_ms(keys);
    /* Above this millisecond, in which a delete may have been made. */
    r->stamp_ms = r->writer->env->now_ms(r->writer->env) + 1;
    r->count = 0;
    r->steps = arena_array(&r->memory, step, count);
    r->keys = arena_array(&r->memory, slice, count);
    hbase_row *stored = arena_array(&r->memory, hbase_row, count);
    if (r->steps == NULL || r->keys == NULL || stored == NULL)
        return error_no_memory(err);
    status rc = hbase_lookup_many(stored, &r->memory, r->table, held->keys.strings, count, NULL, err);
    for (size_t i = 0; rc == STATUS_OK && i < count; i++)
        rc = plan(r, &mutations[i], given[i], &stored[i], count == 1, err);
    if (rc != STATUS_OK || r->count == 0)
        return rc;

    journal_entry entry = {.keys = r->keys, .count = r->count};
    if ((rc = journal_begin(r->writer->journal, &entry, err)) != STATUS_OK)
        return rc;
    for (size_t i = 0; i < r->count; i++)
        r->steps[i].writing.after.seq = entry.first_seq + i;
    rc = send_steps(r, err);
    error_info later;
    const status ended = journal_end(r->writer->journal, &entry, rc == STATUS_OK ? err : &later);
    return rc != STATUS_OK ? rc : ended;
}

/* Writes the first of the mutations, up to one whose key has come before, and says how many. */
static status write_run(size_t *taken, run *r, mutation *mutations, const slice *given, size_t count, error_info *err)
{
    claim held = {0};
    status rc = STATUS_OK;
    size_t bytes = 0;
    for (*taken = 0; *taken < count && *taken < RUN_ROWS_MAX && bytes < RUN_BYTES; bytes += given[(*taken)++].size) {
        const uint32_t number = intern_add(&held.keys, mutations[*taken].key);
        if (number == INTERN_NONE)
            rc = error_no_memory(err);
        if (number != *taken)
            break;
    }
    if (rc == STATUS_OK) {
        claims_take(&r->writer->claims, &held);
        rc = write_claimed(r, mutations, given, &held, err);
        claims_release(&r->writer->claims, &held);
    }
    intern_free(&held.keys);
    arena_reset(&r->memory);
    return rc;
}

status hbase_write(hbase_writer *w, mutation *mutations, size_t count, error_info *err)
{
    run r = {.writer = w, .table = w->table, .schema = w->table->current_schema(w->table->context)};
    arena admitted = {0};
    slice *given = arena_array(&admitted, slice, count + 1);
    status rc = given != NULL ? STATUS_OK : error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        mutations[i].seq = 0;
        if (rc == STATUS_OK)
            rc = admit(&given[i], &r, &admitted, &mutations[i], err);
    }
    for (size_t done = 0, taken = 0; rc == STATUS_OK && done < count; done += taken)
        rc = write_run(&taken, &r, mutations + done, given + done, count - done, err);
    arena_free(&admitted);
    arena_free(&r.memory);
    buffer_free(&r.scratch);
    buffer_free(&r.merged);
    schema_release(r.schema);
    return rc;
}
