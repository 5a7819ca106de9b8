#include "indexer/segment/segment.h"
#include "indexer/segment/format.h"
#include "store/base/resident.h"
#include <assert.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

enum { HEADED_BLOCKS_MIN = 64 };

typedef struct part {
    part_entry entry;
    atomic_bool loaded; /* Once set, the rest never changes. */
    uint8_t *norms;
    uint64_t *heads;
    derived derived;
    union {
        column column;
        field_terms terms;
        segment_keys keys;
    };
} part;

struct segment {
    atomic_uint references;
    atomic_bool damaged;
    slice bytes;
    env_file *file; /* What `bytes` is a map of, or else... */
    buffer image;   /* ...where it is kept. */
    segment_footer footer;
    column no_values;
    pthread_mutex_t loading;
    part parts[];
};

static const char *name_of(const env_file *file)
{
    return file != NULL ? file->path : "a segment in memory";
}

static status read_footer(segment_footer *out, slice bytes, const char *name, error_info *err)
{
    if (bytes.size < SEGMENT_HEADER_BYTES + sizeof *out ||
        memcmp(bytes.data, SEGMENT_FORMAT.magic, FILE_MAGIC_BYTES) != 0)
        return error_set(err, STATUS_CORRUPT, "%s: not an index segment, at offset 0", name);
    const uint32_t version = load_u32le(bytes.data + FILE_MAGIC_BYTES);
    const status rc = file_check_version(&SEGMENT_FORMAT, version, name, err);
    if (rc != STATUS_OK)
        return rc;
    if (version != SEGMENT_FORMAT.version)
        return error_set(err, STATUS_CORRUPT, "%s has the outdated format version %" PRIu32, name, version);
    const size_t footer_at = bytes.size - sizeof *out;
    memcpy(out, bytes.data + footer_at, sizeof *out);
    const size_t entry_bytes = out->part_count * sizeof(part_entry);
    if (entry_bytes > footer_at - SEGMENT_HEADER_BYTES ||
        XXH3_64bits(bytes.data + footer_at - entry_bytes, entry_bytes + offsetof(segment_footer, checksum)) !=
            out->checksum)
        return error_set(err, STATUS_CORRUPT, "%s: the list of parts that ends at offset %zu is damaged", name,
                         footer_at);
    return STATUS_OK;
}

static status read_entries(segment *s, const char *name, error_info *err)
{
    const size_t entries_at = s->bytes.size - sizeof s->footer - s->footer.part_count * sizeof(part_entry);
    bool sound = s->footer.doc_count != 0 && s->footer.doc_count != DOC_NONE && s->footer.part_count >= PARTS_PER_FIELD;
    for (size_t i = 0; sound && i < s->footer.part_count; i++) {
        part_entry *entry = &s->parts[i].entry;
        memcpy(entry, s->bytes.data + entries_at + i * sizeof *entry, sizeof *entry);
        sound = entry->offset % SEGMENT_ALIGNMENT == 0 && entry->offset <= entries_at &&
                entry->size <= entries_at - entry->offset &&
                (i < PARTS_PER_FIELD ? entry->id == i : entry->id > s->parts[i - 1].entry.id);
    }
    return sound ? STATUS_OK : error_set(err, STATUS_CORRUPT, "%s: bad list of parts at offset %zu", name, entries_at);
}

static status create(segment **out, slice bytes, const char *name, error_info *err)
{
    segment_footer footer;
    status rc = read_footer(&footer, bytes, name, err);
    if (rc != STATUS_OK)
        return rc;
    segment *s = calloc(1, sizeof *s + footer.part_count * sizeof(part));
    if (s == NULL)
        return error_no_memory(err);
    s->bytes = bytes;
    s->footer = footer;
    rc = read_entries(s, name, err);
    if (rc != STATUS_OK) {
        free(s);
        return rc;
    }
    s->no_values.doc_count = footer.doc_count;
    atomic_init(&s->references, 1);
    pthread_mutex_init(&s->loading, NULL);
    *out = s;
    return STATUS_OK;
}

