/* The executor against a naive scorer that looks at every row: random queries, orders, limits and
 * deletes, over segments large enough to have many blocks and windows. */
#include "indexer/segment/builder.h"
#include "query/executor/executor.h"
#include "query/segments/match.h"
#include "query/segments/positions.h"
#include "tests/support/schemas.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 36000, SEGMENTS = 3, VOCABULARY = 400, WORDS_MAX = 60, TAGS = 40, VALUES_MAX = 3, ROUNDS = 160 };

typedef struct model_row {
    char id[8];
    bool live;
    uint16_t words[WORDS_MAX];
    size_t word_count;
    int64_t rising, level; /* Every row has these. */
    int64_t numbers[VALUES_MAX];
    size_t number_count;
    int tag; /* Or -1. */
} model_row;

static struct {
    rng random;
    const schema *schema;
    const schema_field *body, *rising, *level, *numbers, *tag;
    char words[VOCABULARY][8], tags[TAGS][8];
    model_row rows[ROWS];
    live_segment segments[SEGMENTS];
    uint64_t live[SEGMENTS][ROWS / 64 + 1];
    uint64_t holders[VOCABULARY], texts, tokens;
    arena memory;
} world;

static uint64_t below(uint64_t limit)
{
    return rng_below(&world.random, limit);
}

static uint16_t some_word(void)
{
    return (uint16_t)(pow(VOCABULARY + 1, (double)below(1000) / 1000) - 1);
}

static void make_row(model_row *r, size_t number, size_t home)
{
    snprintf(r->id, sizeof r->id, "%06u", (unsigned)(number % ROWS));
    r->word_count = below(10) == 0 ? below(WORDS_MAX) : below(home == 1 ? 4 : 11);
    for (size_t i = 0; i < r->word_count; i++)
        r->words[i] = some_word();
    r->rising = (int64_t)(number + below(50));
    r->level = (int64_t)below(200) - 100;
    r->number_count = below(VALUES_MAX + 1);
    for (size_t i = 0; i < r->number_count; i++)
        r->numbers[i] = (int64_t)below(1000);
    r->tag = below(5) == 0 ? -1 : (int)below(TAGS);
}

static void add_json(buffer *out, const model_row *r)
{
    buffer_printf(out, "{'rising':%lld,'level':%lld,'body':'", (long long)r->rising, (long long)r->level);
    for (size_t i = 0; i < r->word_count; i++)
        buffer_printf(out, "%s ", world.words[r->words[i]]);
    buffer_add_string(out, "','numbers':[");
    for (size_t i = 0; i < r->number_count; i++)
        buffer_printf(out, "%s%lld", i ? "," : "", (long long)r->numbers[i]);
    buffer_printf(out, r->tag < 0 ? "]}" : "],'tag':'%s'}", world.tags[r->tag < 0 ? 0 : r->tag]);
}

static void count_words(const model_row *r)
{
    bool seen[VOCABULARY] = {0};
    world.texts += r->word_count > 0;
    world.tokens += r->word_count;
    for (size_t i = 0; i < r->word_count; i++) {
        world.holders[r->words[i]] += !seen[r->words[i]];
        seen[r->words[i]] = true;
    }
}

