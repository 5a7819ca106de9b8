#include "connectors/hbase/attach.h"
#include "connectors/hbase/survey.h"
#include "store/base/intern.h"
#include "store/base/text.h"
#include "store/schema/document.h"
#include <math.h>

enum {
    MISFITS_ONE_IN = 3,     /* More than this share of keys, or of a field's cells, is refused... */
    MISSALTED_ONE_IN = 20,  /* ...and more than this share of keys in the wrong bucket, */
    MISSALTED_AT_LEAST = 4, /* if they are so many. */
    ROWS_SHOWN = 5,
    COLUMNS_SHOWN = 50,
    EXAMPLE_BYTES = 60,
};

typedef struct attachment {
    const schema *schema;
    row_sample sample;
    bool *misfits; /* By row. */
    arena memory;
    buffer scratch;
} attachment;

/* It expires at the next use of the scratch buffer. */
static const char *example(attachment *a, slice bytes)
{
    buffer_clear(&a->scratch);
    text_escape(&a->scratch, slice_take(bytes, bytes.size < EXAMPLE_BYTES ? bytes.size : EXAMPLE_BYTES));
    return buffer_string(&a->scratch);
}

/* ---- Keys ---- */

/* Whether all but the salt is of the design. */
static bool has_layout(const key_design *design, slice key)
{
    key_design unsalted = *design;
    unsalted.buckets = 1;
    unsalted.salt_bytes = 0;
    error_info ignored;
    return key_check(&unsalted, key_unsalted(design, key), &ignored) == STATUS_OK;
}

/* How many keys have the layout but not the salt; *first is one of them. */
static size_t count_missalted(slice *first, const key_design *design, const row_sample *sample)
{
    size_t count = 0;
    error_info ignored;
    for (size_t i = sample->count; i-- > 0;) {
        const slice key = sample->rows[i].key;
        if (key_check(design, key, &ignored) != STATUS_OK && has_layout(design, key)) {
            *first = key;
            count++;
        }
    }
    return count;
}

static bool is_salt_wrong(size_t missalted, size_t sampled)
{
    return missalted * MISFITS_ONE_IN > sampled ||
           (missalted >= MISSALTED_AT_LEAST && missalted * MISSALTED_ONE_IN > sampled);
}

static const char *salt_advice(const attachment *a)
{
    static const char *const ADVICE[] = {
        [SALT_XXH3] = "the hash [xxh3] fits them",
        [SALT_JAVA] = "the hash [java] fits them",
        [SALT_JAVA_MASK] = "the hash [java_mask] fits them",
        [SALT_UNKNOWN] = "check [buckets] and [on], or set [hash] to [unknown], which reads every bucket",
    };
    key_design other = a->schema->key;
    slice ignored;
    for (size_t hash = 0; hash < COUNT_OF(ADVICE); hash++) {
        other.hash = (salt_hash)hash;
        if (!is_salt_wrong(count_missalted(&ignored, &other, &a->sample), a->sample.count))
            return ADVICE[hash];
    }
    return "the table seems to have more [buckets]";
}

static status check_keys(attachment *a, error_info *err)
{
    const key_design *design = &a->schema->key;
    slice first = SLICE_EMPTY;
    const size_t missalted = count_missalted(&first, design, &a->sample);
    if (is_salt_wrong(missalted, a->sample.count)) {
        error_info why;
        (void)key_check(design, first, &why);
        return error_set(err, STATUS_INVALID, "the salt does not fit %zu of %zu sampled keys, such as [%s]: %.200s; %s",
                         missalted, a->sample.count, example(a, first), why.message, salt_advice(a));
    }
    size_t misfits = 0;
    for (size_t i = a->sample.count; i-- > 0;) {
        a->misfits[i] = key_check(design, a->sample.rows[i].key, err) != STATUS_OK;
        misfits += a->misfits[i];
        first = a->misfits[i] ? a->sample.rows[i].key : first;
    }
    if (misfits * MISFITS_ONE_IN <= a->sample.count)
        return STATUS_OK;
    (void)key_check(design, first, err);
    return error_prefix(err, "the key layout does not fit %zu of %zu sampled keys, such as [%s]", misfits,
                        a->sample.count, example(a, first));
}

/* ---- Cells ---- */

/* Many bytes decode as a type that they are not of: a small long as text or as a double, eight digits as a long. */
static bool is_plausible(const schema_field *field, slice bytes, const cell *decoded)
{
    if (field_type_has_bytes(field->type))
        return bytes.size == 0 || memchr(bytes.data, 0, bytes.size) == NULL;
    if (field->encoded_as_text)
        return true;
    double real;
    if (field_type_is_floating(field->type) && text_parse_double(&real, decoded->value) &&
        (field->type == FIELD_FLOAT ? fpclassify((float)real) : fpclassify(real)) == FP_SUBNORMAL)
        return false;
    return bytes.size < sizeof(int32_t) || !text_parse_double(&real, bytes);
}

static bool fits_field(attachment *a, const schema_field *field, const cell *c)
{
    cell decoded = *c;
    scalar single;
    field_value value;
    error_info ignored;
    return cell_decode(&decoded, &a->scratch, field) && document_cell_scalar(&single, &decoded) &&
           value_parse(&value, field, &single, &a->memory, &ignored) != STATUS_INVALID &&
           is_plausible(field, c->value, &decoded);
}

static const char *type_advice(const schema_field *field, slice bytes)
{
    if (field->encoded_as_text || field_type_has_bytes(field->type))
        return "";
    bool is_text = bytes.size > 0;
    for (size_t i = 0; i < bytes.size; i++)
        is_text &= bytes.data[i] >= ' ' && bytes.data[i] <= '~';
    return is_text ? "; for a value kept as text, add \"encoding\": \"text\"" : "";
}

