#include "connectors/elasticsearch/janitor.h"
#include "connectors/elasticsearch/generations.h"
#include "connectors/elasticsearch/identity.h"
#include "store/base/files.h"
#include "store/base/log.h"
#include "store/base/text.h"
#include "store/base/ticker.h"
#include <stdlib.h>

enum { ROUND_EVERY_MS = 5000, LAST_ROUND_MS = 2000 };

struct remote_janitor {
    remote_cluster *cluster;
    const remote_options *options;
    ticker *thread;
    const deadline *limit; /* Of the round under way. */
};

static status stop_listing(void *context, const char *name, bool is_dir, error_info *err)
{
    (void)context, (void)name, (void)is_dir, (void)err;
    return STATUS_DONE;
}

static bool is_table_gone(const remote_options *options, const remote_note *note)
{
    file_path dir;
    error_info ignored;
    return path_join(&dir, &ignored, options->dir, "%s", note->table_dir) == STATUS_OK &&
           options->env->list(options->env, dir.text, stop_listing, NULL, &ignored) == STATUS_NOT_FOUND;
}

/* Fails only for the cluster's sake, which ends the round. */
static status visit_note(void *context, const char *name, bool is_dir, error_info *err)
{
    remote_janitor *janitor = context;
    arena memory = {0};
    buffer store_id = {0};
    remote_note note;
    status rc = STATUS_OK;
    if (!is_dir && text_parse_hex(&store_id, slice_of_string(name)) && store_id.size == ROWS_ID_BYTES &&
        note_read(&note, &memory, janitor->options, store_id.data, err) == STATUS_OK &&
        is_table_gone(janitor->options, &note)) {
        remote_index ix = {.cluster = janitor->cluster, .options = janitor->options, .lock = PTHREAD_MUTEX_INITIALIZER};
        identity_name_alias(&ix, note.table);
        rc = remote_sweep(&ix.shown, store_id.data, NULL, 0, janitor->limit, err);
    }
    buffer_free(&store_id);
    arena_free(&memory);
    return rc;
}

static void run_round(void *context, const deadline *limit)
{
    remote_janitor *janitor = context;
    janitor->limit = limit;
    env *e = janitor->options->env;
    file_path dir;
    error_info err;
    status rc = path_join(&dir, &err, janitor->options->dir, NOTES_DIR);
    if (rc == STATUS_OK)
        rc = e->list(e, dir.text, visit_note, janitor, &err);
    if (rc != STATUS_OK && rc != STATUS_NOT_FOUND)
        log_write(LOG_DEBUG, "the index of a dropped table stays for now: %s", err.message);
}

status janitor_start(remote_janitor **out, remote_cluster *cluster, const remote_options *options, error_info *err)
{
    *out = NULL;
    remote_janitor *janitor = malloc(sizeof *janitor);
    if (janitor == NULL)
        return error_no_memory(err);
    *janitor = (remote_janitor){.cluster = cluster, .options = options};
    const status rc = ticker_start(&janitor->thread, ROUND_EVERY_MS, run_round, janitor, err);
    if (rc == STATUS_OK)
        *out = janitor;
    else
        free(janitor);
    return rc;
}

void janitor_stop(remote_janitor *janitor)
{
    if (janitor == NULL)
        return;
    ticker_stop(janitor->thread);
    run_round(janitor, &(deadline){.at_ms = clock_elapsed_ms() + LAST_ROUND_MS});
    free(janitor);
}
