import { useState } from "preact/hooks";
import type { Snapshot } from "../api/client";
import { duration, plural, timeOfDay } from "../format";
import { leavesOf } from "./nodes";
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
  const [a, b] = [leavesOf(left), leavesOf(right)];
  const paths = [...new Set([...a.keys(), ...b.keys()])];
  const differing = paths.filter((path) => a.get(path) !== b.get(path));
  const shown = everything ? paths : differing;
  return (
    <>
      <table class="table compare" aria-label="Comparison">
        <thead>
          <tr>
            <th>{plural(differing.length, "difference")}</th>
            <Heading snapshot={left} />
            <Heading snapshot={right} />
          </tr>
        </thead>
        <tbody>
          {shown.slice(0, mostRows).map((path) => (
            <tr key={path} class={a.get(path) === b.get(path) ? "muted" : "differs"}>
              <th scope="row" class="mono wraps">
                {path}
              </th>
              <td class="mono wraps">{a.get(path) ?? "–"}</td>
              <td class="mono wraps">{b.get(path) ?? "–"}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {shown.length > mostRows && (
        <p class="muted list-end">These are the first {mostRows}. Export both snapshots for the rest.</p>
      )}
      <label class="check list-end">
        <input type="checkbox" checked={everything} onChange={() => setEverything(!everything)} />
        Also show the {plural(paths.length - differing.length, "value")} that match
      </label>
    </>
  );
}
