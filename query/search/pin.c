#include "query/search/pin.h"
#include "indexer/indexer.h"

table_pin pin_start(const search_table *table)
{
    rows_store *store = table->store;
    const uint64_t target_seq = table->indexer != NULL ? indexer_search_target(table->indexer) : store->ops->seq(store);
    return (table_pin){.table = *table, .began_ms = store->ops->now_ms(store), .target_seq = target_seq};
}

static status pin_index(table_pin *pin, const pin_terms *terms, error_info *err)
{
    searcher *index = pin->table.searcher;
    status rc = indexer_prepare_search(pin->table.indexer, pin->target_seq, terms->eventual, terms->limit, err);
    if (rc == STATUS_OK)
        rc = index->ops->pin(index, &pin->view, terms->keep_alive_ms, terms->limit, err);
    if (rc != STATUS_OK) {
        pin->view = NULL;
        return rc;
    }
    if (pin->view->schema != NULL && pin->view->schema->epoch != pin->table.schema->epoch) {
        pin->table.schema = pin->view->schema;
        pin->table.analyzers = NULL;
    }
    pin->rechecks = terms->eventual || pin->view->snapshot == NULL || pin->table.store->shared != NULL;
    return STATUS_OK;
}

/* While a bulk is held for the index, the store has rows that the index plan does not show yet. Reading at the
 * index's snapshot keeps the plans alike; failing that, the next search of the index has to wait for them. */
static status pin_store(table_pin *pin, error_info *err)
{
    rows_store *store = pin->table.store;
    searcher *index = pin->table.searcher;
    pin->now_ms = store->ops->now_ms(store);
    const status rc = store->ops->snapshot(store, &pin->snapshot, err);
    if (rc != STATUS_OK || pin->table.indexer == NULL || pin->view != NULL || store->shared != NULL)
        return rc;
    const uint64_t target_seq = indexer_search_target(pin->table.indexer);
    searcher_view *view;
    error_info ignored;
    if (target_seq < pin->snapshot->seq && index->ops->pin(index, &view, 0, NULL, &ignored) == STATUS_OK) {
        if (view->snapshot != NULL && view->snapshot->seq >= target_seq) {
            store->ops->release(store, pin->snapshot);
            store->ops->retain(store, pin->snapshot = view->snapshot);
        }
        index->ops->release(index, view);
    }
    indexer_note_seen(pin->table.indexer, pin->snapshot->seq);
    return STATUS_OK;
}

status pin_table(table_pin *pin, const pin_terms *terms, error_info *err)
{
    const status rc = terms->needs_index ? pin_index(pin, terms, err) : STATUS_OK;
    if (rc != STATUS_OK)
        return rc;
    if (pin->view == NULL || pin->rechecks)
        return pin_store(pin, err);
    pin->now_ms = pin->view->now_ms;
    pin->snapshot = pin->view->snapshot;
    return STATUS_OK;
}

void pin_release(table_pin *pin)
{
    if (pin->snapshot != NULL && (pin->view == NULL || pin->rechecks))
        pin->table.store->ops->release(pin->table.store, pin->snapshot);
    if (pin->view != NULL)
        pin->table.searcher->ops->release(pin->table.searcher, pin->view);
    pin->snapshot = NULL;
    pin->view = NULL;
}
