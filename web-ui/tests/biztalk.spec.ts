import { cp, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { button, dialog, expect, field, link, logIn, openPage, test } from './support';
import { inspect } from './support/inspect';

const SAMPLE = join(import.meta.dirname, '../../config/biztalk-sample');

test('a BizTalk folder is reported on, and then added with its receive ports stopped', async ({
  page,
  server,
}, info) => {
  const folder = info.outputPath('Harbour');
  await cp(SAMPLE, folder, { recursive: true });
  const bindings = (await readFile(join(folder, 'Bindings.xml'), 'utf8')).replace(
    '&lt;RequestTimeout&gt;',
    '&lt;AuthenticationScheme&gt;Basic&lt;/AuthenticationScheme&gt;&lt;Username&gt;harbour&lt;/Username&gt;$&',
  );
  await writeFile(
    join(folder, 'Bindings.xml'),
    `\ufeff${bindings.replace(/encoding="utf-8"/i, 'encoding="utf-16"')}`,
    'utf16le',
  );
  await writeFile(join(folder, 'Damaged.xsd'), '<xs:schema');
  await mkdir(join(folder, 'obj'));
  await writeFile(join(folder, 'obj/Leftover.xsd'), '<xs:schema');
  await server.apply('application: Harbour');

  await logIn(page, server);
  await openPage(page, 'Applications');
  await link(page, 'Import from BizTalk').click();
  await page.getByLabel('BizTalk folder').setInputFiles(folder);
  const report = page.getByRole('table', { name: 'Report' });
  await expect(report.getByRole('row', { name: /Damaged.xsd/ })).toContainText('Unsupported');
  await expect(report.getByRole('row', { name: /FlatToOrder/ }).first()).toContainText('Converted');
  await expect(report).not.toContainText('Leftover');
  await inspect(page, 'biztalk report');
  await page.getByText(/^Unsupported \d+$/).click();
  await expect(report).not.toContainText('Converted');
  expect(await server.document('Harbour')).toEqual({ application: 'Harbour' });

  await button(page, 'Add Harbour').click();
  const adding = dialog(page, 'Add Harbour');
  await expect(adding).toContainText('Another Application has this name');
  await field(adding, 'Name').fill('Quay');
  await expect(button(adding, 'Add')).toBeDisabled();
  await adding.getByLabel(/^Password of /).fill('a-password');
  await inspect(page, 'dialog biztalk');
  const saving = page.waitForRequest((request) => request.method() === 'PUT');
  await button(adding, 'Add').click();
  expect((await saving).postData()).toContain('"username":"harbour","password":"a-password"');
  await link(page, 'Open Quay').click();
  await expect(page.getByRole('group', { name: 'Port FlatOrders' })).toContainText('Stopped');
  await page.goBack();
  await expect(report).toContainText('Damaged.xsd');
});
