/* connectors/http/loops.h: the threads that drive libmicrohttpd, with one daemon for each core.
 *
 * Handing a request to another thread and its reply back takes two wake-ups, which cost more than a
 * small search. So no thread owns a daemon. All wait on one epoll set that holds the daemons' own;
 * the thread that is woken runs the daemon, puts it back in the set, and then itself runs the request
 * that came in and sends the reply. Only if more arrives meanwhile does another thread wake.
 *
 * Waking even that one thread is most of a get. So after a reply it lingers, polling its daemon for a
 * tenth of a millisecond, as long as a core is free and that has lately paid.
 *
 * Invariant: as many threads as there are daemons never run a task, so no connection waits for one.
 *            Tasks that the rest cannot take go to the workers.
 */
#pragma once
#include "connectors/http/exchange.h"
#include "connectors/http/tls.h"

typedef struct http_loops http_loops;

/* Serves a listening socket, which stays the caller's to close. It borrows `service` and `tls`. */
status http_loops_start(http_loops **out, http_service *service, int socket_fd, const tls_identity *tls,
                        error_info *err);

/* Sets service->stopping, waits for the tasks under way and briefly for their replies to be taken,
 * and closes every connection. Accepts NULL. */
void http_loops_stop(http_loops *loops);
