/* Files as people save them: each reads as the clean one does, or gets a message that names the cause. */
#include "connectors/files/dataset.h"
#include "connectors/files/date_spelling.h"
#include "tests/support/program.h"
#include <inttypes.h>

/* Reads the text as a file into sh->output: its mapping, then a line for each row, with ' for ". */
static status read_all(shell *sh, slice content, const file_hints *hints, bool with_notes, error_info *err)
{
    file_path path;
    shell_write_file(sh, "file", content);
    assert_ok(path_join(&path, &err, sh->dir, "file"));
    dataset *d;
    buffer *out = &sh->output;
    buffer_clear(out);
    status rc = dataset_open(&d, (char *[]){path.text}, 1, hints, err);
    while (rc == STATUS_OK)
        rc = dataset_survey_more(d, err);
    if (rc == STATUS_DONE) {
        survey_finding found;
        for (size_t at = 0; survey_next_finding(&found, dataset_survey(d), &at);)
            buffer_printf(out, "%s:%s ", found.name, field_type_name(found.type));
        for (dataset_row r; (rc = dataset_next(d, &r, err)) == STATUS_OK;) {
            buffer_add_u8(out, '\n');
            if (r.problem != NULL)
                buffer_printf(out, "line %" PRIu64 ": %s", r.place.line, r.problem);
            for (size_t i = 0; i < r.text.size; i++)
                buffer_add_u8(out, r.text.data[i] == '"' ? '\'' : r.text.data[i]);
        }
        for (slice rest = dataset_notes(d), note; with_notes && slice_cut(&note, &rest, 0);)
            buffer_printf(out, "\n%s", (const char *)note.data + strlen(path.text));
    }
    dataset_close(d);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static status read_file(shell *sh, slice content, const file_hints *hints, error_info *err)
{
    return read_all(sh, content, hints, false, err);
}

#define assert_reads(sh, content, hints, expected) \
    do { \
        assert_ok(read_file(sh, content, hints, &err)); \
        assert_slice_is(buffer_slice(&(sh)->output), expected); \
    } while (0)

static const file_hints NO_HINTS = {0};

/* A file, and its mapping, rows and notes. */
typedef struct reading {
    const char *file, *expected;
    file_hints hints;
} reading;

static void assert_readings(shell *sh, const reading *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_ok(read_all(sh, slice_of_string(cases[i].file), &cases[i].hints, true, &err));
        assert_slice_is(buffer_slice(&sh->output), cases[i].expected);
    }
}

#define IN_DOUBT "\n:1: taken as the header; if it is a row, name the columns with --columns a,b,c"
#define TYPED(name, type) {.fields = (field_hint[]){{name, type}}, .field_count = 1}

