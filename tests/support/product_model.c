#include "tests/support/product_model.h"
#include <inttypes.h>

enum { WORDS = 6, TAGS = 4, N_SPAN = 9, QUARTER_SPAN = 21 };
static const char *const WORD_TEXTS[WORDS] = {"red", "green", "blue", "fox", "dog", "bird"};

bool model_is_live(const model_table *t, int number)
{
    const model_row *row = &t->rows[number];
    return row->seq != 0 && (!t->has_ttl || row->written_ms + MODEL_TTL_MS > t->now_ms);
}

int64_t model_time(int number)
{
    return INT64_C(1600000000000) + 1000 * (number % MODEL_TIMES);
}

int model_row_at(const model_table *t, int rank)
{
    if (t->key == MODEL_KEY_ID)
        return rank;
    if (t->key == MODEL_KEY_DEV_FIRST)
        return rank / MODEL_TIMES * MODEL_TIMES + MODEL_TIMES - 1 - rank % MODEL_TIMES;
    return rank % MODEL_DEVS * MODEL_TIMES + MODEL_TIMES - 1 - rank / MODEL_DEVS;
}

void model_add_definition(buffer *out, const model_table *t, const char *bloom, const char *more_settings)
{
    static const char *const rowkeys[] = {
        [MODEL_KEY_ID] = "",
        [MODEL_KEY_DEV_FIRST] = "'rowkey':{'parts':['dev','ts desc'],'salt':{'buckets':4,'on':['dev']}},",
        [MODEL_KEY_TIME_FIRST] =
            "'rowkey':{'style':'text','parts':['ts desc','dev'],'salt':{'buckets':5,'on':['dev'],'hash':'java'}},"};
    buffer_printf(out,
                  "{'settings':{%s%s%s'families':{'d':{'bloom':'%s'},'x':{'bloom':'%s'},'y':{'bloom':'rowcol'}}},"
                  "'mappings':{'properties':{'dev':{'type':'keyword'},'ts':{'type':'date'},'n':{'type':'long'},"
                  "'price':{'type':'double'},'msg':{'type':'text'},'tag':{'type':'keyword','column':'x:tag'}}}}",
                  more_settings, rowkeys[t->key], t->has_ttl ? "'ttl':'60s'," : "", bloom, bloom);
}

void model_add_id(buffer *out, const model_table *t, int number)
{
    if (t->key == MODEL_KEY_TIME_FIRST)
        buffer_printf(out, "%" PRId64 "|d%d", model_time(number), number / MODEL_TIMES);
    else
        buffer_printf(out, "d%d|%" PRId64, number / MODEL_TIMES, model_time(number));
}

static void add_words(buffer *out, const int *words, int count)
{
    for (int i = 0; i < count; i++)
        buffer_printf(out, "%s%s", i > 0 ? " " : "", WORD_TEXTS[words[i]]);
}

void model_add_fields(buffer *out, const model_table *t, int number, unsigned fields, bool as_cells)
{
    const char *d = as_cells ? "d:" : "";
    model_row row = t->rows[number];
    row.present &= fields;
    buffer_printf(out, "{'%sdev':'d%d','%sts':%" PRId64, d, number / MODEL_TIMES, d, model_time(number));
    if (model_has(&row, MODEL_N) && row.n_count == 1)
        buffer_printf(out, ",'%sn':%d", d, row.n[0]);
    else if (model_has(&row, MODEL_N))
        buffer_printf(out, ",'%sn':[%d,%d]", d, row.n[0], row.n[1]);
    if (model_has(&row, MODEL_PRICE))
        buffer_printf(out, ",'%sprice':%.2f", d, row.quarters / 4.0);
    if (model_has(&row, MODEL_MSG)) {
        buffer_printf(out, ",'%smsg':'", d);
        add_words(out, row.words, row.word_count);
        buffer_add_u8(out, '\'');
    }
    if (model_has(&row, MODEL_TAG))
        buffer_printf(out, ",'%stag':'t%d'", as_cells ? "x:" : "", row.tag);
    if (model_has(&row, MODEL_RAW) && as_cells)
        buffer_printf(out, ",'y:raw':'r%d'", row.raw);
    buffer_add_u8(out, '}');
}

static int below(rng *r, int limit)
{
    return (int)rng_below(r, (uint64_t)limit);
}

static int around_zero(rng *r, int span)
{
    return below(r, span) - span / 2;
}

void model_randomise(model_row *row, unsigned fields, rng *r)
{
    const model_row chosen = {.present = fields};
    row->present |= fields;
    if (model_has(&chosen, MODEL_N)) {
        row->n_count = rng_one_in(r, 5) ? 2 : 1;
        row->n[0] = around_zero(r, N_SPAN);
        row->n[1] = row->n_count == 2 ? around_zero(r, N_SPAN) : row->n[0];
    }
    if (model_has(&chosen, MODEL_PRICE))
        row->quarters = around_zero(r, QUARTER_SPAN);
    if (model_has(&chosen, MODEL_MSG)) {
        row->word_count = 1 + below(r, COUNT_OF(row->words));
        for (int i = 0; i < row->word_count; i++)
            row->words[i] = below(r, WORDS);
    }
    if (model_has(&chosen, MODEL_TAG))
        row->tag = below(r, TAGS);
    if (model_has(&chosen, MODEL_RAW))
        row->raw = below(r, 100);
}

