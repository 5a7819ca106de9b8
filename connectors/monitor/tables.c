#include "connectors/monitor/tables.h"
#include "connectors/monitor/exposition.h"

typedef struct figure {
    const char *name;
    const char *help;
    double value;
} figure;

enum { FIGURE_COUNT = 20 };

typedef struct table_figures {
    const char *table;
    bool is_open;
    figure items[FIGURE_COUNT];
} table_figures;

static table_figures figures_of(const char *name, bool is_open, const rows_stats *s, const indexer_status *ix)
{
    return (table_figures){
        name,
        is_open,
        {
            {"rowbridge_table_up", "Whether the table could be opened.", is_open},
            {"rowbridge_store_writes_total", "Writes since the table was made.", (double)s->seq},
            {"rowbridge_store_files", "Sorted files.", (double)s->files},
            {"rowbridge_store_file_bytes", "Size of the sorted files.", (double)s->file_bytes},
            {"rowbridge_store_memtable_bytes", "Memory of unflushed writes.", (double)s->memtable_bytes},
            {"rowbridge_store_change_log_bytes", "Changed keys kept for the index.", (double)s->change_log_bytes},
            {"rowbridge_store_flushes_total", "Flushes.", (double)s->flushes},
            {"rowbridge_store_compactions_total", "Compactions.", (double)s->compactions},
            {"rowbridge_cache_reads_total", "Blocks that gets and scans needed.", (double)s->blocks_read},
            {"rowbridge_cache_misses_total", "Blocks that were not in the cache.", (double)s->cache_misses},
            {"rowbridge_bloom_checks_total", "Questions to a file's bloom filter.", (double)s->bloom_checks},
            {"rowbridge_bloom_skips_total", "Files that a bloom filter ruled out.", (double)s->bloom_skips},
            {"rowbridge_bloom_false_positives_total", "Files read in vain.", (double)s->bloom_false_positives},
            {"rowbridge_index_up", "Whether the last attempt to index worked.", ix->trouble.code == STATUS_OK},
            {"rowbridge_index_rebuilding", "Whether the index is being rebuilt.", ix->rebuilding},
            {"rowbridge_index_pending_rows", "Writes that the index has yet to take.", (double)ix->pending_rows},
            {"rowbridge_index_lag_seconds", "Age of the oldest such write.", ix->lag_seconds},
            {"rowbridge_index_failed_rows", "Rows that the index refused.", (double)ix->failed_rows},
            {"rowbridge_index_polled_timestamp_seconds", "The index has others' puts to HBase up to this time.",
             (double)ix->polled_ms / 1000},
            {"rowbridge_index_verified_timestamp_seconds", "The index has all their changes up to this time.",
             (double)ix->verified_ms / 1000},
        },
    };
}

/* False if the table was dropped meanwhile. A missing file is "not found" too, but its error has no type. */
static bool measure(table_figures *out, engine *eng, const char *name)
{
    error_info err;
    table *t = NULL;
    rows_stats stats = {0};
    indexer_status index = {0};
    const status rc = engine_table(&t, eng, name, &err);
    if (rc == STATUS_OK) {
        rows_store *store = table_store(t);
        stats = store->ops->stats(store);
        indexer_get_status(&index, table_indexer(t));
        table_release(t);
    }
    *out = figures_of(name, rc == STATUS_OK, &stats, &index);
    return rc != STATUS_NOT_FOUND || err.type == NULL;
}

status tables_expose(buffer *out, engine *eng, arena *memory, error_info *err)
{
    const char **names;
    size_t name_count;
    const status rc = engine_table_names(&names, &name_count, eng, memory, err);
    if (rc != STATUS_OK)
        return rc;
    table_figures *tables = arena_array(memory, table_figures, name_count + 1);
    if (tables == NULL)
        return error_no_memory(err);
    size_t count = 0;
    for (size_t i = 0; i < name_count; i++)
        count += measure(&tables[count], eng, names[i]);

    /* The format wants all the samples of one name together. */
    for (size_t f = 0; f < FIGURE_COUNT && count != 0; f++) {
        const figure *family = &tables->items[f];
        exposition_family(out, family->name, family->help);
        for (const table_figures *t = tables; t < tables + count; t++)
            if (t->is_open || f == 0)
                exposition_sample(out, family->name, LABELS({"table", t->table}), t->items[f].value);
    }
    return STATUS_OK;
}
