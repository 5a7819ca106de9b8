/* connectors/api/router.h: from a request's method and target to its route and arguments. */
#pragma once
#include "connectors/api/route.h"

/* Sets call->method, table_name and id. With no route, it returns NULL and writes the whole reply. */
const api_route *api_route_find(api_call *call, const api_request *request);

const char *api_method_name(api_method method); /* Static. */

/* Decodes the parameters into the call, and refuses what the route does not take. */
status api_route_bind(api_call *call, const api_route *route, const api_request *request, error_info *err);
