import { once } from 'node:events';
import { withScope } from '../t/lib/index.js';
import { playMorning } from './morning.js';
import { play } from './play.js';
import { scenes } from './scenes.js';
import { rules, startStage, zone } from './stage.js';

const args = process.argv.slice(2);
if (args.some((arg) => arg !== '--stay')) {
  console.error('usage: scripts/demo [--stay]');
  process.exit(2);
}

async function stayUp(stage) {
  const interrupted = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  console.log('\nTry the scenes yourself, and vary them:');
  for (const { title, command, steps } of scenes(stage)) {
    console.log(`\n# ${title}\n${command ?? steps.map(([, each]) => each).join('\n')}`);
  }
  console.log(`\nThe console is at ${stage.url}/guard/. Sign in as ops, with the token ${stage.token}`);
  console.log(`The shop stays at ${stage.url} until Ctrl-C.`);
  await interrupted;
}

await withScope(async (scope) => {
  const stage = await startStage(scope);
  console.log(`A shop is behind two nginx that share a Redis, at ${stage.url} and ${stage.twinUrl}.`);
  console.log("Visitors' addresses are played by X-Forwarded-For; nothing leaves this machine.\n");
  console.log(`${rules}${zone}    # in http`.replace(/^(?=.)/gm, '   '));

  for (const [index, scene] of scenes(stage).entries()) {
    if (!await play(scene, index + 1)) process.exitCode = 1;
  }
  if (!await playMorning(scope)) process.exitCode = 1;
  if (args.includes('--stay')) await stayUp(stage);
});
