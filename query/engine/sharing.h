/* query/engine/sharing.h: takes in the tables that other processes have made, so that an empty data folder is enough
 * to replace one of them or to read beside it. Only this folder includes it.
 *
 * A writer takes a table's lease as it adopts it, and from then on has it in its own catalog. A read-only engine
 * mirrors the others' tables and their schemas every second, and stores none of them.
 *
 * Threads: any. No call takes or needs a lock of the roster's, unless it says so.
 */
#pragma once
#include "query/engine/roster.h"

typedef struct sharing sharing;

/* Sets *out to NULL if the backends share no tables; the other calls then do nothing. It calls no backend. */
status sharing_open(sharing **out, roster *r, error_info *err);
void sharing_close(sharing *s);

/* With `change_lock` held: adopts the table of this name, if there is one and the roster lacks it. */
status sharing_adopt(sharing *s, const char *name, error_info *err);

/* Adopts all that it can, and logs the rest; *refusal gets the last STATUS_LOCKED. It starts the mirroring. */
status sharing_start(sharing *s, error_info *refusal, error_info *err);
