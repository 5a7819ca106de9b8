// A hit as its values and highlights, by the dotted names of their fields.
import { isObject } from './json.js'

/** @typedef {{id: string, values: Map<string, unknown>, highlights: (name: string) => string[]}} Row */

/**
 * @param {Record<string, unknown>} object
 * @returns {[string, unknown][]}
 */
const flatten = (object, prefix = '') =>
  Object.entries(object).flatMap(([name, value]) =>
    isObject(value) && Object.keys(value).length > 0 ? flatten(value, `${prefix}${name}.`) : [[prefix + name, value]])

/**
 * A field's highlights include those of its other forms, such as `title.keyword`.
 * @param {{_id: string, _source?: object, highlight?: Record<string, string[]>}} hit
 * @returns {Row}
 */
export function rowOf(hit) {
  const highlights = Object.entries(hit.highlight ?? {})
  return {
    id: hit._id,
    values: new Map([['_id', hit._id], ...flatten({ ...hit._source })]),
    highlights: name => highlights.flatMap(([field, all]) => field === name || field.startsWith(`${name}.`) ? all : []),
  }
}
