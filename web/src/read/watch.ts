import type { Limits, Probe, Value } from "../api/client";
import { count } from "../format";
import { amended, go, probeLink } from "../routes";
import { editProbe } from "../state/fleet";
import { complain, tell } from "../ui/Toast";

/** The highest that the server takes. */
const most = { string: 32_768, items: 10_000 };

/** A watch is cut at the same length as any value, so the limit that cut this one must rise, with room to spare. */
export function roomFor(value: Value, limits: Limits = {}) {
  const name = value.value !== undefined || value.base64 !== undefined ? "string" : "items";
  const size = Math.min(2 * (value.len ?? 0), most[name]);
  const now = limits[name] ?? 0;
  return value.truncated && (value.len ?? 0) > now && size > now ? { name, size } : undefined;
}

/** Has the next snapshots capture a value, and shows the first that does. */
export function watch(probe: Probe, expression: string, value: Value) {
  const room = roomFor(value, probe.limits);
  editProbe(probe, (current) => {
    const raise = roomFor(value, current.limits);
    return { watch: [...new Set(current.watch).add(expression)], limits: raise && { [raise.name]: raise.size } };
  }).then(() => {
    go(amended({ held: undefined }, probeLink(probe.id)));
    const raised = room ? ` The ${room.name} limit is now ${count(room.size)}.` : "";
    tell(`The probe now watches ${expression}.${raised}`);
  }, complain);
}
