/* indexer/embedded/policy.h: which segments to merge next.
 *
 * A merge must make a segment several times the size of its largest input, so a document is
 * rewritten a logarithmic number of times, and it takes smaller segments along, so few remain.
 */
#pragma once
#include "indexer/embedded/members.h"

enum {
    SEGMENT_SMALL_BYTES = 256 * 1024,   /* A search may stop to merge smaller ones. */
    SEGMENT_STORED_BYTES = 1024 * 1024, /* Smaller ones stay in memory until a commit. */
    MERGE_WIDTH_MAX = 32,
};

typedef enum merge_goal {
    MERGE_SMALL,   /* Keep the segments of recent writes few; quick. */
    MERGE_UNSAVED, /* Join those that are only in memory, so a commit writes one file. */
    MERGE_STEADY,  /* While writes go on: little rewriting. */
    MERGE_IDLE,    /* Once they have stopped: fewer segments. */
    MERGE_FULLY,   /* As few as can be, with no deleted documents. */
} merge_goal;

/* Fills `chosen` with members that are not merging, and returns how many; 0 if no merge is due. */
size_t embedded_policy_choose(member *chosen[MERGE_WIDTH_MAX], const member_set *set, merge_goal goal,
                              uint64_t memory_bytes);

uint64_t embedded_policy_live_bytes(const member *m); /* About what it would take without its deleted documents. */
