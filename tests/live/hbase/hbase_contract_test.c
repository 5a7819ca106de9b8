/* The row seam's contract, on a real HBase. */
#include "tests/support/hbase_rig.h"
#include "tests/support/rows_contract.h"

/* The suite closes the stores, so the rig never keeps one. */
static hbase_rig rig;

static rows_store *hand_over(void)
{
    rows_store *store = rig.store;
    rig.store = NULL;
    return store;
}

static rows_store *create(const rows_settings *settings)
{
    hbase_rig_end(&rig);
    /* Before the suite's own clock, since a store's never goes back. */
    hbase_rig_start(&rig, (hbase_rig_options){.ttl_ms = settings->ttl_ms, .clock_ms = 1700000000000});
    return hand_over();
}

static rows_store *reopen(void)
{
    hbase_rig_reopen(&rig);
    return hand_over();
}

static void set_clock(int64_t now_ms)
{
    fault_env_set_clock(rig.machine, now_ms);
}

int main(void)
{
    hbase_url_or_skip();
    const int failed = rows_contract_run(&(rows_subject){"hbase", create, reopen, set_clock});
    hbase_rig_end(&rig);
    return failed;
}
