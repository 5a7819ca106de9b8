#include "connectors/files/csv_header.h"
#include "store/base/intern.h"
#include "store/base/names.h"
#include "store/base/text.h"
#include <inttypes.h>
#include <unicode/uchar.h>

static bool is_invisible(int32_t character)
{
    return character == 0xFEFF || character == 0x200B || character == 0x200E || character == 0x200F;
}

/* Any run of white space, such as the line break in a wrapped title, becomes one space, and none is left at the ends.
 */
static void add_tidied(buffer *out, slice title)
{
    bool space_is_due = false;
    while (title.size > 0) {
        const slice before = title;
        const int32_t character = text_take_character(&title);
        if (character < ' ' || u_isUWhiteSpace(character)) {
            space_is_due = out->size > 0;
        } else if (!is_invisible(character)) {
            buffer_add_string(out, space_is_due ? " " : "");
            buffer_add(out, slice_take(before, before.size - title.size));
            space_is_due = false;
        }
    }
}

static status keep_titles(csv_header *header, const csv_record *record, const char *names, error_info *err)
{
    size_t count = record->count;
    if (names != NULL) {
        count = 1;
        for (const char *comma = names; (comma = strchr(comma, ',')) != NULL; comma++)
            count++;
    }
    header->titles = arena_array(&header->memory, slice, count);
    header->columns = arena_array(&header->memory, survey_field *, count);
    bool kept = header->titles != NULL && header->columns != NULL;
    buffer title = {0};
    slice rest = slice_of_string(names ? names : "");
    for (size_t i = 0; kept && i < count; i++) {
        slice given;
        slice_cut(&given, &rest, ',');
        buffer_clear(&title);
        add_tidied(&title, names ? given : record->cells[i]);
        kept = !title.failed && arena_copy(&header->titles[i], &header->memory, buffer_slice(&title));
        header->count = i + 1;
        header->named = title.size > 0 ? i + 1 : header->named;
    }
    buffer_free(&title);
    return kept ? STATUS_OK : error_no_memory(err);
}

/* The names of the table, then those of earlier files, then those of the flags. */
static status gather_known_names(intern_table *out, const survey *s, const file_hints *hints, error_info *err)
{
    bool added = true;
    for (size_t i = 0; hints->table != NULL && i < hints->table->field_count; i++)
        added &= intern_add(out, slice_of_string(hints->table->fields[i]->name)) != INTERN_NONE;
    for (size_t i = 0; i < survey_names(s)->count; i++)
        added &= intern_add(out, survey_names(s)->strings[i]) != INTERN_NONE;
    for (size_t i = 0; i < hints->field_count; i++)
        added &= intern_add(out, slice_of_string(hints->fields[i].name)) != INTERN_NONE;
    return added ? STATUS_OK : error_no_memory(err);
}

typedef struct naming {
    intern_table known, titles, names;
} naming;

/* A known name goes to the column that has just that title, or else to the first that agrees with it. */
static slice known_name(const naming *n, slice title)
{
    if (intern_find(&n->known, title) != INTERN_NONE || slice_is(title, "_id"))
        return title;
    for (size_t i = 0; i < n->known.count; i++) {
        const slice name = n->known.strings[i];
        if (name.size > 0 && !slice_is(name, "_id") && names_agree(name, title) &&
            intern_find(&n->titles, name) == INTERN_NONE && intern_find(&n->names, name) == INTERN_NONE)
            return name;
    }
    return title;
}

/* Dots make a path, which "No." cannot be, nor "price.usd" beside "price". */
static bool is_path(slice name, const intern_table *titles)
{
    slice rest = name;
    for (bool more = true; more;) {
        slice part;
        more = slice_cut(&part, &rest, '.');
        if (text_trim(part).size == 0 ||
            (more && intern_find(titles, slice_take(name, name.size - rest.size - 1)) != INTERN_NONE))
            return false;
    }
    return true;
}

static void add_name(buffer *out, const naming *n, slice title, size_t position)
{
    if (title.size == 0) {
        buffer_printf(out, "column_%zu", position + 1);
        return;
    }
    const slice name = known_name(n, title);
    const bool keeps_dots = is_path(name, &n->titles);
    for (size_t i = 0; i < name.size; i++)
        buffer_add_u8(out, name.data[i] == '.' && !keeps_dots ? '_' : name.data[i]);
}

status csv_header_read(csv_header *header, const csv_record *record, csv_layout layout, survey *s,
                       const file_hints *hints, error_info *err)
{
    naming n = {0};
    buffer name = {0};
    status rc = keep_titles(header, record, hints->columns, err);
    if (rc == STATUS_OK)
        rc = gather_known_names(&n.known, s, hints, err);
    for (size_t i = 0; rc == STATUS_OK && i < header->count; i++)
        rc = intern_add(&n.titles, header->titles[i]) != INTERN_NONE ? STATUS_OK : error_no_memory(err);
    for (size_t i = 0; rc == STATUS_OK && i < header->count; i++) {
        buffer_clear(&name);
        add_name(&name, &n, header->titles[i], i);
        const uint32_t first = intern_add(&n.names, buffer_slice(&name));
        if (name.failed || first == INTERN_NONE)
            rc = error_no_memory(err);
        else if (first != i)
            rc = error_set(err, STATUS_INVALID,
                           "columns %" PRIu32 " and %zu are both called [%s]; rename one, or name them all with "
                           "--header %" PRIu64 " --columns",
                           first + 1, i + 1, buffer_string(&name), layout.header_line);
        else
            rc = survey_column(&header->columns[i], s, buffer_slice(&name), layout.delimiter, err);
    }
    intern_free(&n.known);
    intern_free(&n.titles);
    intern_free(&n.names);
    buffer_free(&name);
    return rc;
}

bool csv_header_is_repeated(const csv_header *header, const csv_record *record)
{
    /* One column could just hold its own name. */
    if (header->named < 2 || record->filled != header->named)
        return false;
    for (size_t i = 0; i < header->named; i++) {
        slice text = record->cells[i];
        if (slice_starts_with(text, SLICE_LITERAL("\uFEFF")))
            text = slice_drop(text, sizeof "\uFEFF" - 1);
        if (!names_agree(text, header->titles[i]))
            return false;
    }
    return true;
}

/* Years head the columns of many a table. */
static bool is_year(slice title)
{
    int64_t year;
    return text_parse_int(&year, title) && year >= 1800 && year <= 2200;
}

header_likeness csv_header_likeness(const csv_header *header)
{
    size_t words = 0, values = 0, years = 0;
    bool is_known = header->count == 0;
    for (size_t i = 0; i < header->count; i++) {
        const survey_field *column = header->columns[i];
        const slice title = header->titles[i];
        is_known |= survey_is_known(column);
        if (survey_is_typed(column) && title.size > 0)
            ++*(is_year(title) ? &years : survey_could_hold(column, title) ? &values : &words);
    }
    if (values > 0 && words + years == 0)
        return LIKE_ROW;
    return is_known || (words > 0 && values == 0) ? LIKE_HEADER : LIKE_EITHER;
}

void csv_header_free(csv_header *header)
{
    arena_free(&header->memory);
}
