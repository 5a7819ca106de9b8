/* connectors/cli/import/load.h: sends a dataset's rows to `_import`, and reports each bad one by its line. */
#pragma once
#include "connectors/cli/command.h"
#include "connectors/files/dataset.h"

/* Zeroed at first. */
typedef struct load_tally {
    uint64_t added, changed, unchanged, failed;
    uint64_t collided;    /* Failed, since a different row of this import has the key. */
    uint64_t preoccupied; /* Failed, since a different row had the key before. */
    json_object *telling; /* The fields that told apart every colliding pair that was compared, or NULL. */
    buffer errors;        /* The first of them, as JSON objects between commas. */
} load_tally;

typedef struct load_target {
    uint64_t replacement; /* 0 for the table itself. */
    bool compare;         /* Count the rows as the table would take them, though they go to the replacement. */
} load_target;

status load_rows(load_tally *tally, invocation *call, dataset *rows, load_target target, error_info *err);
void load_tally_free(load_tally *tally);
