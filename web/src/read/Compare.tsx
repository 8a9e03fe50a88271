import { useState } from "preact/hooks";
import type { Snapshot } from "../api/client";
import { count, duration, plural, timeOfDay } from "../format";
import { differences, type Pair } from "./differences";
import { failed } from "./preview";

const mostRows = 500;

function Heading({ snapshot }: { snapshot: Snapshot }) {
  const { time, outcome, duration_ns } = snapshot;
  return (
    <th class={failed(snapshot) ? "failing" : ""}>
      {timeOfDay(time)} {outcome && (failed(snapshot) ? "failed" : outcome)}{" "}
      {duration_ns !== undefined && `in ${duration(duration_ns)}`}
    </th>
  );
}

export function Compare({ left, right }: { left: Snapshot; right: Snapshot }) {
  const [everything, setEverything] = useState(false);
  const pairs = differences(left, right);
  const [differing, unknown, same] = (["differs", "unknown", "same"] as const).map((verdict) =>
    pairs.filter((pair) => pair.verdict === verdict),
  ) as [Pair[], Pair[], Pair[]];
  const shown = everything ? pairs : [...differing, ...unknown];
  return (
    <>
      <table class="table compare" aria-label="Comparison">
        <thead>
          <tr>
            <th>
              {plural(differing.length, "difference")}
              {unknown.length > 0 && `, and ${count(unknown.length)} not read whole`}
            </th>
            <Heading snapshot={left} />
            <Heading snapshot={right} />
          </tr>
        </thead>
        <tbody>
          {shown.slice(0, mostRows).map(({ path, left, right, verdict }) => (
            <tr key={path} class={verdict === "differs" ? "differs" : "muted"}>
              <th scope="row" class="mono wraps">
                {path} {verdict === "unknown" && <span class="tag">not compared</span>}
              </th>
              <td class="mono wraps">{left ?? "–"}</td>
              <td class="mono wraps">{right ?? "–"}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {shown.length > mostRows && (
        <p class="muted list-end">These are the first {mostRows}. Export both snapshots for the rest.</p>
      )}
      <label class="check list-end">
        <input type="checkbox" checked={everything} onChange={() => setEverything(!everything)} />
        Also show the {plural(same.length, "value that matches", "values that match")}
      </label>
    </>
  );
}
