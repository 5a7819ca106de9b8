#include "query/segments/floor.h"

enum { SIZE_MAX_FLOORED = 128, READ_PER_HIT = 24 };

static matcher *strongest_part(const matcher *root, size_t size)
{
    matcher *best = NULL;
    for (size_t i = 0; i < root->parts.count; i++) {
        matcher *part = root->parts.items[i];
        if (part->varies && !part->slow && part->least >= size && (best == NULL || part->ceiling > best->ceiling))
            best = part;
    }
    return best;
}

/* `best` descends, and the score is above its last. */
static void insert(float *best, size_t size, float score)
{
    size_t at = size - 1;
    for (; at > 0 && best[at - 1] < score; at--)
        best[at] = best[at - 1];
    best[at] = score;
}

first_floor floor_find(const matcher *root, const matcher_context *context, matcher_room *room, size_t size,
                       float known)
{
    matcher *part = size <= SIZE_MAX_FLOORED ? strongest_part(root, size) : NULL;
    if (part == NULL || known > 0)
        return (first_floor){known, part != NULL ? part->cost : root->cost};
    const uint64_t reach = (uint64_t)READ_PER_HIT * size * context->doc_count / part->least;
    const uint32_t end = (reach | 63) < context->doc_count ? (uint32_t)(reach | 63) + 1 : context->doc_count;
    float best[SIZE_MAX_FLOORED] = {0};
    for (uint32_t doc = matcher_peek(part, 0); doc < end;) {
        const window w = window_at(doc, WINDOW_DOCS, end);
        const size_t count = matcher_list(part, w, 0, room->docs, room->scores);
        for (size_t i = 0; i < count; i++)
            if (room->scores[i] > best[size - 1] && live_segment_has(&context->scope->documents, room->docs[i]))
                insert(best, size, room->scores[i]);
        doc = matcher_peek(part, w.end);
    }
    matcher_rewind(part);
    return (first_floor){best[size - 1], part->cost};
}
