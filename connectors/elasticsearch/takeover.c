#include "connectors/elasticsearch/takeover.h"

enum { WATCH_EVERY_MS = 200 };

/* A listing may have seen it first, which spares a process with many tables the wait for each. */
static int64_t first_seen_ms(record_revision revision, arena *memory, remote_registry *registry, const char *table)
{
    table_record listed;
    int64_t since_ms;
    return registry_recall(&listed, &since_ms, memory, registry, table) && revision_equal(listed.revision, revision)
               ? since_ms
               : clock_elapsed_ms();
}

status takeover_wait(table_record *found, arena *memory, remote_registry *registry, const char *table, error_info *err)
{
    const record_revision first = found->revision;
    const int64_t since_ms = first_seen_ms(first, memory, registry, table);
    status rc = STATUS_OK;
    while (rc == STATUS_OK && !found->released && clock_elapsed_ms() - since_ms < LEASE_LAPSES_MS) {
        clock_sleep_ms(WATCH_EVERY_MS);
        arena_reset(memory);
        const deadline limit = {.at_ms = clock_elapsed_ms() + LEASE_CALL_MS};
        rc = registry_read(found, memory, registry, table, &limit, err);
        if (rc == STATUS_OK && !found->released && !revision_equal(found->revision, first))
            rc = error_set(err, STATUS_LOCKED,
                           "table [%s] is indexed by another process, on %.100s; use that one, or give this one "
                           "--read-only",
                           table, found->host);
    }
    /* Only a holder that is alive can have dropped it. */
    return rc == STATUS_NOT_FOUND ? error_with_code(err, STATUS_LOCKED) : rc;
}
