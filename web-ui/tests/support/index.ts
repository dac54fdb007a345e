import { test as base, expect, type Locator, type Page } from '@playwright/test';
import { Server } from './server';

export { expect };

/** Each test has a server of its own. It fails if the page throws, or breaks the content security policy. */
export const test = base.extend<{ command: 'serve' | 'demo'; server: Server }>({
  command: ['serve', { option: true }],
  server: async ({ command, page }, run) => {
    const [server, faults] = [new Server(), [] as string[]];
    page.on('pageerror', (error) => faults.push(error.stack ?? error.message));
    page.on('console', (message) => {
      if (message.type() === 'error' && !/^(Failed to load resource|Applying inline style)/.test(message.text()))
        faults.push(message.text());
    });
    await page.addInitScript(() =>
      addEventListener('securitypolicyviolation', ({ effectiveDirective, sourceFile }) => {
        // Chromium itself tries a style attribute when coloured text is typed over. The editor redraws the line anyway.
        const byBrowser = effectiveDirective === 'style-src-attr' && !sourceFile.endsWith('.js');
        if (!byBrowser) console.error(`${sourceFile} broke ${effectiveDirective}`);
      }),
    );
    try {
      await server.start(command);
      await run(server);
    } finally {
      await server.remove();
    }
    expect(faults).toEqual([]);
  },
});

type Scope = Page | Locator;

export const button = (scope: Scope, name: string) => scope.getByRole('button', { name, exact: true });
export const link = (scope: Scope, name: string) => scope.getByRole('link', { name, exact: true });
export const field = (scope: Scope, name: string) =>
  scope.getByLabel(name, { exact: true }).and(scope.locator('input, textarea, .cm-content')).filter({ visible: true });
export const dialog = (page: Page, name: string | RegExp) => page.getByRole('dialog', { name });
export const openTab = (page: Page, name: string) => page.getByRole('tab', { name: new RegExp(`^${name}`) }).click();
export const openPage = (page: Page, name: string) =>
  page
    .getByRole('navigation', { name: 'Pages' })
    .getByRole('link', { name: new RegExp(`^${name}`) })
    .click();

export async function choose(input: Locator, option: string) {
  await input.click();
  await input.page().getByRole('option', { name: option, exact: true }).click();
}

export async function logIn(page: Page, server: Server, user = 'admin', password = server.password) {
  await page.goto(server.url);
  await field(page, 'User name').fill(user);
  await field(page, 'Password').fill(password);
  await button(page, 'Log in').click();
  await expect(page.getByRole('heading', { name: 'Dashboard' })).toBeVisible();
}

export async function save(page: Page, name: string) {
  await button(page, 'Save').click();
  await expect(page.getByRole('heading', { name, level: 1 })).toBeVisible();
  await expect(page.getByText('Unsaved changes')).toBeHidden();
}

/** Orders come in over HTTP and are written as invoices. A quantity that is no number fails the map. */
export const SHOP = `
application: Shop
constants: { Folder: invoices }
message_types:
  Order: { format: json, promotions: { Id: /id, Quantity: /quantity } }
  Invoice: { format: json }
  Return: { format: json, promotions: { Id: /id } }
maps:
  Bill: { language: template, target: Invoice, code: '{"order": {{Promoted.Id}}, "due": {{Promoted.Quantity * 10}}}' }
ports:
  OrdersIn: { type: receive, adapter: { use: http, path: /orders, anonymous: true }, adapter_message_type: Order }
  ReturnsIn: { type: receive, adapter: { use: http, path: /returns, anonymous: true }, adapter_message_type: Return }
  Billing:
    type: send
    subscription: '{{Message.MessageType}} == "Order"'
    solicit: { map: { universal: Bill } }
    adapter: { use: file, folder: "{{Constant.Folder}}", file_name: "{{Promoted.Id}}.json" }
`;
