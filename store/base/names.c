#include "store/base/names.h"
#include "store/base/text.h"
#include <unicode/uchar.h>

enum { WORD_CHARACTERS_MAX = 64, START_CHARACTERS_LEAST = 3 };

/* The next character that counts when names are compared, folded; 0 at the end. */
static int32_t take_significant(slice *name)
{
    while (name->size > 0) {
        const int32_t character = text_take_character(name);
        if (character != '_' && character != '-' && !u_isUWhiteSpace(character))
            return u_foldCase(character, U_FOLD_CASE_DEFAULT);
    }
    return 0;
}

bool names_agree(slice a, slice b)
{
    for (;;) {
        const int32_t character = take_significant(&a);
        if (character != take_significant(&b))
            return false;
        if (character == 0)
            return true;
    }
}

typedef struct folded {
    int32_t characters[WORD_CHARACTERS_MAX];
    size_t count;
} folded;

static folded fold(const char *word)
{
    folded out = {0};
    slice rest = slice_of_string(word);
    while (out.count < WORD_CHARACTERS_MAX && (out.characters[out.count] = take_significant(&rest)) != 0)
        out.count++;
    return out;
}

static size_t least_of(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Characters added, dropped, changed, or swapped with their neighbours. */
static size_t count_edits(const folded *a, const folded *b)
{
    uint8_t edits[WORD_CHARACTERS_MAX + 1][WORD_CHARACTERS_MAX + 1] = {{0}}; /* Between their starts, by length. */
    for (size_t i = 0; i <= a->count; i++) {
        for (size_t j = 0; j <= b->count; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0)
                best = least_of(least_of(edits[i - 1][j], edits[i][j - 1]) + 1,
                                edits[i - 1][j - 1] + (size_t)(a->characters[i - 1] != b->characters[j - 1]));
            if (i > 1 && j > 1 && a->characters[i - 1] == b->characters[j - 2] &&
                a->characters[i - 2] == b->characters[j - 1])
                best = least_of(best, edits[i - 2][j - 2] + 1U);
            edits[i][j] = (uint8_t)best;
        }
    }
    return edits[a->count][b->count];
}

void suggestion_offer(suggestion *s, const char *word)
{
    const folded typed = fold(s->typed), known = fold(word);
    const size_t edits = count_edits(&typed, &known);
    const bool is_slip = edits <= 1 + (typed.count - (typed.count > 0)) / 4 && edits < typed.count;
    const bool is_start = typed.count >= START_CHARACTERS_LEAST &&
                          memcmp(typed.characters, known.characters, typed.count * sizeof *typed.characters) == 0;
    if ((is_slip || is_start) && (s->best == NULL || edits < s->edits))
        *s = (suggestion){s->typed, word, edits};
}
