/* The whole product, through its routes, against a naive table: random writes, flushes, compactions, restarts
 * and ticks of the clock, with random gets, scans and searches, each search on every plan.
 * With ROWBRIDGE_TEST_ROWS_URL set, the rows are in the HBase of that gateway. */
#include "tests/support/client.h"
#include "tests/support/fault_env.h"
#include "tests/support/product_model.h"
#include <inttypes.h>
#include <stdlib.h>

enum { STEPS = 400, REMOTE_STEPS = 120, ALL_FIELDS = (1 << MODEL_FIELDS) - 1, DOCUMENT_FIELDS = (1 << MODEL_RAW) - 1 };

static fault_env *machine;
static client *c;
static rng r;
static model_table table;
static buffer body, expected, id;

static int below(int limit)
{
    return (int)rng_below(&r, (uint64_t)limit);
}

static unsigned few_fields(void)
{
    const int some = below(ALL_FIELDS + 1);
    return (unsigned)(some & below(ALL_FIELDS + 1));
}

static buffer *fresh(buffer *b)
{
    buffer_clear(b);
    return b;
}

static const char *id_of(int number)
{
    model_add_id(fresh(&id), &table, number);
    return buffer_string(&id);
}

static const char *fields_of(int number, unsigned fields, bool as_cells)
{
    model_add_fields(fresh(&expected), &table, number, fields, as_cells);
    return buffer_string(&expected);
}

/* The row as a write finds it: an expired one is gone. */
static model_row *row_to_write(int number)
{
    if (!model_is_live(&table, number))
        table.rows[number] = (model_row){0};
    return &table.rows[number];
}

static void note_written(model_row *row, const char *seq_path)
{
    const int64_t seq = client_int(c, seq_path);
    assert_true(seq > row->seq);
    row->seq = seq;
    row->written_ms = table.now_ms;
}

static void put_document(int number)
{
    model_row *row = row_to_write(number);
    const model_row before = *row;
    const int condition = below(6);
    const int64_t if_seq = rng_one_in(&r, 2) ? row->seq : 1;
    const bool holds = condition == 0 ? row->seq == 0 : condition > 1 || (row->seq != 0 && row->seq == if_seq);
    const char *parameters = condition == 0   ? "?op_type=create"
                             : condition == 1 ? client_format(c, "?if_seq_no=%" PRId64 "&if_primary_term=1", if_seq)
                                              : "";
    row->present = 0;
    model_randomise(row, (unsigned)below(DOCUMENT_FIELDS + 1), &r);
    client_expect(c,
                  !holds          ? 409
                  : row->seq != 0 ? 200
                                  : 201,
                  client_format(c, "PUT /m/_doc/%s%s", id_of(number), parameters),
                  fields_of(number, ALL_FIELDS, false));
    if (holds)
        note_written(row, "_seq_no");
    else
        *row = before;
}

static void update_document(int number)
{
    model_row *row = row_to_write(number);
    const unsigned fields = 1U << below(MODEL_RAW);
    model_randomise(row, fields, &r);
    client_expect(c, row->seq != 0 ? 200 : 404, client_format(c, "POST /m/_update/%s", id_of(number)),
                  client_format(c, "{'doc':%s,'detect_noop':false}", fields_of(number, fields, false)));
    if (row->seq != 0)
        note_written(row, "_seq_no");
}

static void delete_document(int number)
{
    model_row *row = row_to_write(number);
    client_expect(c, row->seq != 0 ? 200 : 404, client_format(c, "DELETE /m/_doc/%s", id_of(number)), NULL);
    row->seq = 0;
}

static void merge_cells(int number)
{
    model_row *row = row_to_write(number);
    const unsigned fields = few_fields();
    model_randomise(row, fields, &r);
    const int http_status = client_call(c, client_format(c, "PUT /m/_row/%s?by=id", id_of(number)),
                                        client_format(c, "{'cells':%s}", fields_of(number, fields, true)));
    assert_in_range(http_status, 200, 201);
    note_written(row, "_seq_no");
}

