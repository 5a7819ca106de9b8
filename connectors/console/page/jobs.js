// Rebuilds and checks of a table's index: their progress, and the buttons that start and cancel them.
import { path } from './api.js'
import { byId, fill, h } from './dom.js'
import { SECOND, count, counted, duration } from './format.js'

/** @import { Act } from './status.js' */

/**
 * @typedef {object} Job
 * @property {number} id
 * @property {'reindex' | 'verify'} type
 * @property {'running' | 'done' | 'failed' | 'cancelled'} state
 * @property {string} phase
 * @property {number} rows_done
 * @property {number} rows_total 0 until it is known.
 * @property {number} rows_per_second
 * @property {number} elapsed_seconds
 * @property {number | null} seconds_left
 * @property {boolean} [clean]
 * @property {number} [missing]
 * @property {number} [stale]
 * @property {number} [orphaned]
 * @property {number} [repaired]
 * @property {string} [error]
 */

const TONES = { running: 'store', done: 'good', failed: 'bad', cancelled: '' }

/** @param {Job} job */
function findings(job) {
  const kinds = /** @type {const} */ (['missing', 'stale', 'orphaned', 'repaired'])
  const found = kinds.filter(kind => job[kind]).map(kind => `${count(job[kind] ?? 0)} ${kind}`)
  return found.length === 0 && job.clean ? ['the index matches the store'] : found
}

/** @param {Job} job */
function progress(job) {
  const parts = job.state !== 'running'
    ? [`${counted(job.rows_done, 'row')} in ${duration(job.elapsed_seconds * SECOND)}`]
    : [job.phase, `${count(job.rows_done)}${job.rows_total ? ` of ${count(job.rows_total)}` : ''} rows`,
      `${count(job.rows_per_second)} a second`, job.seconds_left && `${duration(job.seconds_left * SECOND)} left`]
  return [...parts, ...findings(job), job.error].filter(Boolean).join(' · ')
}

/**
 * @param {Job} job
 * @param {Act} act
 */
function jobLine(job, act) {
  const name = `${job.type} ${job.id}`
  const runs = job.state === 'running'
  const cancel = () => act('DELETE', path`/_jobs/${job.id}`)
  return h('li', {}, h('b', {}, name),
    job.clean === false ? h('span', { class: 'badge warn' }, 'differs')
      : h('span', { class: `badge ${TONES[job.state]}` }, job.state),
    runs && h('progress', { 'aria-label': name, max: String(job.rows_total || 1),
      value: job.rows_total > 0 && String(job.rows_done) }),
    h('span', { class: 'muted grow' }, progress(job)),
    runs && h('button', { 'data-focus': name, 'aria-label': `Cancel ${name}`, click: cancel }, 'Cancel'))
}

/**
 * @param {Job[]} jobs
 * @param {Act} act
 */
export function showJobs(jobs, act) {
  fill(byId('jobs'), jobs.length > 0
    ? h('ul', {}, jobs.toSorted((a, b) => b.id - a.id).map(job => jobLine(job, act)))
    : h('p', { class: 'muted' }, 'None has run since the table was opened. Verify compares the index with the store.'))
}

/** @param {Act} act */
export function offerJobs(act) {
  const dialog = byId('reindex-dialog', HTMLDialogElement)
  const rate = byId('reindex-rate', HTMLInputElement)
  byId('verify').onclick = () => act('POST', '/_verify')
  byId('repair').onclick = () => act('POST', '/_verify', { repair: true })
  byId('reindex').onclick = () => {
    dialog.returnValue = ''
    dialog.showModal()
  }
  dialog.onclose = () => {
    if (dialog.returnValue === 'start') act('POST', '/_reindex', { rows_per_second: Number(rate.value) })
  }
}
