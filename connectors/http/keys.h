/* connectors/http/keys.h: the API keys of a data folder.
 *
 * A key is "rb_" and 256 random bits in hex. Only its SHA-256 is kept: with that many bits there is
 * nothing for a slow hash to protect. DIR/keys is a sealed file whose body repeats
 *
 *     name size (varint) | name | access (u8) | SHA-256 of the key (32 bytes)
 *
 * It has a lock of its own, so keys can be changed while a server holds the folder.
 *
 * Invariant: once a keyring has demanded keys it always does, whatever becomes of the file.
 * Threads:   a keyring is safe from any thread.
 */
#pragma once
#include "connectors/api/request.h"
#include "store/base/env.h"

enum { API_KEYS_MAX = 1000, API_KEY_NAME_BYTES_MAX = 64, KEYRING_REREAD_MS = 1000 };

extern const char *const api_access_names[]; /* By api_access, and then NULL. */

/* Appends the new key, which cannot be read back later. */
status api_keys_create(buffer *key, env *e, const char *dir, const char *name, api_access access, error_info *err);
status api_keys_revoke(env *e, const char *dir, const char *name, error_info *err);
/* Appends [{"name", "access"}, ...]. */
status api_keys_list(buffer *out, env *e, const char *dir, error_info *err);

/* The keys as a server sees them: never more than KEYRING_REREAD_MS behind the file. */
typedef struct keyring keyring;

status keyring_open(keyring **out, env *e, const char *dir, error_info *err);
void keyring_close(keyring *ring); /* Accepts NULL. */

/* Whether the folder has, or had, a file of keys; revoking the last key opens nothing. Accepts NULL. */
bool keyring_is_locked(keyring *ring);

/* What the key in an Authorization header may do. The header is Bearer or ApiKey with the key itself,
 * or Basic or ApiKey with the base64 of ANYTHING:KEY, which is what Elastic's clients send. */
bool keyring_admits(api_access *out, keyring *ring, const char *authorization);
