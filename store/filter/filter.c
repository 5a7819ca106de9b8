/* store/filter/filter.c: a row's cells each have a mark, and every node clears the marks of those it rejects. */
#include "store/filter/filter.h"
#include "store/filter/node.h"
#include <stdlib.h>

enum {
    MARK_KEPT = 1,
    MARK_NO_VALUE = 2,
    MARK_LENGTH_AS_VALUE = 4,
    MARK_EXCLUDED = 8, /* Left out of the reply, but no failure for SKIP or WHILE. */
};

struct filter {
    filter_node *root;
    filter_options options;
    size_t mark_rows; /* How many rows of marks the tree needs at once. */
    uint64_t rows_kept;

    slice key;
    cell *cells;
    size_t cell_count, cell_capacity;
    /* A row with no cells has one mark, which tests of the whole row keep and tests of cells clear. */
    size_t mark_count;
    buffer marks, value, narrowed;
};

static void filter_release(void *object)
{
    filter *f = object;
    free(f->cells);
    buffer_free(&f->marks);
    buffer_free(&f->value);
    buffer_free(&f->narrowed);
}

/* A node works on its own row of marks, and has the rows after it for copies. */
static size_t spare_mark_rows(const filter_node *node)
{
    size_t most = 0;
    for (const filter_node *member = node->members; member != NULL; member = member->next) {
        const size_t rows = spare_mark_rows(member) + (node->kind == NODE_OR ? 2 : node->kind != NODE_AND);
        most = rows > most ? rows : most;
    }
    return most;
}

status filter_parse(filter **out, arena *memory, slice text, const filter_options *options, error_info *err)
{
    *out = NULL;
    filter_node *root;
    const status rc = filter_node_parse(&root, memory, text, options->reverse, err);
    if (rc != STATUS_OK || root == NULL)
        return rc;
    filter *f = arena_new(memory, filter);
    if (f == NULL || !arena_own(memory, f, filter_release))
        return error_no_memory(err);
    f->root = root;
    f->options = *options;
    f->mark_rows = 1 + spare_mark_rows(root);
    *out = f;
    return STATUS_OK;
}

const filter_node *filter_tree(const filter *f)
{
    return f->root;
}

static slice value_of(filter *f, const cell *c)
{
    f->value.size = 0;
    return f->options.cell_bytes != NULL ? f->options.cell_bytes(f->options.context, &f->value, c) : c->value;
}

static bool any_kept(const filter *f, const uint8_t *marks)
{
    for (size_t i = 0; i < f->mark_count; i++) {
        if (marks[i] != 0)
            return true;
    }
    return false;
}

static status test_cell(filter *f, const filter_node *node, const cell *c, bool *passed, error_info *err)
{
    if (node->kind == NODE_FAMILY)
        return comparator_test(&node->test, column_family(c->column), passed, err);
    if (node->kind == NODE_QUALIFIER)
        return comparator_test(&node->test, column_qualifier(c->column), passed, err);
    if (node->kind == NODE_VALUE || slice_equal(c->column, node->column))
        return comparator_test(&node->test, value_of(f, c), passed, err);
    *passed = false;
    return STATUS_OK;
}

static status mark_cells(filter *f, const filter_node *node, uint8_t *marks, error_info *err)
{
    for (size_t i = 0; i < f->mark_count; i++) {
        bool passed = false;
        const status rc = marks[i] && i < f->cell_count ? test_cell(f, node, &f->cells[i], &passed, err) : STATUS_OK;
        if (rc != STATUS_OK)
            return rc;
        if (!passed)
            marks[i] = 0;
    }
    return STATUS_OK;
}

static status test_row_by_value(filter *f, const filter_node *node, uint8_t *marks, bool *passed, error_info *err)
{
    for (size_t i = 0; i < f->cell_count; i++) {
        if (!slice_equal(f->cells[i].column, node->column))
            continue;
        if (node->exclude_column && marks[i] != 0)
            marks[i] |= MARK_EXCLUDED;
        return comparator_test(&node->test, value_of(f, &f->cells[i]), passed, err);
    }
    *passed = !node->drop_if_missing;
    return STATUS_OK;
}

static status mark_whole_row(filter *f, const filter_node *node, uint8_t *marks, error_info *err)
{
    status rc = STATUS_OK;
    bool passed = f->rows_kept < node->limit;
    if (node->kind == NODE_KEY)
        rc = comparator_test(&node->test, f->key, &passed, err);
    else if (node->kind == NODE_ROW_BY_VALUE)
        rc = test_row_by_value(f, node, marks, &passed, err);
    if (!passed)
        memset(marks, 0, f->mark_count);
    return rc;
}

static void mark_slice(const filter *f, const filter_node *node, uint8_t *marks)
{
    uint64_t seen = 0;
    for (size_t i = 0; i < f->mark_count; i++) {
        if (marks[i] == 0)
            continue;
        if (seen < node->offset || seen - node->offset >= node->limit)
            marks[i] = 0;
        seen++;
    }
}

