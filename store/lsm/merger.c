#include "store/lsm/merger.h"
#include <stdlib.h>

status lsm_merger_open(merger *m, layers where, bool reverse, block_reader *reader, error_info *err)
{
    *m = (merger){.pass.reverse = reverse, .seq = where.seq, .reader = reader};
    size_t count = where.runs.count;
    for (size_t i = 0; i < COUNT_OF(m->orders); i++) {
        const status rc =
            where.memtables[i] != NULL ? memtable_sort(where.memtables[i], &m->orders[i], err) : STATUS_OK;
        if (rc != STATUS_OK)
            return rc;
        for (const memtable_order *order = m->orders[i]; order != NULL; order = order->older)
            count++;
    }
    if (count == 0)
        return STATUS_OK;
    m->sources = malloc(count * (sizeof *m->sources + sizeof *m->live));
    if (m->sources == NULL)
        return error_no_memory(err);
    m->live = (merger_source **)(m->sources + count);
    for (size_t i = 0; i < COUNT_OF(m->orders); i++)
        for (const memtable_order *order = m->orders[i]; order != NULL; order = order->older)
            m->sources[m->source_count++] = (merger_source){.order = order};
    for (size_t i = 0; i < where.runs.count; i++)
        m->sources[m->source_count++] = (merger_source){.run = where.runs.items[i]};
    return STATUS_OK;
}

void lsm_merger_close(merger *m)
{
    for (size_t i = 0; i < m->source_count; i++)
        file_cursor_clear(&m->sources[i].cursor);
    for (size_t i = 0; i < COUNT_OF(m->orders); i++)
        memtable_order_release(m->orders[i]);
    free(m->sources);
}

static inline bool is_beyond(const traversal *pass, slice key)
{
    if (pass->reverse)
        return slice_compare(key, pass->range.low) < 0;
    return pass->range.high.size > 0 && slice_compare(key, pass->range.high) >= 0;
}

/* Going back from 0 wraps around, so in both directions a position past the count is the end. */
static void move_on(const merger *m, merger_source *s)
{
    s->position = m->pass.reverse ? s->position - 1 : s->position + 1;
}

/* From its position, to the first row that was there at the merger's seq. */
static status settle_in_order(const merger *m, merger_source *s)
{
    for (; s->position < s->order->count; move_on(m, s)) {
        memtable_order_prefetch(s->order, s->position, m->pass.reverse);
        s->value = memtable_order_read(s->order, s->position, &s->key, m->seq);
        if (s->value != NULL)
            return STATUS_OK;
        if (is_beyond(&m->pass, s->key))
            break;
    }
    return STATUS_DONE;
}

static status seek_in_file(merger *m, merger_source *s, sorted_file *file, error_info *err)
{
    blooms_answer answer;
    status rc = sorted_file_check_blooms(file, &answer, &m->query, m->reader, err);
    if (rc != STATUS_OK)
        return rc;
    if (answer == BLOOMS_ABSENT)
        return STATUS_DONE;
    rc = file_cursor_seek(&s->cursor, file, &m->pass, m->reader, err);
    if (answer == BLOOMS_MAYBE && m->query.exact)
        m->reader->bloom_false_positives +=
            rc == STATUS_DONE || (rc == STATUS_OK && is_beyond(&m->pass, s->cursor.key));
    s->key = s->cursor.key;
    s->value = &s->cursor.value;
    return rc;
}

/* From its position, to the first file with something in the range. */
static status settle_in_run(merger *m, merger_source *s, error_info *err)
{
    for (; s->position < s->run->file_count; move_on(m, s)) {
        sorted_file *file = s->run->files[s->position];
        if (is_beyond(&m->pass, m->pass.reverse ? file->summary.last_key : file->summary.first_key))
            break;
        const status rc = seek_in_file(m, s, file, err);
        if (rc != STATUS_DONE)
            return rc;
    }
    return STATUS_DONE;
}

static size_t first_file(const run *r, const traversal *pass)
{
    if (!pass->reverse)
        return lsm_run_lower_bound(r, pass->range.low);
    const size_t found = pass->range.high.size > 0 ? lsm_run_lower_bound(r, pass->range.high) : r->file_count;
    const bool starts_inside =
        found < r->file_count && slice_compare(r->files[found]->summary.first_key, pass->range.high) < 0;
    return starts_inside ? found : found - 1;
}

