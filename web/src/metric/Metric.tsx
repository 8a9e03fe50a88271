import { useMemo } from "preact/hooks";
import type uPlot from "uplot";
import { type Aggregate, answer, api, type Probe, type Series } from "../api/client";
import { useResource } from "../api/resource";
import { brief, count, duration, percent, plural } from "../format";
import { useHistory } from "../read/history";
import { ratesOf } from "../read/rates";
import { Chart } from "../ui/Chart";
import { Empty, Notice } from "../ui/Notice";
import { isSampled, range } from "./bounds";
import { Calls } from "./Calls";
import { merged, nameOf, quantile } from "./series";

const colours = ["--accent", "--keyword", "--warn", "--good", "--number"];

/** A metric probe's totals. */
export function Metric({ probe }: { probe: Probe }) {
  const { data, problem } = useResource(
    probe.id,
    (id, signal) => answer(api.GET("/probes/{id}/series", { params: { path: { id } }, signal })),
    { every: 1000 },
  );
  // By name, so that colours stay put while the largest trade places.
  const charted = data?.items.slice(0, colours.length).map(nameOf).sort() ?? [];
  const format = data?.unit === "ns" ? duration : brief;
  return (
    <section class="metric" aria-label="Metric">
      <div class="bar">
        <h2 class="mono clip">{probe.metric?.name}</h2>
        <span class="muted clip grow">
          {probe.metric?.value ?? "hits"}
          {probe.metric?.by && ` by ${probe.metric.by}`}
        </span>
        {data && data.active_seconds > 0 && !probe.hosts_gone && (
          <span class="muted">{percent(data.coverage)} coverage</span>
        )}
      </div>
      {problem && <Notice tone="bad">{problem.message}</Notice>}
      {data && isSampled(data.calls) && data.items.length > 0 && (
        <Notice>
          These figures are a sample: the probe was armed {percent(data.coverage)} of the time, and its place ran{" "}
          {range(data.calls.at_least, data.calls.at_most, count)} times.
        </Notice>
      )}
      {data && data.cut_short > 0 && (
        <Notice>
          {plural(data.cut_short, "call")} outlasted the probe's traps, and may have taken longer than is shown.
        </Notice>
      )}
      {data?.items.length === 0 && <Empty title="Nothing counted yet">The counts above say where hits go.</Empty>}
      {data && data.items.length > 0 && (
        <>
          <div class="charts">
            {isSampled(data.calls) && <Calls probe={probe} />}
            <Rates probe={probe} totals={problem ? undefined : data} names={charted} />
            {data.kind === "histogram" && <Histogram items={data.items} format={format} />}
          </div>
          <Totals totals={data} by={probe.metric?.by} charted={charted} format={format} />
        </>
      )}
    </section>
  );
}

function Rates({ probe, totals, names }: { probe: Probe; totals?: Aggregate; names: string[] }) {
  const samples = useHistory(probe, totals && new Map(totals.items.map((item) => [nameOf(item), item.count])));
  const data = useMemo(
    (): uPlot.AlignedData => [
      samples.map(({ at }) => at),
      ...names.map((name) => ratesOf(samples, (counts) => counts.get(name) ?? 0)),
    ],
    [samples, names.length],
  );
  const sum = ratesOf(samples.slice(-10), (counts) => [...counts.values()].reduce((a, b) => a + b, 0)).at(-1);
  return (
    <figure>
      <figcaption>
        Counted each second <span class="key">{sum == null ? "–" : brief(sum)} in all</span>
      </figcaption>
      <Chart
        label="Hits counted each second"
        data={data}
        series={colours.slice(0, names.length).map((colour) => ({ colour }))}
        format={brief}
      />
    </figure>
  );
}

function Histogram({ items, format }: { items: Series[]; format: (n: number) => string }) {
  const buckets = merged(items);
  const most = Math.max(...buckets.map((bucket) => bucket.count));
  return (
    <figure>
      <figcaption>Distribution, in powers of two</figcaption>
      <div class="histogram" role="img" aria-label="Distribution of the values">
        {buckets.map((bucket) => (
          <span
            key={bucket.up_to}
            title={`up to ${format(bucket.up_to)}: ${count(bucket.count)}`}
            style={{ "--share": bucket.count && Math.max(bucket.count / most, 0.02) }}
          />
        ))}
      </div>
      <p class="histogram-ends">
        <span>≤ {format(buckets[0]?.up_to ?? 0)}</span>
        <span>≤ {format(buckets.at(-1)?.up_to ?? 0)}</span>
      </p>
    </figure>
  );
}

interface TotalsProps {
  totals: Aggregate;
  by?: string;
  charted: string[];
  format: (n: number) => string;
}

function Totals({ totals, by, charted, format }: TotalsProps) {
  const spread = totals.kind === "histogram";
  const upTo = (item: Series, share: number) => `≤ ${format(quantile(item.buckets ?? [], share) ?? 0)}`;
  return (
    <table class="table" aria-label="Totals">
      <thead>
        <tr>
          <th class="wraps">{by ?? "Hits"}</th>
          {["Count", ...(spread ? ["Mean", "Median", "99%"] : [])].map((name) => (
            <th key={name} class="number">
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {totals.items.map((item) => (
          <tr key={nameOf(item)}>
            <td class="mono wraps">
              <span class="key" style={{ "--key": `var(${colours[charted.indexOf(nameOf(item))] ?? "--surface"})` }} />
              {by ? nameOf(item) : "all"}
            </td>
            <td class="number">{count(item.count)}</td>
            {spread &&
              [format(item.sum / item.count), upTo(item, 0.5), upTo(item, 0.99)].map((text, column) => (
                <td key={column} class="number">
                  {text}
                </td>
              ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