static void mark_key_only(const filter *f, const filter_node *node, uint8_t *marks)
{
    for (size_t i = 0; i < f->mark_count; i++) {
        if (marks[i] != 0)
            marks[i] |= node->length_as_value ? MARK_LENGTH_AS_VALUE : MARK_NO_VALUE;
    }
}

static status mark(filter *f, filter_node *node, uint8_t *marks, error_info *err);

static status mark_all(filter *f, const filter_node *node, uint8_t *marks, error_info *err)
{
    status rc = STATUS_OK;
    for (filter_node *member = node->members; member && rc == STATUS_OK && any_kept(f, marks); member = member->next)
        rc = mark(f, member, marks, err);
    return rc;
}

static status mark_any(filter *f, const filter_node *node, uint8_t *marks, error_info *err)
{
    uint8_t *given = marks + f->mark_count;
    uint8_t *tried = given + f->mark_count;
    memcpy(given, marks, f->mark_count);
    memset(marks, 0, f->mark_count);
    for (filter_node *member = node->members; member != NULL; member = member->next) {
        memcpy(tried, given, f->mark_count);
        const status rc = mark(f, member, tried, err);
        if (rc != STATUS_OK)
            return rc;
        for (size_t i = 0; i < f->mark_count; i++) {
            /* A column is excluded only if every member that keeps it says so. */
            const bool shown = (marks[i] && !(marks[i] & MARK_EXCLUDED)) || (tried[i] && !(tried[i] & MARK_EXCLUDED));
            marks[i] = (uint8_t)((marks[i] | tried[i]) & (shown ? ~MARK_EXCLUDED : ~0));
        }
    }
    return STATUS_OK;
}

/* At the first cell that their member rejects, SKIP drops the row, and WHILE all from there on. */
static status mark_until_failure(filter *f, filter_node *node, uint8_t *marks, error_info *err)
{
    uint8_t *tried = marks + f->mark_count;
    size_t passed = 0;
    if (!node->stopped) {
        memcpy(tried, marks, f->mark_count);
        const status rc = mark(f, node->members, tried, err);
        if (rc != STATUS_OK)
            return rc;
        for (; passed < f->mark_count && (marks[passed] == 0 || tried[passed] != 0); passed++)
            marks[passed] = tried[passed];
    }
    if (passed == f->mark_count)
        return STATUS_OK;
    node->stopped = node->kind == NODE_WHILE;
    const size_t kept = node->stopped ? passed : 0;
    memset(marks + kept, 0, f->mark_count - kept);
    return STATUS_OK;
}

static status mark(filter *f, filter_node *node, uint8_t *marks, error_info *err)
{
    switch (node->kind) {
    case NODE_AND:
        return mark_all(f, node, marks, err);
    case NODE_OR:
        return mark_any(f, node, marks, err);
    case NODE_SKIP:
    case NODE_WHILE:
        return mark_until_failure(f, node, marks, err);
    case NODE_KEY:
    case NODE_PAGE:
    case NODE_ROW_BY_VALUE:
        return mark_whole_row(f, node, marks, err);
    case NODE_FAMILY:
    case NODE_QUALIFIER:
    case NODE_VALUE:
    case NODE_COLUMN_VALUE:
        return mark_cells(f, node, marks, err);
    case NODE_SLICE:
        mark_slice(f, node, marks);
        break;
    case NODE_KEY_ONLY:
        mark_key_only(f, node, marks);
        break;
    }
    return STATUS_OK;
}

/* Returns the marks, all set, or NULL if memory ran out. */
static uint8_t *unpack_row(filter *f, const row *r)
{
    f->key = r->key;
    f->cell_count = 0;
    cell c;
    for (slice rest = r->cells; cells_next(&c, &rest);) {
        if (!array_reserve(f->cells, f->cell_capacity, f->cell_count + 1))
            return NULL;
        f->cells[f->cell_count++] = c;
    }
    f->mark_count = f->cell_count > 0 ? f->cell_count : 1;
    uint8_t *marks = buffer_reserve(&f->marks, f->mark_count * f->mark_rows);
    return marks != NULL ? memset(marks, MARK_KEPT, f->mark_count) : NULL;
}

static slice narrow_cells(filter *f, slice cells, const uint8_t *marks)
{
    size_t untouched = 0;
    while (untouched < f->cell_count && marks[untouched] == MARK_KEPT)
        untouched++;
    if (untouched == f->cell_count)
        return cells;
    f->narrowed.size = 0;
    for (size_t i = 0; i < f->cell_count; i++) {
        if (marks[i] == 0 || (marks[i] & MARK_EXCLUDED))
            continue;
        cell c = f->cells[i];
        uint32_t big_endian_size = 0;
        if (marks[i] & MARK_LENGTH_AS_VALUE) {
            big_endian_size = __builtin_bswap32((uint32_t)value_of(f, &c).size);
            c = (cell){c.column, CELL_BYTES, slice_of(&big_endian_size, sizeof big_endian_size)};
        } else if (marks[i] & MARK_NO_VALUE) {
            c = (cell){c.column, CELL_BYTES, SLICE_EMPTY};
        }
        cells_add(&f->narrowed, &c);
    }
    return buffer_slice(&f->narrowed);
}

