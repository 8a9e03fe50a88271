import type { Probe } from "../api/client";
import { ratesOf, type Sample } from "../read/rates";

/** Whether some of a probe's calls may have gone by unseen. */
export const isSampled = ({ at_least, at_most }: Probe["calls"]) => at_most !== at_least;

export function range(least: number, most: number | null | undefined, format: (n: number) => string): string {
  if (most == null) return `at least ${format(least)}`;
  return format(least) === format(most) ? format(least) : `${format(least)} to ${format(most)}`;
}

/**
 * How fast each bound grew. The lower one moves only when a rest has ended, so over a
 * few seconds it can outrun the upper. Where there is no upper bound, its line has a gap.
 */
export function callRates(samples: Sample<Probe["calls"]>[]): [(number | null)[], (number | null)[]] {
  const least = ratesOf(samples, (calls) => calls.at_least);
  const most = ratesOf(samples, (calls) => calls.at_most);
  return [least.map((rate, i) => (rate === null ? null : Math.min(rate, most[i] ?? rate))), most];
}
