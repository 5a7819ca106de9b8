/* Segments against a naive model of the same rows: built, merged, saved and damaged. */
#include "indexer/segment/builder.h"
#include "indexer/segment/merge.h"
#include "tests/support/schemas.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = 40, TOKENS_MAX = 300, VALUES_MAX = 3 };

#define MAPPING \
    "{'settings':{'rowkey':{'parts':['id'],'salt':{'buckets':7}},'ttl':'1s'},'mappings':{'properties':{" \
    "'id':{'type':'long'},'body':{'type':'text'},'tags':{'type':'keyword'},'n':{'type':'long'}}}}"

typedef struct model_row {
    row stored;
    bool has_body;
    uint8_t words[TOKENS_MAX];
    uint32_t word_count;
    uint64_t tags; /* Bit t for the tag "wT". */
    int64_t numbers[VALUES_MAX];
    uint32_t number_count;
} model_row;

typedef struct model {
    const schema *schema;
    model_row *rows; /* In key order. */
    uint32_t count;
} model;

static uint32_t field(const model *m, const char *name)
{
    return schema_find(m->schema, slice_of_string(name))->number;
}

static slice word_text(char room[8], unsigned word)
{
    return slice_of(room, (size_t)snprintf(room, 8, "w%02u", word));
}

/* From a word in nearly every row to one in a few of ten thousand. */
static uint8_t skewed_word(rng *r)
{
    return (uint8_t)(__builtin_ctzll(rng_next(r) | UINT64_C(1) << 19) * 2 + (int)rng_below(r, 2));
}

static void invent_row(model_row *out, model *m, rng *r, uint32_t id, unsigned shape)
{
    buffer json = {0};
    buffer_printf(&json, "{'id':%u", id);
    out->has_body = shape % 2 == 0 || rng_one_in(r, 2);
    if (out->has_body) {
        out->word_count = (uint32_t)rng_below(r, rng_one_in(r, 50) ? TOKENS_MAX : 8);
        buffer_add_string(&json, ",'body':'");
        for (uint32_t i = 0; i < out->word_count; i++) {
            out->words[i] = skewed_word(r);
            buffer_printf(&json, "w%02u ", out->words[i]);
        }
        buffer_add_u8(&json, '\'');
    }
    const uint32_t counts[] = {1, (uint32_t)rng_below(r, 2), (uint32_t)rng_below(r, VALUES_MAX + 1), 1 + id % 2};
    out->number_count = counts[shape % 4];
    buffer_add_string(&json, ",'tags':[");
    for (uint32_t i = 0; i < out->number_count; i++) {
        const uint8_t tag = shape % 3 == 0 ? (uint8_t)(id / 300 % WORDS) : skewed_word(r);
        out->tags |= UINT64_C(1) << tag;
        buffer_printf(&json, "%s'w%02u'", i ? "," : "", tag);
    }
    buffer_add_string(&json, "],'n':[");
    for (uint32_t i = 0; i < out->number_count; i++) {
        const int64_t any = (int64_t)rng_next(r) >> (id / SERIES_BLOCK * 13 + shape * 7) % 64;
        const int64_t one_of_few = (int64_t)((rng_below(r, 30) + id / 200) * UINT64_C(0x9E3779B97F4A7C15));
        const int64_t kinds[] = {any, any / 1024 * 1000, one_of_few, any, one_of_few};
        out->numbers[i] = kinds[shape % 5];
        buffer_printf(&json, "%s%" PRId64, i ? "," : "", out->numbers[i]);
    }
    qsort(out->numbers, out->number_count, sizeof *out->numbers, series_compare_numbers);
    buffer_add_string(&json, "]}");
    out->stored = test_row(&m->schema, NULL, buffer_string(&json));
    out->stored.seq = 1 + rng_below(r, 100000);
    out->stored.written_ms = (int64_t)rng_below(r, 5000);
    buffer_free(&json);
}

static model invent(rng *r, uint32_t count, unsigned shape)
{
    model m = {test_schema(MAPPING), arena_array(test_arena(), model_row, count), count};
    for (uint32_t i = 0; i < count; i++)
        invent_row(&m.rows[i], &m, r, i, shape);
    return m;
}

