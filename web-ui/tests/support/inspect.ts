import { expect, type Page } from '@playwright/test';
import axe from 'axe-core';

/** Has axe scan the page or its top dialog, light and dark. With SCREENSHOTS=folder it also saves it at two widths. */
export async function inspect(page: Page, name: string) {
  await expect(page.getByRole('heading', { level: 1, includeHidden: true })).toBeAttached();
  await expect(page.getByRole('status', { name: 'Loading' })).toHaveCount(0);
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  for (const colorScheme of ['light', 'dark'] as const) {
    await page.emulateMedia({ colorScheme });
    await expect(page.locator('html')).toHaveAttribute('data-mantine-color-scheme', colorScheme);
    const found = await page.evaluate(async (dark) => {
      // Colours must have settled. Waiting would not do, since a transition in a closed fold never ends.
      for (const one of document.getAnimations()) if (one instanceof CSSTransition) one.finish();
      // Only colours differ between the two.
      const top = [...document.querySelectorAll('[role=dialog]')].at(-1) ?? document;
      const { violations } = await (window as unknown as { axe: typeof axe }).axe.run(top, {
        resultTypes: ['violations'],
        ...(dark && { runOnly: ['color-contrast', 'link-in-text-block'] }),
      });
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
      return serious.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id}: ${node.html.slice(0, 200)} ${node.failureSummary}`),
      );
    }, colorScheme === 'dark');
    expect.soft(found, `${name}, ${colorScheme}`).toEqual([]);
    for (const [width, height] of process.env.SCREENSHOTS
      ? ([
          [1920, 1080],
          [1280, 800],
        ] as const)
      : []) {
      await page.setViewportSize({ width, height });
      await page.waitForTimeout(150);
      await page.screenshot({
        path: `${process.env.SCREENSHOTS}/${width}-${colorScheme}/${name.replace(/\W+/g, '-')}.png`,
      });
    }
  }
}
