#include "indexer/tailing/screen.h"
#include "indexer/fingerprint.h"

static status next_screened(rows_feed *base, row *out, error_info *err)
{
    screened_feed *feed = (screened_feed *)base;
    status rc;
    while ((rc = feed->rows->next(feed->rows, out, err)) == STATUS_OK) {
        error_info misfit;
        if (key_check(&feed->schema->key, out->key, &misfit) == STATUS_OK) {
            out->seq = out->seq != 0 ? indexer_fingerprint(feed->schema, out) : 0;
            return STATUS_OK;
        }
        failures_note_sent(feed->failures, out->key);
        error_prefix(&misfit, "its key does not fit the table's [rowkey]");
        if (out->seq != 0 && (rc = failures_refuse(feed->failures, out->key, misfit.message, err)) != STATUS_OK)
            break;
    }
    return rc;
}

screened_feed screen_feed(rows_feed *rows, const schema *s, failure_set *failures)
{
    return (screened_feed){{.next = next_screened}, rows, s, failures};
}