static void variants_read_as_the_clean_file(void **state)
{
    static const char clean[] = "name:text day:date price:double ok:boolean \n"
                                "{'name':'Zoë','day':'2024-03-15','price':1234.5,'ok':true}\n"
                                "{'name':'Al','day':'2024-04-02','price':-0.25,'ok':false}";
    static const char *const variants[] = {
        "name,day,price,ok\nZoë,2024-03-15,1234.5,true\nAl,2024-04-02,-0.25,false\n",
        "\xEF\xBB\xBFname,day,price,ok\r\nZoë,2024-03-15,1234.5,TRUE\r\nAl,2024-04-02,-0.25,FALSE",
        "name,day,price,ok\rZoë,2024-03-15,1234.5,true\rAl,2024-04-02,-.25,false\r",
        "name;day;price;ok\nZoë;15.03.2024;1.234,5;true\nAl;2.4.2024;-0,25;false\n",
        "name\tday\tprice\tok\nZoë\t3/15/2024\t1,234.5\ttrue\nAl\t4/2/2024\t\u22120.25\tfalse\n",
        "name|day|price|ok\nZoë|15/03/2024|1 234,5|true\nAl|02/04/2024|-0,25|false\n",
        "Sales, by day\n\nname,day,price,ok\n\nZoë,15-MAR-24,1234.5,true\n,,,\nAl,\"April 2, 2024\",-0.25,false\n\n",
        "Report,,,\nExported:,today,,\nname,day,price,ok,\nZoë,2024/3/15,1234.5,true,\nAl,2 Apr 2024,-0.25,false,\n",
        "Item,,Sale,\nname,day,price,ok\nZoë,2024-03-15,1234.5,true\nAl,2024-04-02,-0.25,false\n",
        "```csv\nname,day,price,ok\nZoë,2024-03-15,1234.5,true\nAl,2024-04-02,-0.25,false\n```\n",
        "name\u00A0,\u200Bday,\"price\n\",ok\nZoë,2024年3月15日,１２３４．５,true\nAl,２０２４/４/２,0.25-,false\n",
        "name,day,price,ok\n,,EUR,-\nZoë,2024-03-15,\"$1,234.5\",true\nAl,2024-04-02,($0.25),false\n",
        "name;day;price;ok\nZoë;2024-03-15;1.234,5 €;true\nAl;2024-04-02;-0,25 €;false\nSumme:;;1.234,25 €;\n;;;\n",
        ("Shop:;Oslo;Main;\nFrom:;01.03.2024;02.04.2024;\n;;;\n"
         "name;day;price;ok\nZoë;2024-03-15;1234,5;true\nAl;2024-04-02;-0,25;false\n"),
        ("# Sales, by day, in all, shops, 2024\n#\n"
         "name,day,price,ok\nZoë,2024-03-15,1234.5,true\nAl,2024-04-02,-0.25,false\n"),
        "| name | day | price | ok |\n|---|---|--:|:---:|\n|Zoë|2024-03-15|1234.5|true|\n|Al|2024-04-02|-0.25|false|\n",
        ("sep=;\n\"name\"; day ;price;ok\n\"Zoë\"; 2024-03-15 "
         ";1234.5;true\nname;day;price;ok\nAl;2024-04-02;-0.25;false\n"),
    };
    shell *sh = *state;
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        assert_reads(sh, slice_of_string(variants[i]), &NO_HINTS, clean);
    assert_reads(sh, SLICE_LITERAL("name,day,price,ok\nZo\xEB,2024-03-15,1234.5,true\nAl,2024-04-02,-0.25,false\n"),
                 &(file_hints){.encoding = "windows-1252"}, clean);
    assert_reads(sh,
                 SLICE_LITERAL("\xFF\xFE"
                               "a\0\n\0\xEB\0\n\0"),
                 &NO_HINTS, "a:text \n{'a':'ë'}");
}

static void inference_damages_no_value(void **state)
{
    shell *sh = *state;
    assert_reads(sh,
                 SLICE_LITERAL("zip,id,wide,phone,version,ip,code\n"
                               "01234,900719925474099312,12345678901234567890,+4930123,1.2.10,192.168.100.200,12E3\n"
                               "99999,1,1,1,2.1.11,172.217.160.142,1\n"),
                 &NO_HINTS,
                 "zip:text id:long wide:text phone:text version:text ip:text code:text \n"
                 "{'zip':'01234','id':900719925474099312,'wide':'12345678901234567890','phone':'+4930123',"
                 "'version':'1.2.10','ip':'192.168.100.200','code':'12E3'}\n"
                 "{'zip':'99999','id':1,'wide':'1','phone':'1','version':'2.1.11','ip':'172.217.160.142','code':'1'}");

    buffer late = {0};
    buffer_add_string(&late, "a,b\n");
    for (int i = 0; i < 50000; i++)
        buffer_printf(&late, "%d,%d\n", i, i);
    buffer_add_string(&late, "n/a,0.5\n");
    assert_ok(read_file(sh, buffer_slice(&late), &NO_HINTS, &err));
    assert_true(slice_starts_with(buffer_slice(&sh->output), SLICE_LITERAL("a:text b:double \n{'a':'0','b':0}")));
    buffer_free(&late);
}