/* Segment 0 is large and whole, 1 has deletes and shorter texts, and 2 is tiny. Their keys interleave. */
static int setup(void **state)
{
    (void)state;
    world.random = rng_start(20240611);
    world.schema = test_schema("{'mappings':{'properties':{'body':{'type':'text'},'rising':{'type':'long'},"
                               "'level':{'type':'integer'},'numbers':{'type':'long'},'tag':{'type':'keyword'}}}}");
    world.body = schema_find(world.schema, SLICE_LITERAL("body"));
    world.rising = schema_find(world.schema, SLICE_LITERAL("rising"));
    world.level = schema_find(world.schema, SLICE_LITERAL("level"));
    world.numbers = schema_find(world.schema, SLICE_LITERAL("numbers"));
    world.tag = schema_find(world.schema, SLICE_LITERAL("tag"));
    for (int i = 0; i < VOCABULARY; i++)
        snprintf(world.words[i], sizeof *world.words, "w%03hu", (uint16_t)i);
    for (int i = 0; i < TAGS; i++)
        snprintf(world.tags[i], sizeof *world.tags, "t%02hu", (uint16_t)i);

    segment_builder *builders[SEGMENTS];
    for (size_t i = 0; i < SEGMENTS; i++)
        assert_ok(segment_builder_open(&builders[i], world.schema, NULL, 0, &err));
    buffer json = {0};
    for (size_t i = 0; i < ROWS; i++) {
        model_row *r = &world.rows[i];
        const size_t home = below(500) == 0 ? 2 : below(10) < 3;
        make_row(r, i, home);
        r->live = home != 1 || below(4) != 0;
        if (r->live) {
            count_words(r);
            bitmap_set(world.live[home], segment_builder_count(builders[home]));
            world.segments[home].live_count++;
        }
        buffer_clear(&json);
        add_json(&json, r);
        row stored = test_row(&world.schema, r->id, buffer_string(&json));
        stored.seq = i + 1;
        assert_ok(segment_builder_add(builders[home], &stored, &err));
    }
    for (size_t i = 0; i < SEGMENTS; i++) {
        assert_ok(segment_builder_finish(&world.segments[i].segment, builders[i], &err));
        segment_builder_close(builders[i]);
    }
    world.segments[1].live = world.live[1];
    buffer_free(&json);
    return 0;
}

static int teardown(void **state)
{
    for (size_t i = 0; i < SEGMENTS; i++)
        segment_release(world.segments[i].segment);
    arena_free(&world.memory);
    return schemas_teardown(state);
}

/* Random queries. */

static query *node(query_kind kind, const schema_field *field)
{
    query *q = query_new(&world.memory, kind, field);
    require(q != NULL);
    q->boost = below(5) == 0 ? (float)below(8) / 2.5F : 1.0F;
    return q;
}

static query_terms ascending_terms(char (*names)[8], size_t limit, size_t count)
{
    slice *items = arena_array(&world.memory, slice, count);
    require(items != NULL);
    size_t used = 0;
    for (size_t at = below(limit / 8); used < count && at < limit; at += 1 + below(6))
        items[used++] = slice_of_string(names[at]);
    return (query_terms){items, used};
}

static const query *some_term(void)
{
    query *q = node(QUERY_TERM, world.body);
    q->term.text = slice_of_string(world.words[some_word()]);
    return q;
}

static const query *some_phrase(void)
{
    query *q = node(QUERY_PHRASE, world.body);
    query_slot *slots = arena_array(&world.memory, query_slot, 3);
    require(slots != NULL);
    for (uint32_t i = 0; i < 3; i++)
        slots[i] = (query_slot){ascending_terms(world.words, 48, below(4) == 0 ? 3 : 1), i};
    q->phrase = (query_phrase){.slots = slots, .slot_count = 2 + (below(4) == 0)};
    return q;
}

static const query *some_numbers(void)
{
    const schema_field *const fields[] = {world.rising, world.level, world.numbers};
    const size_t which = below(COUNT_OF(fields));
    const int64_t span = which == 0 ? ROWS : which == 1 ? 100 : 1000;
    query *q = node(below(3) ? QUERY_NUMBER_RANGE : QUERY_NUMBERS, fields[which]);
    int64_t *items = arena_array(&world.memory, int64_t, 8);
    require(items != NULL);
    for (size_t i = 0; i < 8; i++)
        items[i] = (i ? items[i - 1] + 1 : -span / 4) + (int64_t)below((uint64_t)span / 4);
    if (q->kind == QUERY_NUMBERS)
        q->numbers = (query_numbers){items, 1 + below(8)};
    else
        q->number_range = (query_number_range){items[below(4)], items[3 + below(5)]};
    return q;
}

static const query *some_leaf(void)
{
    const bool text = below(2);
    query *q;
    switch (below(14)) {
    case 0:
        return node(QUERY_EXISTS, text ? world.numbers : world.tag);
    case 1:
        q = node(QUERY_TERMS, text ? world.body : world.tag);
        q->terms = ascending_terms(text ? world.words : world.tags, text ? VOCABULARY : TAGS, 1 + below(14));
        return q;
    case 2:
        q = node(QUERY_PREFIX, text ? world.body : world.tag);
        q->prefix = text ? slice_of(world.words[some_word()], 3) : slice_of(world.tags[below(TAGS)], 2);
        return q;
    case 3:
        q = node(QUERY_SYNONYM, world.body);
        q->terms = ascending_terms(world.words, VOCABULARY, 3);
        return q;
    case 4:
        return some_phrase();
    case 5:
    case 6:
        return some_numbers();
    case 7:
        return node(below(4) ? QUERY_ALL : QUERY_NONE, NULL);
    default:
        return some_term();
    }
}

