/* store/base/bytes.h: integers as bytes. Files are little-endian; keys are big-endian so
 * that they sort. A varint is LEB128: seven bits a byte, low bits first.
 */
#pragma once
#include "store/base/slice.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "only little-endian machines are supported");

enum { VARINT_BYTES_MAX = 10 };

static inline uint16_t load_u16le(const uint8_t *from)
{
    uint16_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint32_t load_u32le(const uint8_t *from)
{
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint64_t load_u64le(const uint8_t *from)
{
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint64_t load_u64be(const uint8_t *from)
{
    return __builtin_bswap64(load_u64le(from));
}

static inline void store_u16le(uint8_t *to, uint16_t value)
{
    memcpy(to, &value, sizeof value);
}

static inline void store_u32le(uint8_t *to, uint32_t value)
{
    memcpy(to, &value, sizeof value);
}

static inline void store_u64le(uint8_t *to, uint64_t value)
{
    memcpy(to, &value, sizeof value);
}

static inline void store_u64be(uint8_t *to, uint64_t value)
{
    store_u64le(to, __builtin_bswap64(value));
}

static inline size_t varint_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

/* Writes at most VARINT_BYTES_MAX bytes and returns their end. */
static inline uint8_t *store_varint(uint8_t *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

static inline uint64_t zigzag_encode(int64_t value)
{
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t zigzag_decode(uint64_t value)
{
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* Each take_* consumes from the front of *in, or returns false if it is cut short. */

static inline bool take_varint(uint64_t *out, slice *in)
{
    uint64_t value = 0;
    for (size_t i = 0; i < in->size && i < VARINT_BYTES_MAX; i++) {
        value |= (uint64_t)(in->data[i] & 0x7F) << (7 * i);
        if (in->data[i] < 0x80) {
            *in = slice_drop(*in, i + 1);
            *out = value;
            return true;
        }
    }
    return false;
}

/* A varint that fits an int64, such as a time. */
static inline bool take_natural(int64_t *out, slice *in)
{
    uint64_t value;
    if (!take_varint(&value, in) || value > INT64_MAX)
        return false;
    *out = (int64_t)value;
    return true;
}

static inline bool take_bytes(slice *out, slice *in, uint64_t size)
{
    if (size > in->size)
        return false;
    *out = slice_take(*in, size);
    *in = slice_drop(*in, size);
    return true;
}

/* A varint length, then that many bytes. */
static inline bool take_sized(slice *out, slice *in)
{
    uint64_t size;
    return take_varint(&size, in) && take_bytes(out, in, size);
}

static inline bool take_u8(uint8_t *out, slice *in)
{
    slice bytes;
    if (!take_bytes(&bytes, in, sizeof *out))
        return false;
    *out = bytes.data[0];
    return true;
}

static inline bool take_u32le(uint32_t *out, slice *in)
{
    slice bytes;
    if (!take_bytes(&bytes, in, sizeof *out))
        return false;
    *out = load_u32le(bytes.data);
    return true;
}

static inline bool take_u64le(uint64_t *out, slice *in)
{
    slice bytes;
    if (!take_bytes(&bytes, in, sizeof *out))
        return false;
    *out = load_u64le(bytes.data);
    return true;
}
