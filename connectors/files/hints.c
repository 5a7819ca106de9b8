#include "connectors/files/hints.h"
#include <fnmatch.h>

bool hint_names(const field_hint *hint, const char *name)
{
    return strcmp(hint->name, name) == 0 || (hint->type != FIELD_OBJECT && strchr(hint->name, '*') != NULL &&
                                             fnmatch(hint->name, name, FNM_CASEFOLD | FNM_NOESCAPE) == 0);
}
