import { button, dialog, expect, field, link, logIn, openPage, openTab, SHOP, test } from './support';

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