static void remove_cells(int number)
{
    static const char *const columns[] = {"d:n", "d:price", "d:msg", "x", "y:raw"};
    model_row *row = row_to_write(number);
    const int first = below(MODEL_FIELDS), second = below(MODEL_FIELDS);
    client_expect(
        c, row->seq != 0 ? 200 : 404,
        client_format(c, "DELETE /m/_row/%s?by=id&columns=%s,%s", id_of(number), columns[first], columns[second]),
        NULL);
    row->present &= ~(1U << first | 1U << second);
    if (row->seq != 0)
        note_written(row, "_seq_no");
}

static void write_bulk(void)
{
    int numbers[30];
    const int count = 1 + below(COUNT_OF(numbers));
    bool deletes[COUNT_OF(numbers)];
    fresh(&body);
    for (int i = 0; i < count; i++) {
        model_row *row = &table.rows[numbers[i] = below(MODEL_ROWS)];
        deletes[i] = rng_one_in(&r, 6);
        buffer_printf(&body, "{'%s':{'_id':'%s'}}\n", deletes[i] ? "delete" : "index", id_of(numbers[i]));
        row->present = 0;
        model_randomise(row, DOCUMENT_FIELDS & ~few_fields(), &r);
        if (!deletes[i])
            buffer_printf(&body, "%s\n", fields_of(numbers[i], ALL_FIELDS, false));
    }
    client_expect(c, 200, "POST /m/_bulk", buffer_string(&body));
    assert_reply(c, "errors", "false");
    for (int i = 0; i < count; i++) {
        if (deletes[i])
            table.rows[numbers[i]].seq = 0;
        else
            note_written(&table.rows[numbers[i]], client_format(c, "items.%d.index._seq_no", i));
    }
}

static void check_get(int number)
{
    const bool live = model_is_live(&table, number);
    client_expect(c, live ? 200 : 404, client_format(c, "GET /m/_doc/%s", id_of(number)), NULL);
    if (live) {
        assert_reply(c, "_source", fields_of(number, ALL_FIELDS, false));
        assert_int_equal(client_int(c, "_seq_no"), table.rows[number].seq);
        client_expect(c, 200, client_format(c, "GET /m/_row/%s?by=id", id_of(number)), NULL);
        assert_reply(c, "cells", fields_of(number, ALL_FIELDS, true));
    }
    const bool has_raw = live && model_has(&table.rows[number], MODEL_RAW);
    client_expect(c, has_raw ? 200 : 404, client_format(c, "GET /m/_row/%s?by=id&columns=y:raw", id_of(number)), NULL);
    if (has_raw)
        assert_reply(c, "cells", client_format(c, "{'y:raw':'r%d'}", table.rows[number].raw));
}

typedef struct row_list {
    int numbers[MODEL_ROWS];
    int count;
} row_list;

static row_list live_in_key_order(const model_matches *matches, bool reverse)
{
    row_list list = {0};
    for (int rank = 0; rank < MODEL_ROWS; rank++) {
        const int number = model_row_at(&table, reverse ? MODEL_ROWS - 1 - rank : rank);
        if (matches->of[number] && model_is_live(&table, number))
            list.numbers[list.count++] = number;
    }
    return list;
}

/* Between two pages, nothing that a cursor depends on may be needed. */
static void disturb(void)
{
    const int choice = below(60);
    if (choice < 2)
        client_expect(c, 200, choice == 0 ? "POST /m/_flush" : "POST /m/_forcemerge", NULL);
    else if (choice == 2)
        client_restart(c);
}

/* Sends `body`, which lacks its closing brace, and again with each cursor. */
static void expect_pages(const char *request, const char *ids_path, const row_list *rows, int page_size,
                         void (*check_page)(const row_list *rows, int first))
{
    const size_t body_size = body.size;
    buffer ids = {0};
    for (int first = 0;; first += page_size) {
        buffer_add_u8(&body, '}');
        client_expect(c, 200, request, buffer_string(&body));
        buffer_add_u8(fresh(&ids), '[');
        for (int i = first; i < first + page_size && i < rows->count; i++)
            buffer_printf(&ids, "%s'%s'", i > first ? "," : "", id_of(rows->numbers[i]));
        buffer_add_u8(&ids, ']');
        assert_reply(c, ids_path, buffer_string(&ids));
        if (check_page != NULL)
            check_page(rows, first);
        const char *cursor = client_string(c, "cursor");
        assert_int_equal(cursor != NULL, first + page_size < rows->count);
        body.size = body_size;
        if (cursor == NULL)
            break;
        buffer_printf(&body, ",'cursor':'%s'", cursor);
        disturb();
    }
    buffer_free(&ids);
}