status filter_apply(filter *f, row *r, bool *kept, error_info *err)
{
    uint8_t *marks = unpack_row(f, r);
    if (marks == NULL)
        return error_no_memory(err);
    const status rc = mark(f, f->root, marks, err);
    *kept = rc == STATUS_OK && any_kept(f, marks);
    if (*kept && f->cell_count > 0) {
        r->cells = narrow_cells(f, r->cells, marks);
        *kept = r->cells.size > 0;
    }
    f->rows_kept += *kept;
    return f->value.failed || f->narrowed.failed ? error_no_memory(err) : rc;
}

static bool node_finished(const filter *f, const filter_node *node)
{
    if (node->kind == NODE_PAGE)
        return f->rows_kept >= node->limit;
    const bool needs_all = node->kind == NODE_OR;
    for (const filter_node *member = node->members; member != NULL && !node->stopped; member = member->next) {
        if (node_finished(f, member) != needs_all)
            return !needs_all;
    }
    return needs_all || node->stopped;
}

bool filter_finished(const filter *f)
{
    return node_finished(f, f->root);
}

bool filter_bounds_rows(const filter *f)
{
    if (f->root->kind != NODE_AND)
        return f->root->kind == NODE_PAGE;
    bool paged = false;
    for (const filter_node *member = f->root->members; member != NULL; member = member->next) {
        const bool keeps_every_row =
            member->kind == NODE_KEY_ONLY || (member->kind == NODE_SLICE && member->offset == 0 && member->limit > 0);
        if (member->kind != NODE_PAGE && !keeps_every_row)
            return false;
        paged |= member->kind == NODE_PAGE;
    }
    return paged;
}

static bool has_while(const filter_node *node)
{
    for (const filter_node *member = node->members; member != NULL; member = member->next) {
        if (has_while(member))
            return true;
    }
    return node->kind == NODE_WHILE;
}

static bool node_ranges(key_ranges *out, arena *memory, const filter_node *node);

static bool intersect_members(key_ranges *out, arena *memory, const filter_node *node)
{
    for (const filter_node *member = node->members; member != NULL; member = member->next) {
        key_ranges ranges;
        if (!node_ranges(&ranges, memory, member) || !key_ranges_intersect(out, memory, *out, ranges))
            return false;
        if (has_while(member)) /* It must still see the rows that later members reject. */
            break;
    }
    return true;
}

static bool unite_members(key_ranges *out, arena *memory, const filter_node *node)
{
    key_range *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (const filter_node *member = node->members; member != NULL; member = member->next) {
        key_ranges ranges;
        if (!node_ranges(&ranges, memory, member))
            return false;
        for (size_t i = 0; i < ranges.count; i++) {
            if (!arena_reserve(memory, items, capacity, count + 1))
                return false;
            items[count++] = ranges.items[i];
        }
    }
    *out = key_ranges_of(items, count);
    return true;
}

static bool node_ranges(key_ranges *out, arena *memory, const filter_node *node)
{
    *out = key_ranges_all();
    if (node->kind == NODE_KEY)
        return comparator_ranges(out, memory, &node->test);
    if (node->kind == NODE_AND || node->kind == NODE_SKIP)
        return intersect_members(out, memory, node);
    return node->kind != NODE_OR || unite_members(out, memory, node);
}

status filter_key_ranges(key_ranges *out, arena *memory, const filter *f, error_info *err)
{
    return node_ranges(out, memory, f->root) ? STATUS_OK : error_no_memory(err);
}

static void save_node(buffer *out, const filter_node *node)
{
    if (node->kind == NODE_WHILE)
        buffer_add_u8(out, node->stopped);
    for (const filter_node *member = node->members; member != NULL; member = member->next)
        save_node(out, member);
}

void filter_save(buffer *out, const filter *f)
{
    buffer_add_varint(out, f->rows_kept);
    save_node(out, f->root);
}

static bool restore_node(filter_node *node, slice *saved)
{
    uint8_t stopped = 0;
    if (node->kind == NODE_WHILE && !take_u8(&stopped, saved))
        return false;
    node->stopped = stopped != 0;
    for (filter_node *member = node->members; member != NULL; member = member->next) {
        if (!restore_node(member, saved))
            return false;
    }
    return true;
}

bool filter_restore(filter *f, slice saved)
{
    return take_varint(&f->rows_kept, &saved) && restore_node(f->root, &saved) && saved.size == 0;
}
