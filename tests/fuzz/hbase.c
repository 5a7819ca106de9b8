/* The target for what an HBase gateway sends. */
#include "connectors/hbase/cells.h"
#include "store/schema/document.h"
#include "tests/fuzz/targets.h"
#include "tests/support/schemas.h"

static void read_row(const hbase_row *stored)
{
    static const schema *mapped;
    if (mapped == NULL)
        mapped = schema_retain(test_schema("{'mappings':{'properties':{'n':{'type':'long'},'at':{'type':'date'}}}}"));
    hbase_rows again;
    buffer *bytes = fuzz_buffer();
    cellset_add_row(bytes, stored);
    assert_ok(cellset_read_protobuf(&again, &fuzz_memory, buffer_slice(bytes), &err));
    require(again.count == 1 && again.items->count == stored->count);
    for (size_t i = 0; i < stored->count; i++) {
        const hbase_cell *c = hbase_row_find(again.items, stored->cells[i].column);
        require(c != NULL && slice_equal(c->value, stored->cells[i].value) && c->stamp_ms == stored->cells[i].stamp_ms);
    }

    row r;
    const hbase_table table = {.name = "t", .ttl_ms = 1000};
    if (cells_from_hbase(&r, bytes, stored, &(cells_reading){&table, mapped, NULL, 1}, &fuzz_error) != STATUS_OK)
        return;
    assert_ok(mutation_check(&(mutation){.kind = MUTATION_PUT, .key = SLICE_LITERAL("k"), .cells = r.cells}, &err));
    document_add_source(fuzz_buffer(), mapped, &r, NULL, &fuzz_error);
}

/* A cell set, as protocol buffers or as JSON. */
void fuzz_hbase(slice input)
{
    hbase_rows rows;
    json_object *json;
    const status rc = json_read_in(&json, &fuzz_memory, input, &fuzz_error) == STATUS_OK
                          ? cellset_read_json(&rows, &fuzz_memory, json, &fuzz_error)
                          : cellset_read_protobuf(&rows, &fuzz_memory, input, &fuzz_error);
    require(rc == STATUS_OK || rc == STATUS_UNAVAILABLE);
    for (size_t i = 0; rc == STATUS_OK && i < rows.count; i++)
        read_row(&rows.items[i]);
}
