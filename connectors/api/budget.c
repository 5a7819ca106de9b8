#include "connectors/api/budget.h"
#include "store/base/clock.h"
#include "store/base/resident.h"
#include <malloc.h>

/* json-c's nodes with malloc's overhead. An object starts with a table of 16 entries. */
enum { OBJECT_BYTES = 832, ARRAY_BYTES = 160, VALUE_BYTES = 96, MEMBER_BYTES = 112, TEXT_COPIES = 2 };

enum { MEASURE_EVERY_MS = 10, TRIM_EVERY_MS = 250 };

/* A quarter is kept for what requests have been granted and have yet to take, and for indexing their rows. */
static bool measure_heap(const api_budget *budget)
{
    const resident_usage now = resident_measure();
    return now.resident_bytes - now.file_bytes > budget->heap_bytes_max / 4 * 3;
}

static bool is_due(_Atomic int64_t *last_ms, int64_t every_ms)
{
    const int64_t now_ms = clock_elapsed_ms();
    int64_t seen_ms = atomic_load(last_ms);
    return now_ms - seen_ms >= every_ms && atomic_compare_exchange_strong(last_ms, &seen_ms, now_ms);
}

static bool heap_is_full(api_budget *budget)
{
    if (budget->heap_bytes_max != 0 && is_due(&budget->measured_at_ms, MEASURE_EVERY_MS)) {
        budget->heap_is_full = measure_heap(budget);
        if (budget->heap_is_full && is_due(&budget->trimmed_at_ms, TRIM_EVERY_MS) && malloc_trim(0))
            budget->heap_is_full = measure_heap(budget);
    }
    return budget->heap_is_full;
}

static size_t counted(size_t bytes)
{
    return bytes > LEASE_FREE_BYTES ? bytes - LEASE_FREE_BYTES : 0;
}

static status refuse_for_now(const api_budget *budget, error_info *err)
{
    return error_typed(err, STATUS_BUSY, "circuit_breaking_exception",
                       "requests in flight hold the %zu bytes of memory that they share; try again", budget->bytes_max);
}

status api_lease_grow(api_lease *lease, size_t bytes, error_info *err)
{
    if (lease == NULL)
        return STATUS_OK;
    api_budget *budget = lease->budget;
    const size_t wanted = lease->bytes + bytes;
    const size_t added = counted(wanted) - counted(lease->bytes);
    if (counted(wanted) > budget->bytes_max)
        return error_typed(err, STATUS_TOO_LARGE, "circuit_breaking_exception",
                           "this request needs more than the %zu bytes of memory that all requests share; make it "
                           "smaller, or raise the server's --memory",
                           budget->bytes_max);
    if (counted(wanted) != 0 && atomic_load(&budget->bytes) > counted(lease->bytes) && heap_is_full(budget))
        return error_typed(err, STATUS_BUSY, "circuit_breaking_exception",
                           "the server is near the %zu bytes of its --memory; try again", budget->heap_bytes_max);
    if (added != 0 && atomic_fetch_add(&budget->bytes, added) + added > budget->bytes_max) {
        atomic_fetch_sub(&budget->bytes, added);
        return refuse_for_now(budget, err);
    }
    lease->bytes = wanted;
    return STATUS_OK;
}

status api_lease_receive(api_lease *lease, size_t bytes, error_info *err)
{
    api_budget *budget = lease->budget;
    const size_t before = counted(lease->body_bytes), after = counted(lease->body_bytes + bytes);
    if (after != 0 && atomic_load(&budget->body_bytes) - before > budget->bytes_max / 2)
        return refuse_for_now(budget, err);
    const status rc = api_lease_grow(lease, bytes, err);
    if (rc == STATUS_OK) {
        lease->body_bytes += bytes;
        atomic_fetch_add(&budget->body_bytes, after - before);
    }
    return rc;
}

status api_lease_read(api_lease *lease, size_t bytes, error_info *err)
{
    if (lease == NULL)
        return STATUS_OK;
    const api_budget *budget = lease->budget;
    const size_t own = counted(lease->bytes + bytes);
    const size_t others = atomic_load(&budget->bytes) - counted(lease->bytes);
    if (bytes != 0 && own != 0 && own <= budget->bytes_max && others != 0 && own + others > budget->bytes_max / 4 * 3)
        return refuse_for_now(budget, err);
    return api_lease_grow(lease, bytes, err);
}

void api_lease_set(api_lease *lease, size_t bytes)
{
    if (lease == NULL)
        return;
    if (counted(bytes) != counted(lease->bytes))
        atomic_fetch_add(&lease->budget->bytes, counted(bytes) - counted(lease->bytes)); /* It wraps to subtract. */
    if (counted(lease->body_bytes) != 0)
        atomic_fetch_sub(&lease->budget->body_bytes, counted(lease->body_bytes));
    lease->bytes = bytes;
    lease->body_bytes = 0;
}

size_t api_tree_bytes(slice text)
{
    size_t largest = 0;
    size_t bytes = 0;
    size_t depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = text.data[i];
        bytes += TEXT_COPIES;
        if (quoted) {
            quoted = byte != '"' && byte != '\n';
            i += byte == '\\';
        } else if (byte == '"') {
            quoted = true;
        } else if (byte == ',' || byte == ':') {
            bytes += byte == ',' ? VALUE_BYTES : MEMBER_BYTES;
        } else if (byte == '{' || byte == '[') {
            bytes += byte == '{' ? OBJECT_BYTES : ARRAY_BYTES;
            depth++;
        } else if ((byte == '}' || byte == ']') && depth != 0 && --depth == 0) {
            largest = bytes > largest ? bytes : largest;
            bytes = 0;
        }
    }
    return bytes > largest ? bytes : largest;
}
