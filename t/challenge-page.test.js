// The challenge in Chromium.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';
import { describe, test } from 'node:test';
import { startBrowser } from './lib/browser.js';
import { ownPaths } from './lib/challenge.js';
import { defer, newSecret, reservePort, startNginx, startOrigin, thisFile } from './lib/index.js';

const origin = await startOrigin(thisFile);
const challenged = `agent_rule challenge class=any; proxy_set_header X-Client $remote_addr; proxy_pass ${origin.url};`;

const machine = {
  listen: ['tls'],
  files: { 'secret': newSecret(), 'html/sorry.html': 'sorry' },
  http: 'agent_bot Bot operator=Example purpose=tool; agent_secret secret;',
  server: `
    agent_guard on;
    agent_challenge work=20000;
    add_header Content-Security-Policy "default-src 'none'; require-trusted-types-for 'script'" always;
    add_header Referrer-Policy $arg_policy always;
    error_page 403 /sorry.html;
    location /         { ${challenged} }
    location /exact    { agent_challenge work=50000; ${challenged} }
    location /long     { agent_challenge work=500000; ${challenged} }
    location /wait     { agent_challenge noscript=wait; ${challenged} }
    location /links    { default_type text/html; return 200 '<a href="$arg_to#part">on</a>'; }
    location /stripped {
      add_header       Via proxy;
      proxy_set_header Cookie "";
      proxy_set_header Host $host;
      proxy_pass       http://127.0.0.1:$server_port/inner;
    }
    location = /favicon.ico { return 204; }`,
};
const hasIpv6 = Object.values(networkInterfaces()).flat().some(({ address }) => address === '::1');
const ipv6Port = await reservePort();

const nginx = await startNginx(thisFile, machine);
const other = await startNginx(thisFile, { ...machine, server: `${hasIpv6 ? `listen [::1]:${ipv6Port};` : ''} ${machine.server}` });

// Profiles and renderers are slow to start. So the tests share them, and each has a host name, and thus cookies, of its own.
const browser = await startBrowser(thisFile, {
  hosts: { [`*.example:${ipv6Port}`]: '[::1]', '*.example': '127.0.0.1' },
  args: ['--renderer-process-limit=1', '--disable-site-isolation-trials'],
});
const profile = await browser.newContext({ ignoreHTTPSErrors: true });
profile.setDefaultTimeout(60_000);

const newHost = () => `${randomUUID()}.shop.example`;

async function newTab(t, host = newHost()) {
  const page = await profile.newPage();
  defer(t, () => page.close());
  return { page, host, site: `http://${host}:${nginx.ports.http}` };
}

const cookiesOf = async (host) => (await profile.cookies()).filter(({ domain }) => domain === host);

/** The request that the origin has echoed into the tab. */
const arrival = async (page) => JSON.parse(await page.locator('pre').textContent());

const saying = (page, text) => page.getByRole('status').filter({ hasText: text }).waitFor();

function requestsOf(page, site) {
  const paths = [];
  page.on('request', (request) => request.url().startsWith('http') && paths.push(request.url().replace(site, '')));
  return paths;
}

