// The console, used as a person would use it. test_console.py starts the servers and loads their tables.
import assert from 'node:assert/strict'
import process from 'node:process'
import { after, test } from 'node:test'
import { chromium } from 'playwright-core'

const { url, lockedUrl, keys, markup, chromium: executablePath } = JSON.parse(process.argv[2])
const browser = await chromium.launch({
  executablePath,
  args: ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
    '--disable-component-update', '--disable-sync'],
})
after(() => browser.close())

const ask = async (target, body, { base = url, method = 'POST', headers } = {}) =>
  (await fetch(base + target, { method, headers, body: JSON.stringify(body) })).json()
const countOf = async query => (await ask('/events/_count', { query })).count
const rowsMatching = async q => `${(await countOf({ query_string: { query: q } })).toLocaleString('en-US')} rows`

const see = (scope, text) => scope.getByText(text, { exact: typeof text === 'string' }).first().waitFor()
const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click()
const region = (page, name) => page.getByRole('region', { name, exact: true })
const settled = page => page.locator('#results[aria-busy="false"]').waitFor({ state: 'attached' })

async function search(page, text) {
  await page.getByLabel('Query string').fill(text)
  await page.keyboard.press('Enter')
  await settled(page)
}

async function picture(page, name) {
  const folder = process.env.ROWBRIDGE_SCREENSHOT_DIR
  if (folder) await page.screenshot({ path: `${folder}/${name}.png` })
}

// The cases share a tab, since starting one takes longer than most of them do. No wait is a measure of speed.
const page = await browser.newPage()
page.setDefaultTimeout(120_000)
let faults = []
let origin = url
page.on('pageerror', error => faults.push(error.message))
page.on('dialog', dialog => faults.push(dialog.message()))
page.on('console', line => {
  if (line.type() === 'error' && !line.text().startsWith('Failed to load')) faults.push(line.text())
})
page.on('request', request => request.url().startsWith(`${origin}/`) || faults.push(request.url()))

/** A case on a fresh page. It fails on any script error, breach of the policy, prompt, or request to elsewhere. */
function scenario(name, place, steps, { base = url, colorScheme = 'light', width = 1280, height = 760 } = {}) {
  test(name, async () => {
    await page.emulateMedia({ colorScheme })
    await page.setViewportSize({ width, height })
    faults = []
    origin = base
    try {
      const response = await page.goto(`${base}/_console#${new URLSearchParams(place)}`)
      assert.match(response.headers()['content-security-policy'], /^default-src 'none'; script-src 'self';/)
      await steps(page)
    } finally {
      await page.evaluate('localStorage.clear(), sessionStorage.clear()')
      await page.goto('about:blank')
      assert.deepEqual(faults, [])
    }
  })
}

scenario('a text search is highlighted, and facets narrow it', {}, async page => {
  const hits = region(page, 'Hits')
  await see(hits, '12,000 rows')
  await search(page, 'message:uplink')
  await see(hits, await rowsMatching('message:uplink'))
  assert.deepEqual(await hits.locator('mark').allTextContents(), Array(25).fill('uplink'))
  await see(page.locator('#plan'), 'the query does not bound the first key part, device')

  await region(page, 'site').getByRole('button', { name: /^osaka/ }).click()
  await see(hits, await rowsMatching('message:uplink AND site:osaka'))
  await page.goBack()
  await press(page, 'Leave out site osaka')
  await see(hits, await rowsMatching('message:uplink AND NOT site:osaka'))
  await page.locator('.hit').nth(1).click()
  await see(page.locator('.details'), 'latency_ms')
  await settled(page)
  await picture(page, 'dark')
  await press(page.locator('.details'), '_id')
  await see(page.getByRole('columnheader'), '_id')
  await page.getByRole('button', { name: 'site is not osaka' }).click()
  await see(hits, await rowsMatching('message:uplink'))
}, { colorScheme: 'dark' })

scenario('a bounded search shows its key ranges and buckets', {
  q: 'device:(gw-07 OR gw-12 OR gw-13) AND message:(disk OR uplink)', sort: '-ts',
}, async page => {
  await settled(page)
  const { plan } = await ask('/events/_plan', { query: { terms: { device: ['gw-07', 'gw-12', 'gw-13'] } } })
  await see(page.locator('.taken'), '3 key ranges')
  assert.deepEqual(await page.locator('.ranges li').allTextContents(), plan.keys.map(k => `${k.start} → ${k.stop}`))
  assert.deepEqual(await page.locator('.layout > *').allTextContents(), ['salt', 'device', 'ts ↓', 'seq'])
  assert.deepEqual(await page.locator('.strip .on').evaluateAll(cells => cells.map(cell => cell.title)),
    plan.keys.map(({ start }) => `Bucket ${parseInt(start.slice(2, 4), 16)}`))
  assert.deepEqual(await page.getByRole('columnheader').allTextContents(),
    ['device', 'ts', 'seq', 'latency_ms', 'level', 'site', 'message'])
  await picture(page, 'search')
  await page.getByLabel('Plan', { exact: true }).selectOption('index')
  await see(page.locator('#plan'), 'plan=index was asked for')
})

