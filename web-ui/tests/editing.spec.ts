import { readFile } from 'node:fs/promises';
import { button, choose, dialog, expect, field, link, logIn, openPage, openTab, save, SHOP, test } from './support';

test.beforeEach(async ({ page, server }) => {
  await server.apply(SHOP);
  await logIn(page, server);
});

test('a problem shows at its field as it is typed, and nothing typed is lost', async ({ page }) => {
  await openPage(page, 'Ports');
  await link(page, 'Billing').click();
  await openTab(page, 'Solicit');
  const [subscription, typed] = [field(page, 'Subscription'), '{{Promoted.Quantty}} > 1'];
  await subscription.fill(typed);
  await expect(subscription).toHaveAccessibleDescription(/did you mean Quantity/);
  await openTab(page, 'General');
  await button(page, 'Save').click();
  await expect(page.getByRole('alert')).toContainText('There is a problem');
  await expect(subscription).toBeFocused();
  await openPage(page, 'Maps');
  await button(dialog(page, 'Leave without saving?'), 'Keep editing').click();
  await expect(subscription).toHaveText(typed);
  await openPage(page, 'Maps');
  await button(page, 'Discard and leave').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Maps');
});

test('two people conflict only when they edit the same thing', async ({ page, server }) => {
  const theirs = (name: string, value: string) =>
    server.api('PUT', `/applications/Shop/artifacts/constants/${name}`, value);
  await openPage(page, 'Constants');
  await link(page, 'Folder').click();
  await field(page, 'Value').fill('mine');
  await theirs('Other', 'kept');
  await save(page, 'Folder');
  expect((await server.document()).constants).toEqual({ Folder: 'mine', Other: 'kept' });

  await field(page, 'Value').fill('mine again');
  await theirs('Folder', 'theirs');
  await button(page, 'Save').click();
  await expect(dialog(page, /Someone else/)).toContainText(/-mine\+theirs.*-mine\+mine again/);
  expect((await server.document()).constants?.Folder).toBe('theirs');
  await button(page, 'Overwrite theirs').click();
  await expect.poll(async () => (await server.document()).constants?.Folder).toBe('mine again');
});

test('values of an XML sample are promoted with their namespaces', async ({ page, server }) => {
  const sample = '<Order xmlns="urn:shop" xmlns:p="urn:party" id="9"><p:Buyer>Ann</p:Buyer></Order>';
  await openPage(page, 'Message Types');
  await link(page, 'Return').click();
  await choose(field(page, 'Format'), 'XML');
  await button(page, 'Remove Promotions 1').click();
  await field(page, 'Sample message').fill(sample);
  await button(page, 'Promote /ns:Order/@id').click();
  await button(page, 'Promote /ns:Order/p:Buyer').click();
  await page.getByRole('switch', { name: 'List' }).last().check();
  await save(page, 'Return');
  expect((await server.document()).message_types?.Return?.promotions).toEqual({
    Id: '/ns:Order/@id',
    Buyer: { path: '/ns:Order/p:Buyer', list: true },
  });
  await server.post('/returns', sample);
  await openPage(page, 'Tracking');
  await expect(page.getByRole('row', { name: /ReturnsIn/ })).toContainText('Id 9');
  expect(await server.api('GET', '/runs?promoted.Buyer=Ann')).toHaveProperty('items.length', 1);
});

test('an export imports again, and a rename follows through', async ({ page, server }) => {
  await openPage(page, 'Settings');
  const downloading = page.waitForEvent('download');
  await button(page, 'Export').click();
  const exported = await readFile(await (await downloading).path(), 'utf8');
  await button(page, 'Import').click();
  await field(page, 'Application file').fill(exported.replace('Folder: invoices', 'Folder: 1.10'));
  await expect(dialog(page, /Import/).locator('.diff')).toHaveText(['-invoices+1.10']);
  await button(dialog(page, /Import/), 'Import').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Flow diagram');
  await openPage(page, 'Message Types');
  await link(page, 'Invoice').click();
  await button(page, 'More actions').click();
  await page.getByRole('menuitem', { name: 'Rename' }).click();
  await field(page, 'New name').fill('Bill 100% & more?');
  await button(page, 'Rename').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Bill 100% & more?');
  expect(await server.document()).toMatchObject({
    constants: { Folder: '1.10' },
    maps: { Bill: { target: 'Bill 100% & more?' } },
  });
});

test('a port gets a service window, a rate limit and a backup adapter', async ({ page, server }) => {
  const inHours = (hours: number) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
  const [from, to] = [inHours(2), inHours(3)];
  await page.goto(`${server.url}/ports/Shop/Billing?tab=delivery`);
  await expect(field(page, 'Tracking')).toHaveValue('As the Application: Enabled');
  await page.getByRole('switch', { name: 'Service window' }).check();
  await field(page, 'From').fill(from);
  await field(page, 'To').fill(to);
  await field(page, 'Time zone').fill('Atlantic/Reyk');
  await page.getByRole('option', { name: 'Atlantic/Reykjavik' }).click();
  await field(page, 'Rate limit').pressSequentially('2.5');
  await choose(field(page, 'Backup adapter'), 'File');
  await field(page, 'Folder').fill('backup');
  await save(page, 'Billing');
  expect((await server.document()).ports?.Billing).toMatchObject({
    service_window: { from, to, time_zone: 'Atlantic/Reykjavik' },
    rate_limit: 2.5,
    backup_adapter: { use: 'file', folder: 'backup' },
  });

  await server.post('/orders', '{"id": "1", "quantity": 1}');
  await expect(page.locator('.page-title')).toContainText(/Opens .*1 waiting/);
  await page.getByRole('switch', { name: 'Service window' }).uncheck();
  await save(page, 'Billing');
  await expect(page.locator('.page-title')).toContainText(/Started.*1 done/);
});
