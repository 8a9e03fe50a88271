import { useEffect } from "preact/hooks";
import type { Probe, Snapshot } from "../api/client";
import { dayOf, duration, shortName, timeOfDay, visible } from "../format";
import { amended, go, query, snapshotLink } from "../routes";
import type { Cursor } from "../step/cursor";
import { Stepper } from "../step/Stepper";
import { Icon } from "../ui/Icon";
import { Menu } from "../ui/Menu";
import { Notice } from "../ui/Notice";
import { complain, copy, tell } from "../ui/Toast";
import { Compare } from "./Compare";
import { counterpart } from "./counterpart";
import type { Feed } from "./feed";
import { failed } from "./preview";
import { Request } from "./Request";
import { Stack } from "./Stack";
import { compare, keep, useSnapshot } from "./selection";
import { Tree } from "./Tree";

function ending(snapshot: Snapshot): string {
  const { outcome, duration_ns } = snapshot;
  const where = `in ${shortName(snapshot.function)}`;
  if (snapshot.error) return `error born ${where}`;
  if (!outcome && snapshot.panic) {
    const { recovered } = snapshot;
    return `panic ${where}${recovered === undefined ? "" : recovered ? ", recovered" : ", not recovered"}`;
  }
  if (!outcome) return where;
  const how = outcome === "returned" && failed(snapshot) ? "returned an error" : outcome;
  return duration_ns === undefined ? how : `${how} after ${duration(duration_ns)}`;
}

interface Props {
  probe: Probe;
  feed: Feed;
  snapshot: Snapshot;
  /** Of a recording. */
  cursor?: Cursor;
}

export function Detail({ probe, feed, snapshot, cursor }: Props) {
  const against = query.value.get("vs") ?? undefined;
  const other = useSnapshot(against);
  const request = query.value.get("view") === "request";
  const stepping = cursor && !query.value.get("view") && (!other.data || cursor.against);
  // Its own links must not have to fetch it, which would take the probe's panel away meanwhile.
  useEffect(() => keep(snapshot), [snapshot]);

  async function startComparing() {
    const found = await counterpart(snapshot, feed);
    if (found) compare(snapshot, found);
    else tell("There is no second snapshot to compare it with.");
  }

  return (
    <section class="pane detail" aria-label="Snapshot">
      <div class="bar">
        <h2>
          <time dateTime={snapshot.time} title={new Date(snapshot.time).toString()}>
            {dayOf(snapshot.time)} {timeOfDay(snapshot.time)}
          </time>
        </h2>
        <span class={`grow clip ${failed(snapshot) ? "failing" : "muted"}`}>{ending(snapshot)}</span>
        {snapshot.revision < probe.revision && (
          <span
            class="tag"
            title="It was captured before the probe's last edit, so it may not meet the present condition"
          >
            before the edit
          </span>
        )}
        {cursor && (
          <span class="joined">
            {[undefined, "values"].map((view) => (
              <button
                key={view}
                type="button"
                aria-pressed={(query.value.get("view") ?? undefined) === view}
                onClick={() => go(amended({ view, file: undefined, line: undefined }, snapshotLink(snapshot.id)))}
              >
                {view ? "Values" : "Steps"}
              </button>
            ))}
          </span>
        )}
        {(snapshot.trace_id || !!snapshot.goroutine) && (
          <button
            type="button"
            class="quiet"
            aria-pressed={request}
            title="This request's snapshots from every probe"
            onClick={() =>
              go(amended({ view: request ? undefined : "request", vs: undefined }, snapshotLink(snapshot.id)))
            }
          >
            Request
          </button>
        )}
        {against ? (
          <button type="button" onClick={() => go(amended({ vs: undefined }))}>
            Stop comparing
          </button>
        ) : (
          <button
            type="button"
            class="quiet"
            title="Or shift-click another row of the list"
            onClick={() => startComparing().catch(complain)}
          >
            Compare
          </button>
        )}
        <Menu
          label="More actions for the snapshot"
          face={<Icon name="more" />}
          items={[
            {
              label: "Copy link",
              run: () => copy("the link", location.origin + amended({}, snapshotLink(snapshot.id))),
            },
            { label: "Copy as JSON", run: () => copy("the snapshot", JSON.stringify(snapshot, null, 2)) },
          ]}
        />
      </div>
      {stepping ? (
        <Stepper probe={probe} cursor={cursor} />
      ) : (
        <div class="detail-body">
          <div class="scrolls grow">
            {other.problem && <Notice tone="bad">{other.problem.message}</Notice>}
            {snapshot.entry_unseen && (
              <p class="muted frame-note">
                This call was first seen as it failed. It has no duration, and what its arguments point to is as it was
                by then.
              </p>
            )}
            {snapshot.message && <p class="message mono">{visible(snapshot.message)}</p>}
            {request ? (
              <Request snapshot={snapshot} />
            ) : other.data ? (
              <Compare left={snapshot} right={other.data} />
            ) : (
              <Tree probe={probe} snapshot={snapshot} />
            )}
          </div>
          {!other.data && !request && <Stack probe={probe} snapshot={snapshot} />}
        </div>
      )}
    </section>
  );
}
