// One page of hits, as a table whose rows open.
import { chooseColumns, pinned, togglePin } from './columns.js'
import { h, pairs } from './dom.js'
import { time } from './format.js'
import { marked } from './highlight.js'
import { go, here, rowLink } from './place.js'

const CELL_CHARACTERS = 200

/** @import { Column } from './columns.js' */
/** @import { Row } from './row-values.js' */
/** @import { Table } from './table.js' */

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

/** @param {string} name */
const pin = name => h('button', {
  class: 'plain pin', title: 'Pin or unpin this column', 'aria-pressed': String(pinned().includes(name)),
  click: () => togglePin(name),
}, name)

/**
 * @param {Row} row
 * @param {number} width In columns.
 */
const details = (row, width) =>
  h('tr', { class: 'details' }, h('td', { colspan: String(width) }, h('div', {},
    pairs([...row.values].map(([name, value]) => [pin(name), marked(value, row.highlights(name))])),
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
 * @param {number} pixels The width that it may take.
 */
export function hitsTable(table, rows, pixels) {
  const columns = chooseColumns(table, rows, pixels)
  return h('div', { class: 'scroller' }, h('table', { class: 'grid' },
    h('thead', {}, h('tr', {}, h('td'), columns.map(column => heading(table, column)))),
    h('tbody', {}, rows.map(row => line(table, row, columns)))))
}
