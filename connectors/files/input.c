#include "connectors/files/input.h"
#include "store/base/text.h"
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unicode/ucnv.h>
#include <unistd.h>
#include <xxhash.h>
#include <zlib.h>

enum { CHUNK_BYTES = 256 * 1024, UTF8_GROWTH_MAX = 4, PIVOT_UNITS = 1024 };

#define FENCE SLICE_LITERAL("```")

typedef struct file_input {
    input base;
    const char *path, *encoding;
    FILE *copy; /* Of a pipe. */
    struct stat first_seen;

    gzFile file;
    XXH3_state_t *hash;
    buffer window, raw;
    bool ended;
    bool fenced; /* It starts with the ``` of a Markdown block. */

    UConverter *from, *to; /* NULL for UTF-8. */
    UChar pivot[PIVOT_UNITS], *pivot_start, *pivot_end;
} file_input;

static status copy_pipe(file_input *in, int descriptor, error_info *err)
{
    in->copy = tmpfile();
    if (in->copy == NULL)
        return error_from_errno(err, errno, "making a temporary copy of %s", in->base.name);
    uint8_t chunk[64 * 1024];
    for (ssize_t got; (got = read(descriptor, chunk, sizeof chunk)) != 0;) {
        if (got < 0)
            return error_from_errno(err, errno, "reading %s", in->base.name);
        if (fwrite(chunk, 1, (size_t)got, in->copy) != (size_t)got)
            break;
    }
    if (fflush(in->copy) != 0 || ferror(in->copy) || fstat(fileno(in->copy), &in->first_seen) != 0)
        return error_from_errno(err, errno, "making a temporary copy of %s", in->base.name);
    return STATUS_OK;
}

status input_open(input **out, const char *path, const char *encoding, error_info *err)
{
    file_input *in = calloc(1, sizeof *in);
    *out = NULL;
    if (in == NULL)
        return error_no_memory(err);
    const bool standard = strcmp(path, "-") == 0;
    in->base.name = standard ? "standard input" : path;
    in->path = path;
    in->encoding = encoding;
    in->hash = XXH3_createState();

    status rc = in->hash ? STATUS_OK : error_no_memory(err);
    const int descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || fstat(descriptor, &in->first_seen) != 0)
        rc = error_from_errno(err, errno, "opening %s", in->base.name);
    else if (standard || !S_ISREG(in->first_seen.st_mode))
        rc = copy_pipe(in, descriptor, err);
    if (descriptor >= 0)
        close(descriptor);
    if (rc == STATUS_OK)
        *out = &in->base;
    else
        input_close(&in->base);
    return rc;
}

void input_rest(input *in)
{
    file_input *source = (file_input *)in;
    if (source->file != NULL)
        gzclose(source->file);
    ucnv_close(source->from);
    ucnv_close(source->to);
    buffer_free(&source->window);
    buffer_free(&source->raw);
    source->file = NULL;
    source->from = source->to = NULL;
    in->text = SLICE_EMPTY;
}

void input_close(input *in)
{
    file_input *source = (file_input *)in;
    if (source == NULL)
        return;
    input_rest(in);
    if (source->copy != NULL)
        (void)fclose(source->copy);
    XXH3_freeState(source->hash);
    free(source);
}

static status read_chunk(buffer *to, file_input *in, error_info *err)
{
    uint8_t *room = buffer_reserve(to, CHUNK_BYTES);
    if (room == NULL)
        return error_no_memory(err);
    const int got = gzread(in->file, room, CHUNK_BYTES);
    int problem;
    gzerror(in->file, &problem);
    if (problem == Z_ERRNO)
        return error_from_errno(err, errno, "reading %s", in->base.name);
    if (problem != Z_OK)
        return error_set(err, STATUS_INVALID, "%s: its gzip data is %s", in->base.name,
                         problem == Z_BUF_ERROR ? "cut short" : "damaged");
    XXH3_64bits_update(in->hash, room, (size_t)got);
    to->size += (size_t)got;
    in->ended = got < CHUNK_BYTES;
    return STATUS_OK;
}

