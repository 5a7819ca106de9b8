#include "store/lsm/memtable.h"
#include "store/base/sort.h"
#include "store/lsm/prefetch.h"
#include "store/lsm/slab.h"
#include <pthread.h>
#include <stdlib.h>

enum { FIRST_SLOT_COUNT = 256, ORDER_RATIO = 8, ROWS_AHEAD = 6, USUAL_ROW_BYTES = 384 };

struct memtable_write {
    fragment value;
    memtable_row *row;
    const memtable_write *replaced; /* The one before it in the row. */
    const memtable_write *previous; /* The one before it in the table. */
    /* The directory and the cells follow. */
};

struct memtable_row {
    const memtable_write *_Atomic newest; /* NULL once its only write is undone. */
    uint32_t key_size;
    uint8_t key[];
};

/* Open addressing. A slot is 0, or a row's place in `rows`, counted from 1, above the low half of its key's hash. An
 * outgrown table stays in the slab, for the readers that are still in it. */
typedef struct slot_table {
    size_t mask;
    memtable_row **rows; /* In order of arrival. */
    _Atomic uint64_t slots[];
} slot_table;

struct memtable {
    atomic_uint references;
    slot_table *_Atomic slots;
    _Atomic size_t row_count;
    const memtable_write *_Atomic last_write;
    _Atomic uint64_t bytes;

    /* The writer's. */
    slab memory;
    buffer merged, spare, directory;

    pthread_mutex_t sorting;
    memtable_order *order;
    size_t sorted_count;
};

static slice key_of(const memtable_row *r)
{
    return slice_of(r->key, r->key_size);
}

static void count_bytes(memtable *table, size_t size)
{
    atomic_store_explicit(&table->bytes, memtable_bytes(table) + size, memory_order_relaxed);
}

memtable *memtable_create(void)
{
    memtable *table = malloc(sizeof *table);
    if (table != NULL)
        *table = (memtable){.references = 1, .sorting = PTHREAD_MUTEX_INITIALIZER};
    return table;
}

memtable *memtable_retain(memtable *table)
{
    atomic_fetch_add(&table->references, 1);
    return table;
}

void memtable_release(memtable *table)
{
    if (table == NULL || atomic_fetch_sub(&table->references, 1) > 1)
        return;
    memtable_order_release(table->order);
    slab_free(&table->memory);
    buffer_free(&table->merged);
    buffer_free(&table->spare);
    buffer_free(&table->directory);
    free(table);
}

uint64_t memtable_bytes(const memtable *table)
{
    return atomic_load_explicit(&table->bytes, memory_order_relaxed);
}

/* The key's row, or NULL; *position is where it is or would go. */
static memtable_row *probe(const slot_table *slots, size_t *position, slice key, uint64_t hash)
{
    for (*position = hash & slots->mask;; *position = (*position + 1) & slots->mask) {
        const uint64_t slot = atomic_load_explicit(&slots->slots[*position], memory_order_acquire);
        if (slot == 0)
            return NULL;
        if ((uint32_t)slot == (uint32_t)hash && slice_equal(key_of(slots->rows[(slot >> 32) - 1]), key))
            return slots->rows[(slot >> 32) - 1];
    }
}

static size_t rows_that_fit(size_t slot_count)
{
    return slot_count / 4 * 3;
}

static slot_table *grow_slots(memtable *table, const slot_table *old)
{
    const size_t count = old != NULL ? 2 * (old->mask + 1) : FIRST_SLOT_COUNT;
    const size_t slot_bytes = count * sizeof(uint64_t), row_bytes = rows_that_fit(count) * sizeof(memtable_row *);
    slot_table *grown = count <= UINT32_MAX ? slab_alloc(&table->memory, sizeof *grown + slot_bytes + row_bytes) : NULL;
    if (grown == NULL)
        return NULL;
    memset((void *)grown->slots, 0, slot_bytes);
    grown->mask = count - 1;
    grown->rows = (memtable_row **)(grown->slots + count);
    for (size_t i = 0; old != NULL && i <= old->mask; i++) {
        const uint64_t slot = old->slots[i];
        size_t position = slot & grown->mask;
        while (slot != 0 && grown->slots[position] != 0)
            position = (position + 1) & grown->mask;
        if (slot != 0)
            atomic_store_explicit(&grown->slots[position], slot, memory_order_relaxed);
    }
    if (old != NULL) {
        memcpy((void *)grown->rows, (const void *)old->rows, table->row_count * sizeof *grown->rows);
        count_bytes(table, slot_bytes + row_bytes);
    }
    table->slots = grown;
    return grown;
}

