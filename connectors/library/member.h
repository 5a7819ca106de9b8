/* connectors/library/member.h: one member of a caller's struct, as a cell and back.
 *
 * A member that is bound to a field is a typed cell, as in a JSON document. One that is bound to a column with
 * no mapping is plain bytes, with numbers as HBase's Bytes.toBytes writes them.
 */
#pragma once
#include "connectors/library/rowbridge.h"
#include "store/schema/document.h"

typedef struct member {
    const char *name;
    rowbridge_type type;
    size_t offset, size;
    slice column;
    const schema_field *field; /* NULL if it was not mapped when it was bound. */
    bool is_plain;
} member;

/* Whether its size suits its type, and its type the field. */
status member_check(const member *m, error_info *err);

/* Appends the member's cell, or nothing for a NULL pointer. `scratch` is overwritten. */
status member_add_cell(buffer *cells, const member *m, const void *record, buffer *scratch, error_info *err);

/* The bytes of a member that holds text or bytes; `data` is NULL if its pointer is. */
slice member_bytes(const member *m, const void *record);
uint64_t member_bits(const member *m, const void *record); /* Of an integer, extended to 64. */

/* Where a read keeps what does not fit in the record itself. */
typedef struct member_space {
    arena *memory;
    buffer scratch;
} member_space;

/* For member_set. */
status member_convert(void *record, const member *m, const cell *c, member_space *space, error_info *err);

static inline void member_lend_bytes(void *record, const member *m, slice bytes)
{
    memcpy((uint8_t *)record + m->offset, &(rowbridge_bytes){bytes.data, bytes.size}, sizeof(rowbridge_bytes));
}

/* Bytes point into the cell, and strings into the space. */
static inline status member_set(void *record, const member *m, const cell *c, member_space *space, error_info *err)
{
    if (m->type != ROWBRIDGE_BYTES || (c->type != CELL_STRING && (c->type != CELL_BYTES || m->field != NULL)))
        return member_convert(record, m, c, space, err);
    member_lend_bytes(record, m, c->value);
    return STATUS_OK;
}
