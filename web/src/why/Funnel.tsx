import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Instance, Probe } from "../api/client";
import { inFormWords } from "../edit/words";
import { brief, codeName, count, percent, plural, processName, shortBuild, shortName } from "../format";
import { Icon } from "../ui/Icon";
import { State } from "../ui/Notice";

const stages = [
  ["hits", "Hits", "Calls, or runs of the line, seen while armed"],
  ["filtered", "Filtered", "The condition was false"],
  ["unevaluated", "Unevaluated", "The condition could not be read"],
  ["rate_limited", "Rate-limited", "Over the probe's rate"],
  ["dropped", "Dropped", "Lost on the way, or past the limit of snapshots"],
  ["stored", "Stored", "Kept"],
] as const;

const mostRows = 100;

/** The counts are the present revision's, as the diagnosis is, unless the user asks for all. */
export function Funnel({ probe, instances }: { probe: Probe; instances?: Instance[] }) {
  const [expanded, setExpanded] = useState(false);
  const [sincePlaced, setSincePlaced] = useState(false);
  const counts = sincePlaced ? probe.counts : probe.revision_counts;
  const { trouble, text } = probe.diagnosis;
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
      {!sincePlaced && <p class={trouble ? "diagnosis trouble" : "diagnosis"}>{text}</p>}
      <div class="funnel-foot">
        <button type="button" class="quiet disclosure" aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
          <Icon name={expanded ? "down" : "right"} />
          {instances ? reach(probe, instances) : "Processes"}
          <span class="muted clip">{caveats(probe)}</span>
        </button>
        {probe.revision > 1 && (
          <select
            aria-label="Counts"
            value={sincePlaced ? "all" : "edit"}
            onChange={() => setSincePlaced(!sincePlaced)}
          >
            <option value="edit">Since the last edit</option>
            <option value="all">Since it was placed</option>
          </select>
        )}
      </div>
      {expanded && <Instances probe={probe} instances={instances ?? []} />}
    </section>
  );
}

const skippedIn = (probe: Probe) => Object.values(probe.skipped_counts ?? {}).reduce((sum, n) => sum + n, 0);

function reach(probe: Probe, instances: Instance[]): string {
  const attached = instances.filter(({ state }) => state === "active").length;
  const heard = probe.hosts_gone ? "connected " : "";
  return `In ${count(attached)} of ${plural(instances.length, `${heard}process`, `${heard}processes`)}`;
}

/** Coverage is of the time that agents have reported, over all revisions, so it says nothing of a host that has gone. */
function caveats(probe: Probe): string {
  const { hosts_gone, coverage, state, counts, revision } = probe;
  const hasRun = state === "active" || counts.hits > 0;
  const period = state !== "active" ? " while it ran" : revision > 1 && coverage < 1 ? " since placed" : "";
  return [
    hosts_gone ? `${plural(hosts_gone, "host")} gone` : hasRun && `${percent(coverage)} coverage${period}`,
    skippedIn(probe) > 0 && `${plural(skippedIn(probe), "function")} skipped`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function Instances({ probe, instances }: { probe: Probe; instances: Instance[] }) {
  const troubledFirst = instances.toSorted((a, b) => Number(!a.reason) - Number(!b.reason));
  return (
    <table class="table" aria-label="Instances">
      <tbody>
        {troubledFirst.slice(0, mostRows).map(({ build, state, armed, reason, ...process }) => (
          <tr key={processName(process)}>
            <td>{processName(process)}</td>
            <td class="mono">{shortBuild(build)}</td>
            <td>
              <State state={state} />
            </td>
            <td class="wraps">
              {reason ? inFormWords(reason) : state === "active" && (armed ? "armed" : "resting, to bound its cost")}
            </td>
          </tr>
        ))}
        {instances.length > mostRows && (
          <Remark>
            These are {mostRows} of them; <code>borescope probe show {probe.id}</code> lists them all.
          </Remark>
        )}
        {!!probe.hosts_gone && (
          <Remark>
            Nothing is known of the processes on <a href="/agents">{plural(probe.hosts_gone, "host")} that went</a>.
          </Remark>
        )}
        {Object.entries(probe.skipped_counts ?? {}).map(([code, n]) => {
          const first = probe.skipped.find((skipped) => skipped.code === code);
          return (
            <Remark key={code}>
              {plural(n, "function")} skipped <span class="tag">{codeName(code)}</span> {n > 1 && first && "For one, "}
              {first &&
                inFormWords(first.reason.replace(first.function, shortName(first.function)).replace(/; .*/, ""))}
            </Remark>
          );
        })}
        {skippedIn(probe) > 1 && (
          <Remark>
            <code>borescope probe show {probe.id} --skipped</code> lists them all.
          </Remark>
        )}
      </tbody>
    </table>
  );
}

function Remark({ children }: { children: ComponentChildren }) {
  return (
    <tr>
      <td class="wraps" colSpan={4}>
        {children}
      </td>
    </tr>
  );
}