describe('Chromium', { concurrency: 3 }, () => {
  test('without scripts, waits where it may and comes back', async (t) => {
    const { page, site } = await newTab(t);
    const url = `${site}/wait/a%20b?policy=no-referrer&e=%2F`;
    await (await profile.newCDPSession(page)).send('Emulation.setScriptExecutionDisabled', { value: true });
    await page.goto(url);

    const { target, headers } = await arrival(page);
    assert.deepEqual([site + target, page.url()], [url, url]);
    assert.equal(headers.referer, url, 'a loop is known by the Referer, whatever the policy of the site');

    await page.goto(`${site}/no-wait`);
    await saying(page, 'needs JavaScript');
    assert.ok(await page.getByRole('progressbar').isHidden());
  });

  test('passes over plain HTTP under a strict policy, and returns to the exact URL', async (t) => {
    const { page, site } = await newTab(t);
    const complaints = [];
    const requests = requestsOf(page, site);
    const target = '/exact//a%20b?c=%2F&d=//evil.example';
    page.on('pageerror', (error) => complaints.push(error.message));
    page.on('console', (message) => /Content.Security/i.test(message.text()) && requests.length < 4 && complaints.push(message.text()));

    await page.goto(`${site}${target}#part`);
    assert.equal((await arrival(page)).target, target);
    assert.equal(page.url(), `${site}${target}#part`);
    assert.deepEqual(requests.slice(0, 4), [target, `${ownPaths}/solve`, `${ownPaths}/check`, target]);
    assert.deepEqual(complaints, []);
    assert.deepEqual(await page.evaluate(() => [isSecureContext, document.cookie]), [false, '']);
  });

  test('follows a link from another site, and adds nothing to the history', async (t) => {
    const { page, site } = await newTab(t);
    const elsewhere = `http://blog.example:${nginx.ports.http}/`;
    await page.goto(`${elsewhere}links?to=${site}/linked`);
    await page.getByRole('link').click();
    assert.equal((await arrival(page)).target, '/linked');
    await page.goBack();
    assert.ok(page.url().startsWith(elsewhere));

    await page.goto(`${elsewhere}links?to=${site}/linked-again`);
    await page.getByRole('link').click();
    assert.equal((await arrival(page)).headers.referer, elsewhere);
  });

  test('passes in several tabs at once', async (t) => {
    const host = newHost();
    const targets = ['/tab/1', '/tab/2', '/tab/3', '/tab/4'];
    const tabs = await Promise.all(targets.map(() => newTab(t, host)));

    // No tab has a pass until all have their challenge.
    const held = [];
    await Promise.all(tabs.map(async ({ page, site }, index) => {
      await page.route(`**${ownPaths}/solve`, (route) => {
        if (held.push(route) === targets.length) for (const each of held) each.continue();
      });
      await page.goto(site + targets[index]);
    }));
    assert.deepEqual(await Promise.all(tabs.map(async ({ page }) => (await arrival(page)).target)), targets);
    assert.equal((await cookiesOf(host)).length, 1);
  });

  test('keeps its pass on another machine, and from IPv4 to IPv6', async (t) => {
    const { page, host, site } = await newTab(t);
    await page.goto(`${site}/roam`);
    await arrival(page);

    async function addressAt(port) {
      assert.equal((await page.goto(`http://${host}:${port}/roamed`)).status(), 200);
      return (await arrival(page)).headers['x-client'];
    }

    assert.equal(await addressAt(other.ports.http), '127.0.0.1');
    if (!hasIpv6) return t.skip('needs IPv6 on loopback');
    assert.equal(await addressAt(ipv6Port), '::1');
  });

  test('gets a Secure cookie over HTTPS, and can still pass over HTTP', async (t) => {
    const { page, host, site } = await newTab(t);
    for (const url of [`https://${host}:${nginx.ports.tls}/?policy=no-referrer`, site]) {
      await page.goto(url);
      await arrival(page);
    }
    const cookies = (await cookiesOf(host)).map(({ name, secure, httpOnly }) => [name, secure, httpOnly]);
    assert.deepEqual(cookies.sort(), [['__Host-agent_pass', true, true], ['agent_pass', false, true]]);
  });

  test('shows its progress, and stays responsive', async (t) => {
    const { page, site } = await newTab(t);
    await page.setViewportSize({ width: 320, height: 568 });
    await page.route(`**${ownPaths}/solve`, () => {});
    await page.goto(`${site}/long`);
    await page.getByRole('progressbar', { name: 'Checking your browser' }).waitFor();
    await page.locator('progress:not([value="0"])').waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
  });

  test('where cookies are blocked, explains and does not loop', async (t) => {
    // In a frame on another site, a SameSite=Lax cookie is not kept.
    const { page, site } = await newTab(t);
    const requests = requestsOf(page, site);
    await page.setContent(`<iframe src="${site}/framed"></iframe>`);
    await saying(page.frameLocator('iframe'), 'did not keep the cookie');
    assert.equal(requests.filter((path) => path === '/framed').length, 1);
  });

  test('without scripts or cookies, explains and does not loop', async (t) => {
    const { page, site } = await newTab(t);
    await page.setContent(`<iframe sandbox="allow-same-origin" src="${site}/wait/framed"></iframe>`);
    const frame = page.frameLocator('iframe');

    // A sandbox allows no refresh either, which leaves the link.
    while (!(await frame.getByRole('status').textContent()).includes('did not keep the cookie')) {
      const [navigated] = [once(page, 'framenavigated'), await frame.getByRole('link').click()];
      await navigated;
    }
    assert.equal(await frame.getByRole('link', { name: 'Try again' }).getAttribute('href'), '/wait/framed');
    assert.equal(await frame.locator('noscript').count(), 0);
  });

  test('gives up after three rounds if its pass never counts, and tries again when asked', async (t) => {
    const { page, site } = await newTab(t);
    const requests = requestsOf(page, site);
    const rounds = () => requests.filter((path) => path === `${ownPaths}/solve`).length;

    await page.goto(`${site}/stripped`);
    await saying(page, 'could not be completed');
    assert.equal(rounds(), 3);

    await Promise.all([page.waitForRequest(`**${ownPaths}/solve`), page.getByRole('button', { name: 'Try again' }).click()]);
  });

  test('takes a new challenge when its solution is refused', async (t) => {
    const { page, site } = await newTab(t);
    await page.route(`**${ownPaths}/solve`, (route) => route.continue({ headers: {} }), { times: 1 });
    await page.goto(`${site}/refused`);
    assert.equal((await arrival(page)).target, '/refused');
  });
});
