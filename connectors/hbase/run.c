#include "connectors/hbase/run.h"
#include "connectors/hbase/lookup.h"
#include "connectors/hbase/send.h"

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
static status judge_refusal(hbase_run *r, run_step *s, const hbase_cell *guard, error_info *err)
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

static bool adds_column(const run_step *s)
{
    for (size_t i = 0; i < s->change.put.count; i++) {
        if (hbase_row_find(s->stored, s->change.put.cells[i].column) == NULL)
            return true;
    }
    return false;
}

static status put_step(hbase_run *r, run_step *s, buffer *cell_set, error_info *err)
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
static status find_hidden(size_t *hidden, hbase_run *r, error_info *err)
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
    for (run_step *s = r->steps; rc == STATUS_OK && s < r->steps + r->count; s++) {
        s->pending = s->pending && !shows(rows++, &s->change.put);
        *hidden += s->pending;
    }
    return rc;
}

static status put_rows(hbase_run *r, error_info *err)
{
    buffer cell_set = {0};
    status rc = STATUS_OK;
    size_t hidden = r->count;
    for (int64_t lead_ms = 0; rc == STATUS_OK && hidden > 0; lead_ms = lead_ms == 0 ? 1 : 2 * lead_ms) {
        if (lead_ms == RUN_LEAD_MS_MAX) {
            rc = error_set(
                err, STATUS_UNAVAILABLE,
                "HBase hides a write to [%s]: a delete is dated more than a minute ahead of this machine's clock",
                r->table->name);
            break;
        }
        buffer_clear(&cell_set);
        for (run_step *s = r->steps; rc == STATUS_OK && s < r->steps + r->count; s++) {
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

static status delete_cells(hbase_run *r, run_step *s, error_info *err)
{
    const int64_t below_ms = s->writing.stamp_ms - 1;
    if (s->refused)
        return STATUS_OK;
    if (!s->deletes_row && !s->sweeps)
        return hbase_send_delete(r->table, &s->change.dropped, below_ms, err);
    hbase_row whole;
    hbase_cell guard;
    status rc = families_list(&whole, &r->memory, r->families, s->stored, s->sweeps, err);
    if (rc != STATUS_OK)
        return rc;
    if (!s->guarded || !choose_guard(&guard, s->stored, s->stored))
        return hbase_send_delete(r->table, &whole, below_ms, err);
    bool done;
    rc = hbase_send_guarded_delete(&done, r->table, &whole, &guard, below_ms, err);
    return rc != STATUS_OK || done ? rc : judge_refusal(r, s, &guard, err);
}

static status report_seq(hbase_run *r, const run_step *s, error_info *err)
{
    row written = s->writing.after;
    const cells_reading reading = {.table = r->table, .schema = r->schema};
    const status rc = r->table->attached && !s->deletes_row
                          ? cells_from_hbase(&written, &r->scratch, &s->change.result, &reading, err)
                          : STATUS_OK;
    s->mutation->seq = s->refused ? 0 : written.seq;
    return rc;
}

status run_send(hbase_run *r, error_info *err)
{
    status rc = put_rows(r, err);
    for (run_step *s = r->steps; rc == STATUS_OK && s < r->steps + r->count; s++)
        rc = delete_cells(r, s, err);
    for (const run_step *s = r->steps; rc == STATUS_OK && s < r->steps + r->count; s++)
        rc = report_seq(r, s, err);
    for (const run_step *s = r->steps; rc != STATUS_OK && s < r->steps + r->count; s++)
        claims_doubt(r->claims, s->mutation->key, s->writing.stamp_ms);
    return rc;
}
