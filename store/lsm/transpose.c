#include "store/lsm/transpose.h"
#include "store/base/ordered.h"
#include "store/lsm/transpose_format.h"

enum { BULKY_VALUE_BYTES = 32 };

/* A block that is being taken apart. */
typedef struct split_block {
    size_t row_count;
    slice stems[BLOCK_ENTRIES_MAX];
    slice cells[BLOCK_ENTRIES_MAX]; /* Those that are still to be written. */
    uint8_t flags[BLOCK_ENTRIES_MAX];
    uint64_t seqs[BLOCK_ENTRIES_MAX], times[BLOCK_ENTRIES_MAX];
    size_t time_count;

    size_t column_count, cell_count;
    column_head heads[TRANSPOSE_COLUMNS_MAX + 1];
    const uint64_t *numbers[TRANSPOSE_COLUMNS_MAX]; /* Of a column of integers; else NULL. */
    uint64_t number_room[TRANSPOSE_CELLS_MAX];
} split_block;

static bool split_rows(split_block *b, slice entries)
{
    for (b->row_count = b->time_count = 0; entries.size != 0; b->row_count++) {
        const size_t at = b->row_count;
        fragment f;
        if (at == BLOCK_ENTRIES_MAX || !block_take_entry(&b->stems[at], &f, &entries) || f.directory.size > 0)
            return false;
        b->cells[at] = f.cells;
        b->flags[at] = block_flags_of(&f);
        b->seqs[at] = f.seq;
        if (f.written_ms != 0)
            b->times[b->time_count++] = (uint64_t)f.written_ms;
    }
    return b->row_count > 1;
}

/* The least column that some row has next; its `rows` are 0 if there is none. False for malformed cells. */
static bool find_next_column(column_head *out, const split_block *b)
{
    out->rows = 0;
    for (size_t r = 0; r < b->row_count; r++) {
        slice cells = b->cells[r];
        slice head;
        if (cells.size == 0)
            continue;
        if (out->rows != 0 && slice_starts_with(cells, out->bytes))
            out->rows |= UINT64_C(1) << r;
        else if (!column_head_take(&head, &cells))
            return false;
        else if (out->rows == 0 || slice_compare(column_head_name(head), column_head_name(out->bytes)) < 0)
            *out = (column_head){.bytes = head, .rows = UINT64_C(1) << r};
    }
    return true;
}

static uint64_t coded_number(const uint64_t *numbers, size_t position, bool steps)
{
    return steps && position > 0 ? zigzag_encode((int64_t)(numbers[position] - numbers[position - 1]))
                                 : numbers[position];
}

/* Returns their coding. */
static uint8_t pack_numbers(transposer *t, const uint64_t *numbers, size_t count)
{
    size_t whole_bytes = 0, step_bytes = 0;
    for (size_t i = 1; i < count; i++) {
        whole_bytes += varint_size(numbers[i]);
        step_bytes += varint_size(coded_number(numbers, i, true));
    }
    const bool steps = step_bytes + count / 4 < whole_bytes;
    size_t surprises = 0;
    for (uint64_t i = 0, previous = 0; i < count; i++) {
        const uint64_t coded = coded_number(numbers, i, steps);
        surprises += coded >= 0x80 && coded != previous;
        previous = coded;
    }
    const bool noisy = 2 * surprises > count;
    for (size_t i = 0; i < count; i++)
        buffer_add_varint(noisy ? &t->noise : &t->values, coded_number(numbers, i, steps));
    return (uint8_t)((steps ? CODING_STEPS : 0) | (noisy ? CODING_APART : 0));
}

/* Whether the bytes are the one spelling of a varint, as only such come back the same. */
static bool read_integer(uint64_t *out, slice value)
{
    slice rest = value;
    return take_varint(out, &rest) && rest.size == 0 && varint_size(*out) == value.size &&
           (value.size < VARINT_BYTES_MAX || value.data[VARINT_BYTES_MAX - 1] == 1);
}

/* Returns their coding. With `alone` there is no other column, and so nothing to gain by setting them apart. */
static uint8_t pack_strings(transposer *t, const slice *values, size_t count, bool alone)
{
    uint64_t repeats = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (slice_equal(values[i], i != 0 ? values[i - 1] : SLICE_EMPTY))
            repeats |= UINT64_C(1) << i;
        else
            bytes += values[i].size;
    }
    const bool bulky = !alone && bytes >= count * BULKY_VALUE_BYTES;
    buffer *out = bulky ? &t->bulk : &t->values;
    for (size_t i = 0; i < count; i++, repeats >>= 1) {
        buffer_add_varint(out, repeats & 1 ? 0 : values[i].size + 1);
        buffer_add(out, repeats & 1 ? SLICE_EMPTY : values[i]);
    }
    return bulky ? CODING_APART : 0;
}

