/* tests/support/agreement.h: whether rowbridge's reply says what OpenSearch's does. */
#pragma once
#include "store/base/slice.h"

typedef enum agreement {
    SAME_ANSWER,
    SAME_TOTAL, /* The peer's values are estimates, or its order among ties decides them. */
} agreement;

/* Ours may have more members, and fractions may differ by 1e-5 of their size. */
bool replies_agree(slice ours, slice peers, agreement check);
