/* store/lsm/options.h: what is set once for all the embedded stores of a process. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Zero takes each default. */
typedef struct lsm_options {
    uint64_t cache_bytes;      /* Decompressed blocks of all tables: 64 MiB. */
    uint64_t memtable_bytes;   /* Unflushed writes of all tables: 128 MiB. */
    uint64_t change_log_bytes; /* Changed keys kept on disk for each table: 1 GiB. */
    int64_t idle_flush_ms;     /* A table flushes after this long without a write: 5 s. Negative for never. */
    bool no_sync;              /* Acknowledged writes survive a crash of the process, but not of the machine. */
} lsm_options;

/* The block cache and the memory budget. */
typedef struct lsm_shared lsm_shared;
