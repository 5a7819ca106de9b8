// Single keys that move about the page, while nothing is being typed. The help dialog lists them.
import { byId } from './dom.js'

/**
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
const visible = selector => [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector))]
  .filter(element => element.checkVisibility())

/** @param {number} step */
function moveAmongHits(step) {
  const openers = visible('.opener')
  openers[Math.max(openers.findIndex(opener => opener === document.activeElement) + step, 0)]?.focus()
}

/** @type {Record<string, () => unknown>} */
const ACTIONS = {
  '/': () => visible('main input, main textarea')[0]?.focus(),
  '?': () => byId('help-dialog', HTMLDialogElement).showModal(),
  t: () => byId('table').focus(),
  j: () => moveAmongHits(1),
  k: () => moveAmongHits(-1),
  n: () => visible('#next')[0]?.click(),
  p: () => visible('#previous')[0]?.click(),
  1: () => visible('#views a')[0]?.click(),
  2: () => visible('#views a')[1]?.click(),
  3: () => visible('#views a')[2]?.click(),
}

export function offerShortcuts() {
  byId('help-open').onclick = ACTIONS['?']
  document.addEventListener('keydown', event => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return
    if (event.target instanceof HTMLElement && event.target.matches('input, textarea, select')) {
      if (event.key === 'Escape' && !event.isComposing) event.target.blur()
    } else if (Object.hasOwn(ACTIONS, event.key)) {
      event.preventDefault()
      ACTIONS[event.key]()
    }
  })
}
