function quantile(values, fraction) {
  const sorted = [...values].sort((a, b) => a - b);
  const position = (sorted.length - 1) * fraction;
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below + (above - below) * (position % 1);
}

const median = (values) => quantile(values, 0.5);

/** Prints each contender's cost and the verdict; gives whether the target is met. */
export function report({ bare, guard, peers, target }, costs, digits) {
  const added = (contender) => costs.get(contender)
    .map((cost, round) => (contender.includesNginx && contender !== bare ? cost - costs.get(bare)[round] : cost));

  function print(name, values, note) {
    const [low, middle, high] = [0.25, 0.5, 0.75].map((fraction) => quantile(values, fraction).toFixed(digits));
    const spread = values.length > 1 ? `  (quartiles ${low} to ${high})` : '';
    console.log(`    ${name.padEnd(36)}${middle.padStart(8)} ${note}${spread}`);
  }

  print(bare.name, costs.get(bare), 'total');
  for (const contender of [...peers, guard]) {
    print(contender.name, added(contender), contender.includesNginx ? 'added' : 'total');
  }

  if (!target) return true;

  const [ours, theirs] = [guard, target.peer].map((contender) => median(added(contender)));
  const goal = `target: at most ${Number(target.ratio.toPrecision(3))} × ${target.peer.name}`;
  if ((ours <= 0 && target.peer !== bare) || theirs <= 0) {
    console.log(`    ${goal}; lost in noise: NOT SHOWN`);
    return false;
  }

  const met = ours / theirs <= target.ratio;
  console.log(`    ${goal}; measured ${(ours / theirs).toPrecision(3)}: ${met ? 'met' : 'NOT MET'}`);
  return met;
}

/** Prints a figure that has no target, for each contender that has it. */
export async function reportFigure({ bare, guard, peers }, { title, of }, requests) {
  console.log(`  ${title}`);
  for (const contender of [bare, ...peers, guard]) {
    const value = await of(contender, requests);
    if (value !== undefined) console.log(`    ${contender.name.padEnd(36)}${value.toFixed(0).padStart(8)}`);
  }
}
