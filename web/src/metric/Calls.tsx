import { useMemo, useRef } from "preact/hooks";
import type uPlot from "uplot";
import type { Probe } from "../api/client";
import { brief } from "../format";
import { connected, now } from "../state/fleet";
import { Chart } from "../ui/Chart";
import { type CallsAt, callRates, range } from "./bounds";

const keptSeconds = 600;

/** How often a sampled probe's place really runs. Its hits alone would show the probe's budget, and not the load. */
export function Calls({ calls }: { calls: Probe["calls"] }) {
  const samples = useRef<CallsAt[]>([]).current;
  const at = now.value / 1000;
  const data = useMemo((): uPlot.AlignedData => {
    samples.push({ at, ...(connected.peek() ? calls : { at_least: Number.NaN }) });
    if (samples.length > keptSeconds) samples.shift();
    return [samples.map((sample) => sample.at), ...callRates(samples)];
  }, [at]);
  const [least, most] = [data[1]?.at(-1), data[2]?.at(-1)];
  return (
    <figure>
      <figcaption>
        Calls each second <span class="key accent">{least == null ? "–" : range(least, most, brief)}</span>
      </figcaption>
      <Chart
        label="Bounds on the calls each second, armed or not"
        data={data}
        series={[{ colour: "--accent" }, { colour: "--faint" }]}
        format={brief}
      />
    </figure>
  );
}
