/* connectors/cli/folder.h: the data folder and the backends that the flags name. */
#pragma once
#include "connectors/backends.h"
#include "connectors/cli/arguments.h"

extern const flag_spec FOLDER_FLAGS[];

/* Opens the folder that the flags name. If a server holds it, the error gives that server's URL. */
status folder_open(engine **out, const arguments *args, bool must_exist, error_info *err);
const char *folder_path(const arguments *args);                                 /* Or NULL. */
status folder_memory(memory_plan *out, const arguments *args, error_info *err); /* From --memory. */
status folder_check_owner(const char *dir, error_info *err); /* Refuses a folder that is another user's. */
/* Leaves a note of where the folder is served; a NULL `url` removes it. */
void folder_note_server(const char *dir, const char *url);