/* The leading key part of a row, as a rank, and as a bound of a scan. */
static int lead_of(int number)
{
    return table.key == MODEL_KEY_TIME_FIRST ? MODEL_TIMES - 1 - number % MODEL_TIMES : number / MODEL_TIMES;
}

static void add_bound(const char *name, int number)
{
    if (table.key == MODEL_KEY_TIME_FIRST)
        buffer_printf(&body, ",'%s':[%" PRId64 "]", name, model_time(number));
    else
        buffer_printf(&body, table.key == MODEL_KEY_ID ? ",'%s':'d%d'" : ",'%s':['d%d']", name, number / MODEL_TIMES);
}

static void choose_bounds(model_matches *matches, bool reverse)
{
    const int start = below(MODEL_ROWS), stop = below(MODEL_ROWS), sign = reverse ? -1 : 1;
    const bool by_prefix = rng_one_in(&r, 3);
    /* A string bound, unlike an array, does not take in the keys that it starts. */
    const bool by_range =
        !by_prefix && sign * lead_of(start) < sign * lead_of(stop) && !(reverse && table.key == MODEL_KEY_ID);
    if (by_prefix)
        add_bound("prefix", start);
    if (by_range) {
        add_bound("start", start);
        add_bound("stop", stop);
    }
    for (int number = 0; number < MODEL_ROWS; number++) {
        const int lead = sign * lead_of(number);
        matches->of[number] = by_prefix ? lead == sign * lead_of(start)
                                        : !by_range || (sign * lead_of(start) <= lead && lead < sign * lead_of(stop));
    }
}

static void choose_filter(model_matches *matches)
{
    static const char *const forms[] = {
        "",
        ",'columns':['x','y:raw']",
        ",'filter':'SingleColumnValueFilter(`x`,`tag`,=,`binary:t1`,true,true)'",
        ",'filter':'SingleColumnValueFilter(`x`,`tag`,>,`binary:t1`)'",
        ",'filter':'FamilyFilter(=,`binary:y`) OR QualifierFilter(=,`binaryprefix:ms`)'",
        ",'filter':'SKIP QualifierFilter(!=,`binary:price`) AND KeyOnlyFilter()'",
    };
    const int form = below(COUNT_OF(forms));
    buffer_add_string(&body, forms[form]);
    for (int number = 0; number < MODEL_ROWS; number++) {
        const model_row *row = &table.rows[number];
        const bool tagged = model_has(row, MODEL_TAG), raw = model_has(row, MODEL_RAW);
        const bool passes[COUNT_OF(forms)] = {true,
                                              tagged || raw,
                                              tagged && row->tag == 1,
                                              !tagged || row->tag > 1,
                                              raw || model_has(row, MODEL_MSG),
                                              !model_has(row, MODEL_PRICE)};
        matches->of[number] &= passes[form];
    }
}

static void check_scan(void)
{
    const bool reverse = rng_one_in(&r, 2);
    const int limit = 1 + below(25);
    buffer_printf(fresh(&body), "{'limit':%d,'reverse':%s,'full_scan':true", limit, reverse ? "true" : "false");
    model_matches matches;
    choose_bounds(&matches, reverse);
    choose_filter(&matches);
    const row_list rows = live_in_key_order(&matches, reverse);
    expect_pages("POST /m/_scan", "rows.*._id", &rows, limit, NULL);
}

typedef enum sort_field { SORT_DEV, SORT_TS, SORT_N, SORT_PRICE, SORT_TAG, SORT_FIELDS } sort_field;

typedef struct sort_part {
    sort_field field;
    bool descending;
} sort_part;

