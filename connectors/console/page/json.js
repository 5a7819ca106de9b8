// JSON that keeps every digit. A number that a double may not hold stays as its text, and is written back as that.

const DOUBLE_DIGITS = 15

/** @type {JSON & {rawJSON(text: string): object, isRawJSON(value: unknown): boolean}} */
const json = /** @type {any} */ (JSON)

export const keepsDigits = 'rawJSON' in JSON

/**
 * @param {string} _name
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_name, value, { source = '' } = {}) {
  if (typeof value !== 'number' || String(value) === source) return value
  const digits = source.replace(/e.*|\D/gi, '').length
  return digits > DOUBLE_DIGITS || !Number.isFinite(value) ? json.rawJSON(source) : value
}

/**
 * @param {string} text
 * @returns {any}
 */
export const parse = text => JSON.parse(text, keepDigits)

/** @param {unknown} value */
export const isNumber = value => typeof value === 'number' || json.isRawJSON(value)

/**
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
export const isObject = value =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !isNumber(value)

/**
 * A string as it is, and any other value as JSON.
 * @param {unknown} value
 */
export const asText = value => typeof value === 'string' ? value : JSON.stringify(value)

/** @param {unknown} value */
export const pretty = value => JSON.stringify(value, null, 2)
