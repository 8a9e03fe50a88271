/** Totals change about once a second and out of step with this page, so a rate is taken over several samples. */
const smoothing = 5;

/** How fast a total grew at each of its samples, which are in seconds. */
export function ratesOf<T extends { at: number }>(samples: T[], total: (sample: T) => number): (number | null)[] {
  return samples.map((sample, index) => {
    const before = samples[Math.max(0, index - smoothing)] ?? sample;
    return index < 2 ? null : Math.max(0, total(sample) - total(before)) / (sample.at - before.at);
  });
}