typedef enum leaf_kind {
    LEAF_ALL,
    LEAF_IDS,
    LEAF_DEV,
    LEAF_DEVS,
    LEAF_DEV_RANGE,
    LEAF_TIME,
    LEAF_TIME_RANGE,
    LEAF_N,
    LEAF_N_RANGE,
    LEAF_PRICE_RANGE,
    LEAF_TAG,
    LEAF_TAG_PREFIX,
    LEAF_EXISTS,
    LEAF_ANY_WORD,
    LEAF_ALL_WORDS,
    LEAF_PHRASE,
    LEAF_KINDS,
} leaf_kind;

/* A clause on one field. `a` and `b` are its two values, or its bounds, of which the lower is inclusive. */
typedef struct leaf {
    leaf_kind kind;
    int a, b;
} leaf;

static leaf random_leaf(rng *r)
{
    const leaf_kind kind = (leaf_kind)below(r, LEAF_KINDS);
    static const int spans[LEAF_KINDS] = {[LEAF_ALL] = 1,
                                          [LEAF_IDS] = MODEL_ROWS,
                                          [LEAF_DEV] = MODEL_DEVS,
                                          [LEAF_DEVS] = MODEL_DEVS,
                                          [LEAF_DEV_RANGE] = MODEL_DEVS,
                                          [LEAF_TIME] = MODEL_TIMES,
                                          [LEAF_TIME_RANGE] = MODEL_TIMES,
                                          [LEAF_N] = N_SPAN,
                                          [LEAF_N_RANGE] = N_SPAN,
                                          [LEAF_PRICE_RANGE] = QUARTER_SPAN,
                                          [LEAF_TAG] = TAGS,
                                          [LEAF_TAG_PREFIX] = 1,
                                          [LEAF_EXISTS] = MODEL_RAW,
                                          [LEAF_ANY_WORD] = WORDS,
                                          [LEAF_ALL_WORDS] = WORDS,
                                          [LEAF_PHRASE] = WORDS};
    const int shift = kind >= LEAF_N && kind <= LEAF_PRICE_RANGE ? spans[kind] / 2 : 0;
    leaf l = {.kind = kind, .a = below(r, spans[kind]) - shift};
    l.b = below(r, spans[kind]) - shift;
    return l.a > l.b && !rng_one_in(r, 4) ? (leaf){kind, l.b, l.a} : l;
}

static void add_leaf(buffer *out, const model_table *t, leaf l)
{
    static const char *const names[] = {
        [MODEL_N] = "n", [MODEL_PRICE] = "price", [MODEL_MSG] = "msg", [MODEL_TAG] = "tag"};
    switch (l.kind) {
    case LEAF_IDS:
        buffer_add_string(out, "{'ids':{'values':['");
        model_add_id(out, t, l.a);
        buffer_add_string(out, "','");
        model_add_id(out, t, l.b);
        buffer_add_string(out, "']}}");
        break;
    case LEAF_DEV:
        buffer_printf(out, "{'term':{'dev':'d%d'}}", l.a);
        break;
    case LEAF_DEVS:
        buffer_printf(out, "{'terms':{'dev':['d%d','d%d']}}", l.a, l.b);
        break;
    case LEAF_DEV_RANGE:
        buffer_printf(out, "{'range':{'dev':{'gte':'d%d','lt':'d%d'}}}", l.a, l.b);
        break;
    case LEAF_TIME:
        buffer_printf(out, "{'term':{'ts':%" PRId64 "}}", model_time(l.a));
        break;
    case LEAF_TIME_RANGE:
        buffer_printf(out, "{'range':{'ts':{'gte':%" PRId64 ",'lt':%" PRId64 "}}}", model_time(l.a), model_time(l.b));
        break;
    case LEAF_N:
        buffer_printf(out, "{'term':{'n':%d}}", l.a);
        break;
    case LEAF_N_RANGE:
        buffer_printf(out, "{'range':{'n':{'gt':%d,'lte':%d}}}", l.a - 1, l.b - 1);
        break;
    case LEAF_PRICE_RANGE:
        buffer_printf(out, "{'range':{'price':{'gte':%.2f,'lt':%.2f}}}", l.a / 4.0, l.b / 4.0);
        break;
    case LEAF_TAG:
        buffer_printf(out, "{'term':{'tag':'t%d'}}", l.a);
        break;
    case LEAF_TAG_PREFIX:
        buffer_add_string(out, "{'prefix':{'tag':'t'}}");
        break;
    case LEAF_EXISTS:
        buffer_printf(out, "{'exists':{'field':'%s'}}", names[l.a]);
        break;
    case LEAF_ANY_WORD:
        buffer_printf(out, "{'match':{'msg':'%s %s'}}", WORD_TEXTS[l.a], WORD_TEXTS[l.b]);
        break;
    case LEAF_ALL_WORDS:
        buffer_printf(out, "{'match':{'msg':{'query':'%s %s','operator':'and'}}}", WORD_TEXTS[l.a], WORD_TEXTS[l.b]);
        break;
    case LEAF_PHRASE:
        buffer_printf(out, "{'match_phrase':{'msg':'%s %s'}}", WORD_TEXTS[l.a], WORD_TEXTS[l.b]);
        break;
    default:
        buffer_add_string(out, "{'match_all':{}}");
    }
}