/* The header, the footer and the list of parts, which `create` reads. */
static status load_ends(slice bytes, const char *path, error_info *err)
{
    segment_footer footer;
    if (bytes.size < SEGMENT_HEADER_BYTES + sizeof footer)
        return STATUS_OK;
    size_t offset = 0;
    if (resident_load(slice_take(bytes, SEGMENT_HEADER_BYTES)) &&
        resident_load(slice_drop(bytes, offset = bytes.size - sizeof footer))) {
        memcpy(&footer, bytes.data + offset, sizeof footer);
        const size_t entry_bytes = footer.part_count * sizeof(part_entry);
        if (entry_bytes > offset || resident_load(slice_drop(bytes, offset - entry_bytes)))
            return STATUS_OK;
    }
    return error_set(err, STATUS_CORRUPT, "%s cannot be read near offset %zu", path, offset);
}

status segment_open(segment **out, env *e, const char *path, error_info *err)
{
    *out = NULL;
    env_file *file = NULL;
    slice bytes = SLICE_EMPTY;
    status rc = e->open(e, &file, path, ENV_READ, err);
    if (rc == STATUS_OK)
        rc = file->map(file, &bytes, err);
    if (rc == STATUS_OK)
        rc = load_ends(bytes, path, err);
    if (rc == STATUS_OK)
        rc = create(out, bytes, path, err);
    if (rc == STATUS_OK)
        (*out)->file = file;
    else
        env_file_close(file);
    return rc;
}

status segment_adopt(segment **out, buffer *image, error_info *err)
{
    *out = NULL;
    const status rc = create(out, buffer_slice(image), name_of(NULL), err);
    if (rc == STATUS_OK)
        (*out)->image = *image;
    else
        buffer_free(image);
    *image = (buffer){0};
    return rc;
}

status segment_save(const segment *s, env_file *file, error_info *err)
{
    return file->write(file, s->bytes, 0, err);
}

segment *segment_retain(segment *s)
{
    atomic_fetch_add_explicit(&s->references, 1, memory_order_relaxed);
    return s;
}

void segment_release(segment *s)
{
    if (s == NULL || atomic_fetch_sub_explicit(&s->references, 1, memory_order_acq_rel) != 1)
        return;
    for (size_t i = 0; i < s->footer.part_count; i++) {
        free(s->parts[i].norms);
        free(s->parts[i].heads);
        derived_free(&s->parts[i].derived);
    }
    pthread_mutex_destroy(&s->loading);
    env_file_close(s->file);
    buffer_free(&s->image);
    free(s);
}

uint32_t segment_doc_count(const segment *s)
{
    return s->footer.doc_count;
}

uint64_t segment_bytes(const segment *s)
{
    return s->bytes.size;
}

uint64_t segment_fingerprint(const segment *s)
{
    return s->footer.checksum;
}

int64_t segment_first_expiry_ms(const segment *s)
{
    return s->footer.first_expiry_ms;
}

bool segment_is_damaged(const segment *s)
{
    return atomic_load(&s->damaged);
}

uint32_t segment_field_end(const segment *s)
{
    return (uint32_t)(s->parts[s->footer.part_count - 1].entry.id / PARTS_PER_FIELD);
}

