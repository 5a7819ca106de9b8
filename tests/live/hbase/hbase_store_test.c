/* What the row seam's contract does not say: what HBase holds, other clients, and the gateway's traps. */
#include "connectors/hbase/cells.h"
#include "connectors/hbase/scanner.h"
#include "store/base/text.h"
#include "tests/support/hbase_rig.h"
#include "tests/support/rows_text.h"
#include "tests/support/schemas.h"
#include <stdlib.h>

#define MAPPED \
    "{'mappings':{'properties':{'n':{'type':'long'},'price':{'type':'double'},'ok':{'type':'boolean'}," \
    "'at':{'type':'date'},'age':{'type':'integer','column':'f:age','encoding':'text'}," \
    "'name':{'type':'keyword','column':'f:name'}}}}"

static hbase_rig rig;
static arena memory;

static int tear_down(void **state)
{
    (void)state;
    hbase_rig_end(&rig);
    arena_free(&memory);
    return 0;
}

static int64_t rig_now_ms(void)
{
    return rig.store->ops->now_ms(rig.store);
}

static row row_of(const char *key)
{
    row r;
    const slice stored = text_key(&memory, key);
    assert_ok(rig.store->ops->get_many(rig.store, &r, &memory, &stored, 1, &(rows_read){0}, &err));
    return r;
}

static status try_document(const char *id, const char *literal, uint64_t *seq, error_info *err)
{
    const schema *s = rig.schema;
    const row r = test_row(&s, id, literal);
    schema_release(rig.schema);
    rig.schema = schema_retain(s);
    mutation m = {.kind = MUTATION_PUT, .key = r.key, .cells = r.cells};
    const status rc = rig.store->ops->write(rig.store, &m, 1, err);
    *seq = m.seq;
    return rc;
}

static void expect_source(const char *key, const char *literal)
{
    buffer source = {0};
    const row r = row_of(key);
    assert_ok(document_add_source(&source, rig.schema, &r, NULL, &err));
    assert_json_is(buffer_slice(&source), literal);
    buffer_free(&source);
}

static void expect_only_row_from(const char *low, const char *key)
{
    rows_cursor *cursor;
    row r;
    assert_ok(rig.store->ops->scan(rig.store, &cursor, &(rows_read){.rows_expected = 1}, false, &err));
    assert_ok(cursor->seek(cursor, (key_range){.low = slice_of_string(low)}, &err));
    assert_ok(cursor->next(cursor, &r, &err));
    assert_slice_is(r.key, key);
    assert_status(STATUS_DONE, cursor->next(cursor, &r, &err), "");
    cursor->close(cursor);
}

static void no_key_is_taken_for_a_resource_or_a_pattern(void **state)
{
    (void)state;
    hbase_rig_start(&rig, (hbase_rig_options){0});
    char *longest = arena_zalloc(&memory, 1, ROW_KEY_BYTES_MAX + 1);
    require(longest != NULL);
    memset(longest, 'z', ROW_KEY_BYTES_MAX);
    /* The base64 of the second starts with "multiget". */
    const char *const keys[] = {"multiget", "\\x9A\\xE9\\x6D\\x8A\\x07\\xAD!",
                                "schema",   "exists",
                                "regions",  "scanner",
                                "ab*",      "*",
                                "a,b",      "a+b",
                                "%2A",      "..",
                                "row",      "\\xFB\\xFF",
                                longest};
    rows_put(rig.store, "ab", "f:a=kept");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        rows_put(rig.store, keys[i], "f:a=1 f:b*,/=2");
        rows_put(rig.store, keys[i], "f:a=3");
        assert_string_equal(hbase_rig_stored(&rig, keys[i]), "f:a=3");
        if (keys[i] == longest)
            expect_only_row_from("b", longest);
        else
            assert_string_equal(rows_get(rig.store, keys[i], NULL), "f:a=3");
        rows_delete(rig.store, keys[i]);
    }
    assert_string_equal(rows_scan(rig.store, NULL, "", ""), "ab{f:a=kept}");
}

