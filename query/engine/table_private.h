/* query/engine/table_private.h: a table's members, for table.c, table_schema.c, table_get.c and attached.c alone. */
#pragma once
#include "indexer/analysis/analyzer.h"
#include "indexer/indexer.h"
#include "query/engine/growth.h"
#include "query/searcher.h"

typedef struct table {
    atomic_size_t references;
    arena memory; /* Its names, and each analyzer set that it has had: searches borrow those. */
    env *env;
    const char *name, *dir;

    rows_store *store;
    index_writer *writer;
    searcher *searcher;
    indexer *_Atomic indexer;
    row_growth growth;

    /* The store borrows from the first schema, and from the first whose key parts all have types. */
    const schema *first_schema;
    const schema *_Atomic keyed_schema;

    pthread_mutex_t change_lock; /* Orders changes of schema; held over I/O, and taken first. */
    pthread_mutex_t lock;        /* Guards the two below. */
    const schema *schema;
    const analyzer_set *analyzers;

    atomic_bool retired;
    error_info why_retired;
    bool destroy;
    bool read_only; /* The engine is. */
    bool withdrawn; /* Its lease has ended, so no other process will want its index. */
} table;

static inline index_lease *lease_of(const table *t)
{
    return t->writer != NULL ? t->writer->lease : NULL;
}
