import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Probe, Snapshot } from "../api/client";
import { count, plural } from "../format";
import { amended, go, query, route } from "../routes";
import { now } from "../state/connection";
import { Icon, IconButton } from "../ui/Icon";
import { Empty, Notice } from "../ui/Notice";
import { ExportMenu } from "./ExportMenu";
import { type Feed, isSnapshot } from "./feed";
import { inverted } from "./filter";
import { useListing } from "./listing";
import { Rows, rowHeight } from "./Rows";
import { toggle } from "./selection";

/** Rows hold still this long after the pointer moves over them, so that a click lands on what it aimed at. */
const aimingMs = 1200;

export function Snapshots(props: { probe: Probe; feed: Feed; selected?: Snapshot }) {
  const { probe, selected } = props;
  const { feed, isSearch, isHeld, hold, release, turnTo } = useListing(probe, props.feed);
  const [scrolled, setScrolled] = useState(false);
  const aimedAt = useRef(0);
  const scroller = useRef<HTMLDivElement>(null);

  const holdIfWanted = () =>
    feed.hold(isHeld || scrolled || Math.max(now.peek(), Date.now()) - aimedAt.current < aimingMs);
  useLayoutEffect(holdIfWanted, [feed, isHeld, scrolled, now.value]);

  // A link's own row is brought into view, however many have come since.
  const linked = useRef(route.value.snapshot ? selected : undefined);
  useEffect(() => {
    const wanted = linked.current;
    if (!wanted || !feed.loaded.value) return;
    const index = () => feed.rows.value.findIndex(({ id }) => id === wanted.id);
    if (index() < 0 && !isHeld) return turnTo(wanted.id);
    linked.current = undefined;
    (index() < 0 ? feed.loadOlder(wanted.time) : Promise.resolve()).then(() =>
      requestAnimationFrame(() => index() > 2 && scroller.current?.scrollTo(0, (index() - 2) * rowHeight)),
    );
  }, [feed, feed.loaded.value]);

  function resume() {
    aimedAt.current = 0;
    scroller.current?.scrollTo(0, 0);
    setScrolled(false);
    release();
  }

  const rows = feed.rows.value;
  const listed = rows.filter(isSnapshot).length;
  const columns = query.value.getAll("column");
  return (
    <section class="snapshots" aria-label="Snapshots">
      <div class="bar">
        <input
          type="search"
          class="grow"
          aria-label="Search snapshots"
          placeholder="Search: text, name=value, n>3"
          value={query.value.get("q") ?? ""}
          onInput={(event) => go(amended({ q: event.currentTarget.value }), { replace: true })}
        />
        <span class="muted" data-testid="listed">
          {feed.loaded.value || listed > 0 ? `${count(listed)} listed` : "Loading…"}
        </span>
        {isHeld || scrolled ? (
          <button type="button" onClick={resume}>
            <Icon name="play" />
            Go live{feed.behind.value > 0 && <span class="tally">{count(feed.behind.value)} new</span>}
          </button>
        ) : (
          <button type="button" class="quiet" disabled={listed === 0} onClick={hold}>
            <Icon name="pause" />
            Hold list
          </button>
        )}
        <ExportMenu probe={probe} feed={feed} isSearch={isSearch} columns={columns} />
      </div>
      <Filters />
      {feed.problem.value && <Notice tone="bad">{feed.problem.value}</Notice>}
      <Rows
        probe={probe}
        rows={rows}
        columns={columns}
        selected={selected}
        scroller={scroller}
        onScrolled={setScrolled}
        onAim={(aims) => {
          aimedAt.current = aims ? Date.now() : 0;
          holdIfWanted();
        }}
        onGap={() => feed.fillGaps()}
      >
        <ListEnd probe={probe} feed={feed} isSearch={isSearch} turnTo={turnTo} />
      </Rows>
    </section>
  );
}

function Filters() {
  const filters = query.value.getAll("filter");
  if (filters.length === 0) return null;
  return (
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
  );
}

interface EndProps {
  probe: Probe;
  feed: Feed;
  isSearch: boolean;
  turnTo: (id: string) => void;
}

/** Says why the list ends where it does. */
function ListEnd({ probe, feed, isSearch, turnTo }: EndProps) {
  const { searched, undecided } = feed.searched.value;
  const last = feed.rows.value.findLast(isSnapshot);
  if (feed.busy.value && isSearch) return <p class="muted list-end">Searching: {count(searched)} so far…</p>;
  if (feed.older.value) {
    return (
      <button
        type="button"
        class="quiet list-end"
        disabled={feed.busy.value}
        onClick={() => (feed.isFull && last ? turnTo(last.id) : feed.loadOlder())}
      >
        {feed.isFull ? "The page holds no more. Go on from here" : "Load older snapshots"}
      </button>
    );
  }
  if (!feed.loaded.value || feed.problem.value) return null;
  const notes = [
    undecided > 0 && `${plural(undecided, "snapshot")} could not be compared: the value is missing or cut there.`,
    probe.removed > 0 &&
      `The server's retention has removed the oldest ${count(probe.removed)} of ${count(probe.counts.stored)}.`,
  ]
    .filter(Boolean)
    .join(" ");
  if (last) return notes ? <p class="muted list-end">{notes}</p> : null;
  if (isSearch) {
    return (
      <Empty title="No snapshot matches">
        {feed.from ? "All from where the list is held were" : "All that are stored were"} searched. {notes}
      </Empty>
    );
  }
  return (
    <Empty title={probe.removed > 0 || feed.from ? "No snapshots are left here" : "No snapshots yet"}>
      {notes || "The counts above say where hits go."}
    </Empty>
  );
}
