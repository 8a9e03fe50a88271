import { answer, api, type Group, type Probe, type Snapshot } from "../api/client";
import { useResource } from "../api/resource";
import { baseName, count, dayOf, shortBuild, shortName, timeOfDay, visible } from "../format";
import { amended, snapshotLink } from "../routes";
import { Notice } from "../ui/Notice";

/** A probe's errors or panics by origin and type. A row opens its newest snapshot. */
export function Groups({ probe, selected }: { probe: Probe; selected?: Snapshot }) {
  const { data, problem } = useResource(
    { id: probe.id, any: probe.counts.stored > 0 },
    ({ id }, signal) => answer(api.GET("/probes/{id}/groups", { params: { path: { id } }, signal })),
    { every: 2000, settle: 0 },
  );
  if (problem) return <Notice tone="bad">{problem.message}</Notice>;
  if (!data?.items.length) return null;
  const builds = new Set(data.items.flatMap((group) => group.builds.map(({ build }) => build)));
  return (
    <nav class="groups scrolls" aria-label="Origins">
      {data.items.map((group) => (
        <a
          key={[group.function, group.line, group.type].join()}
          href={amended({ file: undefined, line: undefined, frame: undefined }, snapshotLink(group.snapshot))}
          aria-current={!!selected && isOf(group, selected)}
          title={group.function}
        >
          <span class="number" title={`${count(group.snapshots)} of them stored`}>
            {count(group.count)}
          </span>
          <span class="mono clip">
            {group.new && <span class="tag new">New</span>} {shortName(group.function)}{" "}
            <span class="muted">
              {baseName(group.file)}:{group.line}
            </span>
          </span>
          <span class="mono clip failing">{visible(group.text) || group.type}</span>
          <span class="muted wraps">
            {group.type} · first {moment(group.first_seen)} · last {moment(group.last_seen)} ·{" "}
            {group.builds
              .map((one) =>
                builds.size > 1 ? `${count(one.count)} in ${shortBuild(one.build)}` : shortBuild(one.build),
              )
              .join(", ")}
          </span>
        </a>
      ))}
      {data.partial && <p class="muted">There were too many snapshots to count them all.</p>}
    </nav>
  );
}

const moment = (time: string) => `${dayOf(time)} ${timeOfDay(time).slice(0, 8)}`.trim();

function isOf(group: Group, snapshot: Snapshot): boolean {
  const failure = snapshot.error ?? snapshot.panic;
  const type = failure?.children?.[0]?.type ?? failure?.type;
  return group.function === snapshot.function && group.line === snapshot.line && group.type === type;
}
