/* query/engine/step.h: one write of a batch, from its content to a mutation of the store, and on to its outcome.
 *
 * Writes take no lock of their own. One that depends on its row reads it, and then writes on the
 * condition that the row is unchanged, or else is planned again.
 * Threads: a context and its steps belong to one batch.
 */
#pragma once
#include "query/engine/prepare.h"

typedef struct step step;
struct step {
    row_write *write;
    slice cells;
    step *next;        /* The next write to the same key. */
    bool compares;     /* A put that must not replace a different row. */
    bool same;         /* The row that it replaces has the same content. */
    uint32_t attempts; /* That lost to another writer. */
    bool finished;
};

typedef struct step_context {
    rows_store *store;
    preparer preparer;
    arena *results; /* The caller's. */
    arena rows;     /* Those that planning reads and rewrites; the mutations point into it. */
} step_context;

/* Gives the write its key, and the step its cells, in `memory`. It may finish the step, as may step_plan. */
void step_prepare(step_context *c, step *s, arena *memory);
bool step_reads_row(const step *s); /* Then it is planned only once the earlier writes to its key have ended. */

void step_plan(mutation *m, step_context *c, step *s);
/* An update that comes after a whole row is worked out from it, on the bet that it will be written, so that many
 * updates of one row share a sync. False if the step has to wait for the outcome of `before`. */
bool step_plan_after(mutation *m, step_context *c, step *s, const mutation *before);

void step_settle(step_context *c, step *s, const mutation *m); /* Finishes it, unless it is to be planned again. */
void step_fail(step_context *c, step *s, const error_info *err);
