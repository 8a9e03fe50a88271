import { useRef, useState } from "preact/hooks";
import type { Probe } from "../api/client";
import { Expiry, ProbeActions } from "../edit/ProbeActions";
import { removeProbes } from "../edit/remove";
import { shortcut } from "../find/Palette";
import { brief, count, placeName, plural, shortName, targetName } from "../format";
import { amended, go, probeLink, query } from "../routes";
import { isPausable, patchProbe, probes } from "../state/fleet";
import { mayProbe } from "../state/session";
import { Icon } from "../ui/Icon";
import { Empty, State } from "../ui/Notice";
import { complain } from "../ui/Toast";
import { useTitle } from "../ui/title";
import { type Column, matches, sorted, sortKeys } from "./probeList";

const mostRows = 300;

/** While the pointer is over the table its rows keep their places, whatever becomes of them. New ones go last. */
function useSteadyRows(wanted: Probe[], view: string, pointing: boolean): Probe[] {
  const last = useRef({ view, ids: [] as string[] });
  const kept = pointing && last.current.view === view ? last.current.ids : [];
  last.current = { view, ids: [...new Set([...kept, ...wanted.map(({ id }) => id)])] };
  return last.current.ids.flatMap((id) => probes.value?.get(id) ?? []);
}

export function Probes() {
  const [search, order] = [query.value.get("q") ?? "", query.value.get("sort") ?? ""];
  const [pointing, setPointing] = useState(false);
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const lastTicked = useRef("");
  const matching = [...(probes.value?.values() ?? [])].filter((probe) => matches(probe, search));
  const all = useSteadyRows(sorted(matching, order), `${order} ${search}`, pointing);
  useTitle("Probes");
  if (!probes.value) return null;
  if (probes.value.size === 0) return <NoProbes />;

  const shown = all.slice(0, mostRows);
  const chosen = shown.filter(({ id }) => ticked.has(id));

  /** With Shift, every row from the last one ticked. */
  function tick(index: number, range: boolean, on: boolean) {
    const anchor = range ? shown.findIndex(({ id }) => id === lastTicked.current) : -1;
    const from = anchor < 0 ? index : anchor;
    const ids = shown.slice(Math.min(from, index), Math.max(from, index) + 1).map(({ id }) => id);
    lastTicked.current = shown[index]?.id ?? "";
    setTicked(new Set(on ? [...ticked, ...ids] : [...ticked].filter((id) => !ids.includes(id))));
  }

  return (
    <div class="page">
      <div class="page-head">
        <div>
          <h1>Probes</h1>
          {chosen.length > 0 ? (
            <Chosen chosen={chosen} onRemoved={() => setTicked(new Set())} />
          ) : (
            <p class="muted chosen">Expiry leaves a probe's snapshots to retention. Removing it takes them along.</p>
          )}
        </div>
        <input
          type="search"
          aria-label="Filter probes"
          placeholder="Place, service, owner, state or ID"
          title="To look in one field, write place:, service:, namespace:, owner:, state: or when: before a word"
          value={search}
          onInput={(event) => go(amended({ q: event.currentTarget.value }), { replace: true })}
        />
      </div>
      <div class="card" onPointerEnter={() => setPointing(true)} onPointerLeave={() => setPointing(false)}>
        <table class="table probes">
          <thead>
            <tr>
              {mayProbe.value && (
                <th class="tick">
                  <input
                    type="checkbox"
                    aria-label="Select all that are listed"
                    checked={chosen.length > 0 && chosen.length === shown.length}
                    indeterminate={chosen.length > 0 && chosen.length < shown.length}
                    onChange={({ currentTarget: box }) =>
                      setTicked(new Set(box.checked ? shown.map(({ id }) => id) : []))
                    }
                  />
                </th>
              )}
              {(Object.keys(sortKeys) as Column[]).map((column) => (
                <Heading key={column} column={column} order={order} />
              ))}
              <th class={mayProbe.value ? "doing" : "doing little"}>
                <span class="unseen">Actions</span>
              </th>
            </tr>
          </thead>
          <tbody>
            {shown.map((probe, index) => (
              <tr key={probe.id}>
                {mayProbe.value && (
                  <td class="tick">
                    <input
                      type="checkbox"
                      aria-label={`Select the probe on ${placeName(probe)}`}
                      checked={ticked.has(probe.id)}
                      onClick={(event) => tick(index, event.shiftKey, event.currentTarget.checked)}
                    />
                  </td>
                )}
                <Cells probe={probe} />
              </tr>
            ))}
          </tbody>
        </table>
        {all.length === 0 && <Empty title="No probe matches">To look in conditions, write when: before a word.</Empty>}
        {all.length > mostRows && (
          <Empty title={plural(all.length - mostRows, "more probe")}>Filter or sort to find one of them.</Empty>
        )}
      </div>
    </div>
  );
}

