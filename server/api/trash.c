// The routes that move things to the store's trash, and back.
#include "server/api/route.h"
#include "server/api/session/session.h"
#include "server/store/shelf.h"
#include "server/store/study.h"

vw_status vw_delete_volume(vw_visit *visit) {
    vw_service *service = visit->service;
    if (vw_http_parameter(visit->exchange, "version"))
        return vw_fail(VW_INVALID, "deleting takes all versions of a volume, so name none");
    char path[PATH_MAX];
    bool found = !VW_FAILED(vw_store_find(service->store, visit->name, NULL, path, NULL));
    VW_TRY(vw_store_delete(service->store, visit->name));
    vw_audit(service->store, &visit->principal, "delete", NULL, visit->name);
    vw_review_volumes(service);
    if (found)
        vw_scheduler_forget(service->scheduler, path);
    vw_http_respond(visit->exchange, 204, NULL, NULL);
    return vw_ok();
}

vw_status vw_restore_volume(vw_visit *visit) {
    vw_store *store = visit->service->store;
    VW_TRY(vw_store_restore(vw_store_folder(store), visit->name));
    vw_audit(store, &visit->principal, "restore", NULL, visit->name);
    vw_http_respond(visit->exchange, 204, NULL, NULL);
    return vw_ok();
}

vw_status vw_delete_study(vw_visit *visit) {
    vw_service *service = visit->service;
    VW_TRY(vw_store_delete_study(service->store, visit->study));
    vw_audit(service->store, &visit->principal, "delete study", visit->study, NULL);
    vw_review_volumes(service);
    vw_http_respond(visit->exchange, 204, NULL, NULL);
    return vw_ok();
}

vw_status vw_restore_study(vw_visit *visit) {
    vw_store *store = visit->service->store;
    VW_TRY(vw_store_restore_study(store, visit->study));
    vw_audit(store, &visit->principal, "restore study", visit->study, NULL);
    vw_http_respond(visit->exchange, 204, NULL, NULL);
    return vw_ok();
}
