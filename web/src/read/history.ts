// The server keeps no history of totals, so a chart's starts when it is opened.
import { useMemo, useRef } from "preact/hooks";
import type { Probe } from "../api/client";
import { connected, heardAt, now } from "../state/connection";
import { type History, record } from "./rates";

/** Samples a probe's totals at each tick of the clock. `totals` is undefined while they cannot be had. */
export function useHistory<T>(probe: Probe, totals: T | undefined) {
  const history = useRef<History<T>>({ samples: [], trustedFrom: 0 }).current;
  return useMemo(() => {
    // No agent is counting for a pending probe, but one that is cut off may be, and will say so all at once.
    const known = connected.peek() && probe.state !== "pending";
    record(history, {
      at: now.value / 1000,
      totals: known ? totals : undefined,
      silentSince: connected.peek() ? undefined : heardAt.peek() / 1000,
      hostsGone: probe.hosts_gone ?? 0,
    });
    return [...history.samples];
  }, [now.value]);
}