static part *find_part(segment *s, uint64_t id)
{
    size_t low = 0;
    size_t high = s->footer.part_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (s->parts[middle].entry.id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < s->footer.part_count && s->parts[low].entry.id == id ? &s->parts[low] : NULL;
}

static status report_damage(segment *s, const part *p, error_info *err)
{
    atomic_store(&s->damaged, true);
    return error_set(err, STATUS_CORRUPT, "%s: the %" PRIu64 " bytes at offset %" PRIu64 " are damaged",
                     name_of(s->file), p->entry.size, p->entry.offset);
}

static status read_part(slice *out, segment *s, const part *p, error_info *err)
{
    *out = slice_of(s->bytes.data + p->entry.offset, p->entry.size);
    const bool is_sound =
        (s->file == NULL || resident_load(*out)) && XXH3_64bits(out->data, out->size) == p->entry.checksum;
    return is_sound ? STATUS_OK : report_damage(s, p, err);
}

/* Each load_* is called with `loading` held. */

static status load_column(const column **out, segment *s, uint64_t id, error_info *err)
{
    part *p = find_part(s, id);
    *out = p != NULL ? &p->column : &s->no_values;
    if (p == NULL || atomic_load(&p->loaded))
        return STATUS_OK;
    slice bytes;
    const status rc = read_part(&bytes, s, p, err);
    if (rc != STATUS_OK)
        return rc;
    if (!column_load(&p->column, &bytes, s->footer.doc_count))
        return report_damage(s, p, err);
    p->column.order = &p->derived;
    atomic_store(&p->loaded, true);
    return STATUS_OK;
}

/* Norms are derived rather than stored: the exact counts are needed anyway, to take deleted
 * documents out of the statistics, and they pack into less than a byte. */
static void derive_norms(uint8_t *norms, const column *tokens, const column *overlaps)
{
    int64_t lengths[SERIES_BLOCK];
    int64_t excess[SERIES_BLOCK];
    uint32_t index = 0;
    for (uint32_t doc = 0; doc < tokens->doc_count; doc++) {
        if (!column_has(tokens, doc))
            continue;
        if (index % SERIES_BLOCK == 0) {
            const uint32_t left = tokens->values.count - index;
            const uint32_t count = left < SERIES_BLOCK ? left : SERIES_BLOCK;
            series_read(lengths, &tokens->values, index, count);
            if (overlaps->present_count != 0) {
                series_read(excess, &overlaps->values, index, count);
                for (uint32_t i = 0; i < count; i++)
                    lengths[i] -= excess[i];
            }
        }
        norms[doc] = norm_encode((uint32_t)lengths[index++ % SERIES_BLOCK]);
    }
}

/* They only speed searches up, so a lack of memory is no failure. */
static void add_heads(part *p, dictionary *d)
{
    if (p->heads == NULL && dictionary_block_count(d) >= HEADED_BLOCKS_MIN)
        p->heads = malloc(dictionary_block_count(d) * sizeof *p->heads);
    if (p->heads != NULL)
        dictionary_fill_heads(p->heads, d);
    d->heads = p->heads;
}

static status load_terms(segment *s, part *p, error_info *err)
{
    slice bytes;
    status rc = read_part(&bytes, s, p, err);
    if (rc != STATUS_OK)
        return rc;
    if (!terms_load(&p->terms, bytes))
        return report_damage(s, p, err);
    add_heads(p, &p->terms.dictionary);
    p->terms.dictionary.sketches = &p->derived;
    if (!p->terms.is_text)
        return STATUS_OK;

    const column *tokens;
    const column *overlaps;
    rc = load_column(&tokens, s, p->entry.id - PART_TERMS + PART_COLUMN, err);
    if (rc == STATUS_OK)
        rc = load_column(&overlaps, s, p->entry.id - PART_TERMS + PART_OVERLAPS, err);
    if (rc != STATUS_OK)
        return rc;
    p->norms = calloc(s->footer.doc_count, 1);
    if (p->norms == NULL)
        return error_no_memory(err);
    derive_norms(p->norms, tokens, overlaps);
    p->terms.norms = p->norms;
    return STATUS_OK;
}

static status load_keys(segment *s, part *p, error_info *err)
{
    slice bytes;
    status rc = read_part(&bytes, s, p, err);
    if (rc != STATUS_OK)
        return rc;
    segment_keys *keys = &p->keys;
    slice lines;
    if (!take_u32le(&keys->filter.line_count, &bytes) || !take_u32le(&keys->filter.probe_count, &bytes) ||
        !take_bytes(&lines, &bytes, (uint64_t)keys->filter.line_count * BLOOM_LINE_BYTES) ||
        !dictionary_load(&keys->unsalted, &bytes) || keys->unsalted.count != s->footer.doc_count)
        return report_damage(s, p, err);
    keys->filter.lines = lines.data;
    keys->salt_bytes = s->footer.salt_bytes;
    column *const copies[] = {
        [PART_SALTS] = &keys->salts, [PART_SEQS] = &keys->seqs, [PART_EXPIRIES] = &keys->expiries};
    for (uint32_t id = PART_SALTS; rc == STATUS_OK && id <= PART_EXPIRIES; id++) {
        const column *loaded;
        rc = load_column(&loaded, s, id, err);
        *copies[id] = *loaded;
    }
    return rc;
}

static status load_once(segment *s, part *p, status (*load)(segment *, part *, error_info *), error_info *err)
{
    if (atomic_load_explicit(&p->loaded, memory_order_acquire))
        return STATUS_OK;
    pthread_mutex_lock(&s->loading);
    const status rc = atomic_load(&p->loaded) ? STATUS_OK : load(s, p, err);
    atomic_store(&p->loaded, rc == STATUS_OK);
    pthread_mutex_unlock(&s->loading);
    return rc;
}

static status load_own_column(segment *s, part *p, error_info *err)
{
    const column *loaded;
    return load_column(&loaded, s, p->entry.id, err);
}

status segment_part_column(const column **out, segment *s, uint32_t id, error_info *err)
{
    part *p = find_part(s, id);
    *out = p != NULL ? &p->column : &s->no_values;
    return p != NULL ? load_once(s, p, load_own_column, err) : STATUS_OK;
}

status segment_column(const column **out, segment *s, uint32_t field, error_info *err)
{
    *out = &s->no_values;
    return field < segment_field_end(s) ? segment_part_column(out, s, part_id(field, PART_COLUMN), err) : STATUS_OK;
}

status segment_terms(const field_terms **out, segment *s, uint32_t field, error_info *err)
{
    static const field_terms no_terms = {0};
    part *p = field < segment_field_end(s) ? find_part(s, part_id(field, PART_TERMS)) : NULL;
    *out = p != NULL ? &p->terms : &no_terms;
    return p != NULL ? load_once(s, p, load_terms, err) : STATUS_OK;
}

status segment_get_keys(const segment_keys **out, segment *s, error_info *err)
{
    *out = &s->parts[PART_KEYS].keys;
    return load_once(s, &s->parts[PART_KEYS], load_keys, err);
}

status segment_check(segment *s, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < s->footer.part_count; i++) {
        slice bytes;
        rc = read_part(&bytes, s, &s->parts[i], err);
    }
    return rc;
}

void segment_add_salt(buffer *out, const segment_keys *keys, uint32_t doc)
{
    /* Only a text salt is longer than a number, and then by its padding. */
    uint8_t salt[sizeof(uint64_t)];
    size_t size = keys->salt_bytes;
    for (; size > sizeof salt; size--)
        buffer_add_u8(out, '0');
    store_u64be(salt, (uint64_t)series_get(&keys->salts.values, doc));
    buffer_add(out, slice_of(salt + sizeof salt - size, size));
}

void segment_add_stored_key(buffer *out, const segment_keys *keys, uint32_t doc)
{
    assert(doc < keys->unsalted.count);
    segment_add_salt(out, keys, doc);
    dictionary_add_term(out, &keys->unsalted, doc);
}

uint64_t segment_key_hash(slice unsalted)
{
    return XXH3_64bits(unsalted.data, unsalted.size);
}

uint32_t segment_find_key(const segment_keys *keys, slice unsalted, uint64_t hash)
{
    return bloom_may_contain(&keys->filter, hash) ? dictionary_find(&keys->unsalted, unsalted) : DOC_NONE;
}