static void hbase_sees_plain_bytes_and_we_see_the_document(void **state)
{
    (void)state;
    hbase_rig_start(&rig, (hbase_rig_options){.definition = MAPPED});
    const char *const document = "{'n':'5','price':1.50,'ok':true,'at':'1970-01-01T00:00:01Z','age':41,'name':'Ann',"
                                 "'big':9223372036854775807,'none':null,'list':[1,'2'],'inner':{'a':{}}}";
    uint64_t seq;
    assert_ok(try_document("k", document, &seq, &err));
    assert_string_equal(hbase_rig_stored(&rig, "k"),
                        "d:at=\\x00\\x00\\x00\\x00\\x00\\x00\\x03\\xE8 d:big=\\x7F\\xFF\\xFF\\xFF\\xFF\\xFF\\xFF\\xFF "
                        "d:inner={\"a\":{}} d:list=[1,\"2\"] d:n=\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x05 d:none= "
                        "d:ok=\\xFF d:price=?\\xF8\\x00\\x00\\x00\\x00\\x00\\x00 f:age=41 f:name=Ann");
    expect_source("k", document);

    const schema *remapped;
    assert_ok(schema_remap(&remapped, rig.schema, test_json("{'properties':{'big':{'type':'double'}}}"), &err));
    schema_release(rig.schema);
    rig.schema = remapped;
    expect_source("k", document);
    assert_int_equal(row_of("k").seq, seq);
    assert_status(STATUS_INVALID, rows_try(rig.store, MUTATION_PUT, "k", "d:_rowbridge=1", &err), "_rowbridge");
    assert_status(STATUS_INVALID, rows_try(rig.store, MUTATION_PUT, "k", "nosuch:a=1", &err), "family [nosuch]");
}

static void what_others_change_is_read_and_changes_the_seq(void **state)
{
    (void)state;
    hbase_rig_start(&rig, (hbase_rig_options){.definition = MAPPED});
    uint64_t seqs[5];
    assert_ok(try_document("k", "{'n':'5','price':1.50,'name':'Ann'}", &seqs[0], &err));
    hbase_rig_put(&rig, "k", "d:n=\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x07", rig_now_ms() + 5);
    expect_source("k", "{'n':7,'price':1.50,'name':'Ann'}");
    seqs[1] = row_of("k").seq;
    hbase_rig_put(&rig, "k", "f:age=30", 1000);
    expect_source("k", "{'n':7,'price':1.50,'name':'Ann','age':30}");
    seqs[2] = row_of("k").seq;

    rows_merge(rig.store, "k", "f:name=Bo");
    expect_source("k", "{'n':7,'price':1.50,'name':'Bo','age':30}");
    seqs[3] = row_of("k").seq;
    assert_int_equal(seqs[3], seqs[0] + 1);
    assert_int_equal(hbase_rig_call(&rig, "DELETE", "/k/d:price/9000000000000", NULL), REPLY_OK);
    seqs[4] = row_of("k").seq;
    for (size_t i = 1; i < COUNT_OF(seqs); i++) {
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(seqs[i], seqs[j]);
    }
    /* Our note alone does not keep the row. */
    assert_int_equal(hbase_rig_call(&rig, "DELETE", "/k/d:n,f/9000000000000", NULL), REPLY_OK);
    assert_string_equal(rows_get(rig.store, "k", NULL), "absent");
}

static void a_delete_dated_ahead_never_swallows_a_write(void **state)
{
    (void)state;
    hbase_rig_start(&rig, (hbase_rig_options){0});
    buffer path = {0};
    buffer_printf(&path, "/k/d,f/%lld", (long long)rig_now_ms() + 3000);
    assert_int_equal(hbase_rig_call(&rig, "DELETE", buffer_string(&path), NULL), REPLY_OK);
    buffer_free(&path);
    rows_put(rig.store, "k", "f:a=1");
    assert_string_equal(rows_get(rig.store, "k", NULL), "f:a=1");

    assert_int_equal(hbase_rig_call(&rig, "DELETE", "/l/f/9000000000000", NULL), REPLY_OK);
    assert_status(STATUS_UNAVAILABLE, rows_try(rig.store, MUTATION_PUT, "l", "f:a=1", &err), "clock");
}

static void an_attached_table_gets_nothing_of_ours(void **state)
{
    (void)state;
    hbase_rig_start(&rig, (hbase_rig_options){.definition = MAPPED, .attached = true});
    for (int64_t stamp_ms = 1; stamp_ms <= 3; stamp_ms++)
        hbase_rig_put(&rig, "k", "f:age=30 f:name=Ann g:other=\\xFF", stamp_ms);
    expect_source("k", "{'age':30,'name':'Ann'}");
    scanner_result scanned;
    const hbase_table table = {.gateway = rig.gateway, .name = rig.name};
    assert_ok(scanner_read_stateful(&scanned, &memory, &table, &(scanner_query){.rows_max = 9}, &err));
    assert_int_equal(scanned.rows.items[0].count, 3); /* One version of each. */
    uint64_t seq;
    assert_ok(try_document("k", "{'n':5,'name':'Bo','age':null}", &seq, &err));
    assert_string_equal(hbase_rig_stored(&rig, "k"),
                        "d:n=\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x05 f:name=Bo g:other=\\xFF");
    expect_source("k", "{'n':5,'name':'Bo'}");
    assert_int_equal(row_of("k").seq, seq);

    assert_status(STATUS_INVALID, try_document("k", "{'name':['a','b']}", &seq, &err), "[f:name]");
    assert_status(STATUS_INVALID, try_document("new", "{}", &seq, &err), "needs a value");
    rows_remove(rig.store, "k", "d g");
    assert_string_equal(hbase_rig_stored(&rig, "k"), "f:name=Bo");
    rows_delete(rig.store, "k");
    assert_string_equal(hbase_rig_stored(&rig, "k"), "");
}

