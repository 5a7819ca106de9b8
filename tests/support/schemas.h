/* tests/support/schemas.h: schemas and rows from JSON literals, in which ' stands for ".
 * All that these return lives until schemas_teardown, which is a cmocka teardown.
 */
#pragma once
#include "store/schema/document.h"
#include "tests/support/check.h"

arena *test_arena(void);
int schemas_teardown(void **state);

const char *test_quoted(const char *literal); /* With each ' as ". */
json_object *test_json(const char *literal);
const schema *test_schema(const char *literal);
const schema *test_keep_schema(const schema *s); /* Takes over the caller's reference. */

/* The row of a document; `id` may be NULL. Replaces *s if the document maps new fields. */
row test_row(const schema **s, const char *id, const char *literal);

void check_json(slice got, const char *literal, const char *file, int line);
#define assert_json_is(got, literal) check_json(got, literal, __FILE__, __LINE__)

bool value_range_contains(const value_range *range, field_type type, field_value value);
