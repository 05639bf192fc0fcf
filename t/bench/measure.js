// Both measures give a Map from each contender to its cost in each round.

const instructionRequests = 2000;

export async function measureTime({ bare, guard, peers, makeRequests }, rounds, count) {
  const order = [bare, guard, ...peers];
  const costs = new Map(order.map((contender) => [contender, []]));

  const warmUp = makeRequests(count);
  for (const contender of order) await contender.microseconds(warmUp);

  for (let round = 0; round < rounds; round++) {
    const requests = makeRequests(count);
    for (const contender of order) costs.get(contender).push(await contender.microseconds(requests) / count);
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
