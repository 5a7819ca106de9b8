/* Our filter language beside HBase's, and what is pushed down beside what is not, on generated filters. */
#include "connectors/hbase/pages.h"
#include "store/filter/filter.h"
#include "tests/support/hbase_rig.h"
#include "tests/support/rows_text.h"
#include <stdio.h>

enum { ROWS = 40, FILTERS = 400, PUSHED_FILTERS = 150 };

static const char *const KEYS[] = {"r", "r1", "r2", "r25", "r3", "s", "s1", "it''s"};
static const char *const FAMILIES[] = {"f", "g"};
static const char *const QUALIFIERS[] = {"a", "ab", "b", "c"};
static const char *const VALUES[] = {"", "10", "9", "apple", "app", "Berry", "it''s", "a) OR (b", "\xC3\xA9t\xC3\xA9"};
static const char *const OPERATORS[] = {"=", "!=", "<", "<=", ">", ">="};

static hbase_rig rig;
static rng r;
static arena memory;
static buffer text, ours, theirs;

#define PICK(choices) ((choices)[rng_below(&r, COUNT_OF(choices))])

static int below(int limit)
{
    return (int)rng_below(&r, (uint64_t)limit);
}

static void add_value(buffer *out, const char *quoted)
{
    for (const char *at = quoted; *at != 0; at += *at == '\'' ? 2 : 1)
        buffer_add_u8(out, (uint8_t)*at);
}

/* Written through the store, so that a table of ours has its notes. */
static void fill_table(bool attached)
{
    hbase_rig_start(&rig, (hbase_rig_options){.attached = attached});
    r = rng_start(attached);
    mutation puts[ROWS];
    for (int i = 0; i < ROWS; i++) {
        buffer cells = {0};
        for (size_t place = 0; place < COUNT_OF(FAMILIES) * COUNT_OF(QUALIFIERS); place++) {
            if (place != (size_t)i % COUNT_OF(QUALIFIERS) && rng_one_in(&r, 2))
                continue;
            buffer_clear(&ours);
            buffer_clear(&theirs);
            column_add(&ours, slice_of_string(FAMILIES[place / COUNT_OF(QUALIFIERS)]),
                       slice_of_string(QUALIFIERS[place % COUNT_OF(QUALIFIERS)]));
            add_value(&theirs, PICK(VALUES));
            cells_add(&cells, &(cell){buffer_slice(&ours), CELL_BYTES, buffer_slice(&theirs)});
        }
        buffer_clear(&text);
        buffer_printf(&text, "%c%d", i % 3 == 0 ? 's' : 'r', i);
        puts[i] = (mutation){.kind = MUTATION_PUT};
        require(arena_copy(&puts[i].key, &memory, buffer_slice(&text)) &&
                arena_copy(&puts[i].cells, &memory, buffer_slice(&cells)));
        buffer_free(&cells);
    }
    assert_ok(rig.store->ops->write(rig.store, puts, ROWS, &err));
}

static int tear_down(void **state)
{
    (void)state;
    hbase_rig_end(&rig);
    arena_free(&memory);
    buffer_free(&text);
    buffer_free(&ours);
    buffer_free(&theirs);
    return 0;
}

static void add_test(const char *operand)
{
    static const char *const PATTERNS[] = {"substring:ERR",   "substring:p",       "regexstring:^[ar].*[e1]$",
                                           "regexstring:\\d", "regexstring:^.t.$", "regexstringnocase:^b"};
    if (rng_one_in(&r, 4)) {
        const char *op = OPERATORS[below(2)];
        buffer_printf(&text, "%s,'%s'", op, PICK(PATTERNS));
    } else {
        const char *op = PICK(OPERATORS);
        buffer_printf(&text, "%s,'%s:%s'", op, rng_one_in(&r, 3) ? "binaryprefix" : "binary", operand);
    }
}

static void add_column_test(const char *name)
{
    const char *family = PICK(FAMILIES);
    buffer_printf(&text, "%s('%s','%s',", name, family, PICK(QUALIFIERS));
    add_test(PICK(VALUES));
}

/* HBase's forms of these two never reject a whole row, so inside an OR they let parts of rows through. */
static void add_key_bound(void)
{
    const char *name = rng_one_in(&r, 2) ? "PrefixFilter" : "InclusiveStopFilter";
    buffer_printf(&text, "%s('%s')", name, PICK(KEYS));
}

static void add_row_filter(void)
{
    const int kind = below(4);
    if (kind == 0) {
        buffer_add_string(&text, "RowFilter(");
        add_test(PICK(KEYS));
    } else {
        add_column_test("SingleColumnValueFilter");
        buffer_add_string(&text, kind == 1 ? ",true,true" : "");
    }
    buffer_add_u8(&text, ')');
}