static bool text_matches(const model_row *row, leaf l)
{
    bool has_a = false, has_b = false, has_phrase = false;
    for (int i = 0; model_has(row, MODEL_MSG) && i < row->word_count; i++) {
        has_a |= row->words[i] == l.a;
        has_b |= row->words[i] == l.b;
        has_phrase |= i > 0 && row->words[i - 1] == l.a && row->words[i] == l.b;
    }
    return l.kind == LEAF_ANY_WORD ? has_a || has_b : l.kind == LEAF_ALL_WORDS ? has_a && has_b : has_phrase;
}

static bool within(leaf l, int value)
{
    return l.a <= value && value < l.b;
}

static bool leaf_matches(const model_row *row, int number, leaf l)
{
    const int dev = number / MODEL_TIMES, time = number % MODEL_TIMES;
    switch (l.kind) {
    case LEAF_ALL:
        return true;
    case LEAF_IDS:
        return number == l.a || number == l.b;
    case LEAF_DEV:
        return dev == l.a;
    case LEAF_DEVS:
        return dev == l.a || dev == l.b;
    case LEAF_DEV_RANGE:
        return within(l, dev);
    case LEAF_TIME:
        return time == l.a;
    case LEAF_TIME_RANGE:
        return within(l, time);
    case LEAF_N:
        return model_has(row, MODEL_N) && (row->n[0] == l.a || row->n[1] == l.a);
    case LEAF_N_RANGE:
        return model_has(row, MODEL_N) && (within(l, row->n[0]) || within(l, row->n[1]));
    case LEAF_PRICE_RANGE:
        return model_has(row, MODEL_PRICE) && within(l, row->quarters);
    case LEAF_TAG:
        return model_has(row, MODEL_TAG) && row->tag == l.a;
    case LEAF_TAG_PREFIX:
        return model_has(row, MODEL_TAG);
    case LEAF_EXISTS:
        return model_has(row, (model_field)l.a);
    default:
        return text_matches(row, l);
    }
}

/* Appends up to two clauses, adds to hits[n] how many of them row n matches, and returns how many there are. */
static int add_clauses(buffer *out, int hits[MODEL_ROWS], const char *name, const model_table *t, rng *r, int depth)
{
    const int count = rng_one_in(r, 2) ? 0 : 1 + below(r, 2);
    buffer_printf(out, "'%s':[", name);
    for (int i = 0; i < count; i++) {
        buffer_add_string(out, i > 0 ? "," : "");
        const model_matches clause = model_add_query(out, t, r, depth - 1);
        for (int number = 0; number < MODEL_ROWS; number++)
            hits[number] += clause.of[number];
    }
    buffer_add_string(out, "],");
    return count;
}

model_matches model_add_query(buffer *out, const model_table *t, rng *r, int depth)
{
    model_matches matches;
    if (depth == 0 || rng_one_in(r, 3)) {
        const leaf l = random_leaf(r);
        add_leaf(out, t, l);
        for (int number = 0; number < MODEL_ROWS; number++)
            matches.of[number] = leaf_matches(&t->rows[number], number, l);
        return matches;
    }
    int required[MODEL_ROWS] = {0}, optional[MODEL_ROWS] = {0}, excluded[MODEL_ROWS] = {0};
    buffer_add_string(out, "{'bool':{");
    const int required_count = add_clauses(out, required, rng_one_in(r, 2) ? "must" : "filter", t, r, depth);
    const int optional_count = add_clauses(out, optional, "should", t, r, depth);
    if (rng_one_in(r, 2))
        add_clauses(out, excluded, "must_not", t, r, 1);
    int least = optional_count > 0 && required_count == 0;
    if (optional_count > 0 && rng_one_in(r, 3)) {
        least = 1 + below(r, optional_count);
        buffer_printf(out, "'minimum_should_match':%d,", least);
    }
    buffer_add_string(out, "'boost':1}}");
    for (int number = 0; number < MODEL_ROWS; number++)
        matches.of[number] = required[number] == required_count && optional[number] >= least && excluded[number] == 0;
    return matches;
}
