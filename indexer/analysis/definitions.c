#include "indexer/analysis/definitions.h"
#include "indexer/analysis/built_in.h"
#include "indexer/analysis/stemming.h"

/* A tokenizer or filter is given by a built-in name, by a name from the settings, or inline. */
typedef struct part {
    const char *type;
    json_object *options; /* NULL for a built-in name. */
} part;

static status find_part(part *out, json_object *reference, json_object *analysis, const char *section, error_info *err)
{
    *out = (part){.options = reference};
    if (json_object_is_type(reference, json_type_string)) {
        out->type = json_object_get_string(reference);
        out->options = json_member(json_member(analysis, section), out->type);
        if (out->options == NULL)
            return STATUS_OK;
        out->type = NULL;
    }
    const status rc = json_option_string(&out->type, json_member(out->options, "type"), "type", err);
    if (rc != STATUS_OK)
        return rc;
    return out->type != NULL ? STATUS_OK : error_set(err, STATUS_INVALID, "a %s must have a [type]", section);
}

static status check_options(const part *p, const char *const *known, error_info *err)
{
    return p->options != NULL ? json_check_keys(p->options, p->type, known, err) : STATUS_OK;
}

#define OPTIONS(...) ((const char *const[]){"type", __VA_ARGS__})

static status read_flag(bool *out, const part *p, const char *name, error_info *err)
{
    return json_option_bool(out, json_member(p->options, name), name, err);
}

static status read_token_length(tokenizer *out, const part *p, error_info *err)
{
    enum { TOKEN_UNITS_MAX = 8191 }; /* So that a term fits Lucene's 32,766 bytes, even once folded. */
    int64_t units = out->max_units;
    const status rc = json_option_int(&units, json_member(p->options, "max_token_length"), "max_token_length", 1,
                                      TOKEN_UNITS_MAX, err);
    out->max_units = (uint32_t)units;
    return rc;
}

static status define_tokenizer(tokenizer *out, const part *p, error_info *err)
{
    static const struct {
        const char *name;
        tokenizer_kind kind;
        bool has_length;
    } known[] = {{"standard", TOKENIZER_STANDARD, true},
                 {"whitespace", TOKENIZER_WHITESPACE, true},
                 {"letter", TOKENIZER_LETTER, false},
                 {"lowercase", TOKENIZER_LETTER, false},
                 {"keyword", TOKENIZER_KEYWORD, false}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(p->type, known[i].name) != 0)
            continue;
        *out = (tokenizer){known[i].kind, TOKEN_UNITS_DEFAULT, strcmp(p->type, "lowercase") == 0};
        const status rc = check_options(p, OPTIONS(known[i].has_length ? "max_token_length" : NULL, NULL), err);
        return rc == STATUS_OK ? read_token_length(out, p, err) : rc;
    }
    return error_set(err, STATUS_INVALID,
                     "tokenizer [%s] is not supported; use standard, whitespace, letter, lowercase or keyword",
                     p->type);
}

static void release_words(void *table)
{
    intern_free(table);
}

static status add_stop_word(intern_table *table, slice word, bool ignore_case, arena *memory, error_info *err)
{
    if ((ignore_case && !term_lowercase(&word, memory)) || intern_add(table, word) == INTERN_NONE)
        return error_no_memory(err);
    return STATUS_OK;
}

/* Leaves *out alone if `words` is NULL. */
static status read_stop_words(stop_words *out, arena *memory, json_object *words, error_info *err)
{
    if (words == NULL)
        return STATUS_OK;
    intern_table *table = arena_new(memory, intern_table);
    if (table == NULL || !arena_own(memory, table, release_words))
        return error_no_memory(err);
    *out = (stop_words){.table = table, .ignore_case = out->ignore_case};
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < json_list_count(words); i++) {
        json_object *item = json_list_at(words, i);
        if (!json_object_is_type(item, json_type_string))
            return error_set(err, STATUS_INVALID, "[stopwords] must hold strings");
        const slice word = json_text(item);
        if (slice_is(word, "_english_")) {
            for (size_t n = 0; rc == STATUS_OK && n < stop_words_english.listed_count; n++)
                rc = add_stop_word(table, slice_of_string(stop_words_english.listed[n]), false, memory, err);
        } else if (word.size < 3 || word.data[0] != '_' || word.data[word.size - 1] != '_') {
            rc = add_stop_word(table, word, out->ignore_case, memory, err);
        } else if (!slice_is(word, "_none_")) {
            rc = error_set(err, STATUS_INVALID, "stop word list [%.*s] is not supported; list the words",
                           SLICE_ARGS(word));
        }
    }
    return rc;
}