static const query *some_query(int depth);

static void add_clauses(query_list *list, size_t count, int depth)
{
    for (size_t i = 0; i < count; i++)
        require(query_list_add(list, &world.memory, some_query(depth - 1)));
}

static const query *some_query(int depth)
{
    const uint64_t kind = depth == 0 ? 0 : below(depth == 1 ? 24 : 11);
    if (kind == 0 || kind > 10)
        return some_leaf();
    query *q = node(kind == 1 ? QUERY_CONSTANT : kind <= 3 ? QUERY_DIS_MAX : QUERY_BOOL, NULL);
    if (q->kind == QUERY_CONSTANT) {
        q->inner = some_query(depth - 1);
    } else if (q->kind == QUERY_DIS_MAX) {
        add_clauses(&q->dis_max.clauses, 2 + below(3), depth);
        q->dis_max.tie_breaker = (float)below(3) * 0.3F;
    } else {
        query_bool *b = &q->boolean;
        const bool plain_or = kind <= 6;
        add_clauses(&b->should, plain_or ? 2 + below(4) : below(4), depth);
        add_clauses(&b->must, plain_or ? 0 : below(3) + (b->should.count == 0), depth);
        add_clauses(&b->filter, !plain_or && below(3) == 0, depth);
        add_clauses(&b->must_not, !plain_or && below(3) == 0, depth);
        b->minimum_should = below(4) == 0 ? below(b->should.count + 1) : 0;
        b->minimum_should += b->minimum_should + b->must.count + b->filter.count == 0;
    }
    return q;
}

/* The naive scorer. A score of -1 is no match. */

static int number_of(slice name)
{
    int number = 0;
    for (size_t i = 1; i < name.size; i++)
        number = 10 * number + (name.data[i] - '0');
    return number;
}

static float idf_of(uint64_t holders)
{
    return (float)log(1 + ((double)(world.texts - holders) + 0.5) / ((double)holders + 0.5));
}

static float naive_bm25(const model_row *r, size_t freq, float weight)
{
    if (freq == 0)
        return -1;
    const float average = (float)((double)world.tokens / (double)world.texts);
    const float length = (float)norm_decode(norm_encode((uint32_t)r->word_count));
    const float inverse = 1.0F / (1.2F * (0.25F + 0.75F * length / average));
    return weight - weight / (1.0F + (float)freq * inverse);
}

static bool has_term(query_terms terms, int number)
{
    for (size_t i = 0; i < terms.count; i++)
        if (number_of(terms.items[i]) == number)
            return true;
    return false;
}

static float naive_text(const model_row *r, const query_slot *slots, size_t count, float boost)
{
    size_t freq = 0;
    for (size_t start = 0; start + count <= r->word_count; start++) {
        size_t agreed = 0;
        while (agreed < count && has_term(slots[agreed].terms, r->words[start + agreed]))
            agreed++;
        freq += agreed == count;
    }
    double sum = 0;
    uint64_t most = 0;
    for (size_t slot = 0; slot < count && freq > 0; slot++) {
        for (size_t i = 0; i < slots[slot].terms.count; i++) {
            const uint64_t holders = world.holders[number_of(slots[slot].terms.items[i])];
            sum += holders > 0 ? idf_of(holders) : 0;
            most = holders > most ? holders : most;
        }
    }
    return freq == 0 ? -1 : naive_bm25(r, freq, boost * (count > 1 ? (float)sum : idf_of(most)));
}

static size_t numbers_of(const int64_t **out, const model_row *r, const schema_field *field)
{
    *out = field == world.rising ? &r->rising : field == world.level ? &r->level : r->numbers;
    return field == world.numbers ? r->number_count : 1;
}

