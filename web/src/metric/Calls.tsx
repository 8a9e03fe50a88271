import { useMemo } from "preact/hooks";
import type uPlot from "uplot";
import type { Probe } from "../api/client";
import { brief } from "../format";
import { useHistory } from "../read/history";
import { Chart } from "../ui/Chart";
import { callRates, range } from "./bounds";

/** How often a sampled probe's place really runs. Its hits alone would show the probe's budget, and not the load. */
export function Calls({ probe }: { probe: Probe }) {
  const samples = useHistory(probe, probe.calls);
  const data = useMemo((): uPlot.AlignedData => [samples.map(({ at }) => at), ...callRates(samples)], [samples]);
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