/* Of the rows for which `owners` says `owner`, or of all; added in a scrambled order. */
static segment *build(const model *m, const uint8_t *owners, uint8_t owner)
{
    segment_builder *b;
    segment *s = NULL;
    assert_ok(segment_builder_open(&b, m->schema, NULL, 0, &err));
    for (uint32_t i = 0; i < m->count; i++) {
        const uint32_t at = (uint32_t)((uint64_t)i * 1000003 % m->count);
        if (owners == NULL || owners[at] == owner)
            assert_ok(segment_builder_add(b, &m->rows[at].stored, &err));
    }
    if (segment_builder_count(b) != 0)
        assert_ok(segment_builder_finish(&s, b, &err));
    segment_builder_close(b);
    return s;
}

static void check_keys(segment *s, const model *m)
{
    const segment_keys *keys;
    buffer key = {0};
    int64_t first_expiry_ms = EXPIRES_NEVER;
    assert_ok(segment_get_keys(&keys, s, &err));
    assert_int_equal(segment_doc_count(s), m->count);
    for (uint32_t doc = 0; doc < m->count; doc++) {
        const row *r = &m->rows[doc].stored;
        const slice unsalted = key_unsalted(&m->schema->key, r->key);
        buffer_clear(&key);
        segment_add_stored_key(&key, keys, doc);
        assert_slice_equal(buffer_slice(&key), r->key);
        assert_int_equal(segment_find_key(keys, unsalted, segment_key_hash(unsalted)), doc);
        assert_int_equal(series_get(&keys->seqs.values, doc), r->seq);
        assert_int_equal(series_get(&keys->expiries.values, doc), r->written_ms + 1000);
        first_expiry_ms = r->written_ms + 1000 < first_expiry_ms ? r->written_ms + 1000 : first_expiry_ms;
    }
    assert_int_equal(segment_first_expiry_ms(s), first_expiry_ms);
    buffer_free(&key);
}

static uint32_t occurrences(uint32_t positions[TOKENS_MAX], const model_row *r, bool text, unsigned word)
{
    uint32_t count = 0;
    for (uint32_t i = 0; text && i < r->word_count; i++)
        if (r->words[i] == word)
            positions[count++] = i;
    return text ? count : (uint32_t)(r->tags >> word & 1);
}

static bool is_bounded(impacts bounds, uint32_t freq, uint8_t norm, float mean_length)
{
    return (bounds.freq >= freq && bounds.norm <= norm) ||
           (float)freq * norm_strength(norm, mean_length) <= bounds.others;
}

static void check_posting(postings *p, uint32_t index, const field_terms *terms, const uint32_t *positions,
                          uint32_t freq)
{
    assert_int_equal(postings_freq(p, index), freq);
    assert_int_equal(postings_freqs(p)[index], freq);
    if (!terms->is_text)
        return;
    uint32_t got[TOKENS_MAX];
    postings_positions(got, p, index);
    assert_memory_equal(got, positions, freq * sizeof *got);
    const uint8_t norm = terms->norms[p->docs[index]];
    assert_true(is_bounded(postings_impacts(p, p->block), freq, norm, terms->mean_length));
    assert_true(is_bounded(postings_impacts(p, p->block_count), freq, norm, terms->mean_length));
}

static void check_leaps(const field_terms *terms, uint32_t ordinal, const uint64_t *expected, uint32_t doc_count,
                        rng *r)
{
    postings p;
    postings_open(&p, terms, ordinal);
    for (uint32_t target = 0; target < doc_count; target += 1 + (uint32_t)rng_below(r, doc_count / 3 + 1)) {
        uint32_t next = target;
        while (next < doc_count && !bitmap_has(expected, next))
            next++;
        assert_int_equal(postings_seek(&p, target), next < doc_count);
        const uint32_t *doc = p.docs;
        while (*doc < target)
            doc++;
        assert_int_equal(*doc, next < doc_count ? next : DOC_NONE);
    }
    for (int round = 0; round < 6; round++) {
        const uint32_t first = (uint32_t)rng_below(r, doc_count) / 64 * 64;
        const uint32_t end = first + 1 + (uint32_t)rng_below(r, doc_count - first);
        uint64_t *words = calloc(bitmap_words(end - first), sizeof *words);
        require(words != NULL);
        postings_fill(words, &p, first, end);
        for (uint32_t doc = first; doc < first + bitmap_words(end - first) * 64; doc++)
            require(bitmap_has(words, doc - first) == (doc < end && bitmap_has(expected, doc)));
        free(words);
    }
}

