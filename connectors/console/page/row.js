// The Row view: one row by its _id or its stored key, as a document and as cells.
import { ApiError, call, path } from './api.js'
import { byId, cardHead, emptyState, fill, h, pairs, showError } from './dom.js'
import { counted } from './format.js'
import { asText, pretty } from './json.js'
import { go } from './place.js'

/** @import { Place } from './place.js' */
/** @import { Table } from './table.js' */

const input = byId('row-key', HTMLInputElement)
const by = byId('row-by', HTMLSelectElement)
const result = byId('row-result')

byId('row-form').onsubmit = event => {
  event.preventDefault()
  go({ key: input.value, by: by.value })
}

/** @param {Table} table */
const idPattern = table => table.keyParts.map(part => part.field).join('|') || '_id'

/** @param {Table} table */
const advice = table => table.keyParts.length > 0
  ? ['An _id here is ', h('code', {}, idPattern(table)), ', with dates as epoch numbers.']
  : ['In this table, a row’s _id is its key.']

/**
 * @param {Table} table
 * @param {Place} place
 * @param {AbortSignal} signal
 * @returns {Promise<{key: string, _id: string, cells: Record<string, unknown>} | null>}
 */
async function getCells(table, { key, by }, signal) {
  // A browser folds these into the path, however they are encoded.
  if (key === '.' || key === '..') return null
  try {
    return await call('GET', path`/${table.name}/_row/${key}` + (by === 'key' ? '' : '?by=id'), { signal })
  } catch (error) {
    if (error instanceof ApiError && error.type === 'document_missing_exception') return null
    throw error
  }
}

/**
 * @param {Table} table
 * @param {Place} place
 * @param {AbortSignal} signal
 */
async function lookUp(table, place, signal) {
  const row = await getCells(table, place, signal)
  const ids = row ? [row._id] : place.by === 'key' ? [] : [place.key]
  const [doc] = ids.length > 0 ? (await call('POST', path`/${table.name}/_mget`, { body: { ids }, signal })).docs : []
  if (!row && !doc?.found) return [emptyState('There is no such row', ...advice(table))]

  const cells = Object.entries(row?.cells ?? {}).map(([column, value]) => [column, asText(value)])
  return [
    doc.found && h('section', { class: 'card', 'aria-label': 'Document' },
      cardHead('Document', [h('code', {}, doc._id), ` at _seq_no ${asText(doc._seq_no)}`]),
      h('pre', {}, pretty(doc._source))),
    row && h('section', { class: 'card', 'aria-label': 'Cells' },
      cardHead(counted(cells.length, 'cell'), ['under the key ', h('code', {}, row.key)]), pairs(cells)),
  ]
}

/**
 * @param {Table} table
 * @param {Place} place
 * @param {AbortSignal} signal
 */
export async function showRow(table, place, signal) {
  input.value = place.key
  input.placeholder = idPattern(table)
  by.value = place.by
  try {
    fill(result, place.key ? await lookUp(table, place, signal) : emptyState('Look a row up', ...advice(table)))
  } catch (error) {
    showError(result, error)
  }
}
