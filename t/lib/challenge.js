// A client of the challenge that shares no code with the module or its page.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { userAgents } from './visitors.js';

export const ownPaths = '/.well-known/agent-guard';

/** A browser's navigation, with more headers. */
export const browsing = (headers, description) => ({
  ...description,
  headers: { 'user-agent': userAgents.browser, 'accept': 'text/html,application/xhtml+xml,*/*;q=0.8', ...headers },
});

const unescape = (html) => html?.replace(/&(quot|lt|gt|amp);/g, (_, name) => ({ quot: '"', lt: '<', gt: '>', amp: '&' })[name]);

/** What a challenge's page holds. */
export function challengeOf({ status, text }) {
  assert.equal(status, 403);
  const [, ticket, target] = /data-ticket="(\w*)" data-target="(\d+)"/.exec(text);
  return {
    ticket,
    target: Number(target),
    says: /<p id="status"[^>]*>(.*)<\/p>/.exec(text)[1],
    link: unescape(/<a id="on" [^>]*href="([^"]*)"/.exec(text)?.[1]),
    refresh: unescape(/http-equiv="refresh" content="\d+; url=([^"]*)"/.exec(text)?.[1]),
  };
}

export function solve({ ticket, target }) {
  const block = Buffer.alloc(44, ticket.slice(-32));
  let answers = '';
  for (let index = 0, sum = 0; index < 64; index++) {
    let number = -1;
    block.writeUInt32BE(index, 32);
    block.writeUInt32BE(sum, 36);
    do block.writeUInt32BE(++number, 40); while (createHash('sha256').update(block).digest().readUInt32BE() > target);
    answers += block.toString('hex', 40);
    sum += number;
  }
  return `${ticket}.${answers}`;
}

export const newChallenge = async (nginx, path = '/', description = {}) =>
  challengeOf(await nginx.request(path, browsing(description.headers, description)));

export const redeem = (nginx, solution, description = {}) => nginx.request(`${ownPaths}/solve`,
  { ...description, method: 'POST', headers: { 'agent-solution': solution, ...description.headers } });

/** As in a Cookie header. */
export const cookieOf = (response) => response.headers['set-cookie']?.[0].split(';')[0];

/** Solves the challenge at a path, and gives the cookie. */
export async function buyPass(nginx, path, description) {
  const response = await redeem(nginx, solve(await newChallenge(nginx, path, description)), description);
  assert.equal(response.status, 204);
  return cookieOf(response);
}
