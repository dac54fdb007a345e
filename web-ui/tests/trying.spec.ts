import { button, choose, dialog, expect, field, link, logIn, openPage, openTab, save, SHOP, test } from './support';

test.beforeEach(async ({ page, server }) => {
  await server.apply(`${SHOP}tracking: enabled_with_body`);
  await server.post('/orders', '{"id": "1", "quantity": 3}');
  await logIn(page, server);
});

test('a map shows its result as it is typed, and a replay shows what it would change', async ({ page, server }) => {
  await openPage(page, 'Maps');
  await link(page, 'Bill').click();
  await button(page, 'Use the latest').click();
  await expect(field(page, 'Result of the map')).toContainText('"due": 30');
  await field(page, 'Code').fill('{"order": {{Promoted.Id}}, "due": {{Promoted.Quantity * 11}}}');
  await expect(field(page, 'Result of the map')).toContainText('"due": 33');
  await button(page, 'Replay').click();
  await expect(dialog(page, /Replay/)).toContainText(/1 of 1 message.*- +"due": 30\+ +"due": 33/);
  expect((await server.document()).maps?.Bill?.code).toContain('* 10');
});

test('a sample runs through the unsaved port, and nothing is sent', async ({ page, server }) => {
  await openPage(page, 'Ports');
  await link(page, 'Billing').click();
  await field(page, 'File name').fill('draft-{{Promoted.Id}}.json');
  await field(page, 'Sample message').fill('{"id": "7", "quantity": 2}');
  await expect(page.getByRole('group', { name: 'What would happen' })).toContainText(
    /Subscription.*Map.*"due": 20.*Adapter.*draft-7.json/,
  );
  await openTab(page, 'Solicit');
  await field(page, 'Subscription').fill('{{Promoted.Quantity}} > 5');
  await expect(page.getByText('The subscription does not take this sample')).toBeVisible();
  expect(await server.file('invoices/draft-7.json')).toBeUndefined();
});

test('a map starts from its sample, and offers the values that are not promoted', async ({ page, server }) => {
  await server.api('PUT', '/applications/Shop/artifacts/message_types/Memo', { format: 'xml' });
  await page.goto(`${server.url}/maps/new`);
  await field(page, 'Sample message').fill('<Memo xmlns="urn:memo" id="7"><To>Ann</To></Memo>');
  await choose(field(page, 'Source Message Type'), 'Memo');
  await choose(field(page, 'Target Message Type'), 'Invoice');
  await button(page, 'Start from the sample').click();
  await expect(field(page, 'Result of the map')).toHaveText('{  "Id": "7",  "To": "Ann"}');

  await choose(field(page, 'Source Message Type'), 'Order');
  await field(page, 'Sample message').fill('{"id": "1", "customer": {"name": "Bo"}}');
  await field(page, 'Code').fill('');
  await field(page, 'Code').pressSequentially('{{cust');
  await page.getByRole('option', { name: /^\/customer\/name/ }).click();
  await expect(field(page, 'Result of the map')).toHaveText('"Bo"');
});

test('a pipeline is built by stage and tried, and a port overrides one of its settings', async ({ page, server }) => {
  await page.goto(`${server.url}/pipelines/new`);
  await field(page, 'Name').fill('ToXml');
  await choose(field(page, 'Add a component'), 'JSON to XML');
  await field(page, 'Root').fill('Invoice');
  await page.getByText('More settings').click();
  await field(page, 'Label').fill('Writer');
  await choose(field(page, 'Add a component'), 'Transcode');
  await expect(page.getByRole('heading', { name: /stage$/ })).toHaveText(['Decode stage', 'Assemble stage']);
  await button(page, 'Remove Transcode').click();
  await field(page, 'Sample message').fill('{"id": "7"}');
  await expect(page.getByRole('group', { name: 'What would happen' })).toContainText(/<Invoice>.*<id>7/);
  await save(page, 'ToXml');

  await page.goto(`${server.url}/ports/Shop/Billing?tab=solicit`);
  await choose(field(page, 'Outbound Pipeline'), 'ToXml');
  await page.getByRole('switch', { name: 'Override the settings of Writer' }).check();
  await field(page, 'Root').fill('Bill');
  await save(page, 'Billing');
  await server.post('/orders', '{"id": "2", "quantity": 1}');
  await expect.poll(() => server.file('invoices/2.json')).toContain('<Bill><order>2</order>');
  expect((await server.document()).pipelines?.ToXml?.components?.[0]?.root).toBe('Invoice');
});
