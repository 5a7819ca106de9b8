/* query/engine/table_private.h: a table's members, for table.c, table_schema.c and table_get.c alone. */
#pragma once
#include "query/engine/growth.h"
#include "query/engine/table.h"

struct table {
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
};

static inline index_lease *lease_of(const table *t)
{
    return t->writer != NULL ? t->writer->lease : NULL;
}

/* Loads the stored schema, or stores `create` if that is not NULL. */
status table_open_schema(table *t, const schema *create, error_info *err);

/* As table_schema_in, with the analyzers that go with that schema. */
const schema *table_schema_and_analyzers_in(table *t, const analyzer_set **analyzers, arena *memory);
