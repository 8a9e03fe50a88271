import { useMemo } from "preact/hooks";
import type uPlot from "uplot";
import type { Probe } from "../api/client";
import { brief, duration } from "../format";
import { isSampled } from "../metric/bounds";
import { Calls } from "../metric/Calls";
import { now } from "../state/connection";
import { seesEnds } from "../state/fleet";
import { Chart } from "../ui/Chart";
import { type Feed, isSnapshot } from "./feed";
import { useHistory } from "./history";
import { failed } from "./preview";
import { ratesOf } from "./rates";
import { select } from "./selection";

const mostDots = 1000;

function HitRate({ probe }: { probe: Probe }) {
  const samples = useHistory(probe, probe.counts);
  const data = useMemo(
    (): uPlot.AlignedData => [
      samples.map(({ at }) => at),
      ratesOf(samples, ({ hits }) => hits),
      ratesOf(samples, ({ stored }) => stored),
    ],
    [samples],
  );
  const latest = (series: number) => {
    const rate = data[series]?.at(-1);
    return rate == null ? "–" : brief(Math.round(rate * 10) / 10);
  };
  return (
    <figure>
      <figcaption>
        Each second <span class="key grey">{latest(1)} hits</span> <span class="key accent">{latest(2)} stored</span>
      </figcaption>
      <Chart
        label="Hits and stored snapshots a second"
        data={data}
        series={[{ colour: "--faint" }, { colour: "--accent" }]}
        format={brief}
      />
    </figure>
  );
}

function Durations({ feed }: { feed: Feed }) {
  // Drawn once a second, however fast snapshots come.
  const { calls, data } = useMemo(() => {
    const calls = feed.rows
      .peek()
      .slice(0, mostDots)
      .filter(isSnapshot)
      .filter((snapshot) => snapshot.duration_ns !== undefined)
      .map((snapshot) => ({ snapshot, at: Date.parse(snapshot.time) / 1000 }))
      .sort((a, b) => a.at - b.at);
    const took = (bad: boolean) =>
      calls.map(({ snapshot }) => (failed(snapshot) === bad ? snapshot.duration_ns : null));
    return { calls, data: [calls.map((call) => call.at), took(false), took(true)] as uPlot.AlignedData };
  }, [now.value, feed.loaded.value]);
  return (
    <figure>
      <figcaption>
        Duration of recent stored calls{" "}
        {calls.some(({ snapshot }) => failed(snapshot)) && <span class="key bad">failed</span>}
      </figcaption>
      <Chart
        label="Durations of the stored calls"
        data={data}
        series={[
          { colour: "--accent", dots: true },
          { colour: "--bad", dots: true },
        ]}
        format={duration}
        onPick={(index) => calls[index] && select(calls[index].snapshot)}
      />
    </figure>
  );
}

export function Charts({ probe, feed }: { probe: Probe; feed: Feed }) {
  return (
    <div class="charts">
      {isSampled(probe.calls) && <Calls probe={probe} />}
      <HitRate probe={probe} />
      {seesEnds(probe) && <Durations feed={feed} />}
    </div>
  );
}
