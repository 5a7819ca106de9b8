/* connectors/api/router.h: from a request's method and target to its route and arguments. */
#pragma once
#include "connectors/api/route.h"

extern const api_route api_document_routes[];
extern const api_route api_get_routes[];
extern const api_route api_bulk_routes[];
extern const api_route api_search_routes[];
extern const api_route api_context_routes[];
extern const api_route api_delete_by_query_routes[];
extern const api_route api_admin_routes[];
extern const api_route api_field_caps_routes[];
extern const api_route api_health_routes[];
extern const api_route api_cat_routes[];
extern const api_route api_monitoring_routes[];
extern const api_route api_console_routes[];

/* Sets call->method, table_name and id. With no route, it returns NULL and writes the whole reply. */
const api_route *api_route_find(api_call *call, const api_request *request);

const char *api_method_name(api_method method); /* Static. */

/* Decodes the parameters into the call, and refuses what the route does not take. */
status api_route_bind(api_call *call, const api_route *route, const api_request *request, error_info *err);