/* Sets *seen if any sampled row has the field. */
static status check_field(bool *seen, attachment *a, const schema_field *field, error_info *err)
{
    size_t present = 0, misfits = 0;
    slice first = SLICE_EMPTY;
    for (size_t i = a->sample.count; i-- > 0;) {
        cell c;
        if (!field->has_own_column || !cells_find(&c, a->sample.rows[i].cells, field->column))
            continue;
        present++;
        if (!fits_field(a, field, &c)) {
            a->misfits[i] = true;
            first = c.value;
            misfits++;
        }
    }
    *seen = present > 0;
    if (misfits * MISFITS_ONE_IN <= present)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID,
                     "the type [%s] of field [%.200s] does not fit %zu of its %zu sampled cells, such as the %zu "
                     "bytes [%s]%s",
                     field_type_name(field->type), field->name, misfits, present, first.size, example(a, first),
                     type_advice(field, first));
}

/* Appends "unseen_fields". A key field needs no cell. */
static status check_fields(buffer *report, attachment *a, json_object *description, error_info *err)
{
    const schema *s = a->schema;
    status rc = STATUS_OK;
    json_put_raw(report, "unseen_fields", "[");
    for (const schema_field *field = s->root->children; rc == STATUS_OK && field != NULL; field = field->sibling) {
        const bool is_in_key = key_part_of(&s->key, field) >= 0;
        const slice family = column_family(field->column);
        if (!is_in_key && !survey_has_family(description, family))
            return error_set(
                err, STATUS_INVALID,
                "field [%.200s] is mapped to the family [%s], which [%s] does not have; give it a [column]",
                field->name, example(a, family), s->hbase.table);
        bool seen;
        rc = check_field(&seen, a, field, err);
        if (!seen && !is_in_key) {
            json_add_comma(report);
            json_add_string(report, slice_of_string(field->name));
        }
    }
    buffer_add_u8(report, ']');
    return rc;
}

/* ---- What was found ---- */

static void put_unmapped_columns(buffer *out, attachment *a)
{
    intern_table shown = {0};
    json_put_raw(out, "unmapped_columns", "[");
    for (size_t i = 0; i < a->sample.count; i++) {
        slice cells = a->sample.rows[i].cells;
        for (cell c; shown.count < COLUMNS_SHOWN && cells_next(&c, &cells);) {
            const uint32_t known = shown.count;
            if (schema_find_column(a->schema, c.column) != NULL || intern_add(&shown, c.column) != known)
                continue;
            buffer_clear(&a->scratch);
            column_format(&a->scratch, c.column);
            json_add_comma(out);
            json_add_string(out, buffer_slice(&a->scratch));
        }
    }
    buffer_add_u8(out, ']');
    intern_free(&shown);
}

static status add_row(buffer *out, attachment *a, const row *r, error_info *err)
{
    json_add_comma(out);
    buffer_add_u8(out, '{');
    buffer_clear(&a->scratch);
    text_escape(&a->scratch, r->key);
    json_put_slice(out, "key", buffer_slice(&a->scratch));
    json_add_key(out, "_id");
    key_add_id_json(out, &a->schema->key, r->key);
    json_add_key(out, "_source");
    const status rc = document_add_source(out, a->schema, r, NULL, err);
    buffer_add_u8(out, '}');
    return rc;
}

static status put_rows(buffer *out, attachment *a, error_info *err)
{
    size_t misfits = 0;
    for (size_t i = 0; i < a->sample.count; i++)
        misfits += a->misfits[i];
    json_put_uint(out, "sampled_rows", a->sample.count);
    json_put_uint(out, "misfit_rows", misfits);
    json_put_raw(out, "rows", "[");
    status rc = STATUS_OK;
    for (size_t i = 0, shown = 0; rc == STATUS_OK && i < a->sample.count; i++) {
        if (!a->misfits[i] && i * ROWS_SHOWN >= shown * a->sample.count) {
            rc = add_row(out, a, &a->sample.rows[i], err);
            shown++;
        }
    }
    buffer_add_u8(out, ']');
    return rc;
}

static status judge(buffer *report, attachment *a, json_object *description, error_info *err)
{
    if ((a->misfits = arena_array(&a->memory, bool, a->sample.count + 1)) == NULL)
        return error_no_memory(err);
    buffer_add_u8(report, '{');
    json_put_string(report, "table", a->schema->hbase.table);
    json_put_bool(report, "attached", true);
    status rc = check_keys(a, err);
    if (rc == STATUS_OK)
        rc = check_fields(report, a, description, err);
    if (rc == STATUS_OK)
        rc = put_rows(report, a, err);
    put_unmapped_columns(report, a);
    buffer_add_u8(report, '}');
    return rc == STATUS_OK ? buffer_status(report, err) : rc;
}

status hbase_attach(buffer *report, hbase_gateway *gateway, env *e, const schema *s, error_info *err)
{
    if (s->key.pending)
        return error_set(err, STATUS_INVALID, "to attach a table, give each field of its key a type in [mappings]");
    attachment a = {.schema = s};
    json_object *description = NULL;
    status rc = gateway_get_json(gateway, &description, s->hbase.table, "/schema", err);
    if (rc == STATUS_OK && description == NULL)
        rc = error_set(err, STATUS_INVALID, "HBase has no table [%s] to attach", s->hbase.table);
    if (rc == STATUS_OK)
        rc = survey_sample(&a.sample, &a.memory, gateway, e, s, err);
    if (rc == STATUS_OK)
        rc = judge(report, &a, description, err);
    json_object_put(description);
    buffer_free(&a.scratch);
    arena_free(&a.memory);
    return rc;
}