static status define_stop(token_filter *out, arena *memory, const part *p, error_info *err)
{
    *out = (token_filter){.kind = FILTER_STOP, .stop = stop_words_english};
    status rc = check_options(p, OPTIONS("stopwords", "ignore_case", NULL), err);
    if (rc == STATUS_OK)
        rc = read_flag(&out->stop.ignore_case, p, "ignore_case", err);
    return rc == STATUS_OK ? read_stop_words(&out->stop, memory, json_member(p->options, "stopwords"), err) : rc;
}

static status define_stemmer(token_filter *out, const part *p, error_info *err)
{
    /* The languages for which OpenSearch runs Snowball's stemmer too, and not one of Lucene's own. */
    static const char *const snowball[] = {"armenian", "basque",     "catalan",   "danish",     "dutch",
                                           "finnish",  "french",     "german",    "hungarian",  "irish",
                                           "italian",  "lithuanian", "norwegian", "portuguese", "romanian",
                                           "russian",  "spanish",    "swedish",   "turkish"};
    const char *name = "english";
    status rc = check_options(p, OPTIONS("language", "name", NULL), err);
    if (rc == STATUS_OK)
        rc = json_option_string(&name, json_member(p->options, "name"), "name", err);
    if (rc == STATUS_OK)
        rc = json_option_string(&name, json_member(p->options, "language"), "language", err);
    if (rc != STATUS_OK)
        return rc;
    if (strcmp(name, "possessive_english") == 0) {
        *out = (token_filter){.kind = FILTER_POSSESSIVE};
        return STATUS_OK;
    }
    *out = (token_filter){.kind = FILTER_SNOWBALL};
    if (strcmp(name, "english") == 0 || strcmp(name, "porter") == 0)
        *out = (token_filter){.kind = FILTER_PORTER, .language = stemmer_language("porter")};
    else if (strcmp(name, "porter2") == 0)
        out->language = stemmer_language("english");
    for (size_t i = 0; i < COUNT_OF(snowball); i++) {
        if (strcmp(name, snowball[i]) == 0)
            out->language = stemmer_language(name);
    }
    return out->language != NULL ? STATUS_OK : error_set(err, STATUS_INVALID, "stemmer [%s] is not supported", name);
}

static status define_bigram(token_filter *out, const part *p, error_info *err)
{
    static const char *const scripts[] = {"han", "hiragana", "katakana", "hangul", NULL};
    *out = (token_filter){.kind = FILTER_CJK_BIGRAM};
    status rc = check_options(p, OPTIONS("output_unigrams", "ignored_scripts", NULL), err);
    json_object *ignored = json_member(p->options, "ignored_scripts");
    for (size_t i = 0; rc == STATUS_OK && i < json_list_count(ignored); i++) {
        int script = 0;
        rc = json_option_choice(&script, json_list_at(ignored, i), "ignored_scripts", scripts, err);
        out->ignored_types |= 1U << (TOKEN_IDEOGRAPHIC + script);
    }
    return rc == STATUS_OK ? read_flag(&out->keep_input, p, "output_unigrams", err) : rc;
}

static status define_filter(token_filter *out, arena *memory, const part *p, error_info *err)
{
    if (strcmp(p->type, "stop") == 0)
        return define_stop(out, memory, p, err);
    if (strcmp(p->type, "stemmer") == 0 || strcmp(p->type, "porter_stem") == 0)
        return define_stemmer(out, p, err);
    if (strcmp(p->type, "cjk_bigram") == 0)
        return define_bigram(out, p, err);
    if (strcmp(p->type, "asciifolding") == 0) {
        *out = (token_filter){.kind = FILTER_ASCII_FOLDING};
        const status rc = check_options(p, OPTIONS("preserve_original", NULL), err);
        return rc == STATUS_OK ? read_flag(&out->keep_input, p, "preserve_original", err) : rc;
    }
    const bool is_lowercase = strcmp(p->type, "lowercase") == 0;
    if (!is_lowercase && strcmp(p->type, "cjk_width") != 0)
        return error_set(err, STATUS_INVALID,
                         "filter [%s] is not supported; use lowercase, asciifolding, stop, stemmer, porter_stem, "
                         "cjk_width or cjk_bigram",
                         p->type);
    *out = (token_filter){.kind = is_lowercase ? FILTER_LOWERCASE : FILTER_CJK_WIDTH};
    return check_options(p, OPTIONS(NULL), err);
}