static memtable_row *find_or_add_row(memtable *table, slice key, uint64_t hash)
{
    slot_table *slots = table->slots;
    if (slots == NULL || table->row_count == rows_that_fit(slots->mask + 1))
        slots = grow_slots(table, slots);
    if (slots == NULL)
        return NULL;
    size_t position;
    memtable_row *r = probe(slots, &position, key, hash);
    if (r != NULL)
        return r;

    r = slab_alloc(&table->memory, sizeof *r + key.size);
    if (r == NULL)
        return NULL;
    atomic_init(&r->newest, NULL);
    r->key_size = (uint32_t)key.size;
    slice_copy_to(r->key, key);
    const size_t count = table->row_count;
    slots->rows[count] = r;
    atomic_store_explicit(&slots->slots[position], (count + 1) << 32 | (uint32_t)hash, memory_order_release);
    atomic_store_explicit(&table->row_count, count + 1, memory_order_release);
    count_bytes(table, sizeof *r + key.size + sizeof(memtable_row *)); /* With its place in order. */
    return r;
}

/* Merges a delta with those under it while they are not much larger, as a binary counter carries. A row
 * that gets n deltas then has log n fragments to read, for log n copies of each cell. */
static void absorb_small_fragments(memtable *table, fragment *f)
{
    while (f->kind == FRAGMENT_DELTA && f->under != NULL && f->under->cells.size <= 2 * f->cells.size) {
        f->kind = f->under->kind == FRAGMENT_DELTA ? FRAGMENT_DELTA : FRAGMENT_WHOLE;
        buffer result = table->spare;
        result.size = 0;
        cells_merge(&result, f->under->cells, f->cells, f->kind == FRAGMENT_DELTA);
        table->spare = table->merged;
        table->merged = result;
        f->cells = buffer_slice(&result);
        f->under = f->under->under;
    }
}

static slice make_directory(memtable *table, slice cells)
{
    if (cells.size <= WIDE_BYTES)
        return SLICE_EMPTY;
    for (slice rest = cells; rest.size > 0;) {
        const size_t place = cells.size - rest.size;
        directory_add(&table->directory, piece_take(&rest), place);
    }
    return table->directory.data != NULL ? buffer_slice(&table->directory) : SLICE_EMPTY;
}

status memtable_add(memtable *table, slice key, uint64_t key_hash, const fragment *f, error_info *err)
{
    memtable_row *r = find_or_add_row(table, key, key_hash);
    if (r == NULL)
        return error_no_memory(err);
    buffer_clear(&table->merged);
    buffer_clear(&table->spare);
    buffer_clear(&table->directory);
    const memtable_write *replaced = r->newest;
    fragment value = *f;
    value.under = f->kind == FRAGMENT_DELTA && replaced != NULL ? &replaced->value : NULL;
    absorb_small_fragments(table, &value);
    value.directory = make_directory(table, value.cells);

    const size_t size = sizeof(memtable_write) + value.directory.size + value.cells.size;
    memtable_write *w = slab_alloc(&table->memory, size);
    if (w == NULL || table->merged.failed || table->spare.failed || table->directory.failed)
        return error_no_memory(err);
    uint8_t *directory = (uint8_t *)(w + 1), *cells = slice_copy_to(directory, value.directory);
    slice_copy_to(cells, value.cells);
    value.directory.data = directory;
    value.cells.data = cells;
    *w = (memtable_write){.value = value, .row = r, .replaced = replaced, .previous = table->last_write};
    atomic_store_explicit(&r->newest, w, memory_order_release);
    atomic_store_explicit(&table->last_write, w, memory_order_release);
    count_bytes(table, size);
    return STATUS_OK;
}

void memtable_undo(memtable *table, uint64_t seq)
{
    const memtable_write *w = table->last_write;
    for (; w != NULL && w->value.seq > seq; w = w->previous)
        w->row->newest = w->replaced;
    table->last_write = w;
}

static const fragment *visible_in(const memtable_row *r, uint64_t seq)
{
    const memtable_write *w = atomic_load_explicit(&r->newest, memory_order_acquire);
    while (w != NULL && w->value.seq > seq)
        w = w->replaced;
    return w != NULL ? &w->value : NULL;
}

