/* connectors/files/evidence.h: what one field's values say about its type. */
#pragma once
#include "connectors/files/dates.h"
#include "connectors/files/number_spelling.h"
#include "store/schema/value.h"

/* What some values say of two rival conventions, such as day first and month first. */
typedef struct rivalry {
    bool neither;
    bool only[2];
    bool differ; /* Some value fits both, and means different things. */
} rivalry;

enum { MARK_POINT, MARK_COMMA };
enum { DAY_FIRST, MONTH_FIRST };

/* What a field's numbers have about them besides their digits. */
typedef struct number_dress {
    char unit[UNIT_BYTES_MAX + 1]; /* The first that was met. */
    bool is_currency;
    bool has_other_units;
    bool has_no_unit; /* Zero aside, which is the same in any. */
    bool has_early_minus, has_late_minus, has_no_minus;
    bool has_late_amount; /* Some number with a late minus has a fraction, thousands or a currency. */
    bool has_wide;        /* Some number has more whole digits than a double keeps. */
    bool not_phone;       /* Some number is unlike 612 345 678. */
} number_dress;

/* Zeroed before the first value. */
typedef struct evidence {
    bool has_values;
    bool not_boolean;
    bool not_quoted_number;
    rivalry marks;
    number_dress dress;
    bool has_fraction[2]; /* Under each mark. */
    bool has_rest[2];     /* Some fraction is not just zeros. */
    rivalry orders;
    bool by_format;       /* Some date fits only --date-format. */
    uint64_t patterns[2]; /* That JSON's dates need beside ISO 8601, under each order. */
    bool has_short_years;
} evidence;

/* With `thorough` it goes on weighing conventions after a value has fitted none, as for a field whose type is set. */
void evidence_see_cell(evidence *e, const file_dates *dates, slice text, bool thorough);
void evidence_see_json(evidence *e, const file_dates *dates, const scalar *value);

/* FIELD_BOOLEAN, FIELD_DATE, FIELD_DOUBLE for any number, or else FIELD_TEXT. */
field_type evidence_type(const evidence *e, const file_dates *dates);

/* False once a value has ruled out every type but text. */
bool evidence_may_be_typed(const evidence *e);

/* True or false, in any letter case. For a field that is known to be boolean, `widely` takes yes, n, 1 and the like. */
bool evidence_read_boolean(bool *out, slice text, bool widely);
