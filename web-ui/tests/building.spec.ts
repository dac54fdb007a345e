import { execSync } from 'node:child_process';
import { button, choose, dialog, expect, field, link, logIn, openPage, openTab, save, test } from './support';

test('from an empty server: HTTP in, a map, a file out, and the order in Tracking', async ({ page, server }) => {
  await logIn(page, server);
  await button(page, 'New Application').click();
  await field(page, 'Name').fill('Shop');
  await button(page, 'Create').click();

  await link(page, 'Add a receive port').click();
  await field(page, 'Name').fill('OrdersIn');
  await field(page, 'Path').fill('/orders');
  // The server would accept a port with no type, and then refuse every message.
  await button(page, 'Save').click();
  await expect(field(page, 'Adapter Message Type')).toBeFocused();
  await expect(field(page, 'Authentication')).toHaveAccessibleDescription(/or turn on Anonymous/);
  await choose(field(page, 'Adapter Message Type'), '+ New Message Type…');
  const order = dialog(page, 'New Message Type');
  await field(order, 'Name').fill('Order');
  await field(order, 'Sample message').fill(`{"id": "4711", "customer": {"name": "O'Neill"}}`);
  await button(order, 'Promote /id').click();
  await button(order, 'Promote /customer/name').click();
  await button(order, 'Save').click();
  await expect(order).toBeHidden();
  await page.getByRole('switch', { name: 'Anonymous' }).check();
  await save(page, 'OrdersIn');
  const curl = await page.getByRole('region', { name: 'Call this port' }).locator('code').innerText();

  await link(page, 'Add a send port for Order').click();
  await field(page, 'Name').fill('Archive');
  await field(page, 'Folder').fill('archive');
  await field(page, 'File name').pressSequentially('{{Promoted.I');
  await page.getByRole('option', { name: 'Promoted.Id', exact: true }).click();
  await field(page, 'File name').pressSequentially('.xml');
  await button(page, 'Next: its subscription and map').click();
  await page.getByText('Universal', { exact: true }).click();
  await choose(field(page, 'Universal map'), '+ New map…');
  const map = dialog(page, 'New map');
  await field(map, 'Name').fill('OrderToXml');
  await choose(field(map, 'Target Message Type'), '+ New Message Type…');
  const target = dialog(page, 'New Message Type');
  await field(target, 'Name').fill('XmlOrder');
  await choose(field(target, 'Format'), 'XML');
  await button(target, 'Save').click();
  await expect(target).toBeHidden();
  await field(map, 'Code').fill('<Order id="{{Promoted.Id}}">{{Promoted.Name}}</Order>');
  await button(map, 'Save').click();
  await expect(map).toBeHidden();
  await openTab(page, 'General');
  await button(page, 'Test connection').click();
  await expect(page.locator('.notice[data-tone=good]').first()).toContainText('archive');
  await save(page, 'Archive');

  execSync(`${curl} --silent --fail --noproxy '*'`);
  await openPage(page, 'Tracking');
  const row = page.getByRole('row', { name: /Archive/ });
  await expect(row).toContainText(/Completed.*Id 4711/);
  expect(await server.file('archive/4711.xml')).toBe(`<Order id="4711">O'Neill</Order>`);
  await row.click();
  await expect(page.getByRole('list', { name: 'Runs and steps' })).toContainText(
    /OrdersIn.*Publish.*Archive.*Map.*OrderToXml/,
  );

  await openPage(page, 'Flow diagram');
  await page.getByRole('group', { name: 'Port Archive' }).getByRole('link', { name: '1 done' }).click();
  await expect(field(page, 'Port')).toHaveValue('Archive');
});

test('a two-way lookup answers its caller', async ({ page, server }) => {
  await server.apply(`
    application: Warehouse
    message_types: { Question: { format: json, promotions: { Sku: /sku } }, Level: { format: json } }
    maps: { Count: { language: template, target: Level, code: '{"sku": {{Promoted.Sku}}, "available": 12}' } }
    ports:
      Levels:
        { type: receive, mode: two_way, adapter: { use: http, path: /levels, anonymous: true }, adapter_message_type: Question,
          response_subscription: 'true', response: { map: { universal: Count } } }`);
  await logIn(page, server);
  await openPage(page, 'Applications');
  await button(page, 'New Application').click();
  await field(page, 'Name').fill('Shop');
  await button(page, 'Create').click();
  await expect(field(page, 'Selected Application')).toHaveValue('Shop');
  for (const name of ['StockQuestion', 'Stock']) {
    await openPage(page, 'Message Types');
    await link(page, 'New Message Type').click();
    await field(page, 'Name').fill(name);
    await save(page, name);
  }

  await openPage(page, 'Ports');
  await link(page, 'New port').click();
  await field(page, 'Name').fill('StockIn');
  await choose(field(page, 'Mode'), 'Two-way');
  await choose(field(page, 'Adapter Message Type'), 'StockQuestion');
  await field(page, 'Path').fill('/stock');
  await page.getByRole('switch', { name: 'Anonymous' }).check();
  await openTab(page, 'Response');
  await expect(page.getByRole('tab', { selected: true })).toContainText('Bus → Adapter');
  await expect(page.getByRole('tabpanel').getByRole('heading')).toHaveText([
    'Response Subscription Expression',
    'Open Variables',
    'Map',
    'Outbound Pipeline',
    'Close Variables',
  ]);
  await button(page, 'Subscribe to Stock').click();
  await save(page, 'StockIn');

  await openPage(page, 'Ports');
  await link(page, 'New port').click();
  await field(page, 'Name').fill('AskWarehouse');
  await choose(field(page, 'Port Type'), 'Send');
  await choose(field(page, 'Mode'), 'Two-way');
  await choose(field(page, 'Adapter Message Type'), 'Stock');
  await field(page, 'URL').fill(`${server.httpUrl}/levels`);
  await openTab(page, 'Solicit');
  await button(page, 'Subscribe to StockQuestion').click();
  await openTab(page, 'Response');
  await expect(page.getByRole('tab', { selected: true })).toContainText('Adapter → Bus');
  await expect(page.getByRole('tabpanel').getByRole('heading')).toHaveText([
    'Open Variables',
    'Inbound Pipeline',
    'Map',
    'Close Variables',
  ]);
  await save(page, 'AskWarehouse');

  expect(await server.post('/stock', '{"sku": "A-7"}')).toBe('{"sku": "A-7", "available": 12}');
});
