#include "store/lsm/untranspose.h"
#include "store/base/ordered.h"

enum { VALUES_MAX = TRANSPOSE_CELLS_MAX + 2 * BLOCK_ENTRIES_MAX };

/* Heads come in column order, as the items do, and *item keeps the place among those. */
static bool is_listed(const column_set *set, size_t *item, slice column)
{
    int order = -1;
    while (*item < set->count && (order = slice_compare(set->items[*item], column)) < 0)
        ++*item;
    return order == 0;
}

static bool take_head(column_head *out, slice *in, size_t row_count)
{
    slice bits;
    if (!column_head_take(&out->bytes, in) || !take_u8(&out->coding, in) ||
        !take_bytes(&bits, in, out->coding & CODING_PARTIAL ? (row_count + 7) / 8 : 0))
        return false;
    out->rows = out->coding & CODING_PARTIAL ? 0 : UINT64_MAX;
    slice_copy_to((uint8_t *)&out->rows, bits);
    out->rows &= transpose_all_rows(row_count);
    return true;
}

static bool is_in_bulk(const column_head *head)
{
    return (head->coding & CODING_APART) && !column_head_is_integer(head);
}

bool untranspose_begin(untransposer *u, slice body, uint32_t entry_count, const column_set *unneeded)
{
    uint8_t mark;
    if (!take_u8(&mark, &body) || mark > TRANSPOSE_COLUMNS_MAX + 1 || entry_count == 0 ||
        entry_count > BLOCK_ENTRIES_MAX)
        return false;
    u->is_plain = mark == 0;
    u->needs_bulk = false;
    u->row_count = entry_count;
    u->column_count = u->is_plain ? 0 : mark - 1U;
    u->wanted = 0;
    for (size_t c = 0, item = 0; c < u->column_count; c++) {
        column_head *head = &u->heads[c];
        if (!take_head(head, &body, entry_count))
            return false;
        if (unneeded != NULL && is_listed(unneeded, &item, column_head_name(head->bytes)))
            continue;
        u->wanted |= UINT64_C(1) << c;
        u->needs_bulk |= is_in_bulk(head);
    }
    u->body = body;
    return true;
}

bool untranspose_is_partial(const untransposer *u)
{
    return (size_t)__builtin_popcountll(u->wanted) < u->column_count;
}

void untranspose_want_all(untransposer *u)
{
    u->wanted = u->column_count > 0 ? transpose_all_rows(u->column_count) : 0;
}

/* Where each value of a block lies, found column by column so that they can be copied row by row. */
typedef struct value_table {
    slice noise, body, bulk; /* What is left of each. */
    slice values[VALUES_MAX];
    size_t value_count;
    uint8_t spellings[VALUES_MAX * VARINT_BYTES_MAX + BLOCK_SLACK_BYTES]; /* Of integers that came as steps. */
    uint8_t *next_spelling;

    const slice *columns[TRANSPOSE_COLUMNS_MAX], *seqs, *times; /* The next value of each. */
    slice flags;
    size_t cell_bytes[BLOCK_ENTRIES_MAX];

    struct key_place {
        int64_t numbers[BLOCK_ENTRIES_MAX];
        bool descending;
    } places[TRANSPOSE_KEY_PLACES_MAX];
    unsigned place_bits;
    struct key_layout {
        size_t shared, size;
        slice rest;
    } keys[BLOCK_ENTRIES_MAX];
} value_table;

/* The find_* functions return the values, or NULL if they are malformed. */

static slice *claim_values(value_table *t, size_t count)
{
    t->value_count += count;
    return t->value_count <= VALUES_MAX ? t->values + t->value_count - count : NULL;
}

static const slice *find_integers(value_table *t, size_t count, uint8_t coding)
{
    slice *values = claim_values(t, count), *part = coding & CODING_APART ? &t->noise : &t->body;
    slice in = *part;
    uint64_t number = 0;
    for (size_t i = 0; values != NULL && i < count; i++) {
        const uint8_t *start = in.data;
        uint64_t coded;
        if (!take_varint(&coded, &in))
            return NULL;
        if (coding & CODING_STEPS) {
            number = i > 0 ? number + (uint64_t)zigzag_decode(coded) : coded;
            start = t->next_spelling;
            t->next_spelling = store_varint(t->next_spelling, number);
        }
        values[i] = slice_of(start, (size_t)((coding & CODING_STEPS ? t->next_spelling : in.data) - start));
    }
    *part = in;
    return values;
}

static const slice *find_strings(value_table *t, size_t count, uint8_t coding)
{
    slice *values = claim_values(t, count), *part = coding & CODING_APART ? &t->bulk : &t->body;
    slice in = *part, value = slice_take(in, 0);
    for (size_t i = 0; values != NULL && i < count; i++) {
        uint64_t size;
        if (!take_varint(&size, &in) || (size != 0 && !take_bytes(&value, &in, size - 1)))
            return NULL;
        values[i] = value;
    }
    *part = in;
    return values;
}

static bool fill_key_place(value_table *t, const column_head *head, const slice *values, size_t row_count)
{
    const unsigned place = head->coding / CODING_PLACE - 1U;
    if (place >= TRANSPOSE_KEY_PLACES_MAX || !column_head_is_integer(head) || (head->coding & CODING_PARTIAL))
        return false;
    t->place_bits |= 1U << place;
    t->places[place].descending = (head->coding & CODING_DESCENDING) != 0;
    for (size_t r = 0; r < row_count; r++)
        t->places[place].numbers[r] = cell_integer(&(cell){.value = values[r]});
    return true;
}