static void what_is_ambiguous_names_its_flag(void **state)
{
    static const char *const cases[][2] = {
        {"a,day\nx,03/04/2024\n",
         "file:2: in [day], 03/04/2024 is ambiguous: the day or the month may be first; choose with --date-format"},
        {"a;n\nx;1.234\n", "--decimal"},
        {"a\tn\nx\t1,234\n", "--decimal"},
        {"a,n\n\"1,5\",1.234\n", "--decimal"},
        {"a,b;c\nx,y;z\n", "--delimiter"},
        {"x,1\ny,2\n", "--columns"},
        {"a,a\nx,y\n", "both called [a]"},
        {"caf\xE9,b\nx,y\n", "--encoding"},
        {"[{\"a\":1},\n{\"a\":", "file:2: the record that starts here never ends"},
        {"[{\"a\":1},\n", "ends before its array does"},
        {"\x1F\x8B\x08\x08", "gzip data is cut short"},
    };
    shell *sh = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_status(STATUS_INVALID, read_file(sh, slice_of_string(cases[i][0]), &NO_HINTS, &err), cases[i][1]);

    const slice days = slice_of_string(cases[0][0]);
    assert_reads(sh, days, &(file_hints){.date_format = "dd/MM/yyyy"},
                 "a:text day:date \n{'a':'x','day':'2024-04-03'}");
    assert_reads(sh, days, &(file_hints){.date_format = "%m/%d/%Y"}, "a:text day:date \n{'a':'x','day':'2024-03-04'}");
    assert_reads(sh, slice_of_string(cases[1][0]), &(file_hints){.decimal_mark = ','},
                 "a:text n:long \n{'a':'x','n':1234}");
    assert_reads(sh, slice_of_string(cases[5][0]), &(file_hints){.columns = "a,b"},
                 "a:text b:long \n{'a':'x','b':1}\n{'a':'y','b':2}");
    assert_reads(sh, SLICE_LITERAL("day\n20240315\n"), &(file_hints){.date_format = "yyyyMMdd"},
                 "day:date \n{'day':'2024-03-15T00:00:00.000Z'}");
}

static void a_number_loses_only_what_its_whole_column_says(void **state)
{
    const reading cases[] = {
        {"a\n$5\n-$6\n0\n", "a:long \n{'a':5}\n{'a':-6}\n{'a':0}\n"
                            ":2: [a] is stored without its $; --type 'a=keyword' keeps it"},
        {"a\n1.20\n50¢\n", "a:text \n{'a':'1.20'}\n{'a':'50¢'}" IN_DOUBT
                           "\n:2: [a] is text, as only some of it is in ¢; --type 'a=double' drops that"},
        {"a\n$5\n6\n", "a:double \n{'a':5}\n{'a':6}", TYPED("a", FIELD_DOUBLE)},
        {"a\n1.5\n(12)\n", "a:text \n{'a':'1.5'}\n{'a':'(12)'}" IN_DOUBT
                           "\n:3: [(12)] makes [a] text; --type 'a=double' reads it as negative"},
        {"a\n1.5\n12-\n", "a:text \n{'a':'1.5'}\n{'a':'12-'}" IN_DOUBT
                          "\n:3: [12-] makes [a] text; --type 'a=double' reads it as negative"},
        {"a\n¥500-\n¥800-\n", "a:text \n{'a':'¥500-'}\n{'a':'¥800-'}" IN_DOUBT
                              "\n:2: [¥500-] makes [a] text; --type 'a=double' reads it as negative"},
        {"a\n7\n(1.50)\n(12)\n", "a:double \n{'a':7}\n{'a':-1.50}\n{'a':-12}\n"
                                 ":3: [(1.50)] is read as negative; --type 'a=keyword' keeps it as text"},
        {"a\n$5\n€6\n", "a:text \n{'a':'$5'}\n{'a':'€6'}" IN_DOUBT
                        "\n:3: [€6] makes [a] text; --type 'a=double' reports such rows instead"},
        {"a\n$5\n€6\n", "a:double \n{'a':'$5'}\n{'a':'€6'}", TYPED("a", FIELD_DOUBLE)},
        {"a\n5 kg\n6.5kg\n", "a:text \n{'a':'5 kg'}\n{'a':'6.5kg'}" IN_DOUBT
                             "\n:2: [5 kg] makes [a] text; --type 'a=double' reads numbers in kg"},
        {"a\n5 kg\n6.5kg\n", "a:double \n{'a':5}\n{'a':6.5}", TYPED("a", FIELD_DOUBLE)},
        {"a\n5\n6K\n", "a:double \n{'a':5}\n{'a':'6K'}", TYPED("a", FIELD_DOUBLE)},
        {"a\n1\n(2)\n", "a:text \n{'a':'1'}\n{'a':'(2)'}" IN_DOUBT
                        "\n:3: [(2)] makes [a] text; --type 'a=double' reads it as negative"},
        {"a\n1\n(2)\n3-\n", "a:long \n{'a':1}\n{'a':-2}\n{'a':-3}", TYPED("a", FIELD_LONG)},
        {"a\n612 345 678\n698 765 432\n", "a:text \n{'a':'612 345 678'}\n{'a':'698 765 432'}" IN_DOUBT},
        {"a\n612 345 678\n1 000\n", "a:long \n{'a':612345678}\n{'a':1000}"},
        {"a,b\n\"1,2\",0.5\n", "a:text b:double \n{'a':'1,2','b':0.5}\n"
                               ":2: [a] is text, for its other decimal mark; --type 'a=double' reads it"},
        {"a,b\n12.345.678,1\n", "a:text b:long \n{'a':'12.345.678','b':1}\n"
                                ":2: [a] is text, for its other decimal mark; --type 'a=double' reads it"},
        {"a;b\n12.345.678;1\n", "a:long b:long \n{'a':12345678,'b':1}"},
        {"a,b\n1,x\nNA,NA\n", "a:long b:text \n{'a':1,'b':'x'}\n{}", {.nulls = &SLICE_LITERAL("NA"), .null_count = 1}},
        {"a\n900719925474099312.0\n1.0\n", "a:long \n{'a':900719925474099312}\n{'a':1}"},
        {"a\nYes\n0\n", "a:boolean \n{'a':true}\n{'a':false}", TYPED("a", FIELD_BOOLEAN)},
    };
    assert_readings(*state, cases, COUNT_OF(cases));
}

