// The rows that the index refused.
import { call, path } from './api.js'
import { byId, cardHead, fill, h, pairs, showError } from './dom.js'
import { counted } from './format.js'
import { rowLink } from './place.js'

const LISTED_MOST = 100

/** @import { Act } from './status.js' */
/** @import { Table } from './table.js' */

/**
 * @param {Table} table
 * @param {Act} act
 * @param {AbortSignal} signal
 */
export async function showFailures(table, act, signal) {
  const card = byId('failures')
  try {
    /** @type {{total: number, failures: {_id: string, reason: string}[]}} */
    const { total, failures } = await call('GET', path`/${table.name}/_failures?size=${LISTED_MOST}`, { signal })
    if (total === 0) return fill(card)
    const note = ['Nothing is lost from the store.', total > LISTED_MOST && ` The first ${LISTED_MOST}:`]
    fill(card,
      cardHead(`The index refused ${counted(total, 'row')}`, note,
        h('button', { 'data-focus': 'retry', click: () => act('POST', '/_failures/_retry') }, 'Try them again')),
      pairs(failures.map(({ _id, reason }) => [h('a', { href: rowLink(_id) }, _id), reason])))
  } catch (error) {
    showError(card, error)
  }
}
