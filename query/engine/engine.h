/* query/engine/engine.h: the tables of one data folder, by name.
 *
 *     DIR/lock   DIR/catalog   DIR/tables/NUMBER/
 *
 * A table opens when it is first asked for, so a command pays only for the table that it uses.
 *
 * Ownership: the engine owns its backends. Release every table before closing it.
 * Threads:   safe from any thread; no call may be under way at engine_close.
 */
#pragma once
#include "query/engine/table.h"
#include "store/base/files.h"

typedef struct engine engine;

/* Takes over `backends`, even on failure, and calls none of them. Unless `create`, a folder with no
 * data is STATUS_NOT_FOUND. STATUS_LOCKED if another engine has it open. */
status engine_open(engine **out, env *e, const char *dir, bool create, engine_backends *backends, error_info *err);
void engine_close(engine *eng); /* Accepts NULL. */

/* Takes in the tables that other processes share (sharing.h). Call it once, when the backends are ready. */
status engine_adopt_tables(engine *eng, error_info *err);

/* Opens every table, so that their indexes catch up unasked. One that fails is logged, and tried again when used.
 * STATUS_LOCKED if other processes hold them all, which leaves this one nothing to serve. */
status engine_open_tables(engine *eng, error_info *err);

typedef struct engine_place {
    env *env;
    const char *dir;
} engine_place;

engine_place engine_get_place(const engine *eng); /* Its data folder. */
bool engine_is_read_only(const engine *eng);
bool engine_has_remote_rows(const engine *eng); /* So that even a get may wait on the network. */

/* Its scrolls and points in time; those of a table end when it is dropped or replaced. */
search_contexts *engine_contexts(engine *eng);

/* The caller releases *out. An unknown name is STATUS_NOT_FOUND, as index_not_found_exception. */
status engine_table(table **out, engine *eng, const char *name, error_info *err);
/* The same, but a missing table is created with no settings, as a first write does. */
status engine_table_for_write(table **out, engine *eng, const char *name, error_info *err);
/* STATUS_NOT_FOUND where a table is made only by asking for just that. */
status engine_check_auto_create(const engine *eng, const char *name, error_info *err);

/* All names, sorted, in `memory`. */
status engine_table_names(const char ***out, size_t *count, engine *eng, arena *memory, error_info *err);

/* `body` is that of `PUT /{table}`, and may be NULL. A name that is taken is STATUS_INVALID, as
 * resource_already_exists_exception. */
status engine_create(engine *eng, const char *name, json_object *body, error_info *err);
/* The same; for a table in HBase it appends a JSON object of what was found or made there. */
status engine_create_reporting(buffer *report, engine *eng, const char *name, json_object *body, error_info *err);
status engine_drop(engine *eng, const char *name, error_info *err);

/* A replacement is a new table that is filled out of sight, and then takes the name all at once,
 * whether or not a table has it. A name has one at a time: another, or a restart, discards it.
 * An id that is not current is STATUS_NOT_FOUND. A table in HBase can have only a trial, which is never committed. */
status engine_stage(uint64_t *id, engine *eng, const char *name, json_object *body, error_info *err);
status engine_stage_trial(uint64_t *id, engine *eng, const char *name, json_object *body, error_info *err);
status engine_stage_image(uint64_t *id, engine *eng, const char *name, const schema *s, const rows_image *image,
                          error_info *err);
status engine_staged_table(table **out, engine *eng, const char *name, uint64_t id, error_info *err);
status engine_commit_staged(engine *eng, const char *name, uint64_t id, const deadline *limit, error_info *err);
status engine_discard_staged(engine *eng, const char *name, uint64_t id, error_info *err);

/* For the rest of query/engine. */

struct roster *engine_roster(engine *eng);
status engine_table_dir(file_path *out, engine *eng, const char *name, error_info *err); /* It does not open it. */