static void check_term(const field_terms *terms, const model *m, unsigned word, bool text, rng *r)
{
    char room[8];
    const uint32_t ordinal = dictionary_find(&terms->dictionary, word_text(room, word));
    uint64_t *expected = arena_array(test_arena(), uint64_t, bitmap_words(m->count));
    postings p = {0};
    if (ordinal != ORDINAL_NONE)
        postings_open(&p, terms, ordinal);
    uint32_t doc_freq = 0;
    for (uint32_t doc = 0; doc < m->count; doc++) {
        uint32_t positions[TOKENS_MAX];
        const uint32_t freq = occurrences(positions, &m->rows[doc], text, word);
        if (freq == 0)
            continue;
        const uint32_t index = doc_freq++ % POSTINGS_BLOCK;
        require(ordinal != ORDINAL_NONE && (index != 0 || postings_next(&p)));
        assert_int_equal(p.docs[index], doc);
        check_posting(&p, index, terms, positions, freq);
        bitmap_set(expected, doc);
    }
    assert_int_equal(ordinal != ORDINAL_NONE ? terms_doc_freq(terms, ordinal) : 0, doc_freq);
    assert_int_equal(ordinal == ORDINAL_NONE, doc_freq == 0);
    if (doc_freq == 0)
        return;
    assert_false(postings_next(&p));
    check_leaps(terms, ordinal, expected, m->count, r);
}

static void check_terms(segment *s, const model *m, rng *r)
{
    const field_terms *body;
    const field_terms *tags;
    const column *lengths;
    const column *ordinals;
    assert_ok(segment_terms(&body, s, field(m, "body"), &err));
    assert_ok(segment_terms(&tags, s, field(m, "tags"), &err));
    assert_ok(segment_column(&lengths, s, field(m, "body"), &err));
    assert_ok(segment_column(&ordinals, s, field(m, "tags"), &err));
    for (unsigned word = 0; word < WORDS; word++) {
        check_term(body, m, word, true, r);
        check_term(tags, m, word, false, r);
    }
    for (uint32_t doc = 0; doc < m->count; doc++) {
        assert_int_equal(column_has(lengths, doc), m->rows[doc].has_body);
        if (m->rows[doc].has_body)
            assert_int_equal(body->norms[doc], norm_encode(m->rows[doc].word_count));
        uint32_t first;
        assert_int_equal(column_locate(&first, ordinals, doc), __builtin_popcountll(m->rows[doc].tags));
        char room[8];
        for (uint64_t left = m->rows[doc].tags; left != 0; left &= left - 1)
            assert_int_equal(series_get(&ordinals->values, first++),
                             dictionary_find(&tags->dictionary, word_text(room, (unsigned)__builtin_ctzll(left))));
    }
}

static void check_gather(const column *c, const model *m, rng *r, uint32_t one_in)
{
    uint32_t *docs = arena_array(test_arena(), uint32_t, m->count);
    size_t count = 0;
    for (uint32_t doc = 0; doc < m->count; doc++)
        if (rng_one_in(r, one_in))
            docs[count++] = doc;
    int64_t values[301];
    uint32_t owners[COUNT_OF(values)];
    column_position at = {0};
    size_t held = 0;
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t v = 0; v < m->rows[docs[i]].number_count; v++, used++) {
            if (used == held) {
                held = column_gather(values, owners, COUNT_OF(values), &at, c, docs, count);
                used = 0;
            }
            require(used < held && owners[used] == i && values[used] == m->rows[docs[i]].numbers[v]);
        }
    }
    assert_int_equal(used, held);
    assert_int_equal(column_gather(values, owners, COUNT_OF(values), &at, c, docs, count), 0);
}