static status add_filter(analyzer *out, arena *memory, json_object *reference, json_object *analysis, error_info *err)
{
    if (out->filter_count == ANALYZER_FILTERS_MAX)
        return error_set(err, STATUS_INVALID, "an analyzer has at most %d filters", ANALYZER_FILTERS_MAX);
    part p;
    token_filter *filter = &out->filters[out->filter_count];
    status rc = find_part(&p, reference, analysis, "filter", err);
    if (rc == STATUS_OK)
        rc = define_filter(filter, memory, &p, err);
    if (rc != STATUS_OK)
        return rc;
    if (filter->kind == FILTER_LOWERCASE && out->filter_count == 0)
        out->tokenizer.lowercase = true;
    else
        out->filter_count++;
    return STATUS_OK;
}

static status define_custom(analyzer *out, arena *memory, const part *whole, json_object *analysis, error_info *err)
{
    *out = (analyzer){0};
    status rc = check_options(whole, OPTIONS("tokenizer", "filter", "char_filter", NULL), err);
    if (rc != STATUS_OK)
        return rc;
    if (json_list_count(json_member(whole->options, "char_filter")) > 0)
        return error_set(err, STATUS_INVALID, "[char_filter] is not supported");
    json_object *reference = json_member(whole->options, "tokenizer"), *filters = json_member(whole->options, "filter");
    if (reference == NULL)
        return error_set(err, STATUS_INVALID, "must specify either an analyzer type, or a tokenizer");
    part p;
    rc = find_part(&p, reference, analysis, "tokenizer", err);
    if (rc == STATUS_OK)
        rc = define_tokenizer(&out->tokenizer, &p, err);
    for (size_t i = 0; rc == STATUS_OK && i < json_list_count(filters); i++)
        rc = add_filter(out, memory, json_list_at(filters, i), analysis, err);
    return rc;
}

/* A built-in analyzer with other stop words, or another token length. */
static status define_variant(analyzer *out, arena *memory, const part *p, error_info *err)
{
    const analyzer *base = analyzer_built_in(p->type);
    if (base == NULL)
        return error_set(err, STATUS_INVALID, "analyzer type [%s] is not supported", p->type);
    *out = *base;
    const bool is_standard = strcmp(base->name, "standard") == 0;
    json_object *words = json_member(p->options, "stopwords");
    if (is_standard && words != NULL)
        out->filters[out->filter_count++].kind = FILTER_STOP;
    token_filter *stop = NULL;
    for (size_t i = 0; i < out->filter_count; i++)
        stop = out->filters[i].kind == FILTER_STOP ? &out->filters[i] : stop;
    const bool has_length = is_standard || base->tokenizer.kind == TOKENIZER_WHITESPACE;
    status rc =
        check_options(p, OPTIONS(stop ? "stopwords" : "type", has_length ? "max_token_length" : NULL, NULL), err);
    if (rc == STATUS_OK && stop != NULL)
        rc = read_stop_words(&stop->stop, memory, words, err);
    return rc == STATUS_OK ? read_token_length(&out->tokenizer, p, err) : rc;
}

status analyzer_define(analyzer *out, arena *memory, json_object *definition, json_object *analysis, error_info *err)
{
    part p = {"custom", definition};
    const status rc = json_option_string(&p.type, json_member(definition, "type"), "type", err);
    if (rc != STATUS_OK)
        return rc;
    if (strcmp(p.type, "custom") == 0)
        return define_custom(out, memory, &p, analysis, err);
    return define_variant(out, memory, &p, err);
}

static status check_section(arena *memory, json_object *analysis, const char *section, error_info *err)
{
    json_object *definitions = json_member(analysis, section);
    if (definitions == NULL)
        return STATUS_OK;
    if (!json_object_is_type(definitions, json_type_object))
        return error_set(err, STATUS_INVALID, "[analysis.%s] must be an object", section);
    json_object_object_foreach (definitions, name, definition) {
        part p;
        analyzer unused;
        status rc = find_part(&p, definition, NULL, section, err);
        if (rc == STATUS_OK)
            rc = strcmp(section, "filter") == 0 ? define_filter(unused.filters, memory, &p, err)
                                                : define_tokenizer(&unused.tokenizer, &p, err);
        if (rc != STATUS_OK)
            return error_prefix(err, "%s [%s]", section, name);
    }
    return STATUS_OK;
}

status analysis_check_parts(arena *memory, json_object *analysis, error_info *err)
{
    const status rc = check_section(memory, analysis, "tokenizer", err);
    return rc == STATUS_OK ? check_section(memory, analysis, "filter", err) : rc;
}
