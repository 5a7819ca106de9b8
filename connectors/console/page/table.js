// What the console knows of a table: its fields and its key.
import { call, path } from './api.js'

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} type
 * @property {string} [exact] The field that sorts and counts its values: itself, or a text's keyword.
 * @property {string} [format]
 */

/**
 * @typedef {object} Table
 * @property {string} name
 * @property {Map<string, Field>} fields With the key's parts first.
 * @property {{field: string, descends: boolean}[]} keyParts None if `_id` is the key.
 * @property {boolean} hasTextKeys
 * @property {number} buckets 0 with no salt.
 */

/**
 * @param {Record<string, any>} properties Of a mapping.
 * @returns {Field[]}
 */
function listFields(properties = {}, prefix = '') {
  return Object.entries(properties).flatMap(([last, { type = 'object', format, fields = {}, properties: inner }]) => {
    const name = prefix + last
    if (type === 'object') return listFields(inner, `${name}.`)
    const keyword = Object.keys(fields).find(other => fields[other].type === 'keyword')
    return [{ name, type, format, exact: type !== 'text' ? name : keyword && `${name}.${keyword}` }]
  })
}

/**
 * Settings come back as they were written, so a part has either form.
 * @param {string | {field: string, order?: string}} part
 */
function readPart(part) {
  return typeof part === 'string'
    ? { field: part.replace(/ (asc|desc)$/i, ''), descends: / desc$/i.test(part) }
    : { field: part.field, descends: part.order?.toLowerCase() === 'desc' }
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 * @returns {Promise<Table>}
 */
export async function describeTable(name, signal) {
  const { mappings, settings } = (await call('GET', path`/${name}`, { signal }))[name]
  const { parts = [], style = '', salt } = settings.index.rowkey ?? {}
  const keyParts = [parts].flat().map(readPart)
  const rank = (/** @type {Field} */ { name }) => [...keyParts.map(part => part.field), name].indexOf(name)
  const fields = listFields(mappings.properties).sort((a, b) => rank(a) - rank(b))
  return {
    name,
    fields: new Map(fields.map(field => [field.name, field])),
    keyParts,
    hasTextKeys: style.toLowerCase() === 'text',
    buckets: Number(salt?.buckets ?? 0),
  }
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<string[]>}
 */
export async function listTables(signal) {
  const lines = await call('GET', '/_cat/indices?format=json&h=index&s=index', { signal })
  return lines.map((/** @type {{index: string}} */ line) => line.index)
}
