// A value with its matches marked. The server's highlights are split at their tags, and never parsed as HTML.
import { h } from './dom.js'
import { asText } from './json.js'

const LEAD_CHARACTERS = 40

/** @type {Record<string, string>} */
const ENTITIES = { '&quot;': '"', '&amp;': '&', '&#x27;': "'", '&#x2F;': '/', '&lt;': '<', '&gt;': '>' }

/**
 * The pieces of a highlight, of which the odd ones are matches.
 * @param {string} highlight
 */
const split = highlight =>
  highlight.split(/<\/?em>/).map(piece => piece.replace(/&[#\w]+;/g, entity => ENTITIES[entity] ?? entity))

/**
 * Cuts a long text down to the stretch that begins a little before its first match.
 * @param {string[]} pieces
 * @param {number} most
 */
function shorten(pieces, most) {
  const [lead, ...rest] = pieces
  const isLate = rest.length > 0 && lead.length > 2 * LEAD_CHARACTERS
  let room = most
  return [isLate ? `…${lead.slice(-LEAD_CHARACTERS)}` : lead, ...rest].flatMap(piece => {
    const kept = room < 0 ? [] : [piece.length > room ? `${piece.slice(0, room)}…` : piece]
    room -= piece.length
    return kept
  })
}

/**
 * @param {unknown} value
 * @param {string[]} highlights Those of the value's field, each a whole value.
 * @param {number} [most] Characters to show.
 * @returns {(Node | string)[]}
 */
export function marked(value, highlights, most) {
  const candidates = highlights.map(split)
  const items = Array.isArray(value) && value.length > 0 ? value : [value]
  const pieces = ['']
  items.map(asText).forEach((text, position) => {
    const [first, ...rest] = candidates.find(candidate => candidate.join('') === text) ?? [text]
    pieces[pieces.length - 1] += (position > 0 ? ', ' : '') + first
    pieces.push(...rest)
  })
  return (most ? shorten(pieces, most) : pieces).map((piece, position) => position % 2 ? h('mark', {}, piece) : piece)
}