/* Lower comes first, and a missing value last. */
static int sort_rank(int number, sort_part part)
{
    const model_row *row = &table.rows[number];
    const int n = (row->n[0] > row->n[1]) == part.descending ? row->n[0] : row->n[1];
    const int values[] = {number / MODEL_TIMES, number % MODEL_TIMES, n, row->quarters, row->tag};
    const bool present[] = {true, true, model_has(row, MODEL_N), model_has(row, MODEL_PRICE),
                            model_has(row, MODEL_TAG)};
    return !present[part.field] ? INT32_MAX : part.descending ? -values[part.field] : values[part.field];
}

static void sort_stably(row_list *rows, sort_part part)
{
    for (int i = 1; i < rows->count; i++) {
        const int number = rows->numbers[i];
        int at = i;
        for (; at > 0 && sort_rank(rows->numbers[at - 1], part) > sort_rank(number, part); at--)
            rows->numbers[at] = rows->numbers[at - 1];
        rows->numbers[at] = number;
    }
}

static void choose_sort(row_list *rows, int count)
{
    static const char *const names[] = {"dev", "ts", "n", "price", "tag"};
    sort_part parts[2] = {0};
    buffer_add_string(&body, ",'sort':[");
    for (int i = 0; i < count; i++) {
        parts[i].field = (sort_field)((parts[0].field + 1 + (unsigned)below(SORT_FIELDS - i)) % SORT_FIELDS);
        parts[i].descending = rng_one_in(&r, 2);
        buffer_printf(&body, "%s{'%s':'%s'}", i > 0 ? "," : "", names[parts[i].field],
                      parts[i].descending ? "desc" : "asc");
    }
    buffer_add_u8(&body, ']');
    while (count-- > 0)
        sort_stably(rows, parts[count]);
}

static void check_aggregations(const row_list *rows)
{
    int sum = 0, tags[4] = {0};
    for (int i = 0; i < rows->count; i++) {
        const model_row *row = &table.rows[rows->numbers[i]];
        sum += model_has(row, MODEL_N) ? row->n[0] + (row->n_count == 2 ? row->n[1] : 0) : 0;
        tags[row->tag] += model_has(row, MODEL_TAG);
    }
    assert_reply(c, "aggregations.total.value", client_format(c, "%d.0", sum));
    buffer_add_u8(fresh(&expected), '[');
    for (size_t tag = 0; tag < COUNT_OF(tags); tag++)
        if (tags[tag] > 0)
            buffer_printf(&expected, "%s{'key':'t%zu','doc_count':%d}", expected.size > 1 ? "," : "", tag, tags[tag]);
    buffer_add_u8(&expected, ']');
    assert_reply(c, "aggregations.tags.buckets", buffer_string(&expected));
}

static void check_search_page(const row_list *rows, int first)
{
    assert_int_equal(client_int(c, "hits.total.value"), rows->count);
    if (first < rows->count)
        assert_reply(c, "hits.hits.0._source", fields_of(rows->numbers[first], ALL_FIELDS, false));
    if (strstr(buffer_string(&body), "'aggs'") != NULL)
        check_aggregations(rows);
}

static void check_search(void)
{
    static const char *const searches[] = {"POST /m/_search", "POST /m/_search?plan=store",
                                           "POST /m/_search?plan=index"};
    static const char *const counts[] = {"POST /m/_count", "POST /m/_count?plan=store", "POST /m/_count?plan=index"};
    /* With no sort, equal scores leave the hits in key order. */
    const int sort_count = below(3);
    buffer_add_string(fresh(&body), sort_count > 0 ? "{'query':" : "{'query':{'constant_score':{'filter':");
    const model_matches matches = model_add_query(&body, &table, &r, 2);
    buffer_add_string(&body, sort_count > 0 ? "}" : "}}}");
    row_list rows = live_in_key_order(&matches, false);
    client_expect(c, 200, counts[below(COUNT_OF(counts))], buffer_string(&body));
    assert_int_equal(client_int(c, "count"), rows.count);

    body.size--;
    const int size = rng_one_in(&r, 2) ? 3 + below(20) : MODEL_ROWS;
    buffer_printf(&body, ",'size':%d", size);
    if (sort_count > 0)
        choose_sort(&rows, sort_count);
    if (rng_one_in(&r, 3))
        buffer_add_string(
            &body, ",'aggs':{'total':{'sum':{'field':'n'}},'tags':{'terms':{'field':'tag','order':{'_key':'asc'}}}}");
    for (size_t i = 0; i < COUNT_OF(searches); i++)
        expect_pages(searches[i], "hits.hits.*._id", &rows, size, check_search_page);
}