/* Moves `raw` to the window. */
static status convert(file_input *in, error_info *err)
{
    const size_t room = (in->raw.size + PIVOT_UNITS) * UTF8_GROWTH_MAX;
    char *start = (char *)buffer_reserve(&in->window, room), *target = start;
    if (start == NULL)
        return error_no_memory(err);
    const char *source = (const char *)in->raw.data;
    UErrorCode problem = U_ZERO_ERROR;
    ucnv_convertEx(in->to, in->from, &target, start + room, &source, source + in->raw.size, in->pivot, &in->pivot_start,
                   &in->pivot_end, in->pivot + PIVOT_UNITS, false, (UBool)in->ended, &problem);
    in->window.size += (size_t)(target - start);
    in->raw.size = 0;
    if (U_FAILURE(problem))
        return error_set(err, STATUS_INVALID, "%s is not %s text throughout; " INPUT_ENCODING_HINT, in->base.name,
                         in->encoding);
    return STATUS_OK;
}

/* A fence has its line to itself, but for the name of a language. Otherwise it is the text of a cell. */
static void drop_opening_fence(file_input *in)
{
    slice rest = in->base.text, line;
    in->fenced = slice_starts_with(rest, FENCE) && slice_cut(&line, &rest, in->base.newline);
    const slice language = in->fenced ? text_trim(slice_drop(line, FENCE.size)) : SLICE_EMPTY;
    for (size_t i = 0; i < language.size; i++)
        in->fenced &= isalnum(language.data[i]) != 0;
    if (in->fenced)
        input_consume(&in->base, line.size + 1);
}

static void drop_closing_fence(file_input *in)
{
    if (!in->fenced || !in->ended)
        return;
    slice *text = &in->base.text;
    const slice trimmed = text_trim(*text);
    const uint8_t *newline = trimmed.size ? memrchr(trimmed.data, in->base.newline, trimmed.size) : NULL;
    const slice last = newline ? slice_drop(trimmed, (size_t)(newline + 1 - trimmed.data)) : trimmed;
    if (slice_equal(text_trim(last), FENCE))
        text->size = (size_t)(last.data - text->data);
}

status input_more(input *in, error_info *err)
{
    file_input *source = (file_input *)in;
    if (source->ended)
        return STATUS_DONE;
    if (in->text.size > INPUT_RECORD_BYTES_MAX)
        return error_set(err, STATUS_TOO_LARGE, "%s:%" PRIu64 ": a record is longer than %d bytes", in->name, in->line,
                         INPUT_RECORD_BYTES_MAX);
    if (in->text.size > 0 && in->text.data != source->window.data)
        memmove(source->window.data, in->text.data, in->text.size);
    source->window.size = in->text.size;
    status rc = read_chunk(source->from ? &source->raw : &source->window, source, err);
    if (rc == STATUS_OK && source->from != NULL)
        rc = convert(source, err);
    in->text = buffer_slice(&source->window);
    drop_closing_fence(source);
    return rc;
}

/* The window holds the file's first chunk, as it is. */
static status start_converting(file_input *in, error_info *err)
{
    UErrorCode problem = U_ZERO_ERROR;
    const char *marked =
        ucnv_detectUnicodeSignature((const char *)in->window.data, (int32_t)in->window.size, NULL, &problem);
    if (marked != NULL && strncmp(marked, "UTF-", 4) == 0 && strcmp(marked, "UTF-7") != 0)
        in->encoding = marked;
    if (in->encoding == NULL || ucnv_compareNames(in->encoding, "UTF-8") == 0)
        return STATUS_OK;
    in->from = ucnv_open(in->encoding, &problem);
    in->to = ucnv_open("UTF-8", &problem);
    ucnv_setToUCallBack(in->from, UCNV_TO_U_CALLBACK_STOP, NULL, NULL, NULL, &problem);
    if (U_FAILURE(problem))
        return error_set(err, STATUS_INVALID, "there is no encoding called [%s]", in->encoding);
    in->pivot_start = in->pivot_end = in->pivot;
    in->raw = in->window;
    in->window = (buffer){0};
    return convert(in, err);
}

