// A search's plan, drawn: the two ways that it could go, the one that it took, and the keys that the store reads.
import { byId, fill, h } from './dom.js'
import { count, counted } from './format.js'

const CELLS_MOST = 256
const ONE_BYTE_BUCKETS = 256

/** @import { Table } from './table.js' */

/**
 * What `_plan` says, with what the search's own reply adds.
 * @typedef {object} Plan
 * @property {'store' | 'index'} source
 * @property {string} reason
 * @property {number} ranges
 * @property {number} buckets
 * @property {boolean} tests_rows
 * @property {{start: string | null, stop: string | null}[]} keys
 * @property {boolean} [keys_cut_short]
 * @property {number} [rows_read]
 * @property {number} [failed_rows]
 * @property {boolean} [approximate]
 * @property {string | null} [verified_as_of] Only of a table that other programs write too.
 */

/**
 * The bucket that a stored key begins with: its digits, or one byte or two.
 * @param {Table} table
 * @param {string} key With \xNN for the bytes that are not printable.
 */
function bucketOf(table, key) {
  if (table.hasTextKeys) return parseInt(key, 10)
  const [high, low] = key.split(/\\x(..)/).flatMap((piece, position) =>
    position % 2 ? [parseInt(piece, 16)] : [...new TextEncoder().encode(piece)])
  return table.buckets <= ONE_BYTE_BUCKETS ? high : high * 256 + low
}

/**
 * @param {Table} table
 * @param {Plan} plan
 */
function bucketStrip(table, plan) {
  const read = new Set(plan.keys.map(({ start }) => start === null ? 0 : bucketOf(table, start)))
  const label = `${count(plan.buckets)} of ${counted(table.buckets, 'bucket')}`
  const isKnown = table.buckets <= CELLS_MOST && (read.size === plan.buckets || plan.buckets === table.buckets)
  const cells = Array.from({ length: isKnown ? table.buckets : 0 }, (_, bucket) =>
    h('i', { class: plan.buckets === table.buckets || read.has(bucket) ? 'on' : '', title: `Bucket ${bucket}` }))
  return h('span', { class: 'strip' }, h('span', { 'aria-hidden': 'true' }, cells), label)
}

/** @param {string} key */
const keyText = key => h('code', {}, key.split(/((?:\\x..)+)/).map((piece, position) =>
  position % 2 ? h('span', { class: 'muted' }, piece) : piece))

/** @param {Plan} plan */
const rangeList = plan =>
  h('div', { class: 'ranges', tabindex: '0', role: 'group', 'aria-label': 'Key ranges' },
    h('ol', {}, plan.keys.map(({ start, stop }) => h('li', {},
      start === null ? h('em', {}, 'the first key') : keyText(start), h('span', { class: 'muted' }, ' → '),
      stop === null ? h('em', {}, 'the end') : keyText(stop)))),
    plan.keys_cut_short && h('p', { class: 'muted' }, `and ${count(plan.ranges - plan.keys.length)} more`))

/** @param {Table} table */
const keyLayout = table =>
  h('span', { class: 'layout' }, table.buckets > 0 && h('span', { class: 'muted' }, 'salt'),
    table.keyParts.length === 0 && h('span', {}, '_id'),
    table.keyParts.map(({ field, descends }) => h('span', {}, field, descends && ' ↓')))

/** @param {Plan} plan */
function lanes(plan) {
  const fromStore = plan.source === 'store'
  const rows = plan.rows_read === undefined ? 'rows' : counted(plan.rows_read, 'row')
  const lane = (/** @type {boolean} */ taken, /** @type {string[]} */ ...steps) =>
    h('ol', { class: taken ? 'lane taken' : 'lane', 'aria-hidden': !taken && 'true' },
      steps.map(step => h('li', {}, step)))
  return h('div', { class: 'flow' }, h('span', { class: 'origin' }, 'Query'), h('div', {},
    lane(fromStore, 'Store', fromStore ? counted(plan.ranges, 'key range') : 'key ranges',
      `${fromStore ? rows : 'rows'} ${plan.tests_rows ? 'tested' : 'read'}`),
    lane(!fromStore, 'Index', 'matching keys', `${fromStore ? 'rows' : rows} fetched`)))
}

/** @param {Plan} plan */
const caveats = plan => [
  plan.failed_rows && `The index refused ${counted(plan.failed_rows, 'row')}, which may be missing here.`,
  plan.approximate && 'Some figures are the remote index’s estimates.',
  plan.verified_as_of !== undefined &&
    `Totals may count rows that others deleted. Last verified: ${plan.verified_as_of ?? 'never'}.`,
].map(text => Boolean(text) && h('p', { class: 'warning' }, String(text)))

/**
 * @param {Table} table
 * @param {Plan} plan
 */
export function showPlan(table, plan) {
  const fromStore = plan.source === 'store'
  fill(byId('plan'),
    h('summary', { class: 'head', 'data-focus': 'plan' }, h('h2', {}, 'Plan'),
      h('span', { class: `badge ${plan.source}` }, plan.source), h('span', { class: 'muted' }, plan.reason)),
    h('div', { class: `drawing ${plan.source}` }, lanes(plan), h('div', { class: 'keys' },
      h('div', {}, keyLayout(table), fromStore && table.buckets > 0 && bucketStrip(table, plan)),
      fromStore ? rangeList(plan) : h('p', { class: 'muted' }, 'No key range is scanned.'))),
    caveats(plan))
}