scenario('text keys, date formats and booleans', { table: 'trades', q: 'ts:1576337865 AND id:A1001' }, async page => {
  await settled(page)
  assert.equal(await page.locator('.strip .on').getAttribute('title'), 'Bucket 9')
  await see(page.locator('.ranges'), '09|8423662134|A1001')
  await press(page, '2019-12-14 15:37:45.000: 1 row')
  await page.getByRole('button', { name: /^ts 2019/ }).waitFor()
  await settled(page)
  await see(region(page, 'Hits'), '1 row')
  await press(page, 'Leave out open true')
  await see(page, 'No row matches')
})

scenario('the histogram adds up, and zooms by key and by drag', {}, async page => {
  await settled(page)
  const bars = page.locator('#histogram .bars button')
  const counts = async () => (await bars.evaluateAll(all => all.map(bar => bar.ariaLabel)))
    .map(label => Number(label.match(/([\d,]+) rows?$/)[1].replace(',', '')))
  const sum = numbers => numbers.reduce((a, b) => a + b)
  const before = await counts()
  assert.equal(sum(before), 12000)

  await bars.first().focus()
  await page.keyboard.press('ArrowRight')
  await page.keyboard.press('Enter')
  await see(region(page, 'Hits'), `${before[1]} rows`)
  await page.goBack()
  await see(region(page, 'Hits'), '12,000 rows')
  await settled(page)
  await bars.nth(5).hover()
  await page.mouse.down()
  await bars.nth(2).hover()
  await page.mouse.up()
  await see(region(page, 'Hits'), `${sum(before.slice(2, 6))} rows`)
})

scenario('the keyboard searches, pages and opens a row', {}, async page => {
  await settled(page)
  await page.keyboard.type('/seq:<60\n')
  await see(page, '60 rows')
  await page.keyboard.press('Escape')
  const seen = new Set()
  for (const range of ['1–25', '26–50', '51–60']) {
    await see(page, range)
    await settled(page)
    for (const text of await page.locator('.hit').allTextContents()) seen.add(text)
    await page.keyboard.press('n')
  }
  assert.equal(seen.size, 60)
  await page.keyboard.press('p')
  await see(page, '26–50')
  for (const key of ['j', 'j', 'k', 'Enter', ...Array(9).fill('Tab'), 'Enter']) await page.keyboard.press(key)
  await see(region(page, 'Cells'), '7 cells')
  await picture(page, 'row')
  await page.keyboard.press('3')
  await region(page, 'Index lag').waitFor()
  await page.keyboard.press('?')
  await see(page, 'Shortcuts')
  await picture(page, 'help')
})

scenario('markup in ids, names, values and errors stays text', { table: 'odd', q: 'needle' }, async page => {
  await settled(page)
  const hits = region(page, 'Hits')
  await see(hits.getByRole('columnheader'), markup)
  await see(hits.getByRole('cell'), `needle ${markup}`)
  await see(hits.getByRole('cell'), 'red, green needle')
  await see(hits.getByRole('cell'), /^….*hay needle 明月光$/)
  assert.deepEqual(await hits.locator('mark').allTextContents(), ['needle', 'needle', 'needle'])
  await press(page, `Details of ${markup}`)
  await picture(page, 'odd')
  await page.getByText('Open this row').click()
  await see(region(page, 'Document'), markup)
  await page.keyboard.press('1')
  await search(page, `big:"${markup.replaceAll('"', '')}" AND (`)
  await page.getByRole('alert').waitFor()
  assert.equal(await page.locator('main img, main em').count(), 0)
  assert.equal(await page.title(), 'odd · rowbridge')
})

scenario('every digit of an int64 is shown and sent', { table: 'odd', columns: '["big"]' }, async page => {
  const hits = region(page, 'Hits')
  for (const digits of ['9223372036854775807', '9223372036854775806', '-9223372036854775808']) await see(hits, digits)
  await region(page, 'Fields').getByRole('button', { name: /^big/ }).click()
  await region(page, 'big').getByRole('button', { name: /^9223372036854775806/ }).click()
  await see(hits, '1 row')
  await see(hits, '..')
  await page.getByRole('button', { name: 'big is 9223372036854775806' }).click()

  await press(page, 'JSON')
  await page.getByLabel('Search body').fill(
    '{"query": {"term": {"big": -9223372036854775808}}, "aggs": {"all": {"terms": {"field": "big"}}}}')
  await page.keyboard.press('Control+Enter')
  await see(region(page, 'Aggregations'), /"key": -9223372036854775808/)
  await see(hits, 'a/b?c#d')
  await picture(page, 'json')
  await page.getByLabel('Search body').fill('{"query": ')
  await press(page, 'Search')
  await see(page.getByRole('alert'), /This is not JSON/)
})

