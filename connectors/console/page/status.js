// The Status view. It asks for the table's figures every second, for as long as it is on show.
import { ApiError, call, path } from './api.js'
import { showBuckets } from './buckets.js'
import { byId, fill, h, showError } from './dom.js'
import { showFailures } from './failures.js'
import { SECOND, bytes, count, counted, duration, percent } from './format.js'
import { offerJobs, showJobs } from './jobs.js'

/** @import { Table } from './table.js' */

/** @typedef {(method: string, route: string, body?: object) => Promise<void>} Act Calls a route of the table. */

/** @type {Record<string, string>} */
const TONES = { ready: 'good', failing: 'bad' }

/**
 * @param {string} name
 * @param {string} value
 * @param {string} note
 */
const tile = (name, value, note, tone = '') =>
  h('section', { class: `card tile ${tone}`, 'aria-label': name },
    h('h2', {}, name), h('b', {}, value), h('span', { class: 'muted' }, note))

/** @param {any} store */
function embeddedTiles(store) {
  const { checks, skips, false_positives: vain } = store.bloom
  const hits = Math.max(store.blocks_read - store.cache_misses, 0)
  return [
    tile('Files', count(store.files), `${bytes(store.file_bytes)}, after ${counted(store.compactions, 'compaction')}`),
    tile('Unflushed', bytes(store.memtable_bytes), `flushed ${counted(store.flushes, 'time')}`),
    tile('Bloom skips', percent(skips, checks),
      `${count(skips)} of ${counted(checks, 'check')}, ${counted(vain, 'false positive')}`),
    tile('Cache hits', percent(hits, store.blocks_read), `of ${counted(store.blocks_read, 'block')} read`),
    tile('Writes', count(store.seq), 'since the table was made'),
  ]
}

/**
 * HBase keeps its own figures; ours say how far the index has followed its other clients.
 * @param {any} index
 */
function hbaseTiles(index) {
  const ago = (/** @type {?number} */ seconds) => seconds === null ? 'not yet' : `${duration(seconds * SECOND)} ago`
  return [
    tile('Polled', ago(index.poll_age_seconds), index.poll_error ?? 'for puts to HBase', index.poll_error && 'bad'),
    tile('Verified', ago(index.verify_age_seconds), index.verify_error ?? 'for deletes and all other changes',
      index.verify_error && 'warn'),
  ]
}

/** @param {any} status The reply of `_status`. */
function showFigures({ store, index }) {
  fill(byId('figures'),
    tile('Index', index.state, index.url ?? `${counted(index.segments ?? 0, 'segment')}, ${bytes(index.bytes ?? 0)}`,
      TONES[index.state] ?? 'warn'),
    tile('Index lag', index.pending_rows > 0 ? duration(index.lag_seconds * SECOND) : 'none',
      `${counted(index.pending_rows, 'write')} waiting`),
    tile('Failed rows', count(index.failed_rows), 'refused by the index', index.failed_rows > 0 ? 'warn' : ''),
    'poll_age_seconds' in index ? hbaseTiles(index) : embeddedTiles(store),
    index.error && h('p', { class: 'error' }, index.error))
}

/**
 * Runs `show` unless `value` is what it last was, so that text can be selected in what does not change.
 * @returns {(name: string, value: unknown, show: () => unknown) => void}
 */
function changeWatcher() {
  const seen = new Map()
  return (name, value, show) => {
    if (seen.get(name) !== JSON.stringify(value)) show()
    seen.set(name, JSON.stringify(value))
  }
}

/**
 * @param {Table} table
 * @param {import('./place.js').Place} _place
 * @param {AbortSignal} signal
 */
export async function showStatus(table, _place, signal) {
  const onChange = changeWatcher()
  const refresh = async () => {
    const { store, index, jobs } = await call('GET', path`/${table.name}/_status?buckets=false`, { signal })
    onChange('error', '', () => fill(byId('status-error')))
    onChange('figures', [store, index], () => showFigures({ store, index }))
    onChange('jobs', jobs, () => showJobs(jobs, act))
    onChange('failures', [index.failed_rows, index.generation], () => showFailures(table, act, signal))
  }
  /** @type {Act} */
  const act = async (method, route, body) => {
    fill(byId('job-error'))
    await call(method, path`/${table.name}` + route, { body, signal }).then(refresh)
      .catch(error => showError(byId('job-error'), error))
  }

  for (const id of ['status-error', 'figures', 'jobs', 'job-error', 'failures']) fill(byId(id))
  offerJobs(act)
  showBuckets(table, signal)
  while (!signal.aborted) {
    try {
      if (!document.hidden) await refresh()
    } catch (error) {
      onChange('error', String(error), () => showError(byId('status-error'), error))
      if (error instanceof ApiError && error.status === 401) return
    }
    await new Promise(resolve => setTimeout(resolve, SECOND))
  }
}