static void check_match(const column *c, const model *m, rng *r)
{
    const int64_t a = (int64_t)((uint64_t)m->rows[rng_below(r, m->count)].numbers[0] + rng_below(r, 3) - 1);
    const int64_t b = rng_one_in(r, 3) ? a : m->rows[rng_below(r, m->count)].numbers[0];
    const int64_t low = a < b ? a : b;
    const int64_t high = a < b ? b : a;
    const uint32_t first = (uint32_t)rng_below(r, m->count) / 64 * 64;
    const uint32_t end = first + 1 + (uint32_t)rng_below(r, m->count - first);
    uint64_t *words = calloc(bitmap_words(end - first), sizeof *words);
    require(words != NULL);
    column_match(words, c, first, end, low, high);
    for (uint32_t doc = first; doc < first + bitmap_words(end - first) * 64; doc++) {
        bool matches = false;
        for (uint32_t v = 0; doc < end && v < m->rows[doc].number_count; v++)
            matches |= low <= m->rows[doc].numbers[v] && m->rows[doc].numbers[v] <= high;
        require(bitmap_has(words, doc - first) == matches);
    }
    free(words);
}

static void check_segment(segment *s, const model *m, rng *r)
{
    require(m->count != 0);
    const column *numbers;
    check_keys(s, m);
    check_terms(s, m, r);
    assert_ok(segment_column(&numbers, s, field(m, "n"), &err));
    check_gather(numbers, m, r, 1);
    check_gather(numbers, m, r, 3);
    check_gather(numbers, m, r, 12);
    for (int round = 0; round < 40; round++)
        check_match(numbers, m, r);
}

static const uint32_t SIZES[] = {1, 2, 63, 128, 129, 256, 700, 1500, 2100, 3000, 1024, 5000};

static void a_built_segment_holds_its_rows(void **state)
{
    rng r = rng_start(1);
    for (unsigned i = 0; i < COUNT_OF(SIZES); i++) {
        const model m = invent(&r, SIZES[i], i);
        segment *s = build(&m, NULL, 0);
        check_segment(s, &m, &r);
        segment_release(s);
        schemas_teardown(state);
    }
}

/* Statistics of the inputs, less their deleted documents, must be those of the merged segment. */
static void check_statistics(const live_segment *inputs, size_t count, segment *merged, uint32_t number)
{
    const field_terms *all;
    assert_ok(segment_terms(&all, merged, number, &err));
    field_statistics sum = {0};
    for (size_t i = 0; i < count; i++)
        assert_ok(live_add_field_statistics(&sum, &inputs[i], number, &err));
    assert_int_equal(sum.doc_count, all->doc_count);
    assert_int_equal(sum.token_count, all->token_count);
    for (unsigned word = 0; word < WORDS; word++) {
        char room[8];
        uint32_t doc_freq = 0;
        for (size_t i = 0; i < count; i++) {
            const field_terms *terms;
            assert_ok(segment_terms(&terms, inputs[i].segment, number, &err));
            const uint32_t ordinal = dictionary_find(&terms->dictionary, word_text(room, word));
            doc_freq += ordinal != ORDINAL_NONE ? live_doc_freq(&inputs[i], number, terms, ordinal) : 0;
        }
        const uint32_t ordinal = dictionary_find(&all->dictionary, word_text(room, word));
        assert_int_equal(doc_freq, ordinal != ORDINAL_NONE ? terms_doc_freq(all, ordinal) : 0);
    }
}

