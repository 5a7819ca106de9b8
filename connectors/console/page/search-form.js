// The query box, in either language, and the filters under it.
import { byId, fill, h } from './dom.js'
import { time } from './format.js'
import { asText, pretty } from './json.js'
import { go, here } from './place.js'
import { bodyOfText, filtersOf, setFilters } from './query.js'

/** @import { Place } from './place.js' */
/** @import { Filter } from './query.js' */

const form = byId('search-form', HTMLFormElement)
const text = byId('query-text', HTMLInputElement)
const json = byId('query-json', HTMLTextAreaElement)
const plan = byId('forced-plan', HTMLSelectElement)

/** The query that the boxes were last given. While that stays, so does what has been typed over it. */
let shown = ''

const typed = () => here().json ? { json: json.value.trim() || '{}' } : { q: text.value }

form.addEventListener('submit', event => {
  event.preventDefault()
  go({ ...typed(), plan: plan.value })
})
plan.onchange = () => form.requestSubmit()
json.addEventListener('keydown', event => {
  if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) form.requestSubmit()
})
byId('as-text').onclick = () => here().json && go({ json: '' })
byId('as-json').onclick = () => here().json || go({ q: text.value, json: pretty(bodyOfText(text.value)) })

/** @param {Filter} filter */
const describe = ({ value, not, from = 0, to = 0 }) =>
  value !== undefined ? `${not ? 'is not' : 'is'} ${asText(value)}` : `${time(from)} to ${time(to)}`

/** @param {Place} place */
export function showForm(place) {
  const query = JSON.stringify([place.table, place.q, place.json])
  if (query !== shown) {
    text.value = place.q
    json.value = place.json
  }
  shown = query
  plan.value = place.plan
  text.hidden = place.json !== ''
  json.hidden = place.json === ''
  byId('as-text').ariaPressed = String(!text.hidden)
  byId('as-json').ariaPressed = String(!json.hidden)

  const filters = filtersOf(place)
  fill(byId('filters'), filters.map((filter, position) => h('button', {
    class: 'chip', title: 'Remove this filter', 'data-focus': String(position),
    click: () => setFilters(filters.toSpliced(position, 1)),
  }, h('b', {}, filter.field), ' ', describe(filter))))
}
