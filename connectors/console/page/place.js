// Where the user is. It all stands in the URL's fragment, so Back works and a search can be sent as a link.

const NOWHERE = {
  table: '',
  view: '',
  q: '', // A query string.
  json: '', // A search body, which is used instead.
  filters: '', // A JSON array; see query.js.
  sort: '', // A field, with `-` before it for descending order and `+` for ascending.
  columns: '', // A JSON array of the pinned ones.
  plan: '',
  time: '', // The histogram's field.
  key: '', // Of the row to show.
  by: '',
}

/** @typedef {typeof NOWHERE} Place */

/** @returns {Place} */
export const here = () => ({ ...NOWHERE, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) })

/** @param {Partial<Place>} changes */
export const link = changes =>
  `#${new URLSearchParams(Object.entries({ ...here(), ...changes }).filter(([, value]) => value !== ''))}`

/** @param {string} id */
export const rowLink = id => link({ view: 'row', key: id, by: '' })

/**
 * Going to where one is loads it again.
 * @param {Partial<Place>} changes
 */
export function go(changes) {
  if (link(changes) !== link({})) history.pushState(null, '', link(changes))
  dispatchEvent(new PopStateEvent('popstate'))
}

/**
 * Keeps only the view, since queries and keys belong to one table.
 * @param {string} table
 */
export const goToTable = table => go({ ...NOWHERE, table, view: here().view })
