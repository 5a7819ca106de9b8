/* store/lsm/check.h: the `check` of rows_ops, which reads every file of a store from the disk. */
#pragma once
#include "store/base/env.h"
#include "store/rows.h"

struct lsm_shared;

status lsm_check(rows_store *base, damage_report *found, error_info *err);

/* The same for a store that is too damaged to open. */
status lsm_check_closed(struct lsm_shared *shared, env *e, const char *dir, damage_report *found, error_info *err);
