// Holds the forms to the catalogue: whatever the server can be told has a field.

import type { Page } from '@playwright/test';
import type { Api } from '../src/api/client';
import { labelOf } from '../src/document/labels';
import { SECTIONS } from '../src/document/types';
import { resolve, sectionSchema, type Schema } from '../src/forms/schema';
import { choose, expect, field, logIn, openTab, SHOP, test } from './support';

/** Settings that go by another label than their key's. */
const LABELS: Record<string, string> = {
  solicit: 'Open Variables',
  response: 'Response Subscription Expression',
  components: 'Add a component',
  retry: 'Own retry policy',
};

/** Every label and heading in the form, on all its tabs. */
const labelsShown = (page: Page) =>
  page
    .locator('main')
    .evaluate((main) =>
      [...main.querySelectorAll('[aria-label], label')].flatMap((one) => [
        one.getAttribute('aria-label'),
        one.textContent,
      ]),
    );

/** `file` only tells a command where to read `code` from. */
const labelsOf = (schema: Schema) =>
  Object.keys(schema.properties ?? {})
    .filter((key) => key !== 'file' || !schema.properties?.code)
    .map((key) => LABELS[key] ?? labelOf(key));

const expectFields = (page: Page, labels: string[]) =>
  expect.poll(() => labelsShown(page)).toEqual(expect.arrayContaining(labels));

let catalogue: Api['Catalogue'];
test.beforeEach(async ({ page, server }) => {
  await server.apply(SHOP.replace('Invoice: { format: json }', 'Invoice: { format: csv }'));
  catalogue = await server.api('GET', '/catalogue');
  await logIn(page, server);
});

test('every setting of a port and of each adapter has a field', async ({ page, server }) => {
  await page.goto(`${server.url}/ports/new`);
  await openTab(page, 'Exceptions');
  await page.getByRole('switch', { name: /Publish failures/ }).check();
  const seen = await labelsShown(page);
  await openTab(page, 'General');
  await choose(field(page, 'Mode'), 'Two-way');
  for (const [type, adapters] of [
    ['Receive', catalogue.receive_adapters],
    ['Send', catalogue.send_adapters],
  ] as const) {
    await choose(field(page, 'Port Type'), type);
    for (const { name, schema } of adapters) {
      await choose(field(page, 'Adapter'), labelOf(name));
      await expectFields(page, labelsOf(resolve(schema)));
    }
    seen.push(...(await labelsShown(page)));
  }
  const port = sectionSchema(catalogue, 'ports');
  const legs = {
    open_variables: 'Open Variables',
    pipeline: 'Inbound Pipeline',
    map: 'Map Assignment',
    close_variables: 'Close Variables',
  };
  expect(Object.keys(port.properties?.solicit?.properties ?? {})).toEqual(Object.keys(legs));
  expect(seen).toEqual(
    expect.arrayContaining([
      ...labelsOf(port).map((label) => (label === 'Type' ? 'Port Type' : label)),
      ...Object.values(legs),
    ]),
  );
});

test('every setting of the other artifacts, of each component and of the Application has a field', async ({
  page,
  server,
}) => {
  const open = (address: string) => page.evaluate((to) => history.pushState({}, '', to), address);
  for (const section of SECTIONS.filter((one) => one !== 'ports')) {
    await open(section === 'maps' ? '/maps/Shop/Bill' : `/${section}/new`);
    const schema = sectionSchema(catalogue, section);
    if (section === 'message_types') await choose(field(page, 'Format'), 'XML');
    if (section === 'maps') await choose(field(page, 'Language'), 'jq');
    await expectFields(page, section === 'constants' ? ['Value'] : labelsOf(schema));
    for (const variant of schema.oneOf ?? []) {
      await choose(field(page, 'Type'), labelOf(variant.properties?.type?.const ?? ''));
      await expectFields(page, labelsOf(variant));
    }
    for (const { name, schema } of section === 'pipelines' ? catalogue.components : []) {
      await choose(field(page, 'Add a component'), labelOf(name));
      await expectFields(page, [...labelsOf(resolve(schema)), 'Label', 'When', 'Message Type']);
      await page.getByLabel(`Remove ${labelOf(name)}`).click();
    }
    await page.getByRole('link', { name: 'Wharf' }).click();
    const leave = page.getByRole('button', { name: 'Discard and leave' });
    await expect(leave.or(page.getByRole('heading', { name: 'Dashboard' }))).toBeVisible();
    if (await leave.isVisible()) await leave.click();
  }
  await page.goto(`${server.url}/settings`);
  const own = Object.keys(resolve(catalogue.application).properties ?? {}).filter(
    (key) => key !== 'application' && !SECTIONS.some((section) => section === key),
  );
  await expectFields(page, own.map(labelOf));
});
