// The commonest values of some fields among the matches, and the list of fields, which chooses those.
import { byId, fill, h, showError } from './dom.js'
import { count, percent } from './format.js'
import { asText } from './json.js'
import { addFilter } from './query.js'

const FACETS_AT_FIRST = 4
const VALUES_SHOWN = 5
const SAMPLE_LEAST = 10
const VALUE_CHARACTERS_MOST = 60

/** @import { Field, Table } from './table.js' */
/** @import { Row } from './row-values.js' */
/** @import { Aggregate } from './search.js' */
/** @typedef {{key: unknown, key_as_string?: string, doc_count: number}} Bucket */

/** @type {Map<string, Set<string>>} By table. */
const chosen = new Map()

/**
 * Fields that most rows have, with short values that repeat. A value that is new in every row is dearest to count.
 * @param {Table} table
 * @param {Row[]} sample
 */
function suggest(table, sample) {
  const repeats = (/** @type {Field} */ { name }) => {
    const values = sample.flatMap(row => row.values.get(name) ?? []).map(asText)
    if (values.length <= sample.length / 2 || values.some(value => value.length > VALUE_CHARACTERS_MOST)) return false
    return values.length < SAMPLE_LEAST || new Set(values).size < values.length * 0.8
  }
  const fields = [...table.fields.values()]
    .filter(field => field.exact && ['keyword', 'text', 'boolean', 'ip'].includes(field.type) && repeats(field))
  return new Set(fields.slice(0, FACETS_AT_FIRST).map(field => field.name))
}

/**
 * @param {Field} field
 * @param {Bucket} bucket
 * @param {number} total
 */
function valueLine({ name, exact = name }, bucket, total) {
  const value = bucket.key_as_string ?? bucket.key
  const text = asText(value) || '""'
  const button = (/** @type {boolean} */ not) => ({
    'data-focus': JSON.stringify([name, text, not]),
    click: () => addFilter({ field: exact, value, ...not && { not } }),
  })
  return h('li', {},
    h('button', { class: 'plain value', title: `Only rows where ${name} is ${text}`, ...button(false) },
      h('span', { class: 'share', style: { width: percent(bucket.doc_count, total) } }),
      h('span', { class: 'name' }, text), h('span', { class: 'muted' }, count(bucket.doc_count))),
    h('button', { class: 'plain exclude', title: 'Leave these out', 'aria-label': `Leave out ${name} ${text}`,
      ...button(true) }, '−'))
}

/**
 * @param {Field} field
 * @param {{buckets: Bucket[], sum_other_doc_count: number}} terms
 */
function facet(field, { buckets, sum_other_doc_count: others }) {
  const total = buckets.reduce((sum, bucket) => sum + bucket.doc_count, others)
  return h('section', { class: 'facet', 'aria-label': field.name }, h('h2', {}, field.name),
    h('ul', {}, buckets.map(bucket => valueLine(field, bucket, total))),
    others > 0 && h('p', { class: 'muted' }, `${count(others)} with other values`),
    total === 0 && h('p', { class: 'muted' }, 'No values'))
}

/**
 * @param {Table} table
 * @param {Set<string>} names
 * @param {() => void} changed
 */
function showFields(table, names, changed) {
  const line = (/** @type {Field} */ { name, type, exact }) => {
    const click = () => {
      if (!names.delete(name)) names.add(name)
      changed()
    }
    return h('li', {}, h('button', {
      class: 'plain value', title: exact && `Count the values of ${name}`, disabled: !exact,
      'aria-pressed': String(names.has(name)), 'data-focus': name, click,
    }, h('span', { class: 'name' }, name), h('span', { class: 'muted' }, type)))
  }
  fill(byId('fields'), table.fields.size > 0 && h('section', { class: 'facet', 'aria-label': 'Fields' },
    h('h2', {}, 'Fields'), h('ul', {}, [...table.fields.values()].map(line))))
}

/**
 * @param {Table} table
 * @param {Row[]} sample The first hits.
 * @param {Aggregate} aggregate
 */
export async function showFacets(table, sample, aggregate) {
  const names = chosen.get(table.name) ?? suggest(table, sample)
  if (sample.length > 0) chosen.set(table.name, names)
  showFields(table, names, () => showFacets(table, sample, aggregate))

  const wanted = () => [...table.fields.values()].filter(field => sample.length > 0 && names.has(field.name))
  const fields = wanted()
  const aggs = fields.map((field, position) => [`f${position}`, { terms: { field: field.exact, size: VALUES_SHOWN } }])
  try {
    const found = fields.length > 0 ? await aggregate(Object.fromEntries(aggs)) : {}
    const isCurrent = JSON.stringify(fields) === JSON.stringify(wanted())
    if (isCurrent) fill(byId('facets'), fields.map((field, position) => facet(field, found[`f${position}`])))
  } catch (error) {
    showError(byId('facets'), error)
  }
}
