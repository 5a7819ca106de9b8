#include "indexer/embedded/manifest.h"
#include "store/base/text.h"
#include <inttypes.h>

#define MANIFEST_NAME "manifest"
#define SEGMENT_EXTENSION "seg"

static const file_format MANIFEST_FORMAT = {"RBIXMANI", 1};

status embedded_manifest_segment_path(file_path *out, const char *dir, uint64_t number, error_info *err)
{
    return path_join(out, err, dir, "%" PRIu64 "." SEGMENT_EXTENSION, number);
}

static size_t live_bytes(const segment *s)
{
    return bitmap_words(segment_doc_count(s)) * sizeof(uint64_t);
}

status embedded_manifest_save(env *e, const char *dir, const index_stamp *stamp, const member_set *members,
                              error_info *err)
{
    buffer body = {0};
    buffer_add_varint(&body, stamp->number);
    buffer_add(&body, slice_of(stamp->store_id, sizeof stamp->store_id));
    buffer_add_varint(&body, stamp->epoch);
    buffer_add_varint(&body, stamp->checkpoint);
    buffer_add_varint(&body, members->count);
    for (size_t i = 0; i < members->count; i++) {
        const live_segment *docs = &members->items[i].docs;
        buffer_add_varint(&body, members->items[i].number);
        buffer_add_u64le(&body, segment_fingerprint(docs->segment));
        buffer_add_sized(&body, slice_of(docs->live, docs->live != NULL ? live_bytes(docs->segment) : 0));
    }
    status rc = buffer_status(&body, err);
    /* The segments' names must be durable before a manifest that needs them can be. */
    if (rc == STATUS_OK && members->count != 0)
        rc = e->sync_dir(e, dir, err);
    if (rc == STATUS_OK)
        rc = sealed_write(e, dir, MANIFEST_NAME, &MANIFEST_FORMAT, buffer_slice(&body), err);
    buffer_free(&body);
    return rc;
}

static status malformed(const char *dir, error_info *err)
{
    return error_set(err, STATUS_CORRUPT, "%s/" MANIFEST_NAME " is malformed", dir);
}

static status load_member(member_set *members, slice *body, env *e, const char *dir, damage_report *found,
                          error_info *err)
{
    uint64_t number;
    uint64_t fingerprint;
    slice live;
    if (!take_varint(&number, body) || !take_u64le(&fingerprint, body) || !take_sized(&live, body))
        return malformed(dir, err);
    file_path path;
    segment *s = NULL;
    status rc = embedded_manifest_segment_path(&path, dir, number, err);
    if (rc == STATUS_OK)
        rc = segment_open(&s, e, path.text, err);
    if (rc != STATUS_OK)
        return damage_note(found, rc, err);

    member m = member_of(s, number, true);
    if (segment_fingerprint(s) != fingerprint || (live.size != 0 && live.size != live_bytes(s)))
        rc = error_set(err, STATUS_CORRUPT, "%s is not the segment that the manifest lists", path.text);
    else if ((live.size != 0 && !member_restore(&m, live)) || !members_add(members, &m))
        rc = error_no_memory(err);
    member_release(&m);
    return damage_note(found, rc, err);
}

typedef struct leftovers {
    const member_set *members;
    buffer numbers;
} leftovers;

static status note_leftover(void *context, const char *name, bool is_dir, error_info *err)
{
    leftovers *found = context;
    slice extension = slice_of_string(name);
    slice digits;
    int64_t number;
    if (!is_dir && slice_cut(&digits, &extension, '.') && slice_is(extension, SEGMENT_EXTENSION) &&
        text_parse_int(&number, digits) && members_find(found->members, (uint64_t)number) == NULL)
        buffer_add_varint(&found->numbers, (uint64_t)number);
    return buffer_status(&found->numbers, err);
}

static status remove_leftovers(const member_set *members, env *e, const char *dir, error_info *err)
{
    leftovers found = {.members = members};
    const status rc = e->list(e, dir, note_leftover, &found, err);
    /* A killed process may have left this manifest unsynced, and the one before it lists them. */
    if (rc == STATUS_OK && found.numbers.size != 0 && e->sync_dir(e, dir, &(error_info){0}) == STATUS_OK)
        embedded_manifest_remove_segments(e, dir, buffer_slice(&found.numbers));
    buffer_free(&found.numbers);
    return rc;
}

void embedded_manifest_remove_segments(env *e, const char *dir, slice numbers)
{
    error_info ignored;
    file_path path;
    for (uint64_t number; take_varint(&number, &numbers);)
        if (embedded_manifest_segment_path(&path, dir, number, &ignored) == STATUS_OK)
            e->remove(e, path.text, &ignored);
}

static status read_manifest(index_stamp *stamp, member_set *members, env *e, const char *dir, damage_report *found,
                            error_info *err)
{
    buffer bytes = {0};
    status rc = sealed_read(&bytes, e, dir, MANIFEST_NAME, &MANIFEST_FORMAT, err);
    slice body = buffer_slice(&bytes);
    slice store_id = SLICE_EMPTY;
    uint64_t count = 0;
    if (rc == STATUS_OK &&
        (!take_varint(&stamp->number, &body) || !take_bytes(&store_id, &body, sizeof stamp->store_id) ||
         !take_varint(&stamp->epoch, &body) || !take_varint(&stamp->checkpoint, &body) || !take_varint(&count, &body)))
        rc = malformed(dir, err);
    slice_copy_to(stamp->store_id, store_id);
    for (uint64_t i = 0; rc == STATUS_OK && i < count; i++)
        rc = load_member(members, &body, e, dir, found, err);
    buffer_free(&bytes);
    return rc;
}

status embedded_manifest_load(index_stamp *stamp, member_set *members, env *e, const char *dir, error_info *err)
{
    const status rc = read_manifest(stamp, members, e, dir, NULL, err);
    return rc == STATUS_OK ? remove_leftovers(members, e, dir, err) : rc;
}

status embedded_manifest_check(env *e, const char *dir, damage_report *found, error_info *err)
{
    index_stamp stamp;
    member_set members = {0};
    status rc = read_manifest(&stamp, &members, e, dir, found, err);
    for (size_t i = 0; rc == STATUS_OK && i < members.count; i++)
        rc = damage_note(found, segment_check(members.items[i].docs.segment, err), err);
    members_free(&members);
    return damage_note(found, rc, err);
}
