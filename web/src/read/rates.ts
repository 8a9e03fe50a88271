/** Totals change about once a second and out of step with this page, so a rate is taken over several samples. */
const smoothing = 5;

const keptSamples = 600;

/** How many seconds totals take to catch up: once the server is back, and while agents that have gone may yet be. */
const catchingUp = 3;
const reconnecting = 30;

export interface Sample<T> {
  /** In seconds. */
  at: number;
  /** Undefined where they are not known. */
  totals?: T;
}

export interface History<T> {
  samples: Sample<T>[];
  trustedFrom: number;
  hostsGone?: number;
}

/**
 * Adds a sample. Totals stand still in an outage and then leap, which would be drawn as a slump and a spike.
 * So they count as unknown from when the server fell silent until they have caught up.
 */
export function record<T>(history: History<T>, reading: Sample<T> & { silentSince?: number; hostsGone: number }) {
  const { at, totals, silentSince = at, hostsGone } = reading;
  const { samples, hostsGone: goneBefore = hostsGone } = history;
  if (hostsGone !== goneBefore) history.trustedFrom = at + (hostsGone ? reconnecting : catchingUp);
  if (totals === undefined) history.trustedFrom = Math.max(history.trustedFrom, at + catchingUp);
  history.hostsGone = hostsGone;
  for (const sample of samples) if (sample.at > silentSince) sample.totals = undefined;
  samples.push({ at, totals: at >= history.trustedFrom ? totals : undefined });
  if (samples.length > keptSamples) samples.shift();
}

/** How fast a total grew at each sample. One that is not known leaves a gap. */
export function ratesOf<T>(samples: Sample<T>[], total: (totals: T) => number | undefined): (number | null)[] {
  let run: { at: number; n: number }[] = [];
  return samples.map(({ at, totals }) => {
    const n = totals === undefined ? undefined : total(totals);
    run = n === undefined ? [] : [...run.slice(-smoothing), { at, n }];
    const [first] = run;
    return first && n !== undefined && run.length > 2 ? Math.max(0, n - first.n) / (at - first.at) : null;
  });
}
