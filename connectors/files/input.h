/* connectors/files/input.h: a file, plain or gzipped, as a moving window of UTF-8 text.
 * A byte order mark, and a Markdown fence around the whole, are no part of that.
 *
 * Ownership: `text` expires at the next input_more, input_line or input_rewind.
 * Threads:   one at a time.
 */
#pragma once
#include "store/base/buffer.h"

/* Memory is bounded by the longest record, and so is that. */
enum { INPUT_RECORD_BYTES_MAX = 64 * 1024 * 1024 };

typedef struct input {
    const char *name; /* For messages. */
    slice text;       /* Read, and not yet consumed. */
    uint64_t line;    /* Where `text` starts, from 1. */
    uint8_t newline;  /* '\n', or '\r' in a file that has more of those alone. */
} input;

/* `path` is borrowed; "-" is standard input. What cannot be read twice, such as a pipe, is first copied
 * to a temporary file. `encoding` is one of ICU's names, or NULL for UTF-8 or what a byte order mark says. */
status input_open(input **out, const char *path, const char *encoding, error_info *err);
void input_close(input *in); /* Accepts NULL. */

/* Makes `text` longer; STATUS_DONE at the end of the file. */
status input_more(input *in, error_info *err);

/* The line that starts `offset` bytes into `text`, with its line end. STATUS_DONE if there is none. */
status input_line(slice *out, input *in, size_t offset, error_info *err);

void input_consume(input *in, size_t size);

/* The file's bytes, unzipped, as a hash; only after all are read. */
uint64_t input_hash(const input *in);

/* The bytes on disk, and how many of them are read. */
uint64_t input_size(const input *in);
uint64_t input_position(const input *in);

/* Whether its name has this extension, such as ".csv", before any ".gz". */
bool input_has_extension(const input *in, const char *extension);

/* Holding many files open would run out of descriptors and memory, so one rests between passes. */
void input_rest(input *in);
status input_rewind(input *in, error_info *err);

#define INPUT_ENCODING_HINT "give the file's encoding, such as --encoding windows-1252"
#define INPUT_NOT_UTF8 "this is not UTF-8; " INPUT_ENCODING_HINT
