import { button, choose, dialog, expect, field, link, logIn, openPage, openTab, save, SHOP, test } from './support';

test.beforeEach(({ server }) => server.apply(SHOP));

test('a failed order is found by its id, explained, edited and resumed', async ({ page, server }) => {
  await server.post('/orders', '{"id": "4710", "quantity": 1}');
  await server.post('/orders', '{"id": "4711", "quantity": "two"}');
  await logIn(page, server);
  await openPage(page, 'Tracking');
  await field(page, 'Find a message').fill('4711');
  await page.keyboard.press('Enter');
  await expect(page.getByText('Id = 4711')).toBeVisible();
  await expect(page.getByRole('table')).not.toContainText('4710');
  await page.getByRole('row', { name: /Error/ }).click();

  const run = page.getByRole('region', { name: 'The chosen run' });
  await expect(run.getByRole('alert')).toContainText('"two" is not a number');
  await button(run, 'Edit and resume').click();
  await expect(field(page, 'Body to resume with')).toHaveText('{"id": "4711", "quantity": "two"}');
  await field(page, 'Body to resume with').fill('{"id": "4711", "quantity": 2}');
  await expect(page.getByRole('group', { name: 'Your changes' })).toContainText(
    /- +"quantity": "two"\+ +"quantity": 2/,
  );
  await button(dialog(page, 'Edit and resume'), 'Resume').click();
  await expect(run).toContainText('Completed');
  expect(await server.file('invoices/4711.json')).toBe('{"order": "4711", "due": 20}');

  await page.getByRole('button', { name: /^Operator/ }).click();
  await openTab(page, 'Changes');
  await expect(page.getByRole('group', { name: 'Changes to the body' })).toContainText(
    /- +"quantity": "two"\+ +"quantity": 2/,
  );
});

test('the palette finds a failed order, and its map is mended with that order as the sample', async ({
  page,
  server,
}) => {
  await server.post('/orders', '{"id": "4711", "quantity": "two"}');
  await logIn(page, server);
  await page.keyboard.press('Control+K');
  await page.getByRole('combobox', { name: /promoted value/ }).fill('4711');
  await page.getByRole('option', { name: /Order at Billing Error/ }).click();
  await link(page, 'Open the map Bill').click();
  await expect(page.getByRole('region', { name: 'Result' })).toContainText('"two" is not a number');
  await field(page, 'Code').fill('{"due": {{Promoted.Quantity}}}');
  await expect(field(page, 'Result of the map')).toContainText('"due": "two"');
  await save(page, 'Order 4711');
  await button(page, 'Resume').click();
  await expect.poll(() => server.file('invoices/4711.json')).toBe('{"due": "two"}');
});

test('a suspended message gets its missing subscription', async ({ page, server }) => {
  await server.post('/returns', '{"id": "R-1"}');
  await logIn(page, server);
  await openPage(page, 'Tracking');
  await page.getByRole('link', { name: /^Suspended/ }).click();
  await page.getByRole('row', { name: /ReturnsIn/ }).click();
  await expect(page.getByRole('tabpanel')).toContainText(/Billing.*No match.*is "Return"/);

  await link(page, 'Add a subscription').click();
  await field(page, 'Name').fill('Refunds');
  await field(page, 'Folder').fill('refunds');
  await field(page, 'File name').fill('{{Promoted.Id}}.json');
  await save(page, 'Return R-1');
  await expect(page.getByText('A subscription matches now')).toBeVisible();
  await button(page, 'Resume').click();
  await expect(page.getByRole('button', { name: 'Refunds Completed' })).toBeVisible();
  expect(await server.file('refunds/R-1.json')).toBe('{"id": "R-1"}');
});

