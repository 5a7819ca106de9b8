// The console: shows the view and the table that the URL names, anew whenever that changes.
import { ApiError } from './api.js'
import { byId, emptyState, fill, h, showError } from './dom.js'
import { keepsDigits } from './json.js'
import { offerKeyDialog } from './key-dialog.js'
import { goToTable, here, link } from './place.js'
import { showRow } from './row.js'
import { showSearch } from './search.js'
import { offerShortcuts } from './shortcuts.js'
import { showStatus } from './status.js'
import { describeTable, listTables } from './table.js'
import { offerThemes } from './theme.js'

const VIEWS = [
  { id: 'search', label: 'Search', show: showSearch },
  { id: 'row', label: 'Row', show: showRow },
  { id: 'status', label: 'Status', show: showStatus },
]

const chooser = byId('table', HTMLSelectElement)
const notice = byId('notice')

/** Ends the requests of the place that the user has left, which also stops them in the server. */
let visit = new AbortController()

/** @param {typeof VIEWS[number]} [current] */
function reveal(current) {
  for (const view of VIEWS) byId(view.id).hidden = view !== current
  fill(byId('views'), current && VIEWS.map(view => h('a', {
    href: link({ view: view.id }), 'data-focus': view.id, 'aria-current': view === current && 'page',
  }, view.label)))
}

/** @param {AbortSignal} signal */
async function load(signal) {
  const names = await listTables(signal)
  if (!here().table && names.length > 0) history.replaceState(null, '', link({ table: names[0] }))
  const place = here()
  fill(chooser, names.map(name => h('option', { value: name }, name)))
  chooser.value = place.table
  chooser.hidden = names.length === 0
  document.title = place.table ? `${place.table} · rowbridge` : 'rowbridge'
  if (!names.includes(place.table)) {
    reveal()
    return fill(notice, names.length > 0
      ? emptyState(`There is no table ${place.table}`, 'Choose another above.')
      : emptyState('There are no tables yet', 'To make one from a CSV or JSON file, run ',
        h('code', {}, `rowbridge import NAME FILE --url ${location.origin}`)))
  }
  const table = await describeTable(place.table, signal)
  const view = VIEWS.find(view => view.id === place.view) ?? VIEWS[0]
  fill(notice)
  reveal(view)
  await view.show(table, place, signal)
}

async function show() {
  visit.abort()
  const { signal } = visit = new AbortController()
  byId('results').ariaBusy = 'true'
  try {
    await load(signal)
  } catch (error) {
    if (signal.aborted) return
    reveal()
    const isLocked = error instanceof ApiError && error.status === 401
    chooser.hidden ||= isLocked
    if (isLocked) fill(notice, emptyState('This server is locked', 'Its tables show once you give it an API key.'))
    else showError(notice, error)
    notice.append(h('button', { click: show }, isLocked ? 'Give a key' : 'Try again'))
  }
}

offerThemes()
if (keepsDigits) {
  offerShortcuts()
  offerKeyDialog(show)
  chooser.onchange = () => goToTable(chooser.value)
  addEventListener('popstate', show)
  show()
} else {
  fill(notice, emptyState('This browser is too old', 'It lacks JSON.rawJSON, so it would round long numbers.'))
}
