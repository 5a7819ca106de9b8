#include "connectors/elasticsearch/options.h"
#include "store/base/text.h"
#include <xxhash.h>

enum { PREFIX_BYTES_MAX = 64 };

status remote_check_prefix(const char *prefix, error_info *err)
{
    const size_t size = strlen(prefix);
    if (size > PREFIX_BYTES_MAX || strspn(prefix, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != size ||
        strspn(prefix, "-_.") > 0)
        return error_set(err, STATUS_INVALID,
                         "the index prefix [%.100s] must be up to %d lower-case letters, digits and - _ . "
                         "and start with a letter or digit",
                         prefix, PREFIX_BYTES_MAX);
    return STATUS_OK;
}

uint64_t remote_folder_tag(const remote_options *options)
{
    return XXH3_64bits(options->folder_id, ROWS_ID_BYTES) >> 1;
}

void remote_mix_id(uint8_t out[ROWS_ID_BYTES], const remote_options *options, const uint8_t id[ROWS_ID_BYTES])
{
    for (size_t i = 0; i < ROWS_ID_BYTES; i++)
        out[i] = id[i] ^ options->folder_id[i];
}

void remote_put_store_id(buffer *out, const remote_options *options, const uint8_t id[ROWS_ID_BYTES])
{
    uint8_t mixed[ROWS_ID_BYTES];
    remote_mix_id(mixed, options, id);
    json_put_raw(out, "store", "\"");
    text_add_hex(out, slice_of(mixed, sizeof mixed));
    buffer_add_u8(out, '"');
}

bool remote_read_store_id(uint8_t out[ROWS_ID_BYTES], const remote_options *options, json_object *value)
{
    buffer mixed = {0};
    const bool is_id = text_parse_hex(&mixed, json_text(value)) && mixed.size == ROWS_ID_BYTES;
    if (is_id)
        remote_mix_id(out, options, mixed.data);
    buffer_free(&mixed);
    return is_id;
}
