// The Search view. Hits come first; facets and the histogram follow in requests of their own, and fail alone.
import { call, path } from './api.js'
import { byId, cardHead, emptyState, fill, h, showError } from './dom.js'
import { showFacets } from './facets.js'
import { count, counted, duration } from './format.js'
import { showHistogram } from './histogram.js'
import { hitsTable } from './hits.js'
import { pretty } from './json.js'
import { showPlan } from './plan.js'
import { searchBody } from './query.js'
import { rowOf } from './row-values.js'
import { showForm } from './search-form.js'

/** @import { Place } from './place.js' */
/** @import { Table } from './table.js' */

/** @typedef {(aggs: object) => Promise<any>} Aggregate Runs aggregations over the search's matches. */

/**
 * @typedef {object} Search
 * @property {Table} table
 * @property {Record<string, any>} body
 * @property {(route: string, body: object) => Promise<any>} ask
 */

/** @typedef {{cursor?: string, skipped: number, previous?: Page}} Page */

const PANELS = ['histogram', 'hits', 'aggregations', 'facets']
const results = byId('results')

/** The table whose results are on show. They stay, dimmed, while its next search runs. */
let shownTable = ''

/** @param {string[]} panels */
const clear = panels => panels.forEach(id => fill(byId(id)))

/**
 * @param {() => Promise<unknown>} work
 * @param {() => void} [failed]
 */
async function attempt(work, failed) {
  results.ariaBusy = 'true'
  try {
    await work()
    fill(byId('search-error'))
  } catch (error) {
    if (error instanceof Error && error.name === 'AbortError') return
    failed?.()
    showError(byId('search-error'), error)
  }
  results.ariaBusy = 'false'
}

/**
 * @param {Search} search
 * @param {string} label
 * @param {Page | undefined} page
 */
function pageButton(search, label, page) {
  const turn = async (/** @type {Page} */ to) =>
    showPage(search, to, await search.ask('_search', { ...search.body, cursor: to.cursor }))
  return h('button', {
    id: label.toLowerCase(), 'data-focus': label, 'aria-disabled': String(!page),
    click: () => page && results.ariaBusy !== 'true' && attempt(() => turn(page)),
  }, label)
}

/**
 * @param {Search} search
 * @param {Page} page
 * @param {any} reply
 */
function showPage(search, page, { hits: { hits, total }, cursor, took }) {
  const card = byId('hits')
  const end = page.skipped + hits.length
  if (total?.value === 0 && !page.previous) {
    return fill(card, search.body.query.match_all
      ? emptyState('This table has no rows', h('code', {}, `rowbridge import ${search.table.name} FILE`), ' adds some.')
      : emptyState('No row matches', 'Try fewer words or filters. Help has the syntax.'))
  }
  const title = total ? `${total.relation === 'gte' ? 'Over ' : ''}${counted(total.value, 'row')}` : 'Rows'
  const head = cardHead(title, `in ${took > 0 ? duration(took) : 'under 1 ms'}`,
    hits.length > 0 && h('span', { class: 'muted' }, `${count(page.skipped + 1)}–${count(end)}`),
    pageButton(search, 'Previous', page.previous),
    pageButton(search, 'Next', cursor && { cursor, skipped: end, previous: page }))
  fill(card, head, hits.length > 0 && hitsTable(search.table, hits.map(rowOf), results.clientWidth))
  byId('announcement').textContent = title
}

/**
 * @param {Search} search
 * @param {import('./plan.js').Plan} plan
 */
async function run(search, plan) {
  const { table, body, ask } = search
  const reply = await ask('_search', body)
  showPlan(table, { ...plan, ...reply.plan })
  showPage(search, { skipped: Number(body.from ?? 0) }, reply)
  fill(byId('aggregations'),
    reply.aggregations && [cardHead('Aggregations', ''), h('pre', {}, pretty(reply.aggregations))])

  /** @type {Aggregate} */
  const aggregate = async aggs => (await ask('_search',
    { query: body.query, min_score: body.min_score, size: 0, track_total_hits: false, aggs })).aggregations
  const sample = reply.hits.hits.map(rowOf)
  await Promise.all([showFacets(table, sample, aggregate), showHistogram(table, sample.length > 0, aggregate)])
}

/**
 * @param {Table} table
 * @param {Place} place
 * @param {AbortSignal} signal
 */
export function showSearch(table, place, signal) {
  if (table.name !== shownTable) clear([...PANELS, 'plan', 'fields'])
  shownTable = table.name
  /** @type {Search['ask']} */
  const ask = (route, body) =>
    call('POST', path`/${table.name}/${route}` + (place.plan && path`?plan=${place.plan}`), { body, signal })
  let isPlanned = false // A search that then fails keeps its plan, which may say why.
  return attempt(async () => {
    showForm(place)
    const body = searchBody(place)
    const { plan } = await ask('_plan', body)
    showPlan(table, plan)
    isPlanned = true
    await run({ table, body, ask }, plan)
  }, () => clear(isPlanned ? PANELS : [...PANELS, 'plan']))
}
