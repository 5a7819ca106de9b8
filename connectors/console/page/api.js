// Calls to the server, with the API key that this tab holds.
import { parse } from './json.js'

const KEY_ITEM = 'rowbridge.key'

export class ApiError extends Error {
  /**
   * @param {number} status 0 if the server did not answer.
   * @param {string} message
   */
  constructor(status, message, type = '') {
    super(message)
    this.status = status
    this.type = type
  }
}

/** Has an `unauthorized` event whenever the server wants another key. */
export const events = new EventTarget()

export const hasKey = () => sessionStorage.getItem(KEY_ITEM) !== null

/** @param {string | null} key */
export const setKey = key => key === null ? sessionStorage.removeItem(KEY_ITEM) : sessionStorage.setItem(KEY_ITEM, key)

/**
 * A template tag that percent-encodes what it is given.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent))

/**
 * @param {string} method
 * @param {string} target
 * @param {{body?: object, signal?: AbortSignal}} options
 * @returns {Promise<any>} The reply's JSON.
 */
export async function call(method, target, { body, signal } = {}) {
  const headers = new Headers({ 'Content-Type': 'application/json' })
  if (hasKey()) headers.set('Authorization', `ApiKey ${sessionStorage.getItem(KEY_ITEM)}`)
  let response, reply
  try {
    // With credentials, a 401 would bring up the browser's own password prompt.
    response = await fetch(target, { method, headers, signal, body: JSON.stringify(body), credentials: 'omit' })
    reply = parse(await response.text())
  } catch {
    signal?.throwIfAborted()
    throw new ApiError(0, response ? `The reply, of status ${response.status}, could not be read.`
      : 'The server cannot be reached.')
  }
  signal?.throwIfAborted()
  if (response.ok) return reply
  if (response.status === 401) events.dispatchEvent(new Event('unauthorized'))
  const reason = reply.error?.reason ?? reply.error ?? `The server answered ${response.status}.`
  throw new ApiError(response.status, reason, reply.error?.type)
}
