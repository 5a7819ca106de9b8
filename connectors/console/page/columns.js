// Which fields the table of hits has room for.
import { asText, isNumber, parse } from './json.js'
import { go, here } from './place.js'

// Widths are in characters.
const PIXELS_EACH = 7.5
const PADDING = 3
const SHORT_MOST = 36 // As a UUID is.
const DATE_LEAST = 19
const PROSE_WIDTH = 36
const ROOM_LEAST = 90 // On a narrow window the table scrolls.

/** @import { Row } from './row-values.js' */
/** @import { Table } from './table.js' */
/** @typedef {{name: string, kind: '' | 'number' | 'prose', width: number, isSparse: boolean}} Column */

/** @returns {string[]} The fields that the user wants as columns. */
export const pinned = () => parse(here().columns || '[]')

/** @param {string} name */
export function togglePin(name) {
  const names = pinned().includes(name) ? pinned().filter(other => other !== name) : [...pinned(), name]
  go({ columns: names.length > 0 ? JSON.stringify(names) : '' })
}

/**
 * @param {Table} table
 * @param {Row[]} rows
 * @param {string} name
 * @param {boolean} isKey
 * @returns {Column}
 */
function measure(table, rows, name, isKey) {
  const values = rows.map(row => row.values.get(name) ?? null).filter(value => value !== null)
  const isDate = table.fields.get(name)?.type === 'date'
  const longest = values.reduce((/** @type {number} */ most, value) => Math.max(most, asText(value).length), 0)
  const isProse = !isKey && !isDate && longest > SHORT_MOST
  const width = isProse ? PROSE_WIDTH : Math.min(Math.max(longest, name.length, isDate ? DATE_LEAST : 0), SHORT_MOST)
  return {
    name,
    kind: isProse ? 'prose' : !isDate && values.some(isNumber) ? 'number' : '',
    width: width + PADDING,
    isSparse: values.length < rows.length / 2,
  }
}

/**
 * The key, the fields that are pinned, sorted on or matched, and as many others as fit, the well filled ones first.
 * Prose goes last, where it can spread.
 * @param {Table} table
 * @param {Row[]} rows
 * @param {number} pixels
 */
export function chooseColumns(table, rows, pixels) {
  const present = new Set(rows.flatMap(row => [...row.values.keys()]))
  const parts = table.keyParts.map(part => part.field)
  const key = parts.length > 0 && parts.every(name => present.has(name)) ? parts : ['_id']
  const pins = pinned()
  const others = [...new Set([...present, ...pins])]
    .filter(name => !key.includes(name) && (name !== '_id' || pins.includes(name)))
  const columns = [...key, ...others].map(name => measure(table, rows, name, name === '_id' || key.includes(name)))

  const sorted = here().sort.slice(1)
  const chosen = new Set(columns.filter(({ name }) => key.includes(name) || pins.includes(name) ||
    table.fields.get(name)?.exact === sorted || rows.some(row => row.highlights(name).length > 0)))
  let room = [...chosen].reduce((left, { width }) => left - width, Math.max(pixels / PIXELS_EACH, ROOM_LEAST))
  for (const column of columns.toSorted((a, b) => Number(a.isSparse) - Number(b.isSparse))) {
    if (chosen.has(column) || column.width > room) continue
    chosen.add(column)
    room -= column.width
  }
  return columns.filter(column => chosen.has(column))
    .sort((a, b) => Number(a.kind === 'prose') - Number(b.kind === 'prose'))
}