static void take_step(void)
{
    static void (*const on_one_row[])(int number) = {put_document, put_document, update_document, delete_document,
                                                     merge_cells,  merge_cells,  remove_cells,    check_get};
    const int choice = below(100);
    if (choice < 52) {
        on_one_row[below(COUNT_OF(on_one_row))](below(MODEL_ROWS));
    } else if (choice < 58) {
        write_bulk();
    } else if (choice < 78) {
        check_search();
    } else if (choice < 86) {
        check_scan();
    } else if (choice < 92) {
        table.now_ms += 1000 * below(20);
        fault_env_set_clock(machine, table.now_ms);
    } else if (choice < 98) {
        client_expect(c, 200, choice < 97 ? "POST /m/_flush" : "POST /m/_forcemerge", NULL);
    } else {
        client_restart(c);
    }
}

static void run_model(model_key key, bool has_ttl, const char *bloom)
{
    machine = fault_env_create();
    env *e = fault_env_base(machine);
    const char *hbase_url = getenv("ROWBRIDGE_TEST_ROWS_URL");
    /* HBase would take writes from the machine's usual past for expired. */
    if (hbase_url != NULL)
        fault_env_set_clock(machine, env_posix()->now_ms(env_posix()));
    c = client_open(&(client_options){.env = e, .dir = "/data", .hbase_url = hbase_url});
    table = (model_table){.key = key, .has_ttl = has_ttl, .now_ms = e->now_ms(e)};
    r = rng_start(1 + 2 * key + has_ttl);
    model_add_definition(fresh(&body), &table, bloom,
                         hbase_url != NULL ? client_format(c, "'hbase':{'table':'model_%" PRId64 "'},", table.now_ms)
                                           : "");
    client_expect(c, 200, "PUT /m", buffer_string(&body));
    for (int step = 0; step < (client_index_is_remote(c) || hbase_url != NULL ? REMOTE_STEPS : STEPS); step++)
        take_step();
    for (int number = 0; number < MODEL_ROWS; number++)
        check_get(number);
}

static int tear_down(void **state)
{
    (void)state;
    client_close(c);
    c = NULL;
    fault_env_free(machine);
    buffer_free(&body);
    buffer_free(&expected);
    buffer_free(&id);
    return 0;
}

#define MODEL_TEST(name, key, has_ttl, bloom) \
    static void name(void **state) \
    { \
        (void)state; \
        run_model(key, has_ttl, bloom); \
    }

MODEL_TEST(ids_as_keys, MODEL_KEY_ID, false, "row")
MODEL_TEST(ids_as_keys_with_a_ttl, MODEL_KEY_ID, true, "rowcol")
MODEL_TEST(entity_first, MODEL_KEY_DEV_FIRST, false, "rowcol")
MODEL_TEST(entity_first_with_a_ttl, MODEL_KEY_DEV_FIRST, true, "prefix")
MODEL_TEST(time_first_as_text, MODEL_KEY_TIME_FIRST, false, "prefix")
MODEL_TEST(time_first_as_text_with_a_ttl, MODEL_KEY_TIME_FIRST, true, "none")

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(ids_as_keys, tear_down),
        cmocka_unit_test_teardown(ids_as_keys_with_a_ttl, tear_down),
        cmocka_unit_test_teardown(entity_first, tear_down),
        cmocka_unit_test_teardown(entity_first_with_a_ttl, tear_down),
        cmocka_unit_test_teardown(time_first_as_text, tear_down),
        cmocka_unit_test_teardown(time_first_as_text_with_a_ttl, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
