#include "connectors/hbase/write.h"
#include "connectors/hbase/lookup.h"
#include "connectors/hbase/run.h"

enum { RUN_ROWS_MAX = 1024, RUN_BYTES = 4 * 1024 * 1024 };

/* Sets *out to the cells of the mutation that the table keeps. */
static status admit(slice *out, hbase_run *r, arena *memory, const mutation *m, error_info *err)
{
    *out = SLICE_EMPTY;
    status rc = mutation_check(m, err);
    if (rc != STATUS_OK || (m->kind != MUTATION_PUT && m->kind != MUTATION_MERGE))
        return rc;
    buffer_clear(&r->scratch);
    rc = cells_admit(&r->scratch, r->table, r->schema, m->cells, err);
    if (rc == STATUS_OK)
        rc = families_check(r->families, r->table, buffer_slice(&r->scratch), err);
    if (rc != STATUS_OK)
        return rc;
    *out = m->cells;
    const slice kept = buffer_slice(&r->scratch);
    return slice_equal(kept, m->cells) || arena_copy(out, memory, kept) ? STATUS_OK : error_no_memory(err);
}

/* Sets *base to what a put leaves of the row. */
static status plan_put(slice *base, run_step *s, hbase_run *r, slice old_cells, error_info *err)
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

static status plan_cells(run_step *s, hbase_run *r, slice old_cells, error_info *err)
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

static status plan_stamp(run_step *s, hbase_run *r, error_info *err)
{
    const mutation *m = s->mutation;
    const int64_t doubted_ms = claims_doubted_stamp(r->claims, m->key);
    const int64_t stored_ms = hbase_row_newest_ms(s->stored);
    const int64_t newest_ms = stored_ms > doubted_ms ? stored_ms : doubted_ms;
    /* The very highest stamp asks HBase for its own time. */
    if (newest_ms >= INT64_MAX - 2 * (int64_t)RUN_LEAD_MS_MAX)
        return error_set(err, STATUS_INVALID, "a row of [%s] has a timestamp that no write can follow", r->table->name);
    s->writing.stamp_ms = newest_ms >= r->stamp_ms ? newest_ms + 1 : r->stamp_ms;
    s->sweeps = doubted_ms != 0 && (s->deletes_row || (m->kind == MUTATION_PUT && !r->table->attached));
    return STATUS_OK;
}

/* Adds a step, unless the mutation's condition fails. */
static status plan(hbase_run *r, mutation *m, slice given, const hbase_row *stored, bool alone, error_info *err)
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
    run_step *s = &r->steps[r->count++];
    *s = (run_step){.mutation = m,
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

static status write_claimed(hbase_writer *w, hbase_run *r, mutation *mutations, const slice *given, const claim *held,
                            error_info *err)
{
    const size_t count = held->keys.count;
    rows_store *keys = journal_keys(w->journal);
    r->now_ms = keys->ops->now_ms(keys);
    /* Above this millisecond, in which a delete may have been made. */
    r->stamp_ms = w->env->now_ms(w->env) + 1;
    r->count = 0;
    r->steps = arena_array(&r->memory, run_step, count);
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
    if ((rc = journal_begin(w->journal, &entry, err)) != STATUS_OK)
        return rc;
    for (size_t i = 0; i < r->count; i++)
        r->steps[i].writing.after.seq = entry.first_seq + i;
    rc = run_send(r, err);
    error_info later;
    const status ended = journal_end(w->journal, &entry, rc == STATUS_OK ? err : &later);
    return rc != STATUS_OK ? rc : ended;
}

/* Writes the first of the mutations, up to one whose key has come before, and says how many. */
static status write_run(size_t *taken, hbase_writer *w, hbase_run *r, mutation *mutations, const slice *given,
                        size_t count, error_info *err)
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
        claims_take(r->claims, &held);
        rc = write_claimed(w, r, mutations, given, &held, err);
        claims_release(r->claims, &held);
    }
    intern_free(&held.keys);
    arena_reset(&r->memory);
    return rc;
}

status hbase_write(hbase_writer *w, mutation *mutations, size_t count, error_info *err)
{
    hbase_run r = {.claims = &w->claims,
                   .families = &w->families,
                   .table = w->table,
                   .schema = w->table->current_schema(w->table->context)};
    arena admitted = {0};
    slice *given = arena_array(&admitted, slice, count + 1);
    status rc = given != NULL ? STATUS_OK : error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        mutations[i].seq = 0;
        if (rc == STATUS_OK)
            rc = admit(&given[i], &r, &admitted, &mutations[i], err);
    }
    for (size_t done = 0, taken = 0; rc == STATUS_OK && done < count; done += taken)
        rc = write_run(&taken, w, &r, mutations + done, given + done, count - done, err);
    arena_free(&admitted);
    arena_free(&r.memory);
    buffer_free(&r.scratch);
    buffer_free(&r.merged);
    schema_release(r.schema);
    return rc;
}
