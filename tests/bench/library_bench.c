/* Times librowbridge, and RocksDB if it was built with it, on the same keys and values.
 *
 *     library_bench DIR TEXT_FILE ROWS [ENGINE]
 *
 * A value is an event row as JSON, with words from the file. Rows are written in random order; rowbridge also
 * indexes their keys meanwhile. Reads are of uniformly random keys, after a flush and once background work has ended.
 * Every row is read back and compared, and every timed answer is checked by its sizes and last bytes.
 * The engines take turns, a whole pass each, so that a slow spell of the machine falls on both.
 */
#include "store/base/arena.h"
#include "store/base/clock.h"
#include "store/base/sort.h"
#include "tests/bench/library_subjects.h"
#include "tests/support/events.h"
#include <ftw.h>

enum {
    PASSES = 3,
    ONE_PASS_ROWS = 3 * 1000 * 1000, /* Beyond this, one pass takes minutes. */
    ROUNDS = 3,
    WRITERS = 16,
    CACHE_BYTES_PER_ROW = 600,      /* Twice what a row takes. */
    SMALL_CACHE_BYTES_PER_ROW = 16, /* About a sixteenth of it. */
};

typedef struct data_set {
    size_t count;
    slice *keys, *values;   /* In the order of writing. Each key is followed by a NUL. */
    uint32_t *order;        /* Their positions, by key. */
    uint64_t *scan_digests; /* Of a scan from each row. */
} data_set;

static data_set rows;
static const subject *timed;

static uint64_t digest_of(slice value)
{
    return value.size + load_u64le(value.data + value.size - sizeof(uint64_t));
}

static void add_digest(void *sum, slice key, slice value)
{
    (void)key;
    *(uint64_t *)sum += digest_of(value);
}