/* These make HBase skip ahead, even past a column that a test of the row needs. */
static void add_skipping_cell_filter(void)
{
    static const char *const FIXED[] = {"ColumnPrefixFilter('a'", "MultipleColumnPrefixFilter('ab','c'",
                                        "ColumnRangeFilter('a',false,'b',true", "ColumnRangeFilter('ab',true,'',false"};
    const int kind = below(3);
    if (kind == 0) {
        buffer_add_string(&text, "FamilyFilter(");
        add_test(PICK(FAMILIES));
    } else if (kind == 1) {
        add_column_test("ColumnValueFilter");
    } else {
        buffer_add_string(&text, PICK(FIXED));
    }
    buffer_add_u8(&text, ')');
}

static void add_plain_cell_filter(void)
{
    const bool by_value = rng_one_in(&r, 2);
    buffer_add_string(&text, by_value ? "ValueFilter(" : "QualifierFilter(");
    add_test(by_value ? PICK(VALUES) : PICK(QUALIFIERS));
    buffer_add_u8(&text, ')');
}

static void add_cell_filter(void)
{
    (rng_one_in(&r, 2) ? add_plain_cell_filter : add_skipping_cell_filter)();
}

static void add_any_filter(void)
{
    static void (*const KINDS[])(void) = {add_key_bound, add_cell_filter, add_row_filter, add_row_filter};
    PICK(KINDS)();
}

static void add_tree(void (*add_leaf)(void), int depth)
{
    if (depth == 0 || rng_one_in(&r, 3)) {
        add_leaf();
        return;
    }
    buffer_add_u8(&text, '(');
    add_tree(add_leaf, depth - 1);
    buffer_add_string(&text, rng_one_in(&r, 2) ? " AND " : " OR ");
    add_tree(add_leaf, depth - 1);
    buffer_add_u8(&text, ')');
}

/* Tests of rows, then tests of cells, then a last step. It is other mixes that the two languages differ on, as
 * docs/keys.md says. */
static void make_shared_filter(void)
{
    static const char *const LAST_STEPS[] = {"KeyOnlyFilter()", "KeyOnlyFilter(true)", "PageFilter(5)",
                                             "ColumnPaginationFilter(2,1)", "FirstKeyOnlyFilter()"};
    buffer_clear(&text);
    const int shape = below(10);
    if (shape >= 2 && rng_one_in(&r, 4)) {
        add_key_bound();
        buffer_add_string(&text, " AND ");
    }
    if (shape < 2) {
        buffer_add_string(&text, shape == 0 ? "SKIP ValueFilter(" : "WHILE RowFilter(");
        add_test(shape == 0 ? PICK(VALUES) : PICK(KEYS));
        buffer_add_u8(&text, ')');
    } else if (shape == 2) {
        add_column_test("SingleColumnValueExcludeFilter");
        buffer_add_u8(&text, ')');
    } else if (shape < 5) {
        add_tree(add_row_filter, 3);
    } else if (shape < 8) {
        add_tree(add_cell_filter, 3);
        if (shape == 7)
            buffer_printf(&text, " AND %s", PICK(LAST_STEPS));
    } else {
        add_tree(add_row_filter, 2);
        buffer_add_string(&text, " AND ");
        add_tree(add_plain_cell_filter, 2);
    }
}

/* Returns how many rows the store sent. */
static size_t apply_ours(buffer *out, const column_set *columns, bool reverse, bool push, key_range range)
{
    filter *f;
    assert_ok(filter_parse(&f, &memory, buffer_slice(&text), &(filter_options){.reverse = reverse}, &err));
    const rows_read read = {.columns = columns, .filter = push ? filter_tree(f) : NULL, .rows_expected = 16};
    rows_cursor *cursor;
    assert_ok(rig.store->ops->scan(rig.store, &cursor, &read, reverse, &err));
    assert_ok(cursor->seek(cursor, range, &err));
    buffer_clear(out);
    error_info failure;
    status rc = STATUS_OK;
    size_t sent = 0;
    for (row found; !filter_finished(f) && (rc = cursor->next(cursor, &found, &failure)) == STATUS_OK; sent++) {
        bool kept;
        assert_ok(filter_apply(f, &found, &kept, &err));
        if (kept)
            text_add_row(out, &found);
    }
    cursor->close(cursor);
    if (rc != STATUS_OK && rc != STATUS_DONE)
        check_fail(__FILE__, __LINE__, "%s: %s", buffer_string(&text), failure.message);
    return sent;
}

