/* connectors/files/number_spelling.h: numbers as people and spreadsheets spell them.
 *
 * One value often cannot tell which decimal mark it has, so the survey asks under both.
 */
#pragma once
#include "store/base/slice.h"

typedef enum number_form { NOT_A_NUMBER, NUMBER_WHOLE, NUMBER_FRACTION } number_form;

enum { NUMBER_BYTES_MAX = 64, UNIT_BYTES_MAX = 12 };

typedef struct spelled_number {
    char text[NUMBER_BYTES_MAX + 4]; /* As JSON, with every digit kept. */
    size_t size;

    /* What that leaves out. Only a whole column can tell whether it may go. */
    char unit[UNIT_BYTES_MAX + 1]; /* Such as $, kg or %; or "". */
    bool is_currency;
    bool is_grouped, is_spaced; /* Its thousands, and by plain spaces. */
    bool has_late_minus;        /* (5) or 5-, as accounts have it. */
} spelled_number;

/* `mark` is the decimal mark, '.' or ','; the other, a space or an apostrophe may group thousands.
 * What a number would lose is not one: 007, +4930123, or a whole number beyond int64. */
number_form spelling_read_number(spelled_number *out, slice text, uint8_t mark);

bool spelling_is_number(slice text); /* Under either mark. */

double spelling_number_value(const spelled_number *number);
