import { setTimeout as sleep } from 'node:timers/promises';

/** How long anything may take before it counts as stuck, in milliseconds. */
export const patience = Number(process.env.AGENT_GUARD_PATIENCE || 20) * 1000;

/** Polls until the probe gives something truthy, and returns that. */
export async function until(probe, what = probe) {
  const deadline = performance.now() + patience;
  for (;;) {
    const result = await probe();
    if (result) return result;
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(10);
  }
}