scenario('a row is found by its _id or its stored key', { table: 'odd', view: 'row' }, async page => {
  const lookUp = async key => {
    await page.getByLabel('Key', { exact: true }).fill(key)
    await press(page, 'Look up')
  }
  await lookUp('a/b?c#d')
  await see(region(page, 'Cells'), '-9223372036854775808')
  await lookUp('..')
  await see(region(page, 'Document'), /"big": 9223372036854775806/)
  await lookUp('absent')
  await see(page, 'There is no such row')

  const [row] = (await ask('/events/_scan', { limit: 1 })).rows
  await page.getByLabel('Table').selectOption('events')
  await see(page, 'device|ts|seq')
  await page.getByLabel('Look up by').selectOption('key')
  await lookUp(row.key)
  await see(region(page, 'Document'), row._id)
})

scenario('status shows skew, and runs and cancels jobs', { view: 'status' }, async page => {
  await see(page, '12,000 rows in 16 buckets')
  await see(page, 'skewed')
  await see(region(page, 'Files'), '1')
  await press(page, 'Verify')
  await see(page, /12,000 rows in .* the index matches the store/)
  await press(page, 'Reindex…')
  await page.getByLabel('rows a second').fill('10') // It cannot end before it is cancelled.
  await press(page, 'Start')
  await see(page, /[1-9][\d,]* of 12,000 rows/)
  await picture(page, 'status')
  await page.getByRole('button', { name: /^Cancel reindex/ }).click()
  await see(page, 'cancelled')

  await page.getByLabel('Table').selectOption('refused')
  await see(region(page, 'Refused rows'), 'The index refused 1 row')
  await picture(page, 'refused')
  await page.getByRole('link', { name: 'bad' }).click()
  await see(region(page, 'Document'), /"n": "one"/)
})

scenario('empty tables, no matches and a lost server each say so', { table: 'vacant' }, async page => {
  await see(page, 'This table has no rows')
  await page.getByLabel('Table').selectOption('events')
  await see(page, '12,000 rows')
  await search(page, 'zebra')
  await see(page, 'No row matches')
  await picture(page, 'nothing')
  await page.context().setOffline(true)
  await press(page, 'Search')
  await see(page, 'The server cannot be reached.')
  await page.context().setOffline(false)
  await press(page, 'Try again')
  await see(page, 'No row matches')
  await page.goto(`${url}/_console#table=gone`)
  await see(page, 'There is no table gone')
})

scenario('a server with keys asks for one, and keeps to its level', {}, async page => {
  const enter = async key => {
    await page.getByRole('dialog').getByLabel('API key').fill(key)
    await page.keyboard.press('Enter')
  }
  await see(page, 'This server needs a key.')
  await picture(page, 'key')
  await enter('wrong')
  await see(page, 'That key is wrong, or was revoked.')
  await enter(keys.read)
  await see(page, 'There are no tables yet')

  const headers = { Authorization: `Bearer ${keys.admin}` }
  await ask('/notes/_doc/1', { text: 'private' }, { base: lockedUrl, headers })
  await page.reload()
  await see(region(page, 'Hits'), 'private')
  await page.keyboard.press('3')
  await press(page, 'Verify')
  await see(page, 'this request needs a key with [admin] access')
  await press(page, 'API key')
  await enter(keys.admin)
  await see(region(page, 'Index'), 'ready')
  await press(page, 'Verify')
  await see(page, /the index matches the store/)
  assert.ok(!page.url().includes(keys.admin))

  await press(page, 'API key')
  await press(page, 'Forget the key')
  await see(page, 'This server needs a key.')
  assert.equal(await page.evaluate('sessionStorage.length + localStorage.length'), 0)
}, { base: lockedUrl })

scenario('a narrow window needs no sideways scroll, and the theme is kept', { q: 'device:gw-07' }, async page => {
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor')
  const overflow = () => page.evaluate('document.documentElement.scrollWidth - innerWidth')
  await settled(page)
  await picture(page, 'narrow')
  assert.equal(await overflow(), 0)
  const light = await background()
  await press(page, 'Dark')
  await page.getByRole('link', { name: 'Status' }).click()
  await page.reload()
  await see(page, 'skewed')
  await picture(page, 'narrow-status')
  assert.equal(await overflow(), 0)
  assert.notEqual(await background(), light)
}, { width: 380, height: 900 })