static atomic_bool rival_due;
static int64_t rival_stamp_ms;

/* The journal is written between a write's read and its put. */
static void write_as_rival(void *context)
{
    (void)context;
    if (!atomic_exchange(&rival_due, false))
        return;
    buffer body = {0};
    hbase_cell rival = {SLICE_LITERAL("f\0a"), SLICE_LITERAL("rival"), rival_stamp_ms};
    cellset_add_row(&body, &(hbase_row){SLICE_LITERAL("k"), &rival, 1});
    endpoint_reply reply = {0};
    error_info ignored;
    gateway_send(rig.gateway, &reply,
                 &(gateway_request){"PUT", rig.name, "/row", buffer_slice(&body), GATEWAY_PROTOBUF, NULL}, &ignored);
    endpoint_reply_free(&reply);
    buffer_free(&body);
}

static void a_condition_sees_a_rival_that_writes_at_the_last_moment(void **state)
{
    (void)state;
    hbase_rig_start(&rig, (hbase_rig_options){.attached = true});
    fault_env_on_change(rig.machine, write_as_rival, NULL);
    const mutation_kind kinds[] = {MUTATION_PUT, MUTATION_DELETE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        rival_stamp_ms = rig_now_ms() + 100;
        hbase_rig_put(&rig, "k", "f:a=first", rival_stamp_ms);
        buffer cells = {0};
        cells_add(&cells, &(cell){SLICE_LITERAL("f\0a"), CELL_BYTES, SLICE_LITERAL("ours")});
        mutation m = {kinds[i], SLICE_LITERAL("k"), buffer_slice(&cells), NULL, CONDITION_SEQ_IS, row_of("k").seq, 0,
                      0};
        rival_due = true;
        assert_ok(rig.store->ops->write(rig.store, &m, 1, &err));
        buffer_free(&cells);
        assert_int_equal(m.seq, 0);
        assert_int_equal(m.previous_seq, row_of("k").seq);
        assert_string_equal(hbase_rig_stored(&rig, "k"), "f:a=rival");
    }
}

static void a_missing_table_is_not_an_empty_one(void **state)
{
    (void)state;
    hbase_rig_start(&rig, (hbase_rig_options){0});
    rows_put(rig.store, "k", "f:a=1");
    assert_string_equal(rows_get(rig.store, "k", "nosuch:a"), "absent");
    assert_int_equal(hbase_rig_call(&rig, "DELETE", "/schema", NULL), REPLY_OK);
    rows_store *store = rig.store;
    row r;
    assert_status(STATUS_UNAVAILABLE, store->ops->get(store, &r, &memory, SLICE_LITERAL("k"), &(rows_read){0}, &err),
                  rig.name);
    assert_status(STATUS_UNAVAILABLE, rows_try(store, MUTATION_PUT, "k", "f:a=1", &err), rig.name);
    for (int reverse = 0; reverse < 2; reverse++) {
        rows_cursor *cursor;
        assert_ok(store->ops->scan(store, &cursor, &(rows_read){0}, reverse, &err));
        assert_ok(cursor->seek(cursor, (key_range){0}, &err));
        const status rc = cursor->next(cursor, &r, &(error_info){0});
        cursor->close(cursor);
        assert_int_equal(rc, STATUS_UNAVAILABLE);
    }
}

enum { MANY_ROWS = 700 };

/* Of bytes at the edges of UTF-8, and those that mean something in a URL or a filter. */
static slice random_key(rng *r)
{
    static const uint8_t BYTES[] = {0, '\'', '+', ')', 'a', 0x7F, 0x80, 0xA9, 0xC3, 0xED, 0xF4, 0xFF};
    uint8_t key[4];
    const size_t size = 1 + rng_below(r, sizeof key);
    for (size_t i = 0; i < size; i++)
        key[i] = BYTES[rng_below(r, sizeof BYTES)];
    slice kept;
    require(arena_copy(&kept, &memory, slice_of(key, size)));
    return kept;
}

static int compare_rows(const void *a, const void *b)
{
    return slice_compare(((const hbase_row *)a)->key, ((const hbase_row *)b)->key);
}

