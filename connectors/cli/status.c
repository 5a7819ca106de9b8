/* `rowbridge status`: a table's store, index and jobs, and how evenly its key spreads the rows. */
#include "connectors/cli/command.h"
#include <math.h>

enum { BAR_CELLS = 40, FAILURES_SHOWN = 5 };

static void print_key(const key_design *key)
{
    buffer text = {0};
    command_add_key(&text, key);
    for (size_t i = 0, salted = 0; key->buckets > 1 && i < key->part_count; i++) {
        if (key->parts[i].salted && salted++ == 0)
            buffer_printf(&text, "; %u buckets on %s", key->buckets, key->parts[i].field->name);
        else if (key->parts[i].salted)
            buffer_printf(&text, ", %s", key->parts[i].field->name);
    }
    display_line("Key      %s", key->part_count ? buffer_string(&text) : "_id");
    buffer_free(&text);
    if (key->part_count > 0 && key->parts[0].field->type == FIELD_DATE && key->buckets == 1)
        display_line("         The key starts with time and has no salt, so all new rows land in one spot: a hot spot "
                     "in HBase.");
}

static void print_store(json_object *store)
{
    json_object *bloom = json_member(store, "bloom");
    const uint64_t files = member_count(store, "files");
    display_line("Store    %s file%s, %s; %s in memory", display_count(files).text, plural(files),
                 display_bytes(member_count(store, "file_bytes")).text,
                 display_bytes(member_count(store, "memtable_bytes")).text);
    if (member_count(bloom, "checks") > 0)
        display_line("Blooms   %s checks, %s skips, %s false positives; %s blocks read",
                     display_count(member_count(bloom, "checks")).text,
                     display_count(member_count(bloom, "skips")).text,
                     display_count(member_count(bloom, "false_positives")).text,
                     display_count(member_count(store, "blocks_read")).text);
}

static void print_age(const char *heading, json_object *index, const char *age, const char *error)
{
    if (json_member(index, age) != NULL)
        display_line("%s %.1f s ago", heading, json_object_get_double(json_member(index, age)));
    else
        display_line("%s not yet", heading);
    if (json_member(index, error) != NULL)
        display_line("         %s", member_string(index, error));
}

static void print_hbase(const schema_hbase *hbase, json_object *index)
{
    display_line("Store    HBase table %s%s%s", hbase->table, hbase->attach ? ", attached" : "",
                 hbase->writable ? "" : ", read-only");
    print_age("Polled  ", index, "poll_age_seconds", "poll_error");
    print_age("Verified", index, "verify_age_seconds", "verify_error");
}

static void print_index(json_object *index, json_object *jobs)
{
    const uint64_t pending = member_count(index, "pending_rows"), failed = member_count(index, "failed_rows");
    if (pending == 0)
        display_line("Index    %s; no rows pending; %s refused", member_string(index, "backend"),
                     display_count(failed).text);
    else
        display_line("Index    %s; %s row%s pending for %.1f s; %s refused", member_string(index, "backend"),
                     display_count(pending).text, plural(pending),
                     json_object_get_double(json_member(index, "lag_seconds")), display_count(failed).text);
    if (json_member(index, "error") != NULL)
        display_line("         %s", member_string(index, "error"));
    for (size_t i = 0; i < json_list_count(jobs); i++) {
        json_object *job = json_list_at(jobs, i);
        display_line("Job %-4s %s: %s, %s rows %s", member_string(job, "id"), member_string(job, "type"),
                     member_string(job, "state"), display_count(member_count(job, "rows_done")).text,
                     member_string(job, "error"));
    }
}

static void print_buckets(json_object *buckets, uint64_t rows)
{
    const size_t count = json_list_count(buckets);
    uint64_t most = 0;
    size_t fullest = 0;
    for (size_t i = 0; i < count; i++) {
        if (json_object_get_uint64(json_list_at(buckets, i)) > most) {
            most = json_object_get_uint64(json_list_at(buckets, i));
            fullest = i;
        }
    }
    if (count < 2 || most == 0)
        return;
    display_line("Buckets");
    for (size_t i = 0; i < count; i++) {
        const uint64_t held = json_object_get_uint64(json_list_at(buckets, i));
        display_line("  %4zu %13s %.*s", i, display_count(held).text, (int)((held * BAR_CELLS + most - 1) / most),
                     "########################################");
    }
    /* Chance alone puts a bucket a few square roots above the mean. */
    const double mean = (double)rows / (double)count;
    if ((double)most > 1.5 * mean + 4 * sqrt(mean))
        display_line("Skew: bucket %zu holds %.1f times its share. Salt on a field with more, and more even, values.",
                     fullest, (double)most / mean);
}

static status print_failures(invocation *call, error_info *err)
{
    json_object *reply;
    session_target(call->session, call->table, "/_failures");
    session_add_number(call->session, "size", FAILURES_SHOWN);
    const status rc = command_call(&reply, call, "GET", err);
    json_object *failures = json_member(reply, "failures");
    for (size_t i = 0; rc == STATUS_OK && i < json_list_count(failures); i++)
        display_line("Refused  %s: %s", member_string(json_list_at(failures, i), "_id"),
                     member_string(json_list_at(failures, i), "reason"));
    return rc;
}

static status show_status(invocation *call, error_info *err)
{
    json_object *reply = NULL;
    const schema *s = NULL;
    status rc = command_connect(call, false, err);
    if (rc == STATUS_OK && !call->json)
        rc = command_fetch_schema(&s, call, err);
    if (rc == STATUS_OK) {
        session_target(call->session, call->table, "/_status");
        rc = command_call(&reply, call, "GET", err);
    }
    if (rc == STATUS_OK && s != NULL) {
        const uint64_t rows = member_count(reply, "rows");
        if (json_member(reply, "rows") != NULL)
            display_line("Table    %s, %s row%s", call->table, display_count(rows).text, plural(rows));
        else
            display_line("Table    %s; its rows were not counted", call->table);
        print_key(&s->key);
        if (s->hbase.is_set)
            print_hbase(&s->hbase, json_member(reply, "index"));
        else
            print_store(json_member(reply, "store"));
        print_index(json_member(reply, "index"), json_member(reply, "jobs"));
        print_buckets(json_member(reply, "buckets"), rows);
        json_object *index = json_member(reply, "index");
        if (member_count(index, "failed_rows") > 0 && strcmp(member_string(index, "role"), "reader") != 0)
            rc = print_failures(call, err);
    }
    schema_release(s);
    return rc;
}

const command COMMAND_STATUS = {
    .name = "status",
    .operands = "TABLE",
    .operands_least = 1,
    .operands_most = 1,
    .summary = "Show a table's files, index lag, jobs and rows in each bucket",
    .examples = "status events --data data",
    .run = show_status,
};
