/* connectors/console/files.h: the files of the web console, which console.cmake embeds from page/.
 *
 * The page is a client like any other: it holds no data, and calls the routes with the user's own key.
 */
#pragma once
#include "store/base/slice.h"

/* Only our own files run, they talk only to this server, and no string can become markup. */
#define CONSOLE_POLICY \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " \
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

typedef struct console_file {
    const char *name; /* NULL ends the list. */
    const char *content_type;
    slice content;
} console_file;

extern const console_file CONSOLE_FILES[];