static void no_number_is_taken_for_a_date_in_1970(void **state)
{
    static const char serials[] = "Due date,n\n45366,45366\n45367.4375,45367\n";
    const reading cases[] = {
        {serials, "Due date:double n:long \n{'Due date':45366,'n':45366}\n{'Due date':45367.4375,'n':45367}\n"
                  ":2: [Due date] is read as numbers, such as 45366; --date-format excel reads dates"},
        {serials,
         "Due date:date n:long \n{'Due date':'2024-03-15','n':45366}\n{'Due date':'2024-03-16T10:30:00','n':45367}",
         {.date_format = "excel"}},
        {"time\n1710498600\n", "time:date \n{'time':'2024-03-15T10:30:00.000Z'}", {.date_format = "epoch_second"}},
        {"t\n1710498600000\n", "t:date \n{'t':'1710498600000'}", TYPED("t", FIELD_DATE)},
    };
    assert_readings(*state, cases, COUNT_OF(cases));
    static const char *const refused[][2] = {{"t\n2024-03-15\n45366\n", "file:3: in [t], 45366 is a number"},
                                             {"t\n20240315\n", "--date-format yyyyMMdd"},
                                             {"t\n1710498600\n", "--date-format epoch_second"}};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_status(STATUS_INVALID, read_file(*state, slice_of_string(refused[i][0]), &cases[3].hints, &err),
                      refused[i][1]);
}

static void only_units_and_true_totals_are_passed_over(void **state)
{
    static const char sheet[] = "a,n\n,kg\nx,1\ny,4\nTotal,5\n";
    const reading cases[] = {
        {sheet, "a:text n:long \n{'a':'x','n':1}\n{'a':'y','n':4}\n"
                ":2: passed over as a row of units or dashes; --skip none loads it\n"
                ":5: passed over as the total of the rows above; --skip none loads it"},
        {sheet,
         "a:text n:long \n{'a':'y','n':4}\n{'a':'Total','n':5}",
         {.skipped_lines = (uint64_t[]){2, 3}, .skipped_count = 2}},
        {"a,n,mean\nx,1.01,2\ny,20.01,4\nTotal,21.03,3\n",
         "a:text n:double mean:long \n{'a':'x','n':1.01,'mean':2}\n{'a':'y','n':20.01,'mean':4}\n"
         ":4: passed over as the total of the rows above; --skip none loads it"},
        {"a,n\nx,1\nA,N\ny,2\na,n\n", "a:text n:long \n{'a':'x','n':1}\n{'a':'y','n':2}\n"
                                      ":3: passed over as a repeat of the header (2 in all); --skip none loads it"},
        {"a,n\n,NA\nx,1\n", "a:text n:long \n{}\n{'a':'x','n':1}", {.nulls = &SLICE_LITERAL("NA"), .null_count = 1}},
    };
    assert_readings(*state, cases, COUNT_OF(cases));

    buffer big = {0}; /* Longer than the reader's window. */
    buffer_add_string(&big, "a,n\n");
    for (int i = 0; i < 70000; i++)
        buffer_add_string(&big, "x,1\n");
    buffer_add_string(&big, "TOTAL,\"70,000\"\n");
    assert_ok(read_all(*state, buffer_slice(&big), &NO_HINTS, true, &err));
    assert_non_null(strstr(buffer_string(&((shell *)*state)->output), "1}\n:70002: passed over as the total"));
    buffer_free(&big);
}