/* Reads the range, skipping a few rows now and then. `rows` are in key order, with repeats. */
static void expect_range(const hbase_row *rows, key_range range, bool reverse, rng *r)
{
    rows_cursor *cursor;
    const rows_read read = {.rows_expected = rng_below(r, 20)};
    assert_ok(rig.store->ops->scan(rig.store, &cursor, &read, reverse, &err));
    assert_ok(cursor->seek(cursor, range, &err));
    row found;
    for (size_t i = 0; i < MANY_ROWS; i++) {
        const size_t at = reverse ? MANY_ROWS - 1 - i : i;
        if (!key_range_contains(range, rows[at].key) || (at > 0 && slice_equal(rows[at].key, rows[at - 1].key)))
            continue;
        uint64_t skipped;
        if (rng_one_in(r, 8)) {
            assert_ok((cursor->skip)(cursor, &skipped, 1, &err));
            assert_int_equal(skipped, 1);
            continue;
        }
        cell c;
        assert_ok(cursor->next(cursor, &found, &err));
        assert_slice_equal(found.key, rows[at].key);
        require(cells_next(&c, &found.cells));
        assert_slice_equal(c.value, rows[at].key);
    }
    assert_status(STATUS_DONE, cursor->next(cursor, &found, &err), "");
    cursor->close(cursor);
}

static void binary_ranges_are_exact_by_either_kind_of_scan(void **state)
{
    (void)state;
    hbase_rig_start(&rig, (hbase_rig_options){.attached = true});
    rng r = rng_start(1);
    static hbase_row rows[MANY_ROWS];
    static hbase_cell cells[MANY_ROWS];
    for (size_t i = 0; i < MANY_ROWS; i++) {
        cells[i] = (hbase_cell){SLICE_LITERAL("f\0a"), random_key(&r), 1};
        rows[i] = (hbase_row){cells[i].value, &cells[i], 1};
    }
    hbase_rig_put_rows(&rig, rows, MANY_ROWS);
    qsort(rows, MANY_ROWS, sizeof *rows, compare_rows);
    for (int i = 0; i < 90; i++) {
        *gateway_refuses_scanners(rig.gateway) = i % 3 == 0;
        const key_range range = {rng_one_in(&r, 6) ? SLICE_EMPTY : random_key(&r),
                                 rng_one_in(&r, 4) ? SLICE_EMPTY : random_key(&r)};
        expect_range(rows, range, i % 3 == 1, &r);
    }
}

static void written_rows_are_found_by_their_stamps(void **state)
{
    (void)state;
    hbase_rig_start(&rig, (hbase_rig_options){.attached = true});
    hbase_rig_put(&rig, "before", "f:a=1", 99);
    hbase_rig_put(&rig, "\\xFFin", "f:a=1", 100);
    hbase_rig_put(&rig, "\\xFFin", "g:a=1", 150);
    hbase_rig_put(&rig, "\\xFFin", "h:a=1", 200);
    hbase_rig_put(&rig, "later", "f:a=1", 200);
    rows_feed *feed;
    row r;
    assert_ok(rig.store->shared->written(rig.store, &feed, 100, 200, &err));
    assert_ok(feed->next(feed, &r, &err));
    assert_slice_is(r.key, "\xFFin");
    assert_int_equal(r.written_ms, 150);
    assert_status(STATUS_DONE, feed->next(feed, &r, &err), "");
    feed->close(feed);

    const uint64_t seq = rig.store->ops->seq(rig.store);
    assert_ok(rig.store->shared->touch(rig.store, (slice[]){SLICE_LITERAL("later"), SLICE_LITERAL("gone")}, 2, &err));
    assert_string_equal(rows_changes(rig.store, seq), "gone- later{f:a=1}");
}

#define ON_HBASE(test) cmocka_unit_test_teardown(test, tear_down)

int main(void)
{
    hbase_url_or_skip();
    const struct CMUnitTest tests[] = {
        ON_HBASE(no_key_is_taken_for_a_resource_or_a_pattern),
        ON_HBASE(hbase_sees_plain_bytes_and_we_see_the_document),
        ON_HBASE(what_others_change_is_read_and_changes_the_seq),
        ON_HBASE(a_delete_dated_ahead_never_swallows_a_write),
        ON_HBASE(an_attached_table_gets_nothing_of_ours),
        ON_HBASE(a_condition_sees_a_rival_that_writes_at_the_last_moment),
        ON_HBASE(a_missing_table_is_not_an_empty_one),
        ON_HBASE(binary_ranges_are_exact_by_either_kind_of_scan),
        ON_HBASE(written_rows_are_found_by_their_stamps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