function NoProbes() {
  if (!mayProbe.value) return <Empty title="No probes to show">They appear here as probers place them.</Empty>;
  return (
    <Empty title="No probes to show">
      Open a <a href="/">service</a> or press <kbd>{shortcut}</kbd>, then click in the gutter beside a line.
    </Empty>
  );
}

function Heading({ column, order }: { column: Column; order: string }) {
  const isNumber = column === "Hits" || column === "Stored";
  const direction = order === column ? "ascending" : order === `-${column}` ? "descending" : undefined;
  const backwards = direction ? direction === "ascending" : isNumber;
  return (
    <th class={`${column.toLowerCase()}-column ${isNumber ? "number" : ""}`} aria-sort={direction}>
      <button
        type="button"
        class="quiet sort"
        onClick={() => go(amended({ sort: backwards ? `-${column}` : column }), { replace: true })}
      >
        {column}
        {direction && <Icon name={direction === "ascending" ? "up" : "down"} />}
      </button>
    </th>
  );
}

/** A number that its column clipped would read as another. */
const figure = (n: number) => (n < 100_000 ? count(n) : brief(n));

function Cells({ probe }: { probe: Probe }) {
  const target = targetName(probe.target);
  return (
    <>
      <td class="mono wraps">
        <a href={probeLink(probe.id)}>{placeName(probe)}</a>
        {probe.metric && <div class="muted">metric {probe.metric.name}</div>}
        {probe.record && <div class="muted">records</div>}
        {probe.within && <div class="muted clip">within {shortName(probe.within.function)}</div>}
        {probe.when && (
          <div class="muted clip" title={probe.when}>
            when {probe.when}
          </div>
        )}
      </td>
      <td class="wraps">{target}</td>
      <td title={probe.diagnosis.text}>
        <State state={probe.state} />
        {probe.diagnosis.trouble && <Icon name="warning" />}
      </td>
      <td class="number" title={count(probe.counts.hits)}>
        {figure(probe.counts.hits)}
      </td>
      <td class="number">
        {probe.metric ? "–" : figure(probe.counts.stored)}
        {probe.removed > 0 && <div class="muted wraps">{figure(probe.removed)} removed</div>}
      </td>
      <td class="clip" title={probe.owner}>
        {probe.owner}
      </td>
      <td class="clip">
        <Expiry probe={probe} bare />
      </td>
      <td>
        <ProbeActions probe={probe} />
      </td>
    </>
  );
}

function Chosen({ chosen, onRemoved }: { chosen: Probe[]; onRemoved: () => void }) {
  const step = (label: string, paused: boolean, those: Probe[]) => (
    <button
      type="button"
      disabled={those.length === 0}
      onClick={async () => {
        for (const { id } of those) await patchProbe(id, { paused }).catch(complain);
      }}
    >
      {label} {count(those.length)}
    </button>
  );
  const paused = chosen.filter(({ state }) => state === "paused");
  return (
    <div class="chosen">
      {count(chosen.length)} selected
      {step("Pause", true, chosen.filter(isPausable))}
      {step("Resume", false, paused)}
      <button type="button" class="danger" onClick={() => removeProbes(chosen) && onRemoved()}>
        Remove {count(chosen.length)}
      </button>
    </div>
  );
}
