#include "indexer/tailing/state.h"
#include "store/base/files.h"
#include "store/base/log.h"

#define STATE_NAME "state"

static const file_format STATE_FORMAT = {"RBIXSTAT", 2};

#define STATE_NUMBERS(s) \
    &(s)->next_generation, &(s)->live, &(s)->live_epoch, &(s)->live_checkpoint, &(s)->rebuild.generation, \
        &(s)->rebuild.checkpoint, &(s)->rebuild.rows_done, &(s)->rebuild.copied, &(s)->rebuild.rows_per_second
#define STATE_STRINGS(s) &(s)->rebuild.last_key, &(s)->rebuild.mapping, &(s)->rebuild.schema, &(s)->round_last_key
#define STATE_TIMES(s) &(s)->rebuild.began_ms, &(s)->polled_ms, &(s)->verified_ms, &(s)->round_began_ms

static status decode(indexer_state *out, slice body, const char *dir, error_info *err)
{
    uint64_t *const numbers[] = {STATE_NUMBERS(out)};
    int64_t *const times[] = {STATE_TIMES(out)};
    buffer *const strings[] = {STATE_STRINGS(out)};
    bool whole = true;
    for (size_t i = 0; whole && i < COUNT_OF(numbers); i++)
        whole = take_varint(numbers[i], &body);
    for (size_t i = 0; whole && i < COUNT_OF(times); i++)
        whole = take_natural(times[i], &body);
    for (size_t i = 0; whole && i < COUNT_OF(strings); i++) {
        slice text = SLICE_EMPTY;
        whole = take_sized(&text, &body);
        buffer_set(strings[i], text);
        if (strings[i]->failed)
            return error_no_memory(err);
    }
    return whole ? STATUS_OK : error_set(err, STATUS_CORRUPT, "%s/" STATE_NAME " is malformed", dir);
}

status indexer_state_load(indexer_state *out, env *e, const char *dir, error_info *err)
{
    *out = (indexer_state){0};
    buffer body = {0};
    status rc = sealed_read(&body, e, dir, STATE_NAME, &STATE_FORMAT, err);
    if (rc == STATUS_OK)
        rc = decode(out, buffer_slice(&body), dir, err);
    buffer_free(&body);
    if (rc == STATUS_OK)
        return rc;
    if (rc == STATUS_CORRUPT)
        log_write(LOG_WARN, "%s; the index will be rebuilt", err->message);
    indexer_state_free(out);
    *out = (indexer_state){.next_generation = 1};
    return rc == STATUS_CORRUPT || rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

void indexer_state_encode(buffer *out, const indexer_state *state)
{
    const uint64_t *const numbers[] = {STATE_NUMBERS(state)};
    const int64_t *const times[] = {STATE_TIMES(state)};
    const buffer *const strings[] = {STATE_STRINGS(state)};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_add_varint(out, *numbers[i]);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        buffer_add_varint(out, *times[i] > 0 ? (uint64_t)*times[i] : 0);
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        buffer_add_sized(out, buffer_slice(strings[i]));
        out->failed |= strings[i]->failed;
    }
}

status indexer_state_write(env *e, const char *dir, slice encoded, error_info *err)
{
    status rc = sealed_write(e, dir, STATE_NAME, &STATE_FORMAT, encoded, err);
    if (rc == STATUS_NOT_FOUND && (rc = dir_create(e, dir, err)) == STATUS_OK)
        rc = sealed_write(e, dir, STATE_NAME, &STATE_FORMAT, encoded, err);
    return rc;
}

void indexer_state_free(indexer_state *state)
{
    rebuild_state_clear(&state->rebuild);
    buffer_free(&state->round_last_key);
}

void rebuild_state_clear(rebuild_state *rebuild)
{
    buffer_free(&rebuild->last_key);
    buffer_free(&rebuild->mapping);
    buffer_free(&rebuild->schema);
    *rebuild = (rebuild_state){0};
}
