// One page of hits, as a table whose rows open.
import { h, pairs } from './dom.js'
import { time } from './format.js'
import { marked } from './highlight.js'
import { flatten, isNumber } from './json.js'
import { go, here, rowLink } from './place.js'

const COLUMNS_MOST = 8
const CELL_CHARACTERS = 200

/** @import { Table } from './table.js' */
/** @typedef {{_id: string, _source?: object, highlight?: Record<string, string[]>}} Hit */
/** @typedef {{id: string, values: Map<string, unknown>, highlights: (name: string) => string[]}} Row */
/** @typedef {{name: string, kind: '' | 'number' | 'prose'}} Column */

/**
 * @param {Hit} hit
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

/**
 * @param {Table} table
 * @param {Row[]} rows
 * @param {string} name
 * @returns {Column}
 */
function columnOf(table, rows, name) {
  const values = rows.map(row => row.values.get(name))
  if (name === '_id' || table.fields.get(name)?.type === 'date') return { name, kind: '' }
  if (values.some(value => typeof value === 'string' && /\S \S+ \S|.{40}/.test(value))) return { name, kind: 'prose' }
  return { name, kind: values.some(isNumber) ? 'number' : '' }
}

/**
 * The key, then the fields that matched and as many others as fit. Prose goes last, where there is room.
 * @param {Table} table
 * @param {Row[]} rows
 */
function chooseColumns(table, rows) {
  const present = new Set(rows.flatMap(row => [...row.values.keys()]))
  const parts = table.keyParts.map(part => part.field)
  const key = parts.length > 0 && parts.every(name => present.has(name)) ? parts : ['_id']
  const others = [...present].filter(name => name !== '_id' && !key.includes(name))
  const matched = others.filter(name => rows.some(row => row.highlights(name).length > 0))
  const chosen = [...new Set([...matched, ...others])].slice(0, Math.max(COLUMNS_MOST - key.length, 1))
  const columns = (/** @type {string[]} */ names) => names.map(name => columnOf(table, rows, name))
  const rest = columns(others.filter(name => chosen.includes(name)))
  return [...columns(key), ...rest.sort((a, b) => Number(a.kind === 'prose') - Number(b.kind === 'prose'))]
}

/**
 * A click sorts by it: descending, ascending, and then not at all.
 * @param {Table} table
 * @param {Column} column
 */
function heading(table, { name, kind }) {
  const exact = table.fields.get(name)?.exact
  if (!exact) return h('th', { scope: 'col', class: kind }, name)
  const turns = ['', `-${exact}`, `+${exact}`]
  const turn = Math.max(turns.indexOf(here().sort), 0)
  const click = () => go({ sort: turns[(turn + 1) % turns.length] })
  return h('th', { scope: 'col', class: kind, 'aria-sort': [undefined, 'descending', 'ascending'][turn] },
    h('button', { class: 'plain', title: `Sort by ${name}`, 'data-focus': `sort ${name}`, click }, name))
}

/**
 * @param {Table} table
 * @param {Row} row
 * @param {string} name
 */
function cell(table, row, name) {
  const value = row.values.get(name)
  const field = table.fields.get(name)
  if (value === undefined) return null
  if (value === null) return h('span', { class: 'muted' }, 'null')
  if (field?.type === 'date' && !field.format && typeof value === 'number') return time(value)
  return marked(value, row.highlights(name), CELL_CHARACTERS)
}

/**
 * @param {Row} row
 * @param {number} width In columns.
 */
const details = (row, width) =>
  h('tr', { class: 'details' }, h('td', { colspan: String(width) }, h('div', {},
    pairs([...row.values].map(([name, value]) => [name, marked(value, row.highlights(name))])),
    h('a', { href: rowLink(row.id) }, 'Open this row'))))

/**
 * @param {Table} table
 * @param {Row} row
 * @param {Column[]} columns
 */
function line(table, row, columns) {
  const opener = h('button', { class: 'plain opener', 'aria-expanded': 'false', 'aria-label': `Details of ${row.id}` })
  const click = (/** @type {Event} */ event) => {
    if (event.target !== opener && !getSelection()?.isCollapsed) return
    const opens = opener.ariaExpanded === 'false'
    opener.ariaExpanded = String(opens)
    if (opens) element.after(details(row, columns.length + 1))
    else element.nextElementSibling?.remove()
  }
  const element = h('tr', { class: 'hit', click }, h('td', {}, opener),
    columns.map(({ name, kind }) => h('td', { class: kind }, h('div', {}, cell(table, row, name)))))
  return element
}

/**
 * @param {Table} table
 * @param {Row[]} rows
 */
export function hitsTable(table, rows) {
  const columns = chooseColumns(table, rows)
  return h('div', { class: 'scroller' }, h('table', { class: 'grid' },
    h('thead', {}, h('tr', {}, h('td'), columns.map(column => heading(table, column)))),
    h('tbody', {}, rows.map(row => line(table, row, columns)))))
}