static bool pack_column(transposer *t, split_block *b, size_t column)
{
    column_head *head = &b->heads[column];
    slice values[BLOCK_ENTRIES_MAX];
    size_t count = 0, bytes_left = 0;
    for (uint64_t left = head->rows; left != 0; left &= left - 1) {
        slice *cells = &b->cells[__builtin_ctzll(left)];
        *cells = slice_drop(*cells, head->bytes.size);
        if (!take_sized(&values[count++], cells))
            return false;
        bytes_left += cells->size;
    }
    uint64_t *numbers = b->number_room + b->cell_count;
    b->cell_count += count;
    if (b->cell_count > TRANSPOSE_CELLS_MAX)
        return false;
    b->numbers[column] = column_head_is_integer(head) ? numbers : NULL;
    for (size_t i = 0; b->numbers[column] != NULL && i < count; i++)
        if (!read_integer(&numbers[i], values[i]))
            return false;
    head->coding = b->numbers[column] != NULL ? pack_numbers(t, numbers, count)
                                              : pack_strings(t, values, count, column == 0 && bytes_left == 0);
    head->coding |= count < b->row_count ? CODING_PARTIAL : 0;
    return true;
}

static bool pack_columns(transposer *t, split_block *b)
{
    for (b->column_count = b->cell_count = 0; find_next_column(&b->heads[b->column_count], b); b->column_count++) {
        if (b->heads[b->column_count].rows == 0)
            return true;
        if (b->column_count == TRANSPOSE_COLUMNS_MAX || !pack_column(t, b, b->column_count))
            break;
    }
    return false;
}

/* Cuts each row's number off the end of its stem, if it is there in every row. */
static bool cut_from_stems(split_block *b, const uint64_t *numbers, bool descending)
{
    for (size_t r = 0; r < b->row_count; r++) {
        uint8_t ordered[ORDERED_BYTES_MAX];
        const size_t size = (size_t)(store_ordered(ordered, zigzag_decode(numbers[r]), descending) - ordered);
        const slice stem = b->stems[r];
        if (stem.size < size || !slice_equal(slice_drop(stem, stem.size - size), slice_of(ordered, size)))
            return false;
    }
    for (size_t r = 0; r < b->row_count; r++)
        b->stems[r].size -= ordered_size(zigzag_decode(numbers[r]));
    return true;
}

static bool fill_key_place(split_block *b, unsigned place)
{
    for (size_t c = 0; c < b->column_count; c++) {
        uint8_t *coding = &b->heads[c].coding;
        if (b->numbers[c] == NULL || (*coding & CODING_PARTIAL) || *coding >= CODING_PLACE)
            continue;
        const bool ascending = cut_from_stems(b, b->numbers[c], false);
        if (ascending || cut_from_stems(b, b->numbers[c], true)) {
            *coding |= (uint8_t)(place * CODING_PLACE | (ascending ? 0U : CODING_DESCENDING));
            return true;
        }
    }
    return false;
}

static void write_body(transposer *t, const split_block *b)
{
    buffer *body = &t->body;
    buffer_add_u8(body, (uint8_t)(b->column_count + 1));
    for (const column_head *head = b->heads; head < b->heads + b->column_count; head++) {
        buffer_add(body, head->bytes);
        buffer_add_u8(body, head->coding);
        buffer_add(body, slice_of(&head->rows, head->coding & CODING_PARTIAL ? (b->row_count + 7) / 8 : 0));
    }
    buffer_add_u8(body, pack_numbers(t, b->seqs, b->row_count));
    buffer_add_u8(body, pack_numbers(t, b->times, b->time_count));
    buffer_add(body, slice_of(b->flags, b->row_count));
    buffer_add(body, buffer_slice(&t->values));
    for (size_t r = 0; r < b->row_count; r++) {
        const size_t shared = r != 0 ? slice_shared_prefix(b->stems[r - 1], b->stems[r]) : 0;
        buffer_add_varint(body, shared);
        buffer_add_sized(body, slice_drop(b->stems[r], shared));
    }
}

status transposer_pack(transposer *t, block_parts *out, slice entries, error_info *err)
{
    split_block b;
    buffer_clear(&t->noise);
    buffer_clear(&t->body);
    buffer_clear(&t->bulk);
    buffer_clear(&t->values);
    if (entries.size <= TRANSPOSE_PLAIN_BYTES_MAX && split_rows(&b, entries) && pack_columns(t, &b)) {
        for (unsigned place = 1; place <= TRANSPOSE_KEY_PLACES_MAX && fill_key_place(&b, place);)
            place++;
        write_body(t, &b);
    } else {
        t->noise.size = t->bulk.size = 0;
        buffer_add_u8(&t->body, 0);
        buffer_add(&t->body, entries);
    }
    *out = (block_parts){buffer_slice(&t->noise), buffer_slice(&t->body), buffer_slice(&t->bulk)};
    return t->noise.failed || t->body.failed || t->bulk.failed || t->values.failed ? error_no_memory(err) : STATUS_OK;
}

void transposer_free(transposer *t)
{
    buffer_free(&t->noise);
    buffer_free(&t->body);
    buffer_free(&t->bulk);
    buffer_free(&t->values);
}