static void make_rows(arena *memory, const char *text_path, size_t count)
{
    rows = (data_set){count, arena_array(memory, slice, count), arena_array(memory, slice, count),
                      arena_array(memory, uint32_t, count), arena_array(memory, uint64_t, count)};
    uint32_t *order = rows.order;
    bench_insist(rows.keys != NULL && rows.values != NULL && order != NULL && rows.scan_digests != NULL,
                 "out of memory");
    rng r = {1};
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t other = rng_below(&r, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    events *source = events_open(1, text_path);
    buffer text = {0};
    for (int values = 0; values < 2; values++) {
        for (size_t i = 0; i < count; i++) {
            buffer_clear(&text);
            (values ? events_add_row : events_add_id)(&text, source, order[i]);
            bench_insist(arena_copy(values ? &rows.values[i] : &rows.keys[i], memory, buffer_slice(&text)),
                         "out of memory");
        }
    }
    buffer_free(&text);
    events_close(source);
    bench_insist(sort_slices(order, rows.keys, count), "out of memory");
    for (uint64_t i = count, sum = 0; i-- > 0;) {
        sum += digest_of(rows.values[order[i]]);
        sum -= i + SCAN_ROWS < count ? digest_of(rows.values[order[i + SCAN_ROWS]]) : 0;
        rows.scan_digests[order[i]] = sum;
    }
}

typedef enum work {
    GET_CACHED,
    GET_ABSENT,
    SCAN_CACHED,
    GET_COLD,
    SCAN_COLD,
    WRITE,
    WRITE_PROCESSOR,
    SYNCED_ALONE,
    SYNCED_TOGETHER,
    DISK,
    WORKS
} work;

static const char *const WORK_NAMES[WORKS] = {
    [GET_CACHED] = "Get, cached",
    [GET_ABSENT] = "Get of an absent key",
    [SCAN_CACHED] = "100-row scan, cached",
    [GET_COLD] = "Get, beyond the cache",
    [SCAN_COLD] = "100-row scan, beyond the cache",
    [WRITE] = "Random write, no sync",
    [WRITE_PROCESSOR] = "Its processor time, background work included",
    [SYNCED_ALONE] = "Synced write, 1 thread",
    [SYNCED_TOGETHER] = "Synced write, 16 threads",
    [DISK] = "Bytes on disk for each row",
};

typedef struct samples {
    double values[PASSES * ROUNDS];
    size_t count;
} samples;

static samples results[COUNT_OF(SUBJECTS)][WORKS];

static void record(work w, double value)
{
    samples *s = &results[timed - SUBJECTS][w];
    s->values[s->count++] = value;
}

static void record_time(work w, int64_t elapsed_ns, size_t operations)
{
    record(w, (double)elapsed_ns / 1e3 / (double)operations);
}

static int compare_values(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Prints the median, the least and the most, and returns the median; 0 if there are no samples. */
static double print_samples(samples *s)
{
    qsort(s->values, s->count, sizeof *s->values, compare_values);
    if (s->count > 0)
        printf(" %.2f (%.2f to %.2f) |", s->values[s->count / 2], s->values[0], s->values[s->count - 1]);
    else
        printf(" not run |");
    return s->values[s->count / 2];
}

static void print_results(void)
{
    printf("| %zu rows; microseconds each, median (range) |", rows.count);
    for (size_t i = 0; i < COUNT_OF(SUBJECTS); i++)
        printf(" %s |%s", SUBJECTS[i].name, i > 0 ? " Ratio |" : "");
    printf("\n| --- | ---: |%s\n", COUNT_OF(SUBJECTS) > 1 ? " ---: | ---: |" : "");
    for (work w = 0; w < WORKS; w++) {
        printf("| %s |", WORK_NAMES[w]);
        const double ours = print_samples(&results[0][w]);
        for (size_t i = 1; i < COUNT_OF(SUBJECTS); i++) {
            const double theirs = print_samples(&results[i][w]);
            printf(ours > 0 && theirs > 0 ? " %.1fx |" : " |", theirs / (ours > 0 ? ours : 1));
        }
        printf("\n");
    }
}

typedef enum read_kind { READ_HIT, READ_MISS, READ_SCAN } read_kind;

/* Drawn before the clock starts, since finding a random key in this program's arrays takes as long as a get. */
typedef struct question {
    uint8_t key[48];
    size_t key_size;
    uint64_t answer;
} question;

static int64_t time_round(read_kind kind, question *questions, size_t count, rng *r)
{
    bench_insist(rows.count > 0, "there are no rows");
    for (size_t i = 0; i < count; i++) {
        const size_t number = rng_below(r, rows.count);
        questions[i] = (question){.key_size = rows.keys[number].size + (kind == READ_MISS),
                                  .answer = kind == READ_HIT    ? digest_of(rows.values[number])
                                            : kind == READ_SCAN ? rows.scan_digests[number]
                                                                : 0};
        bench_insist(questions[i].key_size <= sizeof questions[i].key, "a key is too long");
        memcpy(questions[i].key, rows.keys[number].data, questions[i].key_size);
    }
    const int64_t start_ns = clock_elapsed_ns();
    for (const question *q = questions; q < questions + count; q++) {
        uint64_t answer = 0;
        (kind == READ_SCAN ? timed->scan : timed->get)(slice_of(q->key, q->key_size), add_digest, &answer);
        bench_insist(answer == q->answer, "a wrong answer");
    }
    return clock_elapsed_ns() - start_ns;
}

static void time_reads(work w, read_kind kind, size_t count)
{
    question *questions = calloc(count, sizeof *questions);
    bench_insist(questions != NULL, "out of memory");
    rng r = {w + WORKS * results[timed - SUBJECTS][w].count};
    for (size_t i = 0; i < ROUNDS; i++)
        record_time(w, time_round(kind, questions, count, &r), count);
    free(questions);
}

/* Until work that waits for writes to pause has begun, and then until the processor has been idle a moment. */
static void await_quiet(void)
{
    clock_sleep_ms(1200);
    for (clock_t before = 0; clock() - before > CLOCKS_PER_SEC / 100; clock_sleep_ms(100))
        before = clock();
}

enum { SYNCED_WRITES_EACH = 1000 };

static void *write_synced(void *first)
{
    for (size_t i = 0; i < SYNCED_WRITES_EACH; i++) {
        const size_t number = (*(const size_t *)first + i) % rows.count;
        timed->put(rows.keys[number], rows.values[number]);
    }
    return NULL;
}

static void time_synced_writes(work w, size_t writers)
{
    pthread_t threads[WRITERS];
    size_t firsts[WRITERS];
    const int64_t start_ns = clock_elapsed_ns();
    for (size_t i = 0; i < writers; i++) {
        firsts[i] = i * SYNCED_WRITES_EACH;
        bench_insist(pthread_create(&threads[i], NULL, write_synced, &firsts[i]) == 0, "cannot start a thread");
    }
    for (size_t i = 0; i < writers; i++)
        pthread_join(threads[i], NULL);
    record_time(w, clock_elapsed_ns() - start_ns, writers * SYNCED_WRITES_EACH);
}

static void compare_row(void *position, slice key, slice value)
{
    size_t *next = position;
    bench_insist(*next < rows.count, "a row too many");
    const uint32_t number = rows.order[(*next)++];
    bench_insist(slice_equal(key, rows.keys[number]) && slice_equal(value, rows.values[number]), "a wrong row");
}

/* Also fills the cache. */
static void compare_all_rows(void)
{
    for (size_t next = 0, before = SIZE_MAX; next < rows.count;) {
        bench_insist(next != before, "a row is lost");
        before = next;
        timed->scan(rows.keys[rows.order[next]], compare_row, &next);
    }
}

static uint64_t folder_bytes;

static int add_file_size(const char *path, const struct stat *facts, int kind)
{
    (void)path;
    folder_bytes += kind == FTW_F ? (uint64_t)facts->st_size : 0;
    return 0;
}

static void measure_disk(const char *dir)
{
    folder_bytes = 0;
    bench_insist(ftw(dir, add_file_size, 8) == 0, "cannot measure the folder");
    record(DISK, (double)folder_bytes / (double)rows.count);
}

static int read_file(const char *path, const struct stat *facts, int kind)
{
    (void)facts;
    static char piece[1024 * 1024];
    FILE *file = kind == FTW_F ? fopen(path, "rb") : NULL;
    if (file == NULL)
        return 0;
    while (fread(piece, 1, sizeof piece, file) == sizeof piece)
        continue;
    return fclose(file);
}

/* A system may drop pages that have lain idle, and the disk would then be timed in place of the engine. */
static void fill_page_cache(const char *dir)
{
    bench_insist(ftw(dir, read_file, 8) == 0, "cannot read the folder");
}

static void time_writes(void)
{
    const clock_t start_ticks = clock();
    const int64_t start_ns = clock_elapsed_ns();
    for (size_t i = 0; i < rows.count; i++)
        timed->put(rows.keys[i], rows.values[i]);
    record_time(WRITE, clock_elapsed_ns() - start_ns, rows.count);
    timed->settle();
    await_quiet();
    record_time(WRITE_PROCESSOR, (clock() - start_ticks) * (1000000000 / CLOCKS_PER_SEC), rows.count);
}

static void time_subject(const char *dir)
{
    timed->open(dir, rows.count * CACHE_BYTES_PER_ROW, false);
    time_writes();
    compare_all_rows();
    time_reads(GET_CACHED, READ_HIT, 100000);
    time_reads(GET_ABSENT, READ_MISS, 100000);
    time_reads(SCAN_CACHED, READ_SCAN, 5000);
    timed->close();
    measure_disk(dir);

    timed->open(dir, rows.count * SMALL_CACHE_BYTES_PER_ROW, true);
    await_quiet();
    fill_page_cache(dir);
    time_reads(GET_COLD, READ_HIT, 30000);
    time_reads(SCAN_COLD, READ_SCAN, 2000);
    for (size_t i = 0; i < ROUNDS; i++) {
        time_synced_writes(SYNCED_ALONE, 1);
        time_synced_writes(SYNCED_TOGETHER, WRITERS);
    }
    timed->close();
}

int main(int argc, char **argv)
{
    const long count = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    bench_insist(argc <= 5 && count > 0 && count < UINT32_MAX, "usage: library_bench DIR TEXT_FILE ROWS [ENGINE]");
    arena memory = {0};
    make_rows(&memory, argv[2], (size_t)count);
    for (size_t turn = 0; turn < (count > ONE_PASS_ROWS ? 1 : PASSES) * COUNT_OF(SUBJECTS); turn++) {
        timed = &SUBJECTS[turn % COUNT_OF(SUBJECTS)];
        if (argc > 4 && strcmp(argv[4], timed->name) != 0)
            continue;
        const file_path dir = bench_clear_dir(argv[1], timed->name);
        time_subject(dir.text);
        bench_clear_dir(argv[1], timed->name);
    }
    print_results();
    arena_free(&memory);
    return 0;
}