static size_t first_row(const memtable_order *order, const traversal *pass)
{
    if (!pass->reverse)
        return memtable_order_lower_bound(order, pass->range.low);
    return (pass->range.high.size > 0 ? memtable_order_lower_bound(order, pass->range.high) : order->count) - 1;
}

static status seek_source(merger *m, merger_source *s, error_info *err)
{
    s->position = s->order != NULL ? first_row(s->order, &m->pass) : first_file(s->run, &m->pass);
    return s->order != NULL ? settle_in_order(m, s) : settle_in_run(m, s, err);
}

static status step_source(merger *m, merger_source *s, error_info *err)
{
    if (s->order != NULL) {
        move_on(m, s);
        return settle_in_order(m, s);
    }
    const status rc = file_cursor_step(&s->cursor, &m->pass, m->reader, err);
    s->key = s->cursor.key;
    if (rc != STATUS_DONE)
        return rc;
    move_on(m, s);
    return settle_in_run(m, s, err);
}

/* Moves live[position] back to its place among those after it, which are in order. Sources are few and
 * tend to win in streaks, so this takes fewer comparisons than a heap. True if it stays, tied with none. */
static inline bool sink(merger *m, size_t position)
{
    merger_source *s = m->live[position];
    bool stays_alone = true;
    for (; position + 1 < m->live_count; position++) {
        merger_source *other = m->live[position + 1];
        const int order = m->pass.reverse ? slice_compare(other->key, s->key) : slice_compare(s->key, other->key);
        if (order < 0)
            break;
        stays_alone = false;
        if (order == 0 && s < other)
            break;
        m->live[position] = other;
    }
    m->live[position] = s;
    return stays_alone;
}

status lsm_merger_seek(merger *m, key_range range, const blooms_query *query, error_info *err)
{
    m->pass.range = range;
    m->query = *query;
    m->live_count = m->tied = 0;
    if (range.high.size > 0 && slice_compare(range.low, range.high) >= 0)
        return STATUS_OK;
    size_t count = 0;
    for (size_t i = 0; i < m->source_count; i++) {
        merger_source *s = &m->sources[i];
        const status rc = seek_source(m, s, err);
        if (rc != STATUS_OK && rc != STATUS_DONE)
            return rc;
        if (rc == STATUS_OK && !is_beyond(&m->pass, s->key))
            m->live[count++] = s;
    }
    m->live_count = count;
    while (count-- > 0)
        sink(m, count);
    return STATUS_OK;
}

status lsm_merger_next(merger *m, error_info *err)
{
    bool alone = false;
    while (m->tied > 0) {
        const size_t position = --m->tied;
        const status rc = step_source(m, m->live[position], err);
        alone = rc == STATUS_OK && sink(m, position);
        if (rc == STATUS_DONE) {
            m->live_count--;
            memmove((void *)&m->live[position], (void *)&m->live[position + 1],
                    (m->live_count - position) * sizeof *m->live);
        } else if (rc != STATUS_OK) {
            m->live_count = m->tied = 0;
            return rc;
        }
    }
    if (m->live_count == 0 || is_beyond(&m->pass, lsm_merger_key(m))) {
        m->live_count = 0;
        return STATUS_DONE;
    }
    m->tied = 1;
    while (!alone && m->tied < m->live_count && slice_equal(m->live[m->tied]->key, lsm_merger_key(m)))
        m->tied++;
    return STATUS_OK;
}

status lsm_merger_gather(merger *m, assembly *a, error_info *err)
{
    assembly_begin(a);
    for (size_t i = 0; i < m->tied && (i == 0 || !assembly_is_complete(a)); i++) {
        const merger_source *s = m->live[i];
        const status rc = assembly_add(a, s->value, s->cursor.file, err);
        if (rc != STATUS_OK)
            return rc;
    }
    return STATUS_OK;
}

uint64_t lsm_merger_pass_blocks(merger *m, expiry e, uint64_t limit)
{
    merger_source *s = m->live[0];
    if (m->tied > 1 || s->run == NULL || has_expired(e, s->cursor.file->summary.oldest_ms))
        return 0;
    return file_cursor_pass_blocks(&s->cursor, &m->pass, m->live_count > 1 ? &m->live[1]->key : NULL, limit);
}
