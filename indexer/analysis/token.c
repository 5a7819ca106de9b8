#include "indexer/analysis/token.h"
#include "indexer/analysis/stemming.h"
#include <stdlib.h>

void token_list_swap(token_list *list, size_t count)
{
    token *const items = list->items;
    const size_t capacity = list->capacity;
    list->items = list->spare;
    list->capacity = list->spare_capacity;
    list->count = count;
    list->spare = items;
    list->spare_capacity = capacity;
}

void token_list_free(token_list *list)
{
    free(list->items);
    free(list->spare);
    arena_free(&list->terms);
    stemmers_free(list->stemmers);
    *list = (token_list){0};
}