static void rows_that_only_look_like_margins_are_loaded(void **state)
{
    static const struct {
        const char *file, *row, *note;
    } cases[] = {
        {"a,n\nShell,5\nBP,4\nTotal,7\n", "'Total'", ":4: loaded, though it may be the total"},
        {"a,n\nShell,5\nTotal,5\n", "'Total'", "--skip 3 leaves it out"},
        {"a,rank,n\nShell,1,380\nBP,2,240\nTotal,3,263\n", "'Total'", "--skip 4"},
        {"a,n\nShell,1000.25\nBP,2000.50\nTotal,3002.10\n", "'Total'", "--skip 4"},
        {"a,sites,staff,n\nShell,4,90,38\nBP,3,70,24\nTotal,7,100,26\n", "'Total'", "--skip 4"},
        {"a,n\nAl,kg\nBo,1\n", "'Al'", "[kg] makes [n] text"},
        {"id,n\nA12,\n100,3\n", "'A12'", ":2: loaded, though it may be a row of units"},
        {"a,n\n[deleted],hidden\nBo,1\n", "'[deleted]'", "--skip 2"},
        {"a,n\nerror,error\n1,2\n", "'error'", "--skip 2"},
        {"a,n\n---,\nBo,1\n", "'---'", ""},
        {"```a```,b\nx,1\n", "{'```a```':'x','b':1}", ""},
        {"```\nn,a\n1,see ```b```\n", "'see ```b```'", ""},
        {"Al,Oslo\nBo,Rome\n", "'Bo'", IN_DOUBT},
        {"Al,1990\nBo,1985\n", "'Bo'", IN_DOUBT},
        {"Al,5,n/a\nBo,6,7\n", "'Bo'", IN_DOUBT},
    };
    shell *sh = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(read_all(sh, slice_of_string(cases[i].file), &NO_HINTS, true, &err));
        const char *got = buffer_string(&sh->output);
        if (strstr(got, cases[i].row) == NULL || strstr(got, cases[i].note) == NULL)
            fail_msg("%s reads as %s", cases[i].file, got);
    }
    assert_reads(sh, SLICE_LITERAL("term,type\nTerm,Type\n"), &(file_hints){.skipped_lines = &(uint64_t){0}},
                 "term:text type:text \n{'term':'Term','type':'Type'}");
}

static void a_narrow_table_is_told_from_its_title(void **state)
{
#define TABLE "name,n\na,1\nb,2\n"
#define ROWS "name:text n:long \n{'name':'a','n':1}\n{'name':'b','n':2}"
#define UNDER_TITLE(line) "\n:" #line ": taken as the header, under a title; --header chooses another line"
    const reading cases[] = {
        {"Sales, March\n" TABLE, ROWS UNDER_TITLE(2)},
        {"Exported:,today\nRows:,2\n" TABLE, ROWS UNDER_TITLE(3)},
        {"Shop,Oslo\n\n" TABLE, ROWS UNDER_TITLE(3)},
        {"name,n\n\na,1\n\nb,2\n", ROWS},
        {"name,city\n\na,x\nb,y\n", "name:text city:text \n{'name':'a','city':'x'}\n{'name':'b','city':'y'}" IN_DOUBT},
        {"name,n\r\"a\nz\",1\rb,2\r", "name:text n:long \n{'name':'a\\nz','n':1}\n{'name':'b','n':2}"},
        {"price\n1,5\n2,25\n", "price:double \n{'price':1.5}\n{'price':2.25}"},
        {"Prices\n\nprice\n1\n", "price:long \n{'price':1}" UNDER_TITLE(3)},
    };
    assert_readings(*state, cases, COUNT_OF(cases));
}

