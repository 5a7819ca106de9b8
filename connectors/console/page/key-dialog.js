// Asks for an API key when the server wants one, or the user wants another.
import { events, hasKey, setKey } from './api.js'
import { byId } from './dom.js'

/** @param {() => void} changed */
export function offerKeyDialog(changed) {
  const dialog = byId('key-dialog', HTMLDialogElement)
  const input = byId('key-input', HTMLInputElement)
  const open = (/** @type {string} */ reason) => {
    byId('key-reason').textContent = reason
    byId('key-forget').hidden = !hasKey()
    dialog.showModal()
  }
  const use = (/** @type {string | null} */ key) => {
    setKey(key)
    input.value = ''
    dialog.close()
    changed()
  }
  events.addEventListener('unauthorized', () =>
    open(hasKey() ? 'That key is wrong, or was revoked.' : 'This server needs a key.'))
  byId('key-open').onclick = () => open(hasKey() ? 'A key is in use.' : 'No key is in use.')
  byId('key-forget').onclick = () => use(null)
  byId('key-form').onsubmit = event => {
    event.preventDefault()
    use(input.value.trim())
  }
}