test('a revision is rolled back', async ({ page, server }) => {
  await logIn(page, server);
  await openPage(page, 'Constants');
  await link(page, 'Folder').click();
  await field(page, 'Value').fill('mistake');
  await save(page, 'Folder');

  await openPage(page, 'Revisions');
  await expect(page.getByRole('group', { name: 'Changes to constants.Folder' })).toHaveText('-invoices+mistake');
  await expect(page.getByRole('row', { name: /Revision 2/ })).toContainText('Folder');
  await link(page, 'Revision 1').click();
  await button(page, 'Roll back').click();
  await expect(dialog(page, /Roll back/)).toContainText('-mistake+invoices');
  await button(dialog(page, /Roll back/), 'Roll back').click();
  await expect(page.getByRole('row', { name: /Revision 3/ })).toContainText('Current');
  await server.post('/orders', '{"id": "1", "quantity": 1}');
  await expect.poll(() => server.file('invoices/1.json')).toContain('"due": 10');
});

test('held runs are acted on by cause, and others are left', async ({ page, server }) => {
  for (const id of ['1', '2', '3']) await server.post('/orders', `{"id": "${id}", "quantity": "many"}`);
  await server.post('/returns', '{"id": "R-1"}');
  await logIn(page, server);
  await openPage(page, 'Tracking');
  await link(page, 'Held, by cause').click();
  const cause = page.getByRole('row', { name: /^3 Error Billing/ });
  await button(cause, 'Terminate all').click();
  await expect(dialog(page, /Terminate/)).toContainText('3 runs of Shop');
  await button(dialog(page, /Terminate/), 'Terminate').click();
  await expect(cause).toBeHidden();
  expect(await server.api('GET', '/applications/Shop/ledger')).toMatchObject({ terminated: 3, error: 0, suspended: 1 });
});

test('the Selected Application filters lists and presets forms', async ({ page, server }) => {
  await server.apply('{ application: Other, message_types: { Memo: { format: txt } } }');
  await logIn(page, server);
  await openPage(page, 'Message Types');
  await expect(page.getByRole('row', { name: /Memo Other/ })).toBeVisible();
  await link(page, 'New Message Type').click();
  await field(page, 'Name').fill('Note');
  await choose(field(page, 'Application'), 'Shop');
  await expect(page.getByText('In Shop')).toBeVisible();
  await save(page, 'Note');
  expect((await server.document()).message_types).toHaveProperty('Note');

  await choose(field(page, 'Selected Application'), 'Other');
  await expect(page.getByRole('row')).toHaveText([/^NameFormat/, /^Memo/]);
  await link(page, 'New Message Type').click();
  await expect(page.getByText('In Other')).toBeVisible();
  await expect(field(page, 'Application')).toHaveCount(0);
});

test('a body is only ever text, and one of 50 MB does not freeze the page', async ({ page, server }) => {
  const markup = '<img src=x onerror=alert(1)>';
  await server.post('/returns', JSON.stringify({ id: markup, filler: 'x'.repeat(50e6) }));
  await logIn(page, server);
  await openPage(page, 'Tracking');
  await page.getByRole('row', { name: /ReturnsIn/ }).click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(`Return ${markup}`);
  await openTab(page, 'Body');
  await expect(page.getByText('Only the first 1 MiB is shown.')).toBeVisible();
  await expect(field(page, 'Body')).toContainText(markup);
  await expect(page.locator('main img[src]')).toHaveCount(0);
  await button(page, 'Edit and resume').click();
  await expect(dialog(page, 'Edit and resume')).toContainText('Only text of up to 1 MiB');
  await expect(button(dialog(page, 'Edit and resume'), 'Resume')).toBeDisabled();
});

test('the Nodes page shows the server, and leads to the ports that run only there', async ({ page, server }) => {
  await server.api('PUT', '/applications/Shop/artifacts/ports/Inbox', {
    type: 'receive',
    adapter: { use: 'file', folder: 'inbox' },
    adapter_message_type: 'Order',
  });
  await logIn(page, server);
  await openPage(page, 'Nodes');
  await expect(page.getByRole('main')).toContainText('One node, on its own SQLite database');
  const node = page.getByRole('row', { name: /serves this page Up/ });
  await expect(node.getByRole('link')).toHaveText(['Shop / Inbox']);
  await node.getByRole('link').click();
  await expect(field(page, 'Folder')).toHaveText('inbox');
});
