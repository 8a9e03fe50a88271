import { useMemo, useRef, useState } from "preact/hooks";
import { api, everyPage, type Probe, type Snapshot } from "../api/client";
import { count, plural } from "../format";
import { amended, go, query } from "../routes";
import { now } from "../state/fleet";
import { Icon, IconButton } from "../ui/Icon";
import { Menu } from "../ui/Menu";
import { Empty, Notice } from "../ui/Notice";
import { complain, tell } from "../ui/Toast";
import { asCSV, download } from "./export";
import { type Feed, isSnapshot } from "./feed";
import { inverted, matcher } from "./filter";
import { Rows } from "./Rows";
import { toggle } from "./selection";

const mostExported = 50_000;

/** Rows hold still this long after the pointer moves over them, so that a click lands on what it aimed at. */
const aimingMs = 1200;

export function Snapshots({ probe, feed, selected }: { probe: Probe; feed: Feed; selected?: Snapshot }) {
  const [paused, setPaused] = useState(false);
  const [scrolled, setScrolled] = useState(false);
  const aimedAt = useRef(0);
  const scroller = useRef<HTMLDivElement>(null);

  const live = { rows: feed.rows.value, arrived: feed.arrived };
  const frozen = useRef(live);
  const aiming = Math.max(now.value, Date.now()) - aimedAt.current < aimingMs;
  if (!(paused || scrolled || aiming) || frozen.current.rows.length === 0) frozen.current = live;
  const behind = live.arrived - frozen.current.arrived;

  const search = query.value.get("q") ?? "";
  const filters = query.value.getAll("filter");
  const columns = query.value.getAll("column");
  const matches = useMemo(() => matcher(search, filters), [search, filters.join("\n")]);
  const all = frozen.current.rows;
  const rows = useMemo(() => all.filter((row) => !isSnapshot(row) || matches(row)), [all, matches]);
  const [listed, loaded] = [rows.filter(isSnapshot).length, all.filter(isSnapshot).length];

  function resume() {
    aimedAt.current = 0;
    scroller.current?.scrollTo(0, 0);
    setScrolled(false);
    setPaused(false);
  }

  async function loadOlder() {
    await feed.loadOlder();
    const from = all[0] ? feed.rows.value.indexOf(all[0]) : 0;
    frozen.current = { ...frozen.current, rows: feed.rows.value.slice(Math.max(from, 0)) };
    now.value = Date.now();
  }

  async function exportAs(format: "json" | "csv") {
    const stored = await everyPage(
      (page) => api.GET("/probes/{id}/snapshots", { params: { path: { id: probe.id }, query: page } }),
      mostExported,
    );
    const chosen = stored.filter(matches);
    if (format === "json") download(`probe-${probe.id}.json`, "application/json", JSON.stringify(chosen));
    else download(`probe-${probe.id}.csv`, "text/csv", asCSV(chosen, columns));
    tell(
      `Exported ${plural(chosen.length, "snapshot")}${stored.length >= mostExported ? ` of the newest ${count(stored.length)}` : ""}.`,
    );
  }

  return (
    <section class="snapshots" aria-label="Snapshots">
      <div class="bar">
        <input
          type="search"
          class="grow"
          aria-label="Search snapshots"
          placeholder="Search values, or name=value"
          value={search}
          onInput={(event) => go(amended({ q: event.currentTarget.value }), { replace: true })}
        />
        <span class="muted" data-testid="listed">
          {listed < loaded ? `${count(listed)} of ${count(loaded)}` : count(listed)} listed
        </span>
        {paused || scrolled ? (
          <button type="button" onClick={resume}>
            <Icon name="play" />
            Go live{behind > 0 && <span class="tally">{count(behind)} new</span>}
          </button>
        ) : (
          <button type="button" class="quiet" onClick={() => setPaused(true)}>
            <Icon name="pause" />
            Hold list
          </button>
        )}
        <Menu
          label="Export"
          face={
            <>
              Export
              <Icon name="down" />
            </>
          }
          items={[
            { label: "As JSON", run: () => exportAs("json").catch(complain) },
            { label: "As CSV", run: () => exportAs("csv").catch(complain) },
          ]}
        />
      </div>
      {filters.length > 0 && (
        <ul class="filters" aria-label="Filters">
          {filters.map((filter) => (
            <li key={filter}>
              <button
                type="button"
                class="quiet mono"
                title="Turn this filter around"
                onClick={() => toggle("filter", filter, inverted(filter))}
              >
                <span class="clip">{filter}</span>
              </button>
              <IconButton icon="close" label={`Remove the filter ${filter}`} onClick={() => toggle("filter", filter)} />
            </li>
          ))}
        </ul>
      )}
      {feed.problem.value && <Notice tone="bad">{feed.problem.value}</Notice>}
      <Rows
        probe={probe}
        rows={rows}
        columns={columns}
        selected={selected}
        scroller={scroller}
        onScrolled={setScrolled}
        onAim={(aims) => (aimedAt.current = aims ? Date.now() : 0)}
        onGap={() => feed.reload().then(resume)}
      >
        {feed.loaded.value && loaded === 0 && probe.removed === 0 && (
          <Empty title="No snapshots yet">
            They appear here as they are captured. The counts above say where hits go.
          </Empty>
        )}
        {loaded > 0 && listed === 0 && (
          <Empty title="No snapshot matches">
            Clear the search or a filter. To catch a rare case, make it the condition.
          </Empty>
        )}
        {feed.older.value && (
          <button type="button" class="quiet list-end" onClick={() => loadOlder().catch(complain)}>
            Load older snapshots
          </button>
        )}
        {!feed.older.value && loaded >= 1000 && probe.counts.stored - probe.removed > loaded + behind && (
          <p class="muted list-end">Export to get the older ones too.</p>
        )}
        {feed.loaded.value && !feed.older.value && probe.removed > 0 && (
          <p class="muted list-end">
            The server's retention has removed the oldest {count(probe.removed)} of {count(probe.counts.stored)}.
          </p>
        )}
      </Rows>
    </section>
  );
}
