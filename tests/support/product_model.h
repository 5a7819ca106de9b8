/* tests/support/product_model.h: a naive table of a few dozen rows, and random queries that it can answer.
 *
 * Row number n has dev "d<n / MODEL_TIMES>" and the time model_time(n). Its other fields come and go.
 */
#pragma once
#include "tests/support/check.h"

enum { MODEL_DEVS = 8, MODEL_TIMES = 10, MODEL_ROWS = MODEL_DEVS * MODEL_TIMES, MODEL_TTL_MS = 60000 };

typedef enum model_key {
    MODEL_KEY_ID,         /* No rowkey. */
    MODEL_KEY_DEV_FIRST,  /* salt | dev | ts desc */
    MODEL_KEY_TIME_FIRST, /* salt | ts desc | dev, as text */
} model_key;

/* Each is a bit of model_row.present. */
typedef enum model_field {
    MODEL_N,     /* A long, or two, in d:n. */
    MODEL_PRICE, /* A double in d:price. */
    MODEL_MSG,   /* Text in d:msg. */
    MODEL_TAG,   /* A keyword in x:tag. */
    MODEL_RAW,   /* An unmapped cell, y:raw, which is no part of the document. */
    MODEL_FIELDS,
} model_field;

typedef struct model_row {
    int64_t seq; /* 0 if it is absent. */
    int64_t written_ms;
    unsigned present;
    int n[2], n_count;
    int quarters; /* Of the price. */
    int words[4], word_count;
    int tag, raw;
} model_row;

typedef struct model_table {
    model_key key;
    bool has_ttl;
    int64_t now_ms;
    model_row rows[MODEL_ROWS];
} model_table;

typedef struct model_matches {
    bool of[MODEL_ROWS];
} model_matches;

static inline bool model_has(const model_row *row, model_field field)
{
    return row->present >> field & 1;
}

bool model_is_live(const model_table *t, int number);
int64_t model_time(int number);
int model_row_at(const model_table *t, int rank); /* The row that comes so in key order. */

/* These append text, with ' for ". */
void model_add_definition(buffer *out, const model_table *t, const char *bloom, const char *more_settings);
void model_add_id(buffer *out, const model_table *t, int number);
/* An object of the key fields and those in `fields`: as a document, or else as the row API's cells. */
void model_add_fields(buffer *out, const model_table *t, int number, unsigned fields, bool as_cells);

/* Gives the fields new values, and makes them present. */
void model_randomise(model_row *row, unsigned fields, rng *r);

/* Appends a random query, and returns the rows that it matches, whether they are live or not. */
model_matches model_add_query(buffer *out, const model_table *t, rng *r, int depth);