static void apply_theirs(buffer *out)
{
    buffer path = {0}, cells = {0};
    buffer_add_string(&path, "/*?filter_b64=");
    cellset_add_base64(&path, buffer_slice(&text));
    json_object *body;
    hbase_rows rows;
    assert_ok(gateway_get_json(rig.gateway, &body, rig.name, buffer_string(&path), &err));
    assert_ok(cellset_read_json(&rows, &memory, body, &err));
    buffer_clear(out);
    for (const hbase_row *found = rows.items; found < rows.items + rows.count; found++) {
        buffer_clear(&cells);
        for (size_t i = 0; i < found->count; i++)
            cells_add(&cells, &(cell){found->cells[i].column, CELL_BYTES, found->cells[i].value});
        text_add_row(out, &(row){.key = found->key, .cells = buffer_slice(&cells), .seq = 1});
    }
    json_object_put(body);
    buffer_free(&path);
    buffer_free(&cells);
}

static bool agree(void)
{
    if (slice_equal(buffer_slice(&ours), buffer_slice(&theirs)))
        return true;
    printf("%s\n  %s\n  %s\n", buffer_string(&text), buffer_string(&ours), buffer_string(&theirs));
    return false;
}

static void both_languages_select_the_same_cells(void **state)
{
    (void)state;
    fill_table(true);
    int differences = 0, selective = 0;
    for (int i = 0; i < FILTERS; i++, arena_reset(&memory)) {
        make_shared_filter();
        apply_ours(&ours, NULL, false, false, (key_range){0});
        apply_theirs(&theirs);
        differences += !agree();
        selective += ours.size > 0;
    }
    assert_int_equal(differences, 0);
    assert_true(selective > FILTERS / 2);
}

static void expect_pushing_changes_nothing(bool attached)
{
    static const char *const COLUMNS[] = {NULL, NULL, "f", "f:a f:ab g:b", "g:c nosuch"};
    static const char *const BOUNDS[][2] = {{"", ""}, {"r2", "s1"}, {"r3", "t"}, {"s", ""}};
    fill_table(attached);
    int differences = 0;
    size_t sent[2] = {0};
    for (int i = 0; i < PUSHED_FILTERS; i++, arena_reset(&memory)) {
        buffer_clear(&text);
        add_tree(add_any_filter, 3);
        buffer_add_string(&text, i % 10 == 0 ? " AND PageFilter(3)" : "");
        buffer_add_string(&text, i % 10 == 1 ? " AND WHILE RowFilter(!=,'binary:r4')" : "");
        const column_set *columns = text_columns(&memory, PICK(COLUMNS));
        const char *const *bounds = PICK(BOUNDS);
        const key_range range = {slice_of_string(bounds[0]), slice_of_string(bounds[1])};
        const bool reverse = rng_one_in(&r, 3);
        sent[0] += apply_ours(&ours, columns, reverse, false, range);
        sent[1] += apply_ours(&theirs, columns, reverse, true, range);
        differences += !agree();
    }
    assert_int_equal(differences, 0);
    assert_true(sent[1] < sent[0] * 9 / 10);
}

static void pushing_changes_nothing_in_an_attached_table(void **state)
{
    (void)state;
    expect_pushing_changes_nothing(true);
}

static void pushing_changes_nothing_in_a_table_of_ours(void **state)
{
    (void)state;
    expect_pushing_changes_nothing(false);
}

static void projections_leave_the_other_cells_in_hbase(void **state)
{
    (void)state;
    fill_table(true);
    const hbase_table table = {.gateway = rig.gateway, .name = rig.name};
    const column_set *columns = text_columns(&memory, "f:a g");
    size_t inside = 0, expected = 0;
    for (int pushed = 0; pushed < 2; pushed++) {
        pages *p;
        const hbase_row *found;
        assert_ok(pages_open(&p, &(pages_options){.table = &table, .pushdown = {pushed ? columns : NULL}}, &err));
        assert_ok(pages_seek(p, (key_range){.high = SLICE_LITERAL("s")}, PAGE_WHOLE, &err));
        while (pages_next(p, &found, PAGE_WHOLE, &(error_info){0}) == STATUS_OK) {
            inside += pushed ? found->count : 0;
            for (size_t i = 0; !pushed && i < found->count; i++)
                expected += column_set_contains(columns, found->cells[i].column);
        }
        pages_close(p);
    }
    assert_true(expected > 0);
    assert_int_equal(inside, expected);
}

int main(void)
{
    hbase_url_or_skip();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(both_languages_select_the_same_cells, tear_down),
        cmocka_unit_test_teardown(pushing_changes_nothing_in_an_attached_table, tear_down),
        cmocka_unit_test_teardown(pushing_changes_nothing_in_a_table_of_ours, tear_down),
        cmocka_unit_test_teardown(projections_leave_the_other_cells_in_hbase, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