/* Deals the rows out to segments, deletes some, and leaves the rest in the model. */
static size_t deal(live_segment *inputs, uint8_t input_count, model *m, rng *r, uint32_t delete_one_in)
{
    uint8_t *owners = arena_array(test_arena(), uint8_t, m->count);
    bool *deleted = arena_array(test_arena(), bool, m->count);
    for (uint32_t i = 0; i < m->count; i++) {
        owners[i] = (uint8_t)(input_count % 2 ? rng_below(r, input_count) : (uint64_t)i * input_count / m->count);
        deleted[i] = i != 0 && rng_one_in(r, delete_one_in);
    }
    size_t count = 0;
    for (uint8_t owner = 0; owner < input_count; owner++) {
        live_segment input = {.segment = build(m, owners, owner), .memo = live_memo_create()};
        uint64_t *live = arena_array(test_arena(), uint64_t, bitmap_words(m->count));
        for (uint32_t i = 0, doc = 0; i < m->count; doc += owners[i++] == owner)
            if (owners[i] == owner && !deleted[i])
                bitmap_set(live, doc);
        input.live = live;
        input.live_count = (uint32_t)bitmap_count(live, bitmap_words(m->count));
        if (input.segment != NULL)
            inputs[count++] = input;
        else
            live_memo_free(input.memo);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < m->count; i++)
        if (!deleted[i])
            m->rows[kept++] = m->rows[i];
    m->count = kept;
    return count;
}

static segment *merge_through_file(segment_merge *merge)
{
    env *e = env_posix();
    file_path path;
    env_file *file;
    segment *merged;
    assert_ok(path_join(&path, &err, scratch_dir(), "merged.seg"));
    assert_ok(e->open(e, &file, path.text, ENV_CREATE, &err));
    assert_ok(segment_merge_to_file(file, merge, &err));
    file->close(file);
    assert_ok(segment_open(&merged, e, path.text, &err));
    return merged;
}

static void a_merge_holds_the_live_rows(void **state)
{
    rng r = rng_start(2);
    for (unsigned i = 0; i < COUNT_OF(SIZES); i++) {
        model m = invent(&r, SIZES[i], i + 1);
        live_segment inputs[5];
        const size_t count = deal(inputs, (uint8_t)(1 + i % 5), &m, &r, i % 2 ? 3 : 400);
        segment_merge merge = {.inputs = inputs, .count = count, .memory = test_arena()};
        segment *merged;
        if (i % 3 == 0)
            assert_ok(segment_merge_to_memory(&merged, &merge, &err));
        else
            merged = merge_through_file(&merge);
        check_segment(merged, &m, &r);
        for (int remembered = 0; remembered < 2; remembered++) {
            check_statistics(inputs, count, merged, field(&m, "body"));
            check_statistics(inputs, count, merged, field(&m, "tags"));
        }
        segment *direct = build(&m, NULL, 0);
        assert_int_equal(segment_bytes(merged), segment_bytes(direct));
        segment_release(direct);
        segment_release(merged);
        for (size_t n = 0; n < count; n++) {
            segment_release(inputs[n].segment);
            live_memo_free(inputs[n].memo);
        }
        schemas_teardown(state);
    }
}

static status read_everything(segment *s, const model *m, error_info *err)
{
    const segment_keys *keys;
    status rc = segment_get_keys(&keys, s, err);
    for (uint32_t number = 0; rc == STATUS_OK && number < m->schema->field_count; number++) {
        const field_terms *terms;
        const column *values;
        rc = segment_terms(&terms, s, number, err);
        if (rc == STATUS_OK)
            rc = segment_column(&values, s, number, err);
    }
    return rc;
}

static void any_flipped_byte_is_reported_or_harmless(void **state)
{
    (void)state;
    rng r = rng_start(3);
    const model m = invent(&r, 40, 2);
    segment *sound = build(&m, NULL, 0);
    env *e = env_posix();
    file_path path;
    env_file *file;
    assert_ok(path_join(&path, &err, scratch_dir(), "1.seg"));
    assert_ok(e->open(e, &file, path.text, ENV_CREATE, &err));
    assert_ok(segment_save(sound, file, &err));

    for (uint64_t at = 0; at < segment_bytes(sound); at++) {
        uint8_t byte;
        assert_ok(file->read(file, &byte, 1, at, &err));
        const uint8_t flipped = byte ^ (uint8_t)(1U << rng_below(&r, 8));
        assert_ok(file->write(file, slice_of(&flipped, 1), at, &err));
        segment *s;
        error_info failure;
        status rc = segment_open(&s, e, path.text, &failure);
        if (rc == STATUS_OK)
            rc = read_everything(s, &m, &failure);
        if (rc == STATUS_OK)
            check_segment(s, &m, &r);
        else
            require(rc == STATUS_CORRUPT && strstr(failure.message, "1.seg") && (s == NULL || segment_is_damaged(s)));
        segment_release(s);
        assert_ok(file->write(file, slice_of(&byte, 1), at, &err));
    }
    for (uint64_t size = segment_bytes(sound); size > 0; size -= size < 37 ? size : 37) {
        segment *s;
        assert_ok(file->truncate(file, size - 1, &err));
        assert_status(STATUS_CORRUPT, segment_open(&s, e, path.text, &err), "1.seg");
    }
    file->close(file);
    segment_release(sound);
}

