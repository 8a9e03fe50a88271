import { useRef, useState } from "preact/hooks";
import type { Instance, Probe } from "../api/client";
import { brief, count, percent, plural, shortBuild, shortName } from "../format";
import { Icon } from "../ui/Icon";
import { State } from "../ui/Notice";
import { diagnose } from "./diagnose";

const stages = [
  ["hits", "Hits", "Calls, or runs of the line, seen while armed"],
  ["filtered", "Filtered", "The condition was false"],
  ["unevaluated", "Unevaluated", "The condition could not be read"],
  ["rate_limited", "Rate-limited", "Over the probe's rate"],
  ["dropped", "Dropped", "Lost to a full buffer or spool"],
  ["stored", "Stored", "Kept as snapshots"],
] as const;

const mostRows = 100;

/** Counts of the old revision still come in for about this long. */
const settlingMs = 2000;

/** Counts add up over a probe's edits, but advice must be about the probe as it is now. */
function useCountsSinceEdit({ revision, counts, state }: Probe): Probe["counts"] {
  const edit = useRef<{ revision: number; at: number; before?: Probe["counts"] }>({ revision, at: 0 }).current;
  if (edit.revision !== revision) Object.assign(edit, { revision, at: Date.now() });
  if (Date.now() - edit.at < settlingMs) edit.before = counts;
  const since = { ...counts };
  if (state === "active") for (const [name] of stages) since[name] -= edit.before?.[name] ?? 0;
  return since;
}

export function Funnel({ probe, instances }: { probe: Probe; instances?: Instance[] }) {
  const [expanded, setExpanded] = useState(false);
  const { counts } = probe;
  const { trouble, text } = diagnose({ ...probe, counts: useCountsSinceEdit(probe) }, instances);
  const attached = instances?.filter((instance) => instance.state === "active").length ?? 0;
  let left = counts.hits;
  return (
    <section class="funnel" aria-label="What became of the hits">
      <dl>
        {stages.map(([name, label, meaning]) => {
          // Each bar is what is left after its stage, so they narrow from hits to stored.
          if (name === "stored") left = counts.stored;
          else if (name !== "hits") left -= counts[name];
          return (
            <div
              key={name}
              class={`stage ${name} ${counts[name] ? "" : "muted"}`}
              title={`${meaning}: ${count(counts[name])}`}
              style={{ "--left": Math.max(left, 0) / (counts.hits || 1) }}
            >
              <dt>{name === "stored" && probe.metric ? "Counted" : label}</dt>
              <dd>{counts[name] < 1e6 ? count(counts[name]) : brief(counts[name])}</dd>
            </div>
          );
        })}
      </dl>
      <p class={trouble ? "diagnosis trouble" : "diagnosis"}>{text}</p>
      <button type="button" class="quiet disclosure" aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
        <Icon name={expanded ? "down" : "right"} />
        In {count(attached)} of {plural(instances?.length ?? 0, "process", "processes")}
        <span class="muted">
          {percent(probe.coverage)} coverage
          {probe.skipped.length > 0 && ` · ${plural(probe.skipped.length, "function")} skipped`}
        </span>
      </button>
      {expanded && <Instances probe={probe} instances={instances ?? []} />}
    </section>
  );
}

function Instances({ probe, instances }: { probe: Probe; instances: Instance[] }) {
  const troubledFirst = instances.toSorted((a, b) => Number(!a.reason) - Number(!b.reason));
  return (
    <table class="table" aria-label="Instances">
      <tbody>
        {troubledFirst.slice(0, mostRows).map(({ host, pid, build, state, armed, reason }) => (
          <tr key={`${host} ${pid}`}>
            <td>
              {host}, pid {pid}
            </td>
            <td class="mono">{shortBuild(build)}</td>
            <td>
              <State state={state} />
            </td>
            <td class="wraps">
              {reason ?? (state === "active" && (armed ? "armed" : "resting, to keep within its CPU budget"))}
            </td>
          </tr>
        ))}
        {probe.skipped.slice(0, mostRows).map((skipped) => (
          <tr key={skipped.function}>
            <td class="mono wraps" colSpan={2}>
              {shortName(skipped.function)}
            </td>
            <td>skipped</td>
            <td class="wraps">{skipped.reason.replace(skipped.function, "It")}</td>
          </tr>
        ))}
        {Math.max(instances.length, probe.skipped.length) > mostRows && (
          <tr>
            <td class="wraps" colSpan={4}>
              These are the first {mostRows}; <code>borescope probe show {probe.id}</code> lists them all.
            </td>
          </tr>
        )}
      </tbody>
    </table>
  );
}