static bool find_column(value_table *t, const untransposer *u, size_t c)
{
    const column_head *head = &u->heads[c];
    if (is_in_bulk(head) && !u->needs_bulk)
        return true;
    const size_t count = (size_t)__builtin_popcountll(head->rows);
    const slice *values = t->columns[c] =
        column_head_is_integer(head) ? find_integers(t, count, head->coding) : find_strings(t, count, head->coding);
    if (values == NULL || (head->coding >= CODING_PLACE && !fill_key_place(t, head, values, u->row_count)))
        return false;
    for (uint64_t left = u->wanted >> c & 1 ? head->rows : 0; left != 0; left &= left - 1, values++)
        t->cell_bytes[__builtin_ctzll(left)] += head->bytes.size + varint_size(values->size) + values->size;
    return true;
}

static bool find_values(value_table *t, const untransposer *u)
{
    uint8_t seq_coding, time_coding;
    if (!take_u8(&seq_coding, &t->body) || !take_u8(&time_coding, &t->body) ||
        !take_bytes(&t->flags, &t->body, u->row_count))
        return false;
    size_t time_count = 0;
    for (size_t r = 0; r < u->row_count; r++) {
        time_count += (t->flags.data[r] & BLOCK_FLAG_TIMED) != 0;
        t->cell_bytes[r] = 0;
    }
    for (size_t c = 0; c < u->column_count; c++)
        if (!find_column(t, u, c))
            return false;
    t->seqs = find_integers(t, u->row_count, seq_coding);
    t->times = find_integers(t, time_count, time_coding);
    /* The places that are taken have no gap among them. */
    return t->seqs != NULL && t->times != NULL && (t->place_bits & (t->place_bits + 1)) == 0;
}

/* Reads the stems. Returns the size of the block, or 0 if it is malformed. */
static size_t measure(value_table *t, size_t row_count)
{
    const slice *times = t->times;
    size_t size = 0, stem_size = 0;
    for (size_t r = 0; r < row_count; r++) {
        struct key_layout *key = &t->keys[r];
        uint64_t shared;
        if (!take_varint(&shared, &t->body) || shared > stem_size || !take_sized(&key->rest, &t->body))
            return 0;
        key->shared = shared;
        key->size = stem_size = shared + key->rest.size;
        for (int place = __builtin_popcount(t->place_bits); place-- > 0;)
            key->size += ordered_size(t->places[place].numbers[r]);
        size += varint_size(key->size) + key->size + 1 + t->seqs[r].size +
                (t->flags.data[r] & BLOCK_FLAG_TIMED ? times++->size : 0) + varint_size(t->cell_bytes[r]) +
                t->cell_bytes[r];
    }
    return t->body.size == 0 && t->noise.size == 0 && t->bulk.size == 0 && size <= TRANSPOSE_PLAIN_BYTES_MAX ? size : 0;
}

/* Most values are a few bytes long, and a call to memcpy for each would cost more than zstd does. So this copies
 * too much, which what comes next overwrites. */
static inline uint8_t *copy_roughly(uint8_t *to, slice bytes)
{
    if (bytes.size <= BLOCK_SLACK_BYTES)
        memmove(to, bytes.data, BLOCK_SLACK_BYTES);
    else
        memcpy(to, bytes.data, bytes.size);
    return to + bytes.size;
}

static void expand(uint8_t *to, value_table *t, const untransposer *u)
{
    const uint8_t *last_key = to;
    for (size_t r = 0; r < u->row_count; r++) {
        const struct key_layout *key = &t->keys[r];
        uint8_t *key_start = store_varint(to, key->size);
        to = copy_roughly(r > 0 ? copy_roughly(key_start, slice_of(last_key, key->shared)) : key_start, key->rest);
        last_key = key_start;
        for (int place = __builtin_popcount(t->place_bits); place-- > 0;)
            to = store_ordered(to, t->places[place].numbers[r], t->places[place].descending);
        *to = t->flags.data[r];
        to = copy_roughly(to + 1, t->seqs[r]);
        if (t->flags.data[r] & BLOCK_FLAG_TIMED)
            to = copy_roughly(to, *t->times++);
        to = store_varint(to, t->cell_bytes[r]);
        for (uint64_t left = u->wanted; left != 0; left &= left - 1) {
            const int c = __builtin_ctzll(left);
            if ((u->heads[c].rows >> r & 1) == 0)
                continue;
            const slice value = *t->columns[c]++;
            to = copy_roughly(store_varint(copy_roughly(to, u->heads[c].bytes), value.size), value);
        }
    }
}

status untranspose_finish(const untransposer *u, block **out, slice noise, slice bulk)
{
    value_table t; /* Too large to zero. */
    t.noise = noise;
    t.body = u->body;
    t.bulk = bulk;
    t.value_count = t.place_bits = 0;
    t.next_spelling = t.spellings;
    *out = NULL;
    const size_t size = u->is_plain ? u->body.size : find_values(&t, u) ? measure(&t, u->row_count) : 0;
    if (size == 0)
        return STATUS_CORRUPT;
    *out = block_create((uint32_t)size, (uint32_t)u->row_count);
    if (*out == NULL)
        return STATUS_NO_MEMORY;
    if (u->is_plain)
        slice_copy_to(block_data(*out), u->body);
    else
        expand(block_data(*out), &t, u);
    return STATUS_OK;
}
