#include "connectors/monitor/process.h"
#include "connectors/monitor/exposition.h"
#include "store/base/log.h"
#include "store/base/resident.h"
#include <time.h>

static void expose_memory(buffer *out)
{
    const resident_usage now = resident_measure();
    exposition_single(out, "process_resident_memory_bytes", "Resident memory, mapped index files included.",
                      (double)now.resident_bytes);
    exposition_single(out, "rowbridge_heap_bytes", "Resident memory that no file backs, which --memory bounds.",
                      (double)(now.resident_bytes - now.file_bytes));
}

void process_expose(buffer *out)
{
    exposition_family(out, "rowbridge_build_info", "Always 1.");
    exposition_sample(out, "rowbridge_build_info", LABELS({"version", ROWBRIDGE_VERSION}), 1);

    exposition_family(out, "rowbridge_log_entries_total", "Entries, shown or not. A failed flush is an error.");
    for (log_level level = LOG_WARN; level < LOG_OFF; level++)
        exposition_sample(out, "rowbridge_log_entries_total", LABELS({"level", LOG_LEVEL_NAMES[level]}),
                          (double)log_count(level));

    exposition_single(out, "process_cpu_seconds_total", "User and system time.", (double)clock() / CLOCKS_PER_SEC);
    expose_memory(out);
}