static void the_later_of_two_rows_stands(void **state)
{
    (void)state;
    const schema *s = test_schema("{'mappings':{'properties':{'k':{'type':'keyword'},'n':{'type':'long'}}}}");
    const row rows[] = {test_row(&s, "b", "{'k':'old','n':1}"), test_row(&s, "a", "{'k':'x'}"),
                        test_row(&s, "b", "{'k':'new'}")};
    const uint32_t only = schema_find(s, SLICE_LITERAL("k"))->number;
    segment_builder *b;
    segment *built;
    const field_terms *terms;
    assert_ok(segment_builder_open(&b, s, &only, 1, &err));
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_ok(segment_builder_add(b, &rows[i], &err));
    assert_ok(segment_builder_finish(&built, b, &err));
    assert_int_equal(segment_doc_count(built), 2);
    assert_int_equal(segment_builder_order(b)[0], 1);
    assert_int_equal(segment_builder_order(b)[1], 2);
    assert_ok(segment_terms(&terms, built, only, &err));
    assert_int_equal(terms->dictionary.count, 2);
    assert_int_equal(dictionary_find(&terms->dictionary, SLICE_LITERAL("old")), ORDINAL_NONE);
    segment_release(built);
    segment_builder_close(b);
}

static void positions_count_array_gaps_and_unwanted_terms(void **state)
{
    (void)state;
    const schema *s = test_schema("{'mappings':{'properties':{'t':{'type':'text'}}}}");
    const row r = test_row(&s, "a", "{'t':['one two','three']}");
    segment_builder *b;
    const schema_field *text = schema_find(s, SLICE_LITERAL("t"));
    const slice wanted = SLICE_LITERAL("three");
    assert_ok(segment_builder_open(&b, s, NULL, 0, &err));
    for (int selective = 0; selective < 2; selective++) {
        segment *built;
        const field_terms *terms;
        postings p;
        uint32_t position;
        assert_ok(segment_builder_add(b, &r, &err));
        assert_ok(segment_builder_finish(&built, b, &err));
        assert_ok(segment_terms(&terms, built, text->number, &err));
        assert_int_equal(terms->dictionary.count, selective ? 1 : 3);
        postings_open(&p, terms, dictionary_find(&terms->dictionary, wanted));
        assert_true(postings_next(&p));
        postings_positions(&position, &p, 0);
        assert_int_equal(position, 102);
        segment_release(built);
        assert_ok(segment_builder_keep_terms(b, text, &wanted, 1, &err));
    }
    segment_builder_close(b);
}

static void norms_round_as_lucene_does(void **state)
{
    (void)state;
    const uint32_t cases[][2] = {{0, 0}, {23, 23}, {39, 39}, {40, 40}, {41, 40}, {55, 54}, {100, 96}, {1000, 984}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(norm_decode(norm_encode(cases[i][0])), cases[i][1]);
    for (unsigned norm = 0; norm <= UINT8_MAX; norm++)
        assert_int_equal(norm_encode(norm_decode((uint8_t)norm)), norm);
    assert_int_equal(norm_encode(UINT32_MAX), UINT8_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_built_segment_holds_its_rows, schemas_teardown),
        cmocka_unit_test_teardown(a_merge_holds_the_live_rows, schemas_teardown),
        cmocka_unit_test_teardown(any_flipped_byte_is_reported_or_harmless, schemas_teardown),
        cmocka_unit_test_teardown(the_later_of_two_rows_stands, schemas_teardown),
        cmocka_unit_test_teardown(positions_count_array_gaps_and_unwanted_terms, schemas_teardown),
        cmocka_unit_test(norms_round_as_lucene_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
