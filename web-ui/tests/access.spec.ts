import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { button, dialog, expect, field, link, logIn, openPage, openTab, save, SHOP, test } from './support';

const CHANGING =
  /^(New|Add|Save|Stop|Start |Resume|Edit|Terminate|Send again|Roll back|Import|Delete|Remove|More actions|Test connection|Set )/;

test('a viewer can change nothing', async ({ page, server }) => {
  await server.apply(SHOP.replace('invoices', 'first'));
  await server.apply(SHOP);
  await server.post('/returns', '{"id": "R-1"}');
  await logIn(page, server);
  const changing = page.getByRole('button', { name: CHANGING }).or(page.getByRole('link', { name: CHANGING }));
  await openPage(page, 'Users');
  await expect(changing).not.toHaveCount(0);
  await button(page, 'New user').click();
  await field(page, 'User name').fill('viewer');
  await field(page, 'Password').fill('only-looking-around');
  await expect(field(page, 'Role')).toHaveValue('Viewer');
  await button(page, 'Save').click();
  await expect(page.getByRole('row', { name: /viewer/ })).toContainText('Viewer of all Applications');
  await button(page, 'admin').click();
  await page.getByRole('menuitem', { name: 'Log out' }).click();
  await expect(button(page, 'Log in')).toBeVisible();
  await logIn(page, server, 'viewer', 'only-looking-around');

  const offersNothing = async (shown: string | RegExp) => {
    await expect(page.getByRole('main')).toContainText(shown);
    await expect(changing).toHaveCount(0);
  };
  const pages = {
    Dashboard: 'Billing',
    'Flow diagram': 'Billing',
    Alerts: 'Nothing is watching',
    Maps: 'Bill',
    Authentications: 'No authentications',
    Settings: 'Read only',
    Applications: 'Running',
    Ports: 'Billing',
  };
  for (const [name, shown] of Object.entries(pages)) {
    await openPage(page, name);
    await expect(page.getByRole('heading', { level: 1 })).toHaveText(name);
    await offersNothing(shown);
  }
  await expect(link(page, 'Users')).toHaveCount(0);
  await link(page, 'Billing').click();
  await offersNothing('Read only');
  await expect(field(page, 'Port Type')).not.toBeEditable();
  await openTab(page, 'Solicit');
  await field(page, 'Subscription').pressSequentially('typed');
  await expect(field(page, 'Subscription')).toHaveText('{{Message.MessageType}} == "Order"');
  await offersNothing('Open Variables');
  await openPage(page, 'Revisions');
  await link(page, 'Revision 1').click();
  await offersNothing('What a rollback would change');
  await openPage(page, 'Tracking');
  await link(page, 'Held, by cause').click();
  await offersNothing('Latest');
  await link(page, 'ReturnsIn').click();
  await expect(page.getByRole('table', { name: 'Runs' })).toBeVisible();
  await offersNothing('R-1');
  await link(page, 'ReturnsIn').click();
  await offersNothing('do not have the permission to see the bodies');

  // The server refuses too, whatever the page offers.
  const status = await page.evaluate(async () => {
    const { csrf_token } = (await (await fetch('/api/v1/session')).json()) as { csrf_token: string };
    return (
      await fetch('/api/v1/applications/Shop/ports/Billing/stop', {
        method: 'POST',
        headers: { 'X-CSRF-Token': csrf_token },
      })
    ).status;
  });
  expect(status).toBe(403);
});

test('a token is shown once, works, and is in the audit log', async ({ page, server }) => {
  await logIn(page, server);
  await openPage(page, 'Tokens');
  await button(page, 'New token').click();
  await field(page, 'Name').fill('deploy');
  await button(page, 'Create').click();
  const headers = { Authorization: `Bearer ${await page.locator('.copy-line code').innerText()}` };
  const status = async () => (await fetch(`${server.url}/api/v1/applications`, { headers })).status;
  expect(await status()).toBe(200);
  await button(page, 'Revoke deploy').click();
  await button(page, 'Revoke').click();
  await expect(page.getByText('No tokens yet')).toBeVisible();
  expect(await status()).toBe(401);
  await openPage(page, 'Audit log');
  await expect(page.getByRole('row', { name: /admin Revoke token/ })).toBeVisible();
});

