// From a place to the body of its search.
import { isObject, parse } from './json.js'
import { go, here } from './place.js'

const PAGE_SIZE = 25

/** @import { Place } from './place.js' */

/**
 * A value of a field, or else a time from `from` up to, but without, `to`.
 * @typedef {{field: string, value?: unknown, not?: boolean, from?: number, to?: number}} Filter
 */

/**
 * @param {Place} place
 * @returns {Filter[]}
 */
export const filtersOf = place => parse(place.filters || '[]')

/** @param {Filter[]} filters */
export const setFilters = filters => go({ filters: filters.length > 0 ? JSON.stringify(filters) : '' })

/**
 * It replaces any filter on the same value, or on the same field's time.
 * @param {Filter} added
 */
export function addFilter(added) {
  const subject = (/** @type {Filter} */ { field, value }) => JSON.stringify([field, value])
  setFilters([...filtersOf(here()).filter(filter => subject(filter) !== subject(added)), added])
}

/** @param {Filter} filter */
const clauseOf = ({ field, value, from, to }) => value !== undefined
  ? { term: { [field]: value } }
  : { range: { [field]: { gte: from, lt: to, format: 'epoch_millis' } } }

/**
 * @param {string} text A query string, which may be empty.
 * @returns {Record<string, any>}
 */
export const bodyOfText = text =>
  ({ query: text.trim() ? { query_string: { query: text, han_phrases: true } } : { match_all: {} } })

/** @param {string} text */
function bodyOfJson(text) {
  let body
  try {
    body = parse(text)
  } catch (error) {
    throw new Error(`This is not JSON. ${/** @type {Error} */ (error).message}`, { cause: error })
  }
  if (!isObject(body)) throw new Error('A search is a JSON object, such as {"query": {"match_all": {}}}.')
  return body
}

/**
 * The user's own search, narrowed by the filters.
 * @param {Place} place
 * @returns {Record<string, any>}
 */
export function searchBody(place) {
  const typed = place.json ? bodyOfJson(place.json) : bodyOfText(place.q)
  const own = typed.query ?? { match_all: {} }
  const filters = filtersOf(place)
  const clauses = (/** @type {boolean} */ not) => filters.filter(filter => Boolean(filter.not) === not).map(clauseOf)
  return {
    size: PAGE_SIZE,
    track_total_hits: true,
    ...typed,
    ...place.sort && { sort: [{ [place.sort.slice(1)]: place.sort.startsWith('-') ? 'desc' : 'asc' }] },
    query: filters.length > 0 ? { bool: { must: own, filter: clauses(false), must_not: clauses(true) } } : own,
    // highlight.js reads this form, whatever the user asked for.
    highlight: own.match_all ? undefined
      : { encoder: 'html', number_of_fragments: 0, highlight_query: own, fields: { '*': {} } },
  }
}
