#include "store/lsm/separators.h"
#include "store/lsm/prefetch.h"
#include <stdlib.h>

enum { USUAL_GROUP_BYTES = 192 };

void separators_add(separators_builder *builder, slice separator)
{
    const size_t shared =
        builder->count++ % SEPARATOR_GROUP != 0 ? slice_shared_prefix(buffer_slice(&builder->last), separator) : 0;
    buffer_add_varint(&builder->bytes, shared);
    buffer_add_sized(&builder->bytes, slice_drop(separator, shared));
    buffer_set(&builder->last, separator);
    builder->bytes.failed |= builder->last.failed;
}

void separators_builder_free(separators_builder *builder)
{
    buffer_free(&builder->bytes);
    buffer_free(&builder->last);
}

static inline bool take_separator(uint64_t *shared, slice *rest, slice *in)
{
    return take_varint(shared, in) && take_sized(rest, in);
}

static slice first_of_group(const separators *s, uint32_t group)
{
    uint64_t shared;
    slice whole = SLICE_EMPTY, in = slice_drop(s->bytes, s->offsets[group]);
    take_separator(&shared, &whole, &in);
    return whole;
}

/* The eight bytes from `start` on, padded with zeros, as a number that sorts as they do. */
static uint64_t window_of(slice key, size_t start)
{
    uint8_t bytes[sizeof(uint64_t)] = {0};
    if (key.size >= start + sizeof bytes)
        return load_u64be(key.data + start);
    slice_copy_to(bytes, key.size > start ? slice_drop(key, start) : SLICE_EMPTY);
    return load_u64be(bytes);
}

status separators_decode(separators *out, slice bytes, uint32_t count)
{
    const uint32_t groups = (count + SEPARATOR_GROUP - 1) / SEPARATOR_GROUP;
    *out = (separators){.bytes = bytes, .count = count, .group_count = groups};
    if (groups == 0)
        return STATUS_CORRUPT;
    out->offsets = calloc(groups, sizeof *out->offsets);
    out->windows = calloc(groups, sizeof *out->windows);
    if (out->offsets == NULL || out->windows == NULL)
        return STATUS_NO_MEMORY;
    slice in = bytes, rest;
    for (uint64_t i = 0, shared; i < count; i++) {
        if (i % SEPARATOR_GROUP == 0)
            out->offsets[i / SEPARATOR_GROUP] = (uint32_t)(bytes.size - in.size);
        if (!take_separator(&shared, &rest, &in))
            return STATUS_CORRUPT;
    }
    const slice last = first_of_group(out, groups - 1);
    out->common = slice_take(last, slice_shared_prefix(first_of_group(out, groups > 1), last));
    for (uint32_t group = 1; group < groups; group++)
        out->windows[group] = window_of(first_of_group(out, group), out->common.size);
    return in.size == 0 ? STATUS_OK : STATUS_CORRUPT;
}

void separators_free(separators *s)
{
    free(s->offsets);
    free(s->windows);
}

/* The last group whose window is below `window`, or the first. It takes no branch that could be mispredicted. */
static uint32_t last_below(const separators *s, uint64_t window)
{
    uint32_t group = 0;
    for (uint32_t left = s->group_count; left > 1; left -= left / 2)
        group += s->windows[group + left / 2] < window ? left / 2 : 0;
    return group;
}

uint32_t separators_find_group(const separators *s, slice key)
{
    if (!slice_starts_with(key, s->common))
        return slice_compare(key, s->common) < 0 ? 0 : s->group_count - 1;
    const uint64_t window = window_of(key, s->common.size);
    uint32_t low = last_below(s, window), high = low;
    if (low + 1 < s->group_count && s->windows[low + 1] == window)
        high = window < UINT64_MAX ? last_below(s, window + 1) : s->group_count - 1;
    while (low < high) {
        const uint32_t middle = high - (high - low) / 2;
        if (slice_compare(first_of_group(s, middle), key) <= 0)
            low = middle;
        else
            high = middle - 1;
    }
    prefetch_bytes(s->bytes.data + s->offsets[low], USUAL_GROUP_BYTES);
    return low;
}

/* No separator is put together. `matched` is how much the last one, which is not past the key, shares with the key. The
 * next is not past the key either if it shares more than that with the last, and is if it shares less. */
uint32_t separators_find(const separators *s, uint32_t group, slice key, bool strictly)
{
    const uint32_t first = group * SEPARATOR_GROUP;
    const uint32_t end = s->count - first > SEPARATOR_GROUP ? first + SEPARATOR_GROUP : s->count;
    slice in = slice_drop(s->bytes, s->offsets[group]), rest;
    uint32_t next = first;
    uint64_t matched = 0;
    for (uint64_t shared; next < end && take_separator(&shared, &rest, &in) && shared >= matched; next++) {
        if (shared > matched)
            continue;
        const slice wanted = slice_drop(key, matched);
        const size_t more = slice_shared_prefix(rest, wanted);
        if (more < rest.size && (more == wanted.size || rest.data[more] > wanted.data[more]))
            break;
        matched += more;
    }
    const uint32_t back = strictly && matched == key.size ? 2 : 1;
    return next > back ? next - back : 0;
}
