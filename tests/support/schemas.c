#include "tests/support/schemas.h"

static arena memory;

arena *test_arena(void)
{
    return &memory;
}

int schemas_teardown(void **state)
{
    (void)state;
    arena_free(&memory);
    return 0;
}

const char *test_quoted(const char *literal)
{
    char *text = arena_string(&memory, slice_of_string(literal));
    require(text != NULL);
    for (char *quote = strchr(text, '\''); quote != NULL; quote = strchr(quote, '\''))
        *quote = '"';
    return text;
}

json_object *test_json(const char *literal)
{
    json_object *tree;
    assert_ok(json_read_in(&tree, &memory, slice_of_string(test_quoted(literal)), &err));
    return tree;
}

static void release_schema(void *s)
{
    schema_release(s);
}

const schema *test_keep_schema(const schema *s)
{
    require(arena_own(&memory, (void *)s, release_schema));
    return s;
}

const schema *test_schema(const char *literal)
{
    const schema *s;
    assert_ok(schema_create(&s, test_json(literal), &err));
    return test_keep_schema(s);
}

row test_row(const schema **s, const char *id, const char *literal)
{
    document doc = {0};
    const slice name = slice_of_string(id != NULL ? id : "");
    assert_ok(document_from_json(&doc, *s, test_json(literal), id != NULL ? &name : NULL, &err));
    if (doc.grown != NULL)
        *s = test_keep_schema(schema_retain(doc.grown));
    row r = {.seq = 1};
    require(arena_copy(&r.key, &memory, buffer_slice(&doc.key)));
    require(arena_copy(&r.cells, &memory, buffer_slice(&doc.cells)));
    document_free(&doc);
    return r;
}

void check_json(slice got, const char *literal, const char *file, int line)
{
    json_object *tree;
    error_info err;
    if (json_read_in(&tree, &memory, got, &err) != STATUS_OK || !json_object_equal(tree, test_json(literal)))
        check_fail(file, line, "got %.*s, not %s", (int)got.size, (const char *)got.data, test_quoted(literal));
}

bool value_range_contains(const value_range *range, field_type type, field_value value)
{
    return !range->empty && (!range->has_low || value_compare(type, value, range->low) >= (int)range->excludes_low) &&
           (!range->has_high || value_compare(type, range->high, value) >= (int)range->excludes_high);
}