static bool term_fits(const query *q, const char *term, int number)
{
    return q->kind == QUERY_TERMS ? has_term(q->terms, number) : slice_starts_with(slice_of_string(term), q->prefix);
}

static bool naive_leaf(const query *q, const model_row *r)
{
    if (q->field == NULL)
        return q->kind == QUERY_ALL;
    if (q->field == world.tag)
        return r->tag >= 0 && (q->kind == QUERY_EXISTS || term_fits(q, world.tags[r->tag], r->tag));
    bool found = false;
    if (q->field == world.body) {
        for (size_t i = 0; i < r->word_count && !found; i++)
            found = term_fits(q, world.words[r->words[i]], r->words[i]);
        return found;
    }
    const int64_t *values;
    for (size_t i = numbers_of(&values, r, q->field); i-- > 0;) {
        for (size_t j = 0; q->kind == QUERY_NUMBERS && j < q->numbers.count; j++)
            found |= q->numbers.items[j] == values[i];
        found |= q->kind == QUERY_EXISTS || (q->kind == QUERY_NUMBER_RANGE && values[i] >= q->number_range.low &&
                                             values[i] <= q->number_range.high);
    }
    return found;
}

static float naive_score(const query *q, const model_row *r, float boost);

typedef struct clause_sum {
    size_t matched;
    double sum;
    float best;
} clause_sum;

static clause_sum naive_sum(const query_list *list, const model_row *r, float boost, bool flatten)
{
    clause_sum total = {0};
    for (size_t i = 0; i < list->count; i++) {
        const query *q = list->items[i];
        if (flatten && q->kind == QUERY_BOOL && q->boost == 1 && q->boolean.minimum_should == 1 &&
            query_child_count(q) == q->boolean.should.count) {
            const clause_sum inner = naive_sum(&q->boolean.should, r, boost, true);
            total.matched += inner.matched;
            total.sum += inner.sum;
            continue;
        }
        const float score = naive_score(q, r, boost);
        total.matched += score >= 0;
        total.sum += score >= 0 ? score : 0;
        total.best = fmaxf(total.best, score);
    }
    return total;
}

static float naive_bool(const query_bool *b, const model_row *r, float boost)
{
    const clause_sum must = naive_sum(&b->must, r, boost, false);
    if (must.matched < b->must.count || naive_sum(&b->filter, r, 1, false).matched < b->filter.count ||
        naive_sum(&b->must_not, r, 1, false).matched > 0)
        return -1;
    const clause_sum should = naive_sum(&b->should, r, boost, b->minimum_should <= 1);
    return should.matched < b->minimum_should ? -1 : (float)must.sum + (float)should.sum;
}

static float naive_score(const query *q, const model_row *r, float boost)
{
    boost *= q->boost;
    switch (q->kind) {
    case QUERY_TERM:
        return naive_text(r, &(query_slot){.terms = {&q->term.text, 1}}, 1, boost);
    case QUERY_SYNONYM:
        return naive_text(r, &(query_slot){.terms = q->terms}, 1, boost);
    case QUERY_PHRASE:
        return naive_text(r, q->phrase.slots, q->phrase.slot_count, boost);
    case QUERY_BOOL:
        return naive_bool(&q->boolean, r, boost);
    case QUERY_DIS_MAX: {
        const clause_sum all = naive_sum(&q->dis_max.clauses, r, boost, false);
        return all.matched ? (float)(all.best + (all.sum - all.best) * q->dis_max.tie_breaker) : -1;
    }
    case QUERY_CONSTANT:
        return naive_score(q->inner, r, 1) >= 0 ? boost : -1;
    default:
        return naive_leaf(q, r) ? boost : -1;
    }
}

static sort_value naive_value(const sort_key *key, const model_row *r, float score)
{
    if (key->kind != SORT_FIELD)
        return (sort_value){.number = key->kind == SORT_SCORE ? value_of_float(score) : 0,
                            .bytes = slice_of_string(r->id)};
    if (key->field == world.tag)
        return r->tag < 0 ? key->missing : (sort_value){.bytes = slice_of_string(world.tags[r->tag])};
    const int64_t *values;
    const size_t count = numbers_of(&values, r, key->field);
    int64_t chosen = values[0];
    for (size_t i = 1; i < count; i++)
        chosen = key->mode == SORT_SUM                             ? chosen + values[i]
                 : (key->mode == SORT_MAX) == (values[i] > chosen) ? values[i]
                                                                   : chosen;
    return count > 0 ? (sort_value){.number = chosen} : key->missing;
}