void memtable_prefetch(const memtable *table, uint64_t key_hash)
{
    const slot_table *slots = table->slots;
    if (slots != NULL)
        __builtin_prefetch(&slots->slots[key_hash & slots->mask]);
}

const fragment *memtable_find(const memtable *table, slice key, uint64_t key_hash, uint64_t seq)
{
    const slot_table *slots = table->slots;
    size_t position;
    const memtable_row *r = slots != NULL ? probe(slots, &position, key, key_hash) : NULL;
    return r != NULL ? visible_in(r, seq) : NULL;
}

const memtable_write *memtable_last_write(const memtable *table)
{
    return table->last_write;
}

const fragment *memtable_next_change(slice *key, const memtable_write **position, uint64_t since_seq, uint64_t upto_seq)
{
    while (*position != NULL && (*position)->value.seq > since_seq) {
        const memtable_write *w = *position;
        *position = w->previous;
        /* Writes mostly lie one after another, and the processor does not foresee a walk back through them. */
        prefetch_bytes((const char *)w - ROWS_AHEAD * USUAL_ROW_BYTES, USUAL_ROW_BYTES);
        /* A row is named at the first of its writes in the interval. */
        if (w->value.seq <= upto_seq && (w->replaced == NULL || w->replaced->value.seq <= since_seq)) {
            *key = key_of(w->row);
            return visible_in(w->row, upto_seq);
        }
    }
    return NULL;
}

static memtable_order *retain_order(memtable_order *order)
{
    if (order != NULL)
        atomic_fetch_add(&order->references, 1);
    return order;
}

void memtable_order_release(memtable_order *order)
{
    while (order != NULL && atomic_fetch_sub(&order->references, 1) == 1) {
        memtable_order *older = order->older;
        free(order);
        order = older;
    }
}

static memtable_order *sort_rows(memtable_row *const *rows, size_t count, memtable_order *older)
{
    memtable_order *order = malloc(sizeof *order + count * sizeof(memtable_row *));
    slice *keys = malloc(count * sizeof *keys);
    uint32_t *positions = malloc(count * sizeof *positions);
    bool sorted = order != NULL && keys != NULL && positions != NULL;
    for (size_t i = 0; sorted && i < count; i++)
        keys[i] = key_of(rows[i]);
    sorted = sorted && sort_slices(positions, keys, count);
    if (sorted) {
        *order = (memtable_order){.older = retain_order(older), .count = count, .references = 1};
        for (size_t i = 0; i < count; i++)
            order->rows[i] = rows[positions[i]];
    } else {
        free(order);
        order = NULL;
    }
    free(positions);
    free(keys);
    return order;
}

/* Sorts the rows that are new since the last call, together with the links that are not much longer. */
static bool extend_order(memtable *table)
{
    const size_t row_count = table->row_count;
    memtable_order *older = table->order;
    size_t count = row_count - table->sorted_count;
    if (count == 0)
        return true;
    for (; older != NULL && older->count < ORDER_RATIO * count; older = older->older)
        count += older->count;
    memtable_order *order = sort_rows(table->slots->rows + row_count - count, count, older);
    if (order == NULL)
        return false;
    memtable_order_release(table->order);
    table->order = order;
    table->sorted_count = row_count;
    return true;
}

status memtable_sort(memtable *table, memtable_order **out, error_info *err)
{
    pthread_mutex_lock(&table->sorting);
    const bool extended = extend_order(table);
    *out = extended ? retain_order(table->order) : NULL;
    pthread_mutex_unlock(&table->sorting);
    return extended ? STATUS_OK : error_no_memory(err);
}

size_t memtable_order_lower_bound(const memtable_order *order, slice key)
{
    size_t low = 0, high = order->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (slice_compare(key_of(order->rows[middle]), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void memtable_order_prefetch(const memtable_order *order, size_t position, bool reverse)
{
    /* A row's first write lies right behind it, and is usually its only one. */
    const size_t ahead = reverse ? position - ROWS_AHEAD : position + ROWS_AHEAD;
    if (ahead < order->count)
        prefetch_bytes(order->rows[ahead], USUAL_ROW_BYTES);
}

const fragment *memtable_order_read(const memtable_order *order, size_t position, slice *key, uint64_t seq)
{
    *key = key_of(order->rows[position]);
    return visible_in(order->rows[position], seq);
}
