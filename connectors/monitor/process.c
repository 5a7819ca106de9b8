#include "connectors/monitor/process.h"
#include "connectors/monitor/exposition.h"
#include "store/base/log.h"
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* The file begins with three counts of pages: mapped, resident, and resident but backed by a file. */
static void expose_memory(buffer *out)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    if (file == NULL)
        return;
    char *at = fgets(line, sizeof line, file);
    (void)fclose(file);
    if (at == NULL)
        return;
    double bytes[3];
    for (size_t i = 0; i < COUNT_OF(bytes); i++)
        bytes[i] = strtod(at, &at) * (double)sysconf(_SC_PAGESIZE);
    exposition_single(out, "process_resident_memory_bytes", "Resident memory, mapped index files included.", bytes[1]);
    exposition_single(out, "rowbridge_heap_bytes", "Resident memory that no file backs, which --memory bounds.",
                      bytes[1] - bytes[2]);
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
