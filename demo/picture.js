// Takes docs/console.png: sends a shop five minutes of traffic, and then opens its console.
//
//   node demo/picture.js [SECONDS]

import { join } from 'node:path';
import { startBrowser } from '../t/lib/browser.js';
import { adminTokens, root, withScope } from '../t/lib/index.js';
import { startBusyShop } from './busy-shop.js';

const path = join(root, 'docs/console.png');

await withScope(async (scope) => {
  const nginx = await startBusyShop(scope, Number(process.argv[2] ?? 300));
  const browser = await startBrowser(scope, { args: ['--disable-lcd-text'] });
  const page = await browser.newPage({
    viewport: { width: 1280, height: 1100 },
    httpCredentials: { username: 'ops', password: adminTokens.alice },
  });

  await page.goto(`${nginx.url}/guard/`);
  await page.getByLabel('5 min').check();
  await page.getByText('Each bar is 5 s').waitFor();

  const { y } = await page.locator('#blocks').boundingBox();
  await page.screenshot({ path, clip: { x: 0, y: 0, width: 1280, height: y } });
});
