// Building the page. A string always becomes a text node, so no row, field name or error can become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {string | boolean | undefined | ((event: any) => unknown) | Record<string, string>} Property */

/**
 * @param {(Child | Child[])[]} children
 * @returns {(Node | string)[]}
 */
const present = children => /** @type {(Node | string)[]} */ (children.flat().filter(Boolean))

/**
 * An element. A function among the properties listens to the event of its name, and an object is the style.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, Property>} properties
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag)
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === 'function') element.addEventListener(name, value)
    else if (typeof value === 'object') Object.assign(element.style, value)
    else if (typeof value === 'string') element.setAttribute(name, value)
    else if (value) element.setAttribute(name, '')
  }
  element.append(...present(children))
  return element
}

/**
 * An element of index.html.
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [kind]
 * @returns {Kind}
 */
export function byId(id, kind) {
  const element = document.getElementById(id)
  if (!(element instanceof (kind ?? HTMLElement))) throw new Error(`The page has no ${id}`)
  return /** @type {Kind} */ (element)
}

/**
 * Replaces the children. If one had the focus, the new one with the same `data-focus` gets it.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  const focus = parent.contains(document.activeElement) && document.activeElement?.getAttribute('data-focus')
  parent.replaceChildren(...present(children))
  const heir = focus && parent.querySelector(`[data-focus="${CSS.escape(focus)}"]`)
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true })
}

/**
 * Shows why some work failed, unless it was only overtaken by newer work.
 * @param {Element} parent
 * @param {unknown} error
 */
export function showError(parent, error) {
  if (error instanceof Error && error.name === 'AbortError') return
  fill(parent, h('p', { class: 'error', role: 'alert' }, error instanceof Error ? error.message : String(error)))
}

/**
 * What stands where there is nothing to show.
 * @param {string} title
 * @param {...Child} advice
 */
export const emptyState = (title, ...advice) =>
  h('div', { class: 'empty' }, h('h2', {}, title), h('p', {}, ...advice))

/**
 * The top line of a card.
 * @param {string} title
 * @param {Child | Child[]} note
 * @param {...Child} actions
 */
export const cardHead = (title, note, ...actions) =>
  h('div', { class: 'head' }, h('h2', {}, title), h('span', { class: 'muted' }, note),
    h('span', { class: 'actions' }, ...actions))

/**
 * A table of names and values.
 * @param {(Child | Child[])[][]} rows
 */
export const pairs = rows =>
  h('table', { class: 'pairs' }, h('tbody', {}, rows.map(([name, ...cells]) =>
    h('tr', {}, h('th', { scope: 'row' }, name), cells.map(cell => h('td', {}, cell))))))
