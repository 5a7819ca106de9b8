#include "store/base/damage.h"
#include "store/base/buffer.h"
#include <stdlib.h>

status damage_note(damage_report *found, status outcome, error_info *err)
{
    if (found == NULL || (outcome != STATUS_CORRUPT && outcome != STATUS_IO && outcome != STATUS_NOT_FOUND))
        return outcome;
    if (!array_reserve(found->items, found->capacity, found->count + 1))
        return error_no_memory(err);
    found->items[found->count++] = *err;
    return STATUS_OK;
}

void damage_report_free(damage_report *found)
{
    free(found->items);
    *found = (damage_report){0};
}
