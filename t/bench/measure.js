// Both measures give a Map from each contender to its cost in each round.

const instructionRequests = 2000;

export async function measureTime({ bare, guard, peers, makeRequests }, rounds, count, restarts) {
  const order = [bare, guard, ...peers];
  const costs = new Map(order.map((contender) => [contender, []]));

  const warmUp = makeRequests(count);
  for (const contender of order) await contender.microseconds(warmUp);

  for (let round = 0; round < rounds; round++) {
    const requests = makeRequests(count);
    for (const contender of order) {
      // Two runs of one nginx can differ by half a microsecond, for as long as they last.
      if (restarts && contender.nginx) {
        await contender.nginx.restart();
        await contender.microseconds(warmUp.slice(0, count / 4));
      }
      costs.get(contender).push(await contender.microseconds(requests) / count);
    }
    order.push(order.shift());
  }
  return costs;
}

export async function measureInstructions({ bare, guard, peers, makeRequests }) {
  const warmUp = makeRequests(instructionRequests);
  const requests = makeRequests(instructionRequests);
  const costs = new Map();
  for (const contender of [bare, guard, ...peers]) {
    costs.set(contender, [await contender.instructions(warmUp, requests) / requests.length]);
  }
  return costs;
}

/** For what is not measured per request: the time by the clock. */
export async function medianMilliseconds(job, rounds = 5) {
  const spans = [];
  for (let round = 0; round < rounds; round++) {
    const start = performance.now();
    await job(round);
    spans.push(performance.now() - start);
  }
  return spans.sort((a, b) => a - b)[rounds >> 1];
}
