/* connectors/cli/columns.h: a bare name where a command takes a column.
 *
 * To the routes, `city` is a family and `d:city` a column. People mean the field by it just as often.
 */
#pragma once
#include "connectors/cli/command.h"

/* Sets *column to that of the field which the name means, in call->memory; or to NULL if it has a colon, or if the
 * table has no such field. It uses the session, so call it before aiming that. */
status columns_of_field(const char **column, invocation *call, slice name, error_info *err);