static int compare_hits(const void *a, const void *b, void *order)
{
    return sort_compare_hits(order, a, b);
}

static search_result naive_search(const search_spec *spec)
{
    search_result all = {.hits = arena_alloc(&world.memory, ROWS * sizeof *all.hits), .max_score = NAN};
    sort_value *values = arena_alloc(&world.memory, ROWS * spec->sort.count * sizeof *values);
    require(all.hits != NULL && values != NULL);
    for (const model_row *r = world.rows; r < world.rows + ROWS; r++) {
        const float score = r->live ? naive_score(spec->query, r, 1) : -1;
        if (score < spec->min_score || (spec->post_filter != NULL && naive_score(spec->post_filter, r, 1) < 0))
            continue;
        for (size_t i = 0; i < spec->sort.count; i++)
            values[i] = naive_value(&spec->sort.keys[i], r, score);
        all.hits[all.hit_count++] = (search_hit){.unsalted = slice_of_string(r->id), .values = values, .score = score};
        all.max_score = fmaxf(all.max_score, score);
        values += spec->sort.count;
    }
    all.total = all.hit_count;
    qsort_r(all.hits, all.hit_count, sizeof *all.hits, compare_hits, (void *)&spec->sort);
    return all;
}

/* The comparison. */

static search_result run(const search_spec *spec)
{
    executor *e;
    assert_ok(executor_open(&e, &world.memory, spec, world.segments, SEGMENTS, &err));
    const size_t first = below(SEGMENTS);
    for (size_t i = 0; i < SEGMENTS; i++)
        assert_ok(executor_add(e, &world.segments[(first + i) % SEGMENTS], &err));
    return executor_result(e);
}

static void expect(bool holds, const search_spec *spec, const char *what)
{
    if (holds)
        return;
    buffer text = {0};
    query_describe(&text, spec->query);
    check_fail(__FILE__, __LINE__, "%s differs: %s by %s, size %zu", what, buffer_string(&text), spec->sort.keys->name,
               spec->size);
}

/* The page must be the naive hits from `start` on. */
static void check_page(const search_spec *spec, const search_result *all, size_t start)
{
    const search_result got = run(spec);
    const size_t left = all->hit_count - start;
    expect(got.hit_count == (left < spec->size ? left : spec->size), spec, "the number of hits");
    expect(got.total <= all->total && (got.total == all->total || got.total >= spec->count_limit), spec, "the total");
    for (size_t i = 0; i < got.hit_count; i++) {
        expect(sort_compare_hits(&spec->sort, &got.hits[i], &all->hits[start + i]) == 0, spec, "a hit");
        expect(!spec->scores || got.hits[i].score == all->hits[start + i].score, spec, "a score");
    }
    if (spec->scores && got.hit_count > 0 && spec->after == NULL)
        expect(got.max_score == all->max_score, spec, "the best score");
}

static void check_pages(search_spec *spec)
{
    static const size_t sizes[] = {0, 1, 3, 10, 10, 10, 100, 700};
    static const uint64_t limits[] = {0, 0, 50, 3000, UINT64_MAX};
    const search_result all = naive_search(spec);
    for (int page = 0; page < 6; page++) {
        size_t start =
            page < 3 || all.hit_count == 0 ? 0 : 1 + below(page == 3 ? all.hit_count : all.hit_count / 50 + 1);
        sort_position after = start > 0 ? sort_position_of(&all.hits[start - 1]) : (sort_position){0};
        after.has_key = page != 4;
        while (start > 0 && start < all.hit_count && !sort_hit_is_after(&spec->sort, &all.hits[start], &after))
            start++;
        spec->after = start > 0 ? &after : NULL;
        spec->size = sizes[below(COUNT_OF(sizes))];
        spec->count_limit = limits[below(COUNT_OF(limits))];
        check_page(spec, &all, start);
    }
    spec->after = NULL;
}

