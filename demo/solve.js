// Does what the challenge's page does in a browser, and prints the pass.
//
//   node demo/solve.js URL

import { browsing, challengeOf, ownPaths, solve } from '../t/lib/challenge.js';

const url = process.argv[2];
const page = await fetch(url, browsing());
const solution = solve(challengeOf({ status: page.status, text: await page.text() }));
const { headers } = await fetch(new URL(`${ownPaths}/solve`, url), { method: 'POST', headers: { 'agent-solution': solution } });

console.log(headers.get('set-cookie').split(';')[0]);
