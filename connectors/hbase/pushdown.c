#include "connectors/hbase/pushdown.h"
#include "connectors/hbase/cells.h"

/* A filter may have to fit in a URL. */
enum { PUSHED_BYTES_MAX = 2048, TEST_BYTES = 64 };

filter_node *pushdown_node(arena *memory, filter_node node)
{
    filter_node *copy = arena_new(memory, filter_node);
    if (copy != NULL)
        *copy = node;
    return copy;
}

static filter_node *pair(arena *memory, node_kind kind, filter_node *a, filter_node *b)
{
    a->next = b;
    return pushdown_node(memory, (filter_node){.kind = kind, .members = a});
}

filter_node *pushdown_both(arena *memory, filter_node *a, filter_node *b)
{
    return a == NULL ? b : b == NULL ? a : pair(memory, NODE_AND, a, b);
}

filter_node *pushdown_either(arena *memory, filter_node *a, filter_node *b)
{
    return a == NULL || b == NULL ? NULL : pair(memory, NODE_OR, a, b);
}

static filter_node *test_of(arena *memory, node_kind kind, compare_op op, slice operand)
{
    return pushdown_node(memory, (filter_node){.kind = kind, .test = {.op = op, .operand = operand}});
}

filter_node *pushdown_key(arena *memory, compare_op op, slice key)
{
    return test_of(memory, NODE_KEY, op, key);
}

filter_node *pushdown_while(arena *memory, filter_node *member)
{
    return member != NULL ? pushdown_node(memory, (filter_node){.kind = NODE_WHILE, .members = member}) : NULL;
}

/* WHILE must see the rows that the rest would drop. */
static bool has_while(const filter_node *node)
{
    for (const filter_node *member = node->members; member != NULL; member = member->next) {
        if (has_while(member))
            return true;
    }
    return node->kind == NODE_WHILE;
}

/* HBase's parser misreads a string that is empty or starts with a quote. */
static bool is_plain_name(slice name)
{
    return name.size > 0 && name.data[0] != '\'';
}

/* To our filter, a column that the read leaves out is missing. */
static bool can_test_column(slice column, const pushdown_options *options)
{
    return options->values_agree && is_plain_name(column_family(column)) && is_plain_name(column_qualifier(column)) &&
           (options->columns == NULL || column_set_contains(options->columns, column)) &&
           !slice_equal(column, CELLS_NOTE_COLUMN);
}

static filter_node *loosen(arena *memory, const filter_node *node, const pushdown_options *options, size_t *room)
{
    if (node->kind == NODE_AND || node->kind == NODE_OR) {
        filter_node *all = NULL;
        for (const filter_node *member = node->members; member != NULL; member = member->next) {
            filter_node *one = loosen(memory, member, options, room);
            all = node->kind == NODE_AND || member == node->members ? pushdown_both(memory, all, one)
                                                                    : pushdown_either(memory, all, one);
        }
        return all;
    }
    const bool by_value = node->kind == NODE_ROW_BY_VALUE || node->kind == NODE_COLUMN_VALUE;
    const size_t size = TEST_BYTES + node->column.size + node->test.operand.size;
    if (!(by_value ? can_test_column(node->column, options) : node->kind == NODE_KEY) || node->test.pattern != NULL ||
        size > *room)
        return NULL;
    *room -= size;
    return pushdown_node(memory,
                         (filter_node){.kind = by_value ? NODE_ROW_BY_VALUE : NODE_KEY,
                                       .test = node->test,
                                       .column = node->column,
                                       .drop_if_missing = node->drop_if_missing || node->kind == NODE_COLUMN_VALUE});
}

filter_node *pushdown_rows(arena *memory, const filter_node *given, const pushdown_options *options)
{
    size_t room = PUSHED_BYTES_MAX;
    return given != NULL && !has_while(given) ? loosen(memory, given, options, &room) : NULL;
}

static filter_node *column_test(arena *memory, slice column)
{
    const slice family = column_family(column);
    return pushdown_both(
        memory, test_of(memory, NODE_FAMILY, COMPARE_EQUAL, family),
        family.size < column.size ? test_of(memory, NODE_QUALIFIER, COMPARE_EQUAL, column_qualifier(column)) : NULL);
}

filter_node *pushdown_columns(arena *memory, const pushdown_options *options)
{
    if (options->columns == NULL || options->all_cells)
        return NULL;
    filter_node *any = NULL;
    size_t size = 0;
    for (size_t i = 0; i < options->columns->count; i++) {
        const slice column = options->columns->items[i];
        if ((size += TEST_BYTES + column.size) > PUSHED_BYTES_MAX)
            return NULL;
        any = i == 0 ? column_test(memory, column) : pushdown_either(memory, any, column_test(memory, column));
    }
    return options->with_note ? pushdown_either(memory, any, column_test(memory, CELLS_NOTE_COLUMN)) : any;
}