static void json_is_found_in_what_people_paste(void **state)
{
    const reading cases[] = {
        {"```json\n// Two rows\n{\"a\":1},\n{\"a\":2}\n```", "a:long \n{'a':1}\n{'a':2}"},
        {"{\"a\":\"caf\xE9\"}\n", "\nline 1: " INPUT_NOT_UTF8},
        {"{\"data\":[{\"a\":1},{\"a\":2}]}",
         "data.a:long \n{'data':[{'a':1},{'a':2}]}\n"
         ":1: the file is one row; for a row from each item of [data], pipe it through jq '.\"data\"'"},
    };
    assert_readings(*state, cases, COUNT_OF(cases));
}

static void a_time_zone_goes_to_dates_that_name_none(void **state)
{
    shell *sh = *state;
    const file_hints paris = {.time_zone = "Europe/Paris"};
    assert_reads(
        sh, SLICE_LITERAL("t\n2024-01-15 10:30\n2024-07-15 1:05:09 PM\n2024-07-15T10:00:00Z\n"), &paris,
        "t:date \n{'t':'2024-01-15T10:30:00+01:00'}\n{'t':'2024-07-15T13:05:09+02:00'}\n{'t':'2024-07-15T10:00:00Z'}");
    assert_reads(sh, SLICE_LITERAL("{\"o\":{\"t\":[\"2024-01-15 10:30:00\",\"2024-01-15T10:30:00Z\"]},\"n\":5.10}\n"),
                 &paris,
                 "o.t:date n:double \n{'o':{'t':['2024-01-15T10:30:00+01:00','2024-01-15T10:30:00Z']},'n':5.10}");
}

static void a_bad_row_spoils_no_other(void **state)
{
    shell *sh = *state;
    assert_reads(sh,
                 SLICE_LITERAL("a,b\n1,5\" pipe\n2\n3,\"open\n4,\"two\r\nlines\"\n5,x,y\n6,caf\xE9\n7,\"never\n8,last"),
                 &NO_HINTS,
                 "a:long b:text \n{'a':1,'b':'5\\' pipe'}\n"
                 "line 3: the row has 1 cell, and the header 2\n"
                 "line 4: a quote is not closed where its cell ends\n"
                 "{'a':4,'b':'two\\r\\nlines'}\n"
                 "line 7: the row has 3 cells, and the header 2\n"
                 "line 8: this is not UTF-8; give the file's encoding, such as --encoding windows-1252\n"
                 "line 9: a quote is never closed\n"
                 "{'a':8,'b':'last'}");
}

static void json_comes_in_lines_arrays_and_indented_runs(void **state)
{
    shell *sh = *state;
    assert_reads(sh, SLICE_LITERAL("{\"a\":1\r\n{\"a\":2}\r\n\r\n{\"a\":2.5}"), &NO_HINTS,
                 "a:double \n{'a':1\n{'a':2}\n{'a':2.5}");
    assert_reads(sh, SLICE_LITERAL(" [\n{\"a\":\"]\\\"\"},{\"a\":\n[1]}, 7\n]\n"), &NO_HINTS,
                 "a:text \n{'a':']\\''}\n{'a':\t[1]}\n7");
    assert_reads(sh, SLICE_LITERAL("{\n \"a\": {\"b\":1}\n}\n{\n \"a\": 2\n}\n"), &NO_HINTS,
                 "a:object \n{\t 'a': {'b':1}\t}\n{\t 'a': 2\t}");
}

