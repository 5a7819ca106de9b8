// The rows in each salt bucket. Counting them reads every key, so it is done once, and again only on request.
import { call, path } from './api.js'
import { byId, cardHead, fill, h, showError } from './dom.js'
import { count, counted, percent } from './format.js'

/** @import { Table } from './table.js' */

/**
 * @param {number[]} buckets
 * @param {number} mean
 * @param {(rows: number) => boolean} isHot
 */
function draw(buckets, mean, isHot) {
  const peak = Math.max(...buckets)
  const bars = buckets.map((rows, bucket) =>
    h('div', { class: isHot(rows) && 'hot', title: `Bucket ${bucket}: ${counted(rows, 'row')}` },
      rows > 0 && h('span', { style: { height: percent(rows, peak) } })))
  return h('div', { class: 'chart' }, h('span', { class: 'peak muted' }, count(peak)),
    h('div', { class: 'bars', role: 'img', 'aria-label': 'Rows in each bucket' }, bars,
      h('hr', { title: 'The mean', style: { bottom: percent(mean, peak) } })),
    h('div', { class: 'axis muted' }, h('span', {}, 'bucket 0'), h('span', {}, `bucket ${buckets.length - 1}`)))
}

/**
 * @param {Table} table
 * @param {AbortSignal} signal
 * @param {boolean} insists Otherwise a large table in HBase goes uncounted.
 * @returns {Promise<void>}
 */
export async function showBuckets(table, signal, insists = false) {
  const card = byId('buckets')
  const recount = (label = 'Count again') =>
    h('button', { 'data-focus': 'count', click: () => showBuckets(table, signal, true) }, label)
  fill(card, cardHead('Rows', 'Counting…', recount()))
  try {
    const route = path`/${table.name}/_status` + (insists ? '?buckets=true' : '')
    /** @type {{rows: number, buckets?: number[]}} */
    const { rows, buckets } = await call('GET', route, { signal })
    if (!buckets) {
      return fill(card, cardHead('Rows', 'Not counted, since that reads the whole HBase table.', recount('Count')))
    }
    if (buckets.length < 2 || rows === 0) {
      return fill(card, cardHead(counted(rows, 'row'), buckets.length < 2 && 'The key has no salt.', recount()))
    }
    const mean = rows / buckets.length
    const peak = Math.max(...buckets)
    // Chance alone puts a bucket a few square roots above the mean.
    const isHot = (/** @type {number} */ held) => held > 1.5 * mean + 4 * Math.sqrt(mean)
    fill(card,
      cardHead(`${counted(rows, 'row')} in ${counted(buckets.length, 'bucket')}`, [
        isHot(peak) && h('span', { class: 'badge warn' }, 'skewed'),
        `The fullest, bucket ${buckets.indexOf(peak)}, has ${(peak / mean).toFixed(2)} times the mean.`,
      ], recount()),
      draw(buckets, mean, isHot))
  } catch (error) {
    showError(card, error)
  }
}
