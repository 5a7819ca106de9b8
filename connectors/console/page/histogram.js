// The matches over time. A click on a bar, or a drag over several, narrows the search to that time.
import { byId, cardHead, fill, h, showError } from './dom.js'
import { DAY, HOUR, MINUTE, SECOND, count, counted, duration, percent, time } from './format.js'
import { go, here } from './place.js'
import { addFilter } from './query.js'

const BARS_MOST = 100
const STEPS = [
  1, 10, 100, ...[1, 5, 15, 30].map(n => n * SECOND), ...[1, 5, 15, 30].map(n => n * MINUTE),
  ...[1, 2, 3, 6, 12].map(n => n * HOUR), ...[1, 2, 7, 14, 30, 90].map(n => n * DAY),
]

/** @import { Table } from './table.js' */
/** @import { Aggregate } from './search.js' */
/** @typedef {{key: number, doc_count: number}} Bar */

/** @param {number} spanMs */
const stepFor = spanMs =>
  STEPS.find(step => spanMs / step < BARS_MOST) ?? Math.ceil(spanMs / BARS_MOST / (365 * DAY)) * 365 * DAY

/**
 * Lets the pointer and the arrow keys choose among the bars.
 * @param {HTMLElement} chart
 * @param {HTMLElement[]} bars
 * @param {(first: number, last: number) => void} choose
 */
function makeChoosable(chart, bars, choose) {
  let anchor = -1
  const under = (/** @type {PointerEvent} */ event) =>
    Math.max(bars.findLastIndex(bar => bar.getBoundingClientRect().left <= event.clientX), 0)
  const span = (/** @type {PointerEvent} */ event) => [anchor, under(event)].sort((a, b) => a - b)
  const paint = (/** @type {number[]} */ [first, last]) =>
    bars.forEach((bar, position) => bar.classList.toggle('chosen', position >= first && position <= last))

  chart.onpointerdown = event => {
    if (event.button !== 0) return
    anchor = under(event)
    chart.setPointerCapture(event.pointerId)
  }
  chart.onpointermove = event => anchor >= 0 && paint(span(event))
  chart.onpointerup = event => {
    const [first, last] = span(event)
    if (anchor >= 0) choose(first, last)
  }
  chart.onlostpointercapture = () => {
    anchor = -1
    paint([-1, -1])
  }
  chart.onkeydown = event => {
    const at = bars.findIndex(bar => bar === event.target)
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: bars.length - 1 }[event.key]
    if (to !== undefined) bars[to]?.focus()
    else if (event.key === 'Enter' || event.key === ' ') choose(at, at)
    else return
    event.preventDefault()
  }
}

/**
 * @param {string} field
 * @param {Bar[]} buckets
 * @param {number} step
 * @param {HTMLElement} caption Says what the pointer or the focus is on.
 */
function draw(field, buckets, step, caption) {
  const peak = Math.max(...buckets.map(bucket => bucket.doc_count))
  const usual = caption.textContent
  const bars = buckets.map(({ key, doc_count: rows }, position) => {
    const label = `${time(key, step)}: ${counted(rows, 'row')}`
    const enter = () => { caption.textContent = label }
    const leave = () => { caption.textContent = usual }
    return h('button', {
      'aria-label': label, tabindex: position === 0 ? '0' : '-1', 'data-focus': position === 0 && 'bars',
      pointerenter: enter, focus: enter, pointerleave: leave, blur: leave,
    }, rows > 0 && h('span', { style: { height: percent(rows, peak) } }))
  })
  const chart = h('div', { class: 'bars' }, bars)
  makeChoosable(chart, bars, (first, last) =>
    addFilter({ field, from: buckets[first].key, to: buckets[last].key + step }))

  const start = buckets[0].key
  const ticks = buckets.length > 20 ? [0, Math.floor(buckets.length / 2), buckets.length] : [0, buckets.length]
  return h('div', { class: 'chart' }, h('span', { class: 'peak muted' }, count(peak)), chart,
    h('div', { class: 'axis muted' }, ticks.map(tick => h('span', {}, time(start + tick * step, step)))))
}

/**
 * @param {string[]} names
 * @param {string} current
 */
const fieldChooser = (names, current) =>
  h('select', { 'aria-label': 'Time field', 'data-focus': 'time', change: event => go({ time: event.target.value }) },
    names.map(name => h('option', { value: name, selected: name === current }, name)))

/**
 * @param {Table} table
 * @param {boolean} hasMatches
 * @param {Aggregate} aggregate
 */
export async function showHistogram(table, hasMatches, aggregate) {
  const card = byId('histogram')
  const dates = [...table.fields.values()].filter(field => field.type === 'date').map(field => field.name)
  const field = dates.find(name => name === here().time) ?? dates[0]
  if (field === undefined || !hasMatches) return fill(card)
  const chooser = dates.length > 1 && fieldChooser(dates, field)
  try {
    const { first, last } = await aggregate({ first: { min: { field } }, last: { max: { field } } })
    if (first.value === null) return fill(card, cardHead('Over time', `No match has ${field}`, chooser))
    const step = stepFor(last.value - first.value)
    const { bars } = await aggregate({ bars: { date_histogram: { field, fixed_interval: `${step}ms` } } })
    const caption = h('span', {}, `${field}, ${duration(step)} a bar, in UTC. Drag to zoom in.`)
    fill(card, cardHead('Over time', caption, chooser), draw(field, bars.buckets, step, caption))
  } catch (error) {
    showError(card, error)
  }
}
