#include "query/segments/matcher.h"
#include <stdlib.h>

/* Rooms are kept between searches: at their size, malloc would hand them back to the system and
 * fault them in again, which costs as much as a whole small search. */
static _Atomic(matcher_room *) spare_rooms[8];

static matcher_room *take_room(void)
{
    for (size_t i = 0; i < COUNT_OF(spare_rooms); i++) {
        matcher_room *room = atomic_load(&spare_rooms[i]) != NULL ? atomic_exchange(&spare_rooms[i], NULL) : NULL;
        if (room != NULL)
            return room;
    }
    return malloc(sizeof(matcher_room));
}

static void give_room(matcher_room *room)
{
    for (size_t i = 0; i < COUNT_OF(spare_rooms) && room != NULL; i++)
        if (atomic_load(&spare_rooms[i]) == NULL)
            room = atomic_exchange(&spare_rooms[i], room);
    free(room);
}

void matcher_context_enter(matcher_context *context, const segment_scope *scope, error_info *err)
{
    arena_reset(&context->memory);
    context->scope = scope;
    context->doc_count = segment_doc_count(scope->documents.segment);
    context->err = err;
}

void matcher_context_free(matcher_context *context)
{
    for (size_t i = 0; i < context->room_count && i < SPARE_DEPTHS; i++)
        give_room(context->rooms[i]);
    free((void *)context->rooms);
    arena_free(&context->deep_rooms);
    arena_free(&context->memory);
    *context = (matcher_context){0};
}

matcher_room *matcher_room_at(matcher_context *context, size_t depth)
{
    if (!array_reserve(context->rooms, context->room_capacity, depth + 1))
        return NULL;
    while (context->room_count <= depth)
        context->rooms[context->room_count++] = NULL;
    if (context->rooms[depth] == NULL)
        context->rooms[depth] =
            depth < SPARE_DEPTHS ? take_room() : arena_alloc(&context->deep_rooms, sizeof(matcher_room));
    return context->rooms[depth];
}

void matcher_bits(matcher *m, window w, uint64_t bits[WINDOW_WORDS])
{
    memset(bits, 0, window_words(w) * sizeof *bits);
    m->ops->mark(m, w, bits);
}

size_t matcher_list_by_marking(matcher *m, window w, float floor, uint32_t *docs, float *scores)
{
    (void)floor;
    (void)scores;
    uint64_t bits[WINDOW_WORDS];
    matcher_bits(m, w, bits);
    return bitmap_list(docs, bits, window_words(w), w.first);
}

static size_t with_one_score(float *scores, size_t count, float score)
{
    for (size_t i = 0; scores != NULL && i < count; i++)
        scores[i] = score;
    return count;
}

size_t matcher_list(matcher *m, window w, float floor, uint32_t *docs, float *scores)
{
    if (m->ceiling < floor)
        return 0;
    if (m->varies)
        return m->ops->list(m, w, floor, docs, scores);
    return with_one_score(scores, m->ops->list(m, w, 0, docs, NULL), m->ceiling);
}

size_t matcher_probe(matcher *m, const uint32_t *docs, size_t count, uint32_t *found, float *scores)
{
    if (count == 0)
        return 0;
    if (m->varies)
        return m->ops->probe(m, docs, count, found, scores);
    return with_one_score(scores, m->ops->probe(m, docs, count, found, NULL), m->ceiling);
}
