// Visits every screen, empty and full, and every dialog.

import type { Page } from '@playwright/test';
import { SECTIONS } from '../src/document/types';
import { button, choose, expect, field, logIn, openTab, SHOP, test } from './support';
import { inspect } from './support/inspect';

const PAGES = [
  '',
  'diagram',
  'tracking',
  'tracking?view=causes',
  'alerts',
  ...SECTIONS,
  'revisions',
  'settings',
  'applications',
  'applications/biztalk',
  'nodes',
  'users',
  'tokens',
  'audit',
];

/** As a link would, which is much quicker than loading the page again. */
async function visit(page: Page, address: string, prefix: string) {
  await page.evaluate((to) => history.pushState({}, '', `/${to}`), address);
  await inspect(page, `${prefix} ${address || 'dashboard'}`);
}

test.describe.configure({ timeout: process.env.SCREENSHOTS ? 600_000 : 240_000 });

test('empty screens', async ({ page, server }) => {
  await page.goto(server.url);
  await inspect(page, 'empty login');
  await logIn(page, server);
  await inspect(page, 'empty server');
  await server.apply('application: Shop');
  await page.reload();
  for (const address of [...PAGES, ...SECTIONS.map((section) => `${section}/new`), 'nowhere'])
    await visit(page, address, 'empty');
});

test.describe(() => {
  test.use({ command: 'demo' });

  test('full screens', async ({ page, server }) => {
    const artifacts = {
      'pipelines/Unpack': {
        description: 'Opens a batch.',
        components: [
          { use: 'decompress', format: 'gzip' },
          { use: 'split', path: '/item', label: 'Items', message_type: 'Order' },
        ],
      },
      'schemas/OrderShape': { type: 'json_schema', code: '{\n  "type": "object",\n  "required": ["id"]\n}' },
      'functions/region': {
        description: 'The sales region of a country.',
        code: "function region(country) {\n  return country === 'US' ? 'AMER' : 'EMEA';\n}",
      },
      'variables/Counter': { scope: 'application', default: 0 },
      'authentications/Partners': { type: 'api_key', key: 'not-a-real-key' },
      'send_port_groups/Returned': { subscription: '{{Promoted.Total}} < 0', ports: ['Review'] },
    };
    for (const [path, definition] of Object.entries(artifacts))
      await server.api('PUT', `/applications/Orders/artifacts/${path}`, definition);
    await server.api('POST', '/tokens/deploy', { rights: { grants: { Orders: { role: 'contributor' } } } });
    await logIn(page, server);
    const editors = [
      ...Object.keys(artifacts),
      'message_types/Order',
      'constants/ReviewAbove',
      'ports/WebOrders',
      'ports/Quotes?tab=response',
      ...['exceptions', 'delivery'].map((tab) => `ports/Invoicing?tab=${tab}`),
    ];
    for (const address of [...editors.map((path) => path.replace('/', '/Orders/')), ...PAGES.toReversed()])
      await visit(page, address, 'full');

    await visit(page, 'ports/Orders/Invoicing?tab=solicit', 'full');
    await button(page, 'Use the latest').click();
    await expect(page.getByRole('group', { name: 'What would happen' })).toContainText('unit_price');
    await inspect(page, 'full port trial');
    await visit(page, 'maps/Orders/OrderToInvoice', 'full');
    await field(page, 'Code').fill('{"id": {{Promoted.Id}}, "total": {{Promoted.Total * 1.25}}}');
    await expect(field(page, 'Result of the map')).toBeVisible();
    await button(page, 'Replay').click();
    await inspect(page, 'full replay');
    await button(page, 'Close').click();
    await button(page, 'Discard').click();

    await page.keyboard.press('Control+K');
    await page.getByRole('combobox', { name: /promoted value/ }).fill('4711');
    await inspect(page, 'full palette');
    await page.keyboard.press('Enter');
    await page.getByRole('row', { name: /Error/ }).click();
    await expect(field(page, 'Body')).toContainText('two');
    await inspect(page, 'full flow');
    await openTab(page, 'Explain');
    await inspect(page, 'full explain');
    await button(page, 'Edit and resume').click();
    await inspect(page, 'full edit and resume');
  });
});

test('dialogs', async ({ page, context, server }) => {
  await server.apply(SHOP.replace('invoices', 'first'));
  await server.apply(`${SHOP}tracking: enabled_with_body\nvariables: { Counter: { scope: application } }`);
  await server.api('POST', '/tokens/deploy', { rights: { administrator: true } });
  await server.api('PUT', '/users/clerk', { password: 'only-looking-around', rights: {} });
  const { flow_id: failed } = JSON.parse(await server.post('/orders', '{"id": "1", "quantity": "two"}')) as Record<
    string,
    string
  >;
  const { flow_id: done } = JSON.parse(await server.post('/orders', '{"id": "2", "quantity": 2}')) as Record<
    string,
    string
  >;
  await logIn(page, server);
  const go = (address: string) => page.evaluate((to) => history.pushState({}, '', `/${to}`), address);
  const look = async (name: string, closer: string) => {
    await expect(page.getByRole('dialog')).toBeVisible();
    await inspect(page, `dialog ${name}`);
    await button(page.getByRole('dialog'), closer).click();
    await expect(page.getByRole('dialog')).toBeHidden();
  };
  const openers = [
    ['applications', 'New Application'],
    ['applications', 'Import'],
    ['applications', 'admin', 'Change password'],
    ['settings', 'Delete'],
    ['users', 'New user'],
    ['users', 'Remove clerk'],
    ['tokens', 'New token'],
    ['tokens', 'Revoke deploy'],
    ['revisions?revision=1', 'Roll back'],
    ['variables/Shop/Counter', 'Set value'],
    ['maps/Shop/Bill', 'More actions', 'Rename'],
    ['maps/Shop/Bill', 'More actions', 'Delete'],
    ['tracking?view=causes', 'Resume all'],
    [`tracking/${failed}`, 'Terminate'],
    [`tracking/${done}`, 'Send again'],
  ];
  for (const [address = '', opener = '', item] of openers) {
    await go(address);
    await button(page, opener).click();
    if (item) await page.getByRole('menuitem', { name: item }).click();
    await look(`${opener} ${item ?? ''}`.trim(), 'Cancel');
  }

  await go('ports/Shop/Billing?tab=solicit');
  await choose(field(page, 'Universal map'), '+ New map…');
  await look('new map', 'Cancel');
  await go('constants/Shop/Folder');
  await field(page, 'Value').fill('mine');
  await page.getByRole('link', { name: 'Wharf' }).click();
  await look('leave', 'Keep editing');
  await server.api('PUT', '/applications/Shop/artifacts/constants/Folder', 'theirs');
  await button(page, 'Save').click();
  await look('conflict', 'Keep editing');
  await context.clearCookies();
  await field(page, 'Value').fill('later');
  await expect(page.getByRole('dialog')).toBeVisible();
  await inspect(page, 'dialog session ended');
});
