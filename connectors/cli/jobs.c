/* The commands that start a job and follow it to its end: reindex and verify. */
#include "connectors/cli/command.h"
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
    interrupted = true;
    (void)signal(number, SIG_DFL);
}

static void show_progress(json_object *job)
{
    const uint64_t done = member_count(job, "rows_done"), total = member_count(job, "rows_total");
    char left[48] = "";
    if (json_member(job, "seconds_left") != NULL)
        (void)snprintf(left, sizeof left, ", %s s left", display_count(member_count(job, "seconds_left")).text);
    display_progress(total ? (double)done / (double)total : -1, "%s: %s rows, %s a second%s",
                     member_string(job, "phase"), display_count(done).text,
                     display_count(member_count(job, "rows_per_second")).text, left);
}

/* Sends call->body. Ctrl-C cancels a server's job; with no server it ends the process, and the next run resumes. */
static status run_job(json_object **job, invocation *call, const char *route, error_info *err)
{
    status rc = command_connect(call, false, err);
    if (rc != STATUS_OK || (rc = buffer_status(&call->body, err)) != STATUS_OK)
        return rc;
    session *s = call->session;
    if (!session_is_local(s))
        (void)signal(SIGINT, note_interrupt);
    session_target(s, call->table, route);
    rc = session_call(job, s, "POST", buffer_slice(&call->body), err);
    while (rc == STATUS_OK && strcmp(member_string(*job, "state"), "running") == 0) {
        const bool cancel = interrupted;
        show_progress(*job);
        session_target(s, call->table, "/_jobs");
        session_add_segment(s, member_string(*job, "id"));
        session_add_parameter(s, "wait", cancel ? NULL : "250ms");
        rc = session_call(job, s, cancel ? "DELETE" : "GET", SLICE_EMPTY, err);
    }
    if (call->json && *job != NULL) {
        (void)display_json(session_reply_text(s), &(error_info){0}); /* The last flush reports it. */
        display_text(SLICE_LITERAL("\n"));
    }
    if (rc == STATUS_OK && strcmp(member_string(*job, "state"), "done") != 0)
        return error_set(err, STATUS_CANCELLED, "the job %s%s%s",
                         strcmp(member_string(*job, "state"), "failed") ? "was cancelled" : "failed",
                         json_member(*job, "error") ? ": " : "", member_string(*job, "error"));
    return rc;
}

static void print_refused(json_object *job)
{
    const uint64_t refused = member_count(job, "failed_rows");
    if (refused > 0)
        display_line("The index refused %s row%s; `rowbridge status` says why.", display_count(refused).text,
                     plural(refused));
}

static status build_reindex(invocation *call, error_info *err)
{
    static const char *const texts[][2] = {{"since", "since"}, {"until", "until"}, {"time-field", "time_field"}};
    static const char *const numbers[][2] = {{"rows-per-second", "rows_per_second"}, {"threads", "threads"}};
    const arguments *args = &call->args;
    const char *mapping = arguments_flag(args, "mapping");
    if (mapping != NULL && (arguments_flag(args, "since") != NULL || arguments_flag(args, "until") != NULL))
        return error_usage(err, "--mapping rebuilds the whole index, so it cannot be combined with --since or --until");
    status rc = STATUS_OK;
    buffer_add_u8(&call->body, '{');
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (arguments_flag(args, texts[i][0]) != NULL)
            json_put_string(&call->body, texts[i][1], arguments_flag(args, texts[i][0]));
    for (size_t i = 0; rc == STATUS_OK && i < COUNT_OF(numbers); i++) {
        int64_t value = 0;
        if ((rc = arguments_int(&value, args, numbers[i][0], 1, INT32_MAX, err)) == STATUS_OK && value > 0)
            json_put_int(&call->body, numbers[i][1], value);
    }
    if (rc == STATUS_OK && mapping != NULL) {
        json_add_key(&call->body, "mapping");
        rc = command_read_json(&call->body, mapping, err);
    }
    buffer_add_u8(&call->body, '}');
    return rc;
}

static status reindex(invocation *call, error_info *err)
{
    json_object *job;
    status rc = build_reindex(call, err);
    if (rc != STATUS_OK || (rc = run_job(&job, call, "/_reindex", err)) != STATUS_OK || call->json)
        return rc;
    const uint64_t rows = member_count(job, "rows_done");
    display_line("Reindexed %s row%s of %s in %.1f s.", display_count(rows).text, plural(rows), call->table,
                 json_object_get_double(json_member(job, "elapsed_seconds")));
    print_refused(job);
    return STATUS_OK;
}

static void print_differences(json_object *job)
{
    static const char *const kinds[] = {"missing", "stale", "orphaned"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        json_object *examples = json_member(json_member(job, "examples"), kinds[i]);
        for (size_t at = 0; at < json_list_count(examples); at++)
            display_line("%-9s %s", kinds[i], json_object_get_string(json_list_at(examples, at)));
    }
    display_line("Checked %s rows: %s missing, %s stale, %s orphaned; %s repaired.",
                 display_count(member_count(job, "rows_done")).text, display_count(member_count(job, "missing")).text,
                 display_count(member_count(job, "stale")).text, display_count(member_count(job, "orphaned")).text,
                 display_count(member_count(job, "repaired")).text);
    print_refused(job);
}

static status verify(invocation *call, error_info *err)
{
    json_object *job;
    buffer_printf(&call->body, "{\"repair\":%s}", arguments_flag(&call->args, "repair") ? "true" : "false");
    const status rc = run_job(&job, call, "/_verify", err);
    if (rc != STATUS_OK)
        return rc;
    call->unmet = !json_object_get_boolean(json_member(job, "clean"));
    if (!call->json) {
        print_differences(job);
        display_line(call->unmet ? "The index differs from the store." : "The index matches the store.");
    }
    return STATUS_OK;
}

const command COMMAND_REINDEX = {
    .name = "reindex",
    .operands = "TABLE",
    .operands_least = 1,
    .operands_most = 1,
    .summary = "Build the index anew from the store and swap it in, or repair a window of time",
    .examples = "reindex events --data data\nreindex events --mapping english.json --url http://127.0.0.1:9280\n"
                "reindex events --since now-1d/d --until now/d --data data",
    .flags =
        (const flag_spec[]){
            {"mapping", "FILE", "change the types or analyzers of the fields that it names"},
            {"since", "DATE", "repair the live index from this instant on"},
            {"until", "DATE", "and up to, but without, this one"},
            {"time-field", "FIELD", "the date that those bound; the default is the key's"},
            {"rows-per-second", "N", "go no faster than this"},
            {"threads", "N", "how many threads build the index"},
            {0},
        },
    .run = reindex,
};

const command COMMAND_VERIFY = {
    .name = "verify",
    .operands = "TABLE",
    .operands_least = 1,
    .operands_most = 1,
    .summary = "Compare the index with the store; exit with 1 if they differ",
    .examples = "verify events --data data\nverify events --repair --url http://127.0.0.1:9280",
    .flags = (const flag_spec[]){{"repair", NULL, "fix the differences"}, {0}},
    .run = verify,
};