static const char *const FILTER_NAMES[] = {
    [NODE_AND] = "FilterList",
    [NODE_OR] = "FilterList",
    [NODE_WHILE] = "WhileMatchFilter",
    [NODE_KEY] = "RowFilter",
    [NODE_ROW_BY_VALUE] = "SingleColumnValueFilter",
    [NODE_FAMILY] = "FamilyFilter",
    [NODE_QUALIFIER] = "QualifierFilter",
    [NODE_SLICE] = "FirstKeyOnlyFilter",
    [NODE_KEY_ONLY] = "KeyOnlyFilter",
};

static const struct {
    const char *sign, *name;
} OPERATORS[] = {
    [COMPARE_LESS] = {"<", "LESS"},
    [COMPARE_EQUAL] = {"=", "EQUAL"},
    [COMPARE_LESS_OR_EQUAL] = {"<=", "LESS_OR_EQUAL"},
    [COMPARE_GREATER] = {">", "GREATER"},
    [COMPARE_NOT_EQUAL] = {"!=", "NOT_EQUAL"},
    [COMPARE_GREATER_OR_EQUAL] = {">=", "GREATER_OR_EQUAL"},
};

static void add_quoted(buffer *out, const char *lead, slice bytes, const char *trail)
{
    buffer_printf(out, "'%s", lead);
    for (bool more = true; more;) {
        slice plain;
        more = slice_cut(&plain, &bytes, '\'');
        buffer_add(out, plain);
        buffer_add_string(out, more ? "''" : "'");
    }
    buffer_add_string(out, trail);
}

static void add_arguments(buffer *out, const filter_node *node)
{
    if (node->kind == NODE_ROW_BY_VALUE) {
        add_quoted(out, "", column_family(node->column), ",");
        add_quoted(out, "", column_qualifier(node->column), ",");
    }
    if (node->test.op != 0) {
        buffer_printf(out, "%s,", OPERATORS[node->test.op].sign);
        add_quoted(out, node->test.prefix ? "binaryprefix:" : "binary:", node->test.operand, "");
    }
    if (node->kind == NODE_ROW_BY_VALUE)
        buffer_add_string(out, node->drop_if_missing ? ",true,true" : ",false,true");
}

static void add_text(buffer *out, const filter_node *node)
{
    if (node->members == NULL) {
        buffer_printf(out, "%s(", FILTER_NAMES[node->kind]);
        add_arguments(out, node);
    } else {
        buffer_add_string(out, node->kind == NODE_WHILE ? "(WHILE " : "(");
    }
    for (const filter_node *member = node->members; member != NULL; member = member->next) {
        add_text(out, member);
        if (member->next != NULL)
            buffer_add_string(out, node->kind == NODE_AND ? " AND " : " OR ");
    }
    buffer_add_u8(out, ')');
}

void pushdown_add_parameter(buffer *path, const filter_node *node)
{
    if (node == NULL)
        return;
    buffer text = {0};
    add_text(&text, node);
    buffer_add_string(path, "&filter_b64=");
    cellset_add_base64(path, buffer_slice(&text));
    /* The gateway takes this parameter as it comes, so it cannot be escaped. */
    while (path->size > 0 && path->data[path->size - 1] == '=')
        path->size--;
    path->failed |= text.failed;
    buffer_free(&text);
}

void pushdown_add_json(buffer *out, const filter_node *node)
{
    buffer_add_u8(out, '{');
    json_put_string(out, "type", FILTER_NAMES[node->kind]);
    if (node->kind == NODE_AND || node->kind == NODE_OR)
        json_put_string(out, "op", node->kind == NODE_AND ? "MUST_PASS_ALL" : "MUST_PASS_ONE");
    if (node->kind == NODE_ROW_BY_VALUE) {
        cellset_put_base64(out, "family", column_family(node->column));
        cellset_put_base64(out, "qualifier", column_qualifier(node->column));
        json_put_bool(out, "ifMissing", node->drop_if_missing);
    }
    if (node->test.op != 0) {
        json_put_string(out, "op", OPERATORS[node->test.op].name);
        json_put_raw(out, "comparator", "{");
        json_put_string(out, "type", node->test.prefix ? "BinaryPrefixComparator" : "BinaryComparator");
        cellset_put_base64(out, "value", node->test.operand);
        buffer_add_u8(out, '}');
    }
    if (node->members != NULL) {
        json_put_raw(out, "filters", "[");
        for (const filter_node *member = node->members; member != NULL; member = member->next) {
            json_add_comma(out);
            pushdown_add_json(out, member);
        }
        buffer_add_u8(out, ']');
    }
    buffer_add_u8(out, '}');
}
