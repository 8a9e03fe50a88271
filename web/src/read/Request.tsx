import { useState } from "preact/hooks";
import { answer, api, type Snapshot } from "../api/client";
import { useResource } from "../api/resource";
import { baseName, duration, shortName } from "../format";
import { snapshotLink } from "../routes";
import { mayProbe } from "../state/session";
import { Notice } from "../ui/Notice";
import { failed, gist } from "./preview";

/** Nanoseconds from one time to another. Date alone stops at milliseconds. */
function between(from: string, to: string): number {
  const nanos = (time: string) => Number((/\.(\d+)/.exec(time)?.[1] ?? "").padEnd(9, "0").slice(3, 9));
  return (Date.parse(to) - Date.parse(from)) * 1e6 + nanos(to) - nanos(from);
}

function during(call: Snapshot, other: Snapshot): boolean {
  const after = between(call.time, other.time);
  return after >= 0 && after <= (call.duration_ns ?? 0);
}

/** One request's snapshots from every probe, in the order that they were taken. */
export function Request({ snapshot }: { snapshot: Snapshot }) {
  const { trace_id, host, pid, goroutine, time, duration_ns = 0 } = snapshot;
  const seconds = Math.ceil(duration_ns / 1e9) + 1;
  const query = {
    around: time,
    limit: 200,
    ...(trace_id ? { trace_id } : { host, pid, goroutine, within: `${seconds}s` }),
  };
  const { data, problem } = useResource(
    query,
    (_, signal) => answer(api.GET("/snapshots", { params: { query }, signal })),
    { every: 5000, settle: 0 },
  );
  const [everything, setEverything] = useState(false);
  const all = data?.items ?? [];
  // A goroutine can serve one request after another, so a stored call around this snapshot marks out the right one.
  const outer = trace_id ? undefined : all.find((call) => during(call, snapshot));
  const inside = outer ? all.filter((item) => during(outer, item)) : [];
  const narrowed = inside.length > 1 && inside.length < all.length;
  const items = narrowed && !everything ? inside : all;
  const start = items[0]?.time ?? time;
  const span = Math.max(1, ...items.map((item) => between(start, item.time) + (item.duration_ns ?? 0)));
  return (
    <>
      {problem && <Notice tone="bad">{problem.message}</Notice>}
      {(data?.partial || data?.next) && (
        <Notice>There were too many snapshots to go through, so some may be missing here.</Notice>
      )}
      {data && !trace_id && items !== inside && (
        <Notice>
          With no trace ID, this is all of goroutine {goroutine} for {seconds} s either side. It may have served other
          requests too.
        </Notice>
      )}
      <table class="table request" aria-label="Request">
        <thead>
          <tr>
            <th class="number">At</th>
            <th>Place</th>
            <th>Summary</th>
            <th class="number">Took</th>
            <th>
              <span class="unseen">Timeline</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={item.id} class={item.id === snapshot.id ? "here" : ""}>
              <td class="number muted">+{duration(between(start, item.time))}</td>
              <td class="mono clip" title={`${item.service} on ${item.host}`}>
                {item.service !== snapshot.service && `${item.service}: `}
                <a href={snapshotLink(item.id)}>
                  {item.outcome ? shortName(item.function) : `${baseName(item.file)}:${item.line}`}
                </a>
              </td>
              <td class={`mono clip ${failed(item) ? "failing" : ""}`}>{gist(item)}</td>
              <td class="number">{item.duration_ns !== undefined && duration(item.duration_ns)}</td>
              <td>
                <span
                  class={`span ${failed(item) ? "failing" : ""}`}
                  style={{ "--from": between(start, item.time) / span, "--share": (item.duration_ns ?? 0) / span }}
                />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {narrowed && (
        <label class="check list-end">
          <input type="checkbox" checked={everything} onChange={() => setEverything(!everything)} />
          Also show what the goroutine did before and after this call
        </label>
      )}
      <p class="muted list-end">
        {trace_id ? `Trace ${trace_id}.` : `Goroutine ${goroutine}.`} Only hits that a probe stored are here.
        {mayProbe.value && " For more, give the probes one condition, or a higher rate."}
      </p>
    </>
  );
}