static void check_random_searches(const char *const *orders, size_t order_count, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        arena_reset(&world.memory);
        search_spec spec = {.schema = world.schema, .query = some_query((int)below(4))};
        assert_ok(sort_parse(&spec.sort, &world.memory, &world.schema, 1, test_json(orders[below(order_count)]), &err));
        spec.scores = sort_uses_score(&spec.sort) || below(10) == 0;
        spec.post_filter = below(10) == 0 ? some_query(1) : NULL;
        spec.has_min_score = below(10) == 0;
        spec.min_score = spec.has_min_score ? (float)below(30) / 10 : 0;
        check_pages(&spec);
    }
}

static void pruned_scores_are_the_naive_ones_to_the_bit(void **state)
{
    (void)state;
    static const char *const orders[] = {"[]", "[]", "[]", "[]", "['_score','level']", "[{'_score':'asc'}]"};
    check_random_searches(orders, COUNT_OF(orders), ROUNDS / 2);
}

static void field_orders_are_the_naive_ones(void **state)
{
    (void)state;
    static const char *const orders[] = {
        "['rising']",
        "[{'rising':'desc'}]",
        "['level']",
        "[{'level':'desc'},'rising']",
        "['tag']",
        "[{'tag':'desc'},'_score']",
        "[{'tag':{'missing':'_first'}},{'_doc':'desc'}]",
        "[{'tag':{'missing':'t10x','order':'desc'}}]",
        "['numbers']",
        "[{'numbers':{'order':'desc','mode':'sum','missing':700}}]",
        "[{'numbers':{'order':'desc','missing':'_first'}},'tag']",
        "['_doc']",
        "[{'_id':'desc'}]",
    };
    check_random_searches(orders, COUNT_OF(orders), ROUNDS / 2);
}

static void bitmaps_hold_the_live_matches(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS / 10; round++) {
        arena_reset(&world.memory);
        const query *q = some_query(3);
        uint64_t found = 0;
        for (size_t i = 0; i < SEGMENTS; i++) {
            uint64_t bits[ROWS / 64 + 1] = {0};
            assert_ok(match_bitmap(bits, &(segment_scope){world.segments[i], world.schema, 0, NULL}, q, &err));
            found += bitmap_count(bits, COUNT_OF(bits));
        }
        uint64_t expected = 0;
        for (size_t i = 0; i < ROWS; i++)
            expected += world.rows[i].live && naive_score(q, &world.rows[i], 1) >= 0;
        assert_int_equal(found, expected);
    }
}

/* The frequency of a phrase in a text, both spelled one letter a word. */
static float sloppy_freq(const char *phrase, const char *text, uint32_t slop)
{
    phrase_word words[8];
    uint32_t positions[8][16];
    const size_t count = strlen(phrase);
    for (uint32_t i = 0; i < count; i++) {
        const bool repeats = strchr(phrase, phrase[i]) != strrchr(phrase, phrase[i]);
        words[i] = (phrase_word){i, repeats ? (uint32_t)phrase[i] : PHRASE_GROUP_NONE, positions[i], 0, 0};
        for (uint32_t at = 0; text[at] != '\0'; at++)
            if (text[at] == phrase[i])
                positions[i][words[i].count++] = at;
    }
    return slop > 0 ? phrase_sloppy_freq(words, count, slop, false) : phrase_exact_freq(words, count, false);
}

static void sloppy_phrases_count_by_distance(void **state)
{
    (void)state;
    assert_true(sloppy_freq("aa", "aaaa", 0) == 3);
    assert_true(sloppy_freq("ab", "axb", 1) == 0.5F);
    assert_true(sloppy_freq("ab", "ba", 1) == 0);
    assert_true(sloppy_freq("ab", "ba", 2) == 1.0F / 3);
    assert_true(sloppy_freq("ab", "abxxab", 1) == 2);
    assert_true(sloppy_freq("aa", "a", 5) == 0);
    assert_true(sloppy_freq("aa", "axa", 5) == 0.5F);
    assert_true(sloppy_freq("aba", "ab", 9) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pruned_scores_are_the_naive_ones_to_the_bit),
        cmocka_unit_test(field_orders_are_the_naive_ones),
        cmocka_unit_test(bitmaps_hold_the_live_matches),
        cmocka_unit_test(sloppy_phrases_count_by_distance),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}
