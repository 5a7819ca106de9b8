/* store/base/sort.h: sorting byte strings, several times faster than qsort. */
#pragma once
#include "store/base/slice.h"

/* Fills order[0..count) with the positions of `strings` in ascending slice_compare order; equal
 * strings keep their order. False if memory ran out. */
bool sort_slices(uint32_t *order, const slice *strings, size_t count);

/* Sorts the strings themselves, drops repeats, and returns how many are left. It needs no memory. */
size_t sort_distinct(slice *strings, size_t count);