static void json_dates_keep_their_spelling_under_a_format(void **state)
{
    shell *sh = *state;
    shell_file(sh, "a.jsonl", "{\"t\":\"03/04/2024\"}\n");
    shell_expect(sh, 1, "rowbridge import t a.jsonl", "a.jsonl:1: in [t], 03/04/2024 is ambiguous");
    shell_file(sh, "b.jsonl", "{\"t\":\"13/04/2024 1:05 PM\",\"n\":1}\n{\"t\":\"31 Jan 2024\",\"n\":2}\n");
    shell_expect(sh, 0, "rowbridge import t a.jsonl b.jsonl && rowbridge search t 't:[2024-04-01 TO 2024-04-30]'",
                 "day first", "2 of 2 hits", "03/04/2024");
}

static void no_number_is_searched_as_another(void **state)
{
    shell *sh = *state;
    shell_file(sh, "a.csv", "id,n,m\n1.0,5,1\n2.0,6,n/a\n3.0,7,3\n");
    shell_expect(sh, 0, "rowbridge import n a.csv --key id && rowbridge get n 2 --json", "text  for [n/a] on line 3",
                 "\"id\":2,");
    shell_file(sh, "b.csv", "id,n\n4,8.0\n5,8.5\n");
    shell_expect(sh, 1, "rowbridge import n b.csv", "b.csv:3: in [n], 8.5 has a fraction");
}

static void headers_take_the_names_that_are_known(void **state)
{
    shell *sh = *state;
    const file_hints hints = {.fields = (field_hint[]){{"user_id", FIELD_OBJECT}}, .field_count = 1};
    assert_reads(sh, SLICE_LITERAL("User ID,No.,price,price.usd,\nx,1,2,3,4\n"), &hints,
                 "user_id:keyword No_:long price:long price_usd:long column_5:long \n"
                 "{'user_id':'x','No_':1,'price':2,'price_usd':3,'column_5':4}");
}

static void flags_and_later_files_match_a_name_in_any_case(void **state)
{
    shell *sh = *state;
    shell_file(sh, "a.csv", "Order  ID,zip\n1,5\n");
    shell_file(sh, "b.csv", "ZIP,order_id\n6,2\n");
    shell_expect(sh, 0, "rowbridge import two a.csv b.csv --type 'Z*=keyword' && rowbridge export two",
                 "{\"Order ID\":1,\"zip\":\"5\"}", "{\"Order ID\":2,\"zip\":\"6\"}");
    shell_file(sh, "a.jsonl", "{\"userId\":7,\"zip\":5}\n");
    shell_expect(sh, 0,
                 "for i in 1 2; do rowbridge import json a.jsonl --key USER_ID --salt 2 --salt-on userid --type "
                 "ZIP=keyword; done",
                 "Key: userId, in 2 buckets", "zip     keyword", "1 added", "1 unchanged");
}

static void dates_in_their_usual_spellings(void **state)
{
    static const char *const cases[][2] = {
        {"23-FEB-19 20:17:00", "2019-02-23T20:17:00"},
        {"Fri, 15 Mar 2024 10:30:00 GMT", "2024-03-15T10:30:00Z"},
        {"March 1st, 2024 at 12:05 am", "2024-03-01T00:05:00"},
        {"2024-03-15 10:30:00,123456 -0530", "2024-03-15T10:30:00.123456-05:30"},
        {"29.02.24", "2024-02-29"},
        {"29.02.2023", NULL},
        {"2024-03-15 24:00", NULL},
        {"10-11-12", NULL},
        {"March 2024", NULL},
        {"2024-03-15x", NULL},
    };
    buffer *out = &((shell *)*state)->output;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        spelled_date date;
        buffer_clear(out);
        if (spelling_read_date(&date, slice_of_string(cases[i][0]), true))
            spelling_add_date(out, &date);
        assert_slice_is(buffer_slice(out), cases[i][1] ? cases[i][1] : "");
    }
}

