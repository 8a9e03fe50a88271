import { Expiry, ProbeActions } from "../edit/ProbeActions";
import { shortcut } from "../find/Palette";
import { count, placeName, targetName } from "../format";
import { amended, go, probeLink, query } from "../routes";
import { probes } from "../state/fleet";
import { Empty, State } from "../ui/Notice";
import { useTitle } from "../ui/title";

const mostRows = 300;

export function Probes() {
  const search = query.value.get("q") ?? "";
  useTitle("Probes");
  if (!probes.value) return null;
  if (probes.value.size === 0) {
    return (
      <Empty title="No probes yet">
        Open a <a href="/">service</a> or press <kbd>{shortcut}</kbd>, then click in the gutter beside a line.
      </Empty>
    );
  }
  const words = search.toLowerCase().split(/\s+/);
  const shown = [...probes.value.values()]
    .filter((probe) => {
      const { target, owner, state, when, metric } = probe;
      const text = [placeName(probe), targetName(target), owner, state, when, metric?.name].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    })
    .sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
  return (
    <div class="page">
      <div class="page-head">
        <div>
          <h1>Probes</h1>
          <p class="muted">A probe that expires keeps its snapshots. One that is removed takes them along.</p>
        </div>
        <input
          type="search"
          aria-label="Filter probes"
          placeholder="Place, service, owner or state"
          value={search}
          onInput={(event) => go(amended({ q: event.currentTarget.value }), { replace: true })}
        />
      </div>
      <div class="card">
        <table class="table">
          <thead>
            <tr>
              <th>Place</th>
              <th>Target</th>
              <th>State</th>
              <th class="number">Hits</th>
              <th class="number">Stored</th>
              <th>Owner</th>
              <th>Expiry</th>
              <th>
                <span class="unseen">Actions</span>
              </th>
            </tr>
          </thead>
          <tbody>
            {shown.slice(0, mostRows).map((probe) => (
              <tr key={probe.id}>
                <td class="mono wraps">
                  <a href={probeLink(probe.id)}>{placeName(probe)}</a>
                  {probe.metric && <div class="muted">metric {probe.metric.name}</div>}
                  {probe.when && <div class="muted">when {probe.when}</div>}
                </td>
                <td>{targetName(probe.target)}</td>
                <td>
                  <State state={probe.state} />
                </td>
                <td class="number">{count(probe.counts.hits)}</td>
                <td class="number">
                  {count(probe.counts.stored)}
                  {probe.removed > 0 && <div class="muted">{count(probe.removed)} removed</div>}
                </td>
                <td>{probe.owner}</td>
                <td>
                  <Expiry probe={probe} bare />
                </td>
                <td>
                  <ProbeActions probe={probe} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
        {shown.length === 0 && <Empty title="No probe matches">Clear the filter to see them all.</Empty>}
        {shown.length > mostRows && (
          <Empty title={`${count(shown.length - mostRows)} older probes`}>Filter to find one of them.</Empty>
        )}
      </div>
    </div>
  );
}
