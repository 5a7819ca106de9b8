#include "connectors/http/body.h"
#define ZLIB_CONST
#include <zlib.h>

enum { UNZIP_STEP_BYTES = 64 * 1024, ZLIB_OR_GZIP_HEADER = 32 };

status http_body_check(const http_body *body, uint64_t size, error_info *err)
{
    if (size > body->bytes_max)
        return error_set(err, STATUS_TOO_LARGE,
                         "the request body is over the limit of %zu bytes, as sent or unzipped; send it in parts",
                         body->bytes_max);
    return STATUS_OK;
}

status http_body_add(http_body *body, slice bytes, error_info *err)
{
    status rc = http_body_check(body, body->bytes.size + bytes.size, err);
    if (rc == STATUS_OK)
        rc = api_lease_receive(body->lease, bytes.size, err);
    if (rc != STATUS_OK)
        return rc;
    buffer_add(&body->bytes, bytes);
    return buffer_status(&body->bytes, err);
}

static status inflate_all(http_body *plain, z_stream *stream, error_info *err)
{
    uint8_t step[UNZIP_STEP_BYTES];
    for (;;) {
        stream->next_out = step;
        stream->avail_out = sizeof step;
        const int result = inflate(stream, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR)
            return error_no_memory(err);
        if (result != Z_OK && result != Z_STREAM_END)
            return error_typed(err, STATUS_INVALID, "parse_exception", "the request body is not valid gzip: %s",
                               stream->msg != NULL ? stream->msg : "it is cut short");
        const status rc = http_body_add(plain, slice_of(step, sizeof step - stream->avail_out), err);
        if (rc != STATUS_OK || (result == Z_STREAM_END && stream->avail_in == 0))
            return rc;
        if (result == Z_STREAM_END)
            inflateReset(stream); /* Another gzip member follows. */
    }
}

status http_body_unzip(http_body *body, error_info *err)
{
    if (body->bytes.size == 0)
        return STATUS_OK;
    z_stream stream = {.next_in = body->bytes.data, .avail_in = (uInt)body->bytes.size};
    if (inflateInit2(&stream, MAX_WBITS + ZLIB_OR_GZIP_HEADER) != Z_OK)
        return error_no_memory(err);
    http_body plain = {.bytes_max = body->bytes_max, .lease = body->lease};
    const status rc = inflate_all(&plain, &stream, err);
    inflateEnd(&stream);
    buffer_free(&body->bytes);
    *body = plain;
    return rc;
}
