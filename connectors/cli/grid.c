#include "connectors/cli/grid.h"
#include "connectors/cli/display.h"
#include "store/base/text.h"
#include <unicode/uchar.h>

enum { GAP = 2, COLUMN_WIDTH_LEAST = 24, PIPED_WIDTH_MOST = 60 };

typedef struct grid_cell {
    size_t row;
    uint32_t column;
    slice text; /* Printable. */
} grid_cell;

static uint32_t column_number(grid *g, const char *name)
{
    buffer printable = {0};
    text_add_printable(&printable, slice_of_string(name));
    const uint32_t number = printable.failed ? INTERN_NONE : intern_add(&g->columns, buffer_slice(&printable));
    buffer_free(&printable);
    g->scratch.failed |= number == INTERN_NONE;
    return number;
}

void grid_add_column(grid *g, const char *name)
{
    column_number(g, name);
}

void grid_add_row(grid *g)
{
    g->row_count++;
}

static void put_text(grid *g, const char *column, slice text)
{
    grid_cell cell = {.row = g->row_count, .column = column_number(g, column)};
    g->scratch.size = 0;
    text_add_printable(&g->scratch, text);
    if (arena_copy(&cell.text, &g->memory, buffer_slice(&g->scratch)) &&
        arena_reserve(&g->memory, g->cells, g->cell_capacity, g->cell_count + 1))
        g->cells[g->cell_count++] = cell;
    else
        g->scratch.failed = true;
}

void grid_put(grid *g, const char *column, const char *text)
{
    put_text(g, column, slice_of_string(text));
}

void grid_put_json(grid *g, const char *column, json_object *value)
{
    if (value != NULL)
        put_text(g, column, json_text(value));
}

static size_t character_width(int32_t character)
{
    if (character < 0x300)
        return 1;
    if ((U_GET_GC_MASK(character) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0)
        return 0;
    const int32_t kind = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
    return kind == U_EA_WIDE || kind == U_EA_FULLWIDTH ? 2 : 1;
}

/* The longest start of the text that is at most `room` wide. */
static slice fit(size_t *width, slice text, size_t room)
{
    *width = 0;
    for (slice rest = text; rest.size > 0;) {
        const size_t before = text.size - rest.size, next = character_width(text_take_character(&rest));
        if (*width + next > room)
            return slice_take(text, before);
        *width += next;
    }
    return text;
}

static void widen(size_t *width, slice text)
{
    size_t needed;
    fit(&needed, text, SIZE_MAX / 2);
    *width = needed > *width ? needed : *width;
}

/* The first column names the row, and is of no use cut. */
static size_t least_width(size_t column, size_t room)
{
    return column == 0 && room / 2 > COLUMN_WIDTH_LEAST ? room / 2 : COLUMN_WIDTH_LEAST;
}

/* Returns how many columns are shown. Each gets a fair width, and what is left goes to the earliest that want it. */
static size_t fit_columns(size_t *widths, size_t count, size_t room)
{
    size_t shown = 0, used = 0;
    for (; shown < count; shown++) {
        const size_t least = least_width(shown, room);
        const size_t fair = (widths[shown] < least ? widths[shown] : least) + (shown ? GAP : 0);
        if (shown > 0 && used + fair > room)
            break;
        used += fair;
    }
    size_t spare = room > used ? room - used : 0;
    for (size_t i = 0; i < shown; i++) {
        const size_t wanted = widths[i] > least_width(i, room) ? widths[i] - least_width(i, room) : 0;
        const size_t given = wanted < spare ? wanted : spare;
        widths[i] -= wanted - given;
        spare -= given;
    }
    return shown;
}

typedef struct layout {
    const size_t *widths;
    size_t count; /* Of the columns that are shown. */
    bool cuts;
    const char *plain; /* The code that ends a style. */
} layout;

/* The first `styled` cells get the style that `code` starts. */
static void print_row(buffer *line, const slice *texts, const layout *how, const char *code, size_t styled)
{
    const size_t *widths = how->widths;
    line->size = 0;
    size_t padding = 0;
    for (size_t i = 0; i < how->count; i++) {
        size_t width;
        slice shown = fit(&width, texts[i], how->cuts ? widths[i] : SIZE_MAX / 2);
        const bool cut = shown.size < texts[i].size;
        if (cut)
            shown = fit(&width, texts[i], widths[i] - 1);
        for (; texts[i].size > 0 && padding > 0; padding--)
            buffer_add_u8(line, ' ');
        buffer_add_string(line, i < styled ? code : "");
        buffer_add(line, shown);
        buffer_add_string(line, cut ? "…" : "");
        buffer_add_string(line, i < styled ? how->plain : "");
        padding += (widths[i] > width ? widths[i] - width - cut : 0) + GAP;
    }
    buffer_add_u8(line, '\n');
    display_text(buffer_slice(line));
}

static status print_rows(grid *g, error_info *err)
{
    const size_t count = g->columns.count;
    size_t *widths = arena_array(&g->memory, size_t, count);
    slice *texts = arena_array(&g->memory, slice, count);
    if (widths == NULL || texts == NULL || g->scratch.failed)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        widen(&widths[i], g->columns.strings[i]);
    for (size_t i = 0; i < g->cell_count; i++)
        widen(&widths[g->cells[i].column], g->cells[i].text);
    const size_t room = display_width(), shown = fit_columns(widths, count, room);
    const bool cuts = room != SIZE_MAX;
    /* In a pipe a long value overruns its column, rather than have every other row padded to match. */
    for (size_t i = 0; !cuts && i < count; i++)
        widths[i] = widths[i] < PIPED_WIDTH_MOST ? widths[i] : PIPED_WIDTH_MOST;

    const layout how = {widths, shown, cuts, display_style_code(STYLE_PLAIN)};
    const char *key_code = display_style_code(STYLE_KEY);
    print_row(&g->scratch, g->columns.strings, &how, display_style_code(STYLE_HEADING), shown);
    for (size_t row = 1, at = 0; row <= g->row_count; row++) {
        memset(texts, 0, count * sizeof *texts);
        for (; at < g->cell_count && g->cells[at].row == row; at++)
            texts[g->cells[at].column] = g->cells[at].text;
        print_row(&g->scratch, texts, &how, key_code, 1);
    }
    if (shown < count)
        display_aside("(%zu more column%s; --json shows all)", count - shown, plural(count - shown));
    return buffer_status(&g->scratch, err);
}

status grid_print(grid *g, error_info *err)
{
    const status rc = g->row_count > 0 ? print_rows(g, err) : STATUS_OK;
    grid_free(g);
    return rc;
}

void grid_free(grid *g)
{
    intern_free(&g->columns);
    arena_free(&g->memory);
    buffer_free(&g->scratch);
    *g = (grid){0};
}
