/* connectors/files/dataset.h: JSON and CSV files as a stream of JSON documents, in constant memory.
 *
 * The files are read twice: a survey of every value settles the types, and then the rows are given out.
 *
 * Ownership: it borrows the paths and the hints.
 * Threads:   one at a time.
 */
#pragma once
#include "connectors/files/survey.h"

typedef struct dataset dataset;

typedef struct dataset_row {
    file_place place;
    /* Together these name the row for good: its file's hash, and its place among that file's `count`. */
    uint64_t file_hash, number, count;
    slice text;          /* On one line, and not yet checked. It expires at the next call. */
    const char *problem; /* If not NULL, why there is no text. */
} dataset_row;

status dataset_open(dataset **out, char *const *paths, size_t count, const file_hints *hints, error_info *err);
void dataset_close(dataset *d); /* Accepts NULL. */

/* Surveys some more rows; STATUS_DONE once the types are settled. */
status dataset_survey_more(dataset *d, error_info *err);
const survey *dataset_survey(const dataset *d);
slice dataset_notes(const dataset *d); /* See notes.h. */

/* After the survey. STATUS_DONE at the end. */
status dataset_next(dataset *d, dataset_row *out, error_info *err);

double dataset_progress(const dataset *d); /* Through the current pass, from 0 to 1. */