static void any_sheet_gives_valid_rows_or_a_message(void **state)
{
    static const char *const pieces[] = {
        ",", ",",  ";",  "\n", "\n",    "\n",  "\"",  " ", "1",  "234",        "0",     ".",    "-",    "(", ")", "$",
        "€", "１", "e+", "kg", "Total", "```", "---", ":", "\r", "2024-03-15", "45366", "date", "\xEF", "/", "年"};
    shell *sh = *state;
    rng r = rng_start(7);
    buffer file = {0};
    size_t rows = 0;
    for (int round = 0; round < 400; round++) {
        buffer_set(&file, rng_one_in(&r, 2) ? SLICE_LITERAL("date,n\nx,1\n") : SLICE_EMPTY);
        for (uint64_t left = rng_below(&r, 24); left > 0; left--)
            buffer_add_string(&file, pieces[rng_below(&r, COUNT_OF(pieces))]);
        file_hints hints = TYPED("*", FIELD_DOUBLE);
        hints.field_count = rng_below(&r, 2);
        error_info failure;
        const status rc = read_file(sh, buffer_slice(&file), &hints, &failure);
        assert_true(rc == STATUS_OK || (rc == STATUS_INVALID && strstr(failure.message, "--") != NULL) ||
                    strstr(failure.message, "in the header") != NULL);
        for (size_t i = 0; i < sh->output.size; i++)
            sh->output.data[i] = sh->output.data[i] == '\'' ? '"' : sh->output.data[i];
        for (slice rest = buffer_slice(&sh->output), line; rest.size > 0;) {
            json_object *row;
            slice_cut(&line, &rest, '\n');
            if (!slice_starts_with(line, SLICE_LITERAL("{")))
                continue;
            assert_ok(json_read(&row, line, &err));
            json_object_put(row);
            rows++;
        }
    }
    assert_true(rows > 100);
    buffer_free(&file);
}

static void csv_spectrum_reads_right(void **state)
{
    static const char *const names[] = {"comma_in_quotes",
                                        "empty",
                                        "empty_crlf",
                                        "escaped_quotes",
                                        "json",
                                        "newlines",
                                        "newlines_crlf",
                                        "quotes_and_newlines",
                                        "simple",
                                        "simple_crlf",
                                        "utf8"};
    const file_path dir = shared_data("csv-spectrum");
    const file_hints all_text = {.fields = (field_hint[]){{"*", FIELD_KEYWORD}}, .field_count = 1};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        file_path path;
        assert_ok(path_join(&path, &err, dir.text, "json/%s.json", names[i]));
        json_object *expected = json_object_from_file(path.text), *got;
        assert_ok(path_join(&path, &err, dir.text, "csvs/%s.csv", names[i]));
        dataset *d;
        error_info failure;
        assert_ok(dataset_open(&d, (char *[]){path.text}, 1, &all_text, &err));
        assert_int_equal(dataset_survey_more(d, &failure), STATUS_DONE);
        size_t count = 0;
        for (dataset_row r; dataset_next(d, &r, &failure) == STATUS_OK; count++) {
            assert_ok(json_read(&got, r.text, &err));
            assert_true(json_object_equal(got, json_list_at(expected, count)));
            json_object_put(got);
        }
        assert_true(count > 0 && count == json_list_count(expected));
        json_object_put(expected);
        dataset_close(d);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variants_read_as_the_clean_file),
        cmocka_unit_test(inference_damages_no_value),
        cmocka_unit_test(what_is_ambiguous_names_its_flag),
        cmocka_unit_test(a_number_loses_only_what_its_whole_column_says),
        cmocka_unit_test(no_number_is_taken_for_a_date_in_1970),
        cmocka_unit_test(only_units_and_true_totals_are_passed_over),
        cmocka_unit_test(rows_that_only_look_like_margins_are_loaded),
        cmocka_unit_test(a_narrow_table_is_told_from_its_title),
        cmocka_unit_test(json_is_found_in_what_people_paste),
        cmocka_unit_test(flags_and_later_files_match_a_name_in_any_case),
        cmocka_unit_test(a_time_zone_goes_to_dates_that_name_none),
        cmocka_unit_test(a_bad_row_spoils_no_other),
        cmocka_unit_test(json_comes_in_lines_arrays_and_indented_runs),
        cmocka_unit_test(json_dates_keep_their_spelling_under_a_format),
        cmocka_unit_test(no_number_is_searched_as_another),
        cmocka_unit_test(headers_take_the_names_that_are_known),
        cmocka_unit_test(dates_in_their_usual_spellings),
        cmocka_unit_test(any_sheet_gives_valid_rows_or_a_message),
        cmocka_unit_test(csv_spectrum_reads_right),
    };
    return cmocka_run_group_tests(tests, shell_setup, shell_teardown);
}