static status reopen(file_input *in, error_info *err)
{
    struct stat now;
    const int descriptor = in->copy ? dup(fileno(in->copy)) : open(in->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_from_errno(err, errno, "opening %s", in->base.name);
    if (fstat(descriptor, &now) != 0 || lseek(descriptor, 0, SEEK_SET) != 0 ||
        (in->file = gzdopen(descriptor, "rb")) == NULL) {
        const int number = errno;
        close(descriptor);
        return error_from_errno(err, number, "opening %s", in->base.name);
    }
    gzbuffer(in->file, CHUNK_BYTES / 4);
    if (now.st_size != in->first_seen.st_size || memcmp(&now.st_mtim, &in->first_seen.st_mtim, sizeof now.st_mtim) != 0)
        return error_set(err, STATUS_CONFLICT, "%s changed while it was being imported", in->base.name);
    return STATUS_OK;
}

/* A file with CR between its rows may still have LF inside its cells. */
static uint8_t newline_of(slice start)
{
    size_t feeds = 0, lone_returns = 0;
    for (size_t i = 0; i < start.size; i++) {
        feeds += start.data[i] == '\n';
        lone_returns += start.data[i] == '\r' && (i + 1 == start.size || start.data[i + 1] != '\n');
    }
    return lone_returns > feeds ? '\r' : '\n';
}

status input_rewind(input *in, error_info *err)
{
    file_input *source = (file_input *)in;
    input_rest(in);
    XXH3_64bits_reset(source->hash);
    status rc = reopen(source, err);
    if (rc == STATUS_OK)
        rc = read_chunk(&source->window, source, err);
    if (rc == STATUS_OK)
        rc = start_converting(source, err);
    if (rc != STATUS_OK)
        return rc;
    slice text = buffer_slice(&source->window);
    if (slice_starts_with(text, SLICE_LITERAL("\xEF\xBB\xBF")))
        text = slice_drop(text, 3);
    in->text = text;
    in->line = 1;
    in->newline = newline_of(text);
    if (text.size > 0 && memchr(text.data, 0, text.size < 64 ? text.size : 64) != NULL)
        return error_set(
            err, STATUS_INVALID,
            "%s is not UTF-8 text. Save a workbook as CSV; for text, give its encoding, such as --encoding utf-16le",
            in->name);
    drop_opening_fence(source);
    drop_closing_fence(source);
    return STATUS_OK;
}

status input_line(slice *out, input *in, size_t offset, error_info *err)
{
    for (size_t searched = offset;;) {
        const slice fresh = slice_drop(in->text, searched);
        const uint8_t *end = fresh.size ? memchr(fresh.data, in->newline, fresh.size) : NULL;
        searched = in->text.size;
        const status rc = end ? STATUS_DONE : input_more(in, err);
        if (rc == STATUS_OK)
            continue;
        *out = slice_drop(end ? slice_take(in->text, (size_t)(end + 1 - in->text.data)) : in->text, offset);
        return rc == STATUS_DONE && out->size > 0 ? STATUS_OK : rc;
    }
}

void input_consume(input *in, size_t size)
{
    for (slice rest = slice_take(in->text, size), line; slice_cut(&line, &rest, in->newline);)
        in->line++;
    in->text = slice_drop(in->text, size);
}

uint64_t input_hash(const input *in)
{
    return XXH3_64bits_digest(((const file_input *)in)->hash);
}

uint64_t input_size(const input *in)
{
    return (uint64_t)((const file_input *)in)->first_seen.st_size;
}

uint64_t input_position(const input *in)
{
    const file_input *source = (const file_input *)in;
    return source->file ? (uint64_t)gzoffset(source->file) : 0;
}

bool input_has_extension(const input *in, const char *extension)
{
    size_t end = strlen(in->name);
    if (end > 3 && strcasecmp(in->name + end - 3, ".gz") == 0)
        end -= 3;
    const size_t size = strlen(extension);
    return end >= size && strncasecmp(in->name + end - size, extension, size) == 0;
}
