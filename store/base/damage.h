/* store/base/damage.h: what a check has found, so that it can go on to the next file.
 *
 * Ownership: a zeroed report is empty, and its owner frees it.
 * Threads:   one at a time.
 */
#pragma once
#include "store/base/status.h"

typedef struct damage_report {
    error_info *items; /* The first damage in each file. */
    size_t count, capacity;
} damage_report;

/* Takes the outcome of reading a file. If that is damaged, unreadable or missing, it adds *err to the report and
 * returns STATUS_OK. Any other outcome is returned as it is, and so is every one if `found` is NULL. */
status damage_note(damage_report *found, status outcome, error_info *err);

void damage_report_free(damage_report *found);