test('logging in again after a session ends keeps unsaved work', async ({ page, context, server }) => {
  await server.apply(SHOP);
  await logIn(page, server);
  await page.goto(`${server.url}/constants/Shop/Folder`);
  await expect(field(page, 'Value')).toHaveText('invoices');
  await field(page, 'Value').fill('kep');
  await context.clearCookies();
  await page.keyboard.type('t');
  const login = dialog(page, 'Your session has ended');
  await field(login, 'User name').fill('admin');
  await field(login, 'Password').fill('wrong');
  await button(login, 'Log in').click();
  await expect(login.getByRole('alert')).toContainText('wrong');
  await field(login, 'Password').fill(server.password);
  await button(login, 'Log in').click();
  await save(page, 'Folder');
  expect((await server.document()).constants).toEqual({ Folder: 'kept' });
});

for (const user of ['ann', 'bob']) {
  test(`the OpenID Connect button ${user === 'ann' ? 'logs in with the rights of a group' : 'says why it refuses'}`, async ({
    page,
    server,
  }) => {
    await server.apply(SHOP);
    const callback = `${server.url}/auth/oidc/callback`;
    const provider = spawn(process.execPath, [
      join(import.meta.dirname, '../../tests/oidc/provider.js'),
      callback,
      user,
    ]);
    try {
      let issuer = '';
      for await (issuer of createInterface(provider.stdout)) if (issuer.startsWith('http')) break;
      expect(issuer, 'run `npm ci` in tests/oidc').toMatch(/^http/);
      provider.stdout.resume();
      await server.stop();
      await server.start('serve', {
        env: { WHARF_OIDC_CLIENT_SECRET: 'client-secret', NO_PROXY: '127.0.0.1' },
        config: `[oidc]
          issuer = '${issuer}'
          client_id = 'wharf'
          redirect_url = '${callback}'
          label = 'Example ID'
          groups.order-desk = { grants = { Shop = { role = 'operator' } } }`,
      });
      await page.goto(`${server.url}/ports?app=Shop`);
      await link(page, 'Log in with Example ID').click();
      if (user === 'bob') {
        await expect(page.getByRole('alert')).toContainText('in no group');
        return await expect(link(page, 'Log in with Example ID')).toBeVisible();
      }
      await expect(button(page, 'oidc:ann')).toBeVisible();
      await expect(page).toHaveURL(`${server.url}/ports?app=Shop`);
      await expect(button(page, 'Stop Billing')).toBeVisible();
      await expect(link(page, 'New port')).toHaveCount(0);
    } finally {
      provider.kill();
    }
  });
}

test('pages have a strict policy, and the API’s paths never give a page', async ({ server }) => {
  const page = await fetch(`${server.url}/ports/Shop/Any`);
  const policy = page.headers.get('Content-Security-Policy');
  expect(policy).toContain("default-src 'none'; script-src 'self'; style-src 'self' 'nonce-");
  expect(policy).not.toContain('unsafe');
  expect((await fetch(server.url)).headers.get('Content-Security-Policy')).not.toBe(policy);
  const script = await fetch(server.url + /src="([^"]+\.js)"/.exec(await page.text())![1]);
  expect(script.headers.get('Cache-Control')).toContain('immutable');
  for (const path of ['/api', '/api/v1/nothing', '/auth/nothing', '/healthz/x', '/assets/old.js']) {
    const response = await fetch(server.url + path);
    expect(response.headers.get('Content-Type'), path).toBe('application/problem+json');
  }
});

test.describe('the demo', () => {
  test.use({ command: 'demo' });

  test('can be logged in to at every start, and has traffic and held runs', async ({ page, server }) => {
    const first = server.password;
    await server.stop();
    await server.start('demo');
    expect(server.password).not.toBe(first);
    await logIn(page, server);
    await expect(page.getByRole('link', { name: /^Errors [1-9]/ })).toBeVisible();
    await expect(page.getByRole('link', { name: /^Suspended [1-9]/ })).toBeVisible();
    await expect(page.getByRole('table', { name: 'Open alerts' })).toContainText('Invoicing');
    const completed = page.getByRole('link', { name: /^Completed/ });
    await expect(completed).not.toHaveText((await completed.textContent())!);
  });
});
