// Figures as people read them. Times are in UTC, as the server's are.

/** @param {number} number */
export const count = number => number.toLocaleString('en-US')

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`

/**
 * @param {number} part
 * @param {number} whole
 */
export const percent = (part, whole) => whole > 0 ? `${Number((100 * part / whole).toFixed(1))}%` : '–'

/**
 * In the largest unit of which there is at least one.
 * @param {number} number
 * @param {[string, number][]} units From the smallest.
 */
function scaled(number, units) {
  const [name, size] = units.findLast(([, size]) => size <= number) ?? units[0]
  return `${count(Number((number / size).toFixed(1)))} ${name}`
}

/** @param {number} number */
export const bytes = number =>
  scaled(number, [['B', 1], ['KiB', 2 ** 10], ['MiB', 2 ** 20], ['GiB', 2 ** 30], ['TiB', 2 ** 40]])

export const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR

/** @param {number} ms */
export const duration = ms => scaled(ms, [['ms', 1], ['s', SECOND], ['min', MINUTE], ['h', HOUR], ['d', DAY]])

/**
 * An instant, with no more digits than steps of that length need.
 * @param {number} ms
 */
export function time(ms, stepMs = ms % SECOND === 0 ? SECOND : 1) {
  const date = new Date(ms)
  if (Number.isNaN(date.getTime())) return String(ms)
  const [day, clock] = date.toISOString().split('T')
  if (stepMs >= DAY) return day
  return `${day} ${clock.slice(0, stepMs >= MINUTE ? 5 : stepMs >= SECOND ? 8 : 12)}`
}
