import { useState } from "preact/hooks";
import { Expiry, ProbeActions } from "../edit/ProbeActions";
import { shortcut } from "../find/Palette";
import { count, placeName, targetName } from "../format";
import { probeLink } from "../routes";
import { probes } from "../state/fleet";
import { Empty, State } from "../ui/Notice";
import { useTitle } from "../ui/title";

const mostRows = 300;

export function Probes() {
  const [search, setSearch] = useState("");
  useTitle("Probes");
  if (!probes.value) return null;
  if (probes.value.size === 0) {
    return (
      <Empty title="No probes yet">
        Open a <a href="/">service</a> or press <kbd>{shortcut}</kbd>, then click in the gutter beside a line.
      </Empty>
    );
  }
  const wanted = search.trim().toLowerCase();
  const shown = [...probes.value.values()]
    .filter((probe) =>
      [placeName(probe), targetName(probe.target), probe.owner, probe.state].join(" ").toLowerCase().includes(wanted),
    )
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
          onInput={(event) => setSearch(event.currentTarget.value)}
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
                <td class="number">{count(probe.counts.stored)}</td>
                <td>{probe.owner}</td>
                <td>
                  <Expiry probe={probe} />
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
