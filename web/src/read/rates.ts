/** Totals change about once a second and out of step with this page, so a rate is taken over several samples. */
const smoothing = 5;

/** How fast a total grew at each of its samples, which are in seconds. An unknown total is NaN, and leaves a gap. */
export function ratesOf<T extends { at: number }>(samples: T[], total: (sample: T) => number): (number | null)[] {
  return samples.map((sample, index) => {
    const recent = samples.slice(Math.max(0, index - smoothing), index + 1);
    const before = recent[0] ?? sample;
    return index < 2 || recent.map(total).some(Number.isNaN)
      ? null
      : Math.max(0, total(sample) - total(before)) / (sample.at - before.at);
  });
}
