#include "store/lsm/file_cursor.h"
#include "store/lsm/catalog.h"

void file_cursor_clear(file_cursor *cursor)
{
    block_release(cursor->block);
    cursor->block = NULL;
}

static status enter_block(file_cursor *cursor, sorted_file *file, uint32_t position, block_purpose purpose,
                          block_reader *reader, error_info *err)
{
    if (cursor->block != NULL && cursor->file == file && cursor->position == position)
        return STATUS_OK;
    file_cursor_clear(cursor);
    cursor->file = file;
    cursor->position = position;
    return sorted_file_read(file, &cursor->block, lsm_catalog_number(file->catalog, position), purpose, reader, err);
}

static status enter_block_of(file_cursor *cursor, sorted_file *file, slice key, block_purpose purpose,
                             block_reader *reader, error_info *err)
{
    if (cursor->block != NULL && cursor->file == file && block_spans(cursor->block, key))
        return STATUS_OK;
    const status rc = sorted_file_need_catalog(file, err);
    if (rc != STATUS_OK)
        return rc;
    return enter_block(cursor, file, lsm_catalog_locate(file->catalog, key, false), purpose, reader, err);
}

status file_cursor_find(file_cursor *cursor, sorted_file *file, slice key, uint64_t key_hash, block_reader *reader,
                        error_info *err)
{
    const status rc = enter_block_of(cursor, file, key, BLOCK_FOR_KEY, reader, err);
    if (rc != STATUS_OK)
        return rc;
    return block_find(cursor->block, &cursor->value, key, key_hash) ? STATUS_OK : STATUS_NOT_FOUND;
}

static status land(file_cursor *cursor, uint32_t entry)
{
    cursor->entry = entry;
    block_read(cursor->block, entry, &cursor->key, &cursor->value);
    return STATUS_OK;
}

static uint32_t next_position(uint32_t position, const traversal *pass)
{
    return pass->reverse ? position - 1 : position + 1;
}

static bool comes_before(uint32_t position, uint32_t other, const traversal *pass)
{
    return pass->reverse ? position > other : position < other;
}

static uint32_t last_position(file_cursor *cursor, const traversal *pass)
{
    const file_catalog *catalog = cursor->file->catalog;
    if (cursor->last_position != UINT32_MAX)
        return cursor->last_position;
    const slice end = pass->reverse ? pass->range.low : pass->range.high;
    const uint32_t unbounded = pass->reverse ? 0 : catalog->separators.count - 1;
    return cursor->last_position = end.size > 0 ? lsm_catalog_locate(catalog, end, !pass->reverse) : unbounded;
}

static status enter_next_block(file_cursor *cursor, const traversal *pass, block_reader *reader, error_info *err)
{
    if (!comes_before(cursor->position, last_position(cursor, pass), pass))
        return STATUS_DONE;
    const status rc = enter_block(cursor, cursor->file, next_position(cursor->position, pass),
                                  pass->reverse ? BLOCK_FOR_PREVIOUS : BLOCK_FOR_NEXT, reader, err);
    return rc != STATUS_OK ? rc : land(cursor, pass->reverse ? cursor->block->entry_count - 1 : 0);
}

status file_cursor_seek(file_cursor *cursor, sorted_file *file, const traversal *pass, block_reader *reader,
                        error_info *err)
{
    const bool from_end = pass->reverse && pass->range.high.size == 0;
    const slice start = from_end ? file->summary.last_key : pass->reverse ? pass->range.high : pass->range.low;
    cursor->last_position = UINT32_MAX;
    const status rc = enter_block_of(cursor, file, start, BLOCK_FOR_SEEK, reader, err);
    if (rc != STATUS_OK)
        return rc;
    const uint32_t count = cursor->block->entry_count;
    const uint32_t bound = from_end ? count : block_lower_bound(cursor->block, start);
    if (bound == (pass->reverse ? 0 : count))
        return enter_next_block(cursor, pass, reader, err);
    return land(cursor, pass->reverse ? bound - 1 : bound);
}

static bool at_block_end(const file_cursor *cursor, const traversal *pass)
{
    return cursor->block == NULL || cursor->entry == (pass->reverse ? 0 : cursor->block->entry_count - 1);
}

status file_cursor_step(file_cursor *cursor, const traversal *pass, block_reader *reader, error_info *err)
{
    if (at_block_end(cursor, pass))
        return enter_next_block(cursor, pass, reader, err);
    return land(cursor, pass->reverse ? cursor->entry - 1 : cursor->entry + 1);
}

uint64_t file_cursor_pass_blocks(file_cursor *cursor, const traversal *pass, const slice *bound, uint64_t limit)
{
    if (!at_block_end(cursor, pass))
        return 0;
    const file_catalog *catalog = cursor->file->catalog;
    /* The first block that may have keys beyond the range or the bound. */
    uint32_t end = last_position(cursor, pass);
    const uint32_t of_bound = bound != NULL ? lsm_catalog_locate(catalog, *bound, false) : end;
    end = comes_before(of_bound, end, pass) ? of_bound : end;
    uint64_t passed = 0;
    while (comes_before(cursor->position, end, pass) && next_position(cursor->position, pass) != end) {
        const uint32_t position = next_position(cursor->position, pass);
        const block_slot *slot = &catalog->slots[lsm_catalog_number(catalog, position)];
        if (slot->has_tombstones || slot->entry_count > limit - passed)
            break;
        passed += slot->entry_count;
        file_cursor_clear(cursor);
        cursor->position = position;
    }
    return passed;
}
