#include "store/lsm/slab.h"
#include <sys/mman.h>

enum {
    ALIGNMENT = 8,
    PAGE_BYTES = 2 << 20,
    PAGES_FROM_BYTES = 4 * PAGE_BYTES, /* A huge page can take milliseconds to get, which only a load repays. */
    ITEM_BYTES_MAX = PAGE_BYTES / 8,   /* Bounds what is left unused at the end of a page. */
};

static void unmap_page(void *page)
{
    munmap(page, PAGE_BYTES);
}

/* A huge page must be aligned, so it is cut out of twice as much. */
static bool add_page(slab *s)
{
    uint8_t *wide = mmap(NULL, 2UL * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return false;
    const size_t before = -(uintptr_t)wide % PAGE_BYTES;
    uint8_t *page = wide + before;
    if (before > 0)
        munmap(wide, before);
    munmap(page + PAGE_BYTES, PAGE_BYTES - before);
    madvise(page, PAGE_BYTES, MADV_HUGEPAGE); /* Small pages do, if there are no others. */
    if (!arena_own(&s->small, page, unmap_page))
        return false;
    s->next = page;
    s->left = PAGE_BYTES;
    return true;
}

void *slab_alloc(slab *s, size_t size)
{
    if (s->small.bytes < PAGES_FROM_BYTES || size > ITEM_BYTES_MAX)
        return arena_alloc(&s->small, size);
    const size_t padded = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (padded > s->left && !add_page(s))
        return NULL;
    s->next += padded;
    s->left -= padded;
    return s->next - padded;
}

void slab_free(slab *s)
{
    arena_free(&s->small);
    *s = (slab){0};
}
