#include "server/api/upkeep.h"

#include "server/api/identity/provider.h"
#include "server/api/importer.h"
#include "server/api/session/session.h"
#include "server/net/log.h"
#include "server/store/journal.h"
#include "server/store/search.h"

static const double SETTLE_RETRY_S = 30;

// Tokens expire, and other nodes revoke them and delete volumes.
static void review(vw_upkeep *upkeep) {
    vw_service *service = upkeep->service;
    uint64_t stamp = vw_journal_stamp(vw_store_folder(service->store));
    (void)vw_store_refresh(service->store);
    vw_review_sessions(service);
    if (stamp != upkeep->reviewed_stamp)
        vw_review_volumes(service);
    upkeep->reviewed_stamp = stamp;
}

// Images that came one by one become a volume when no more have come for a while.
static void settle(vw_upkeep *upkeep) {
    vw_service *service = upkeep->service;
    char key[VW_KEY_SIZE] = "";
    while (vw_now_s() >= upkeep->settle_at_s &&
           !VW_FAILED(
               vw_store_next_to_settle(service->store, service->settings.settle_after_s, key)) &&
           *key) {
        json_t *report = NULL;
        vw_import_order order = {(const char *[]){"--settle", key}, .word_count = 2};
        vw_status status = vw_run_import(service, &order, &report);
        json_decref(report);
        if (!VW_FAILED(status))
            continue;
        vw_log("error", "series not settled", json_pack("{ss}", "series", key));
        upkeep->settle_at_s = vw_now_s() + SETTLE_RETRY_S;
    }
}

static void renew_keys(vw_upkeep *upkeep) {
    vw_provider_renew(upkeep->service->provider);
}

static void run_chore(vw_call *call) {
    struct vw_chore *chore = VW_OWNER(call, struct vw_chore, call);
    chore->work(chore->upkeep);
    chore->busy = false;
}

static void start(vw_upkeep *upkeep, int index, vw_pool *pool, void (*work)(vw_upkeep *)) {
    struct vw_chore *chore = &upkeep->chores[index];
    if (atomic_exchange(&chore->busy, true))
        return;
    chore->call.run = run_chore;
    chore->upkeep = upkeep;
    chore->work = work;
    vw_pool_post(pool, &chore->call);
}

void vw_start_upkeep(vw_upkeep *upkeep) {
    const vw_service *service = upkeep->service;
    start(upkeep, 0, service->pool, review);
    start(upkeep, 1, service->import_pool, settle);
    if (service->provider)
        start(upkeep, 2, service->provider_pool, renew_keys);
}
