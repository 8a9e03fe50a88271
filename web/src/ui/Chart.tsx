import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { theme } from "../state/theme";

export interface Series {
  /** The CSS variable that holds its colour. */
  colour: string;
  dots?: boolean;
}

interface Props {
  label: string;
  /** Seconds since the epoch, then a list for each series. */
  data: uPlot.AlignedData;
  series: Series[];
  format: (y: number) => string;
  onPick?: (index: number) => void;
}

const clock = (seconds: number) => new Date(seconds * 1000).toLocaleTimeString("en-GB");

/** How many pixels from a dot the pointer may be. */
const reach = 10;

/** uPlot picks by time alone, and a slow call has fast ones just before and after it. */
function nearestDot(chart: uPlot, x: number, y: number): number | null {
  const [times = [], ...series] = chart.data;
  let [nearest, least] = [null as number | null, reach];
  for (const values of series) {
    for (const [index, value] of Array.from(values).entries()) {
      if (value == null) continue;
      const distance = Math.hypot(chart.valToPos(times[index] ?? 0, "x") - x, chart.valToPos(value, "y") - y);
      if (distance < least) [nearest, least] = [index, distance];
    }
  }
  return nearest;
}

export function Chart(props: Props) {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const latest = useRef(props);
  latest.current = props;

  // A canvas keeps the colours that it was made with.
  useLayoutEffect(() => {
    const element = host.current;
    if (!element) return;
    const css = (name: string) => getComputedStyle(element).getPropertyValue(name);
    const axis = { stroke: css("--muted"), font: `10px ${css("--sans")}`, ticks: { show: false }, gap: 4 };
    const size = () => ({ width: element.clientWidth, height: element.clientHeight });
    const chart = new uPlot(
      {
        ...size(),
        padding: [6, 22, 0, 0],
        legend: { show: false },
        cursor: {
          show: !!props.onPick,
          x: false,
          y: false,
          // By default a click is dropped if the pointer has moved by one pixel.
          drag: { x: false, click: () => {} },
          dataIdx: (self) => nearestDot(self, self.cursor.left ?? -reach, self.cursor.top ?? -reach),
        },
        scales: {
          // With no data it would be 1970.
          x: {
            range: (_, min, max) =>
              max ? [Math.min(min, max - 30), max] : [Date.now() / 1000 - 30, Date.now() / 1000],
          },
          y: { range: (_, __, max) => [0, max > 0 ? max * 1.1 : 1] },
        },
        axes: [
          { ...axis, size: 18, space: 70, grid: { show: false }, values: (_, ticks) => ticks.map(clock) },
          {
            ...axis,
            size: 44,
            space: 18,
            grid: { stroke: css("--line"), width: 1 },
            // With no data there is no scale to name.
            values: ({ data }, ticks) =>
              ticks.map((y) => (data[0]?.length === 0 ? "" : y ? latest.current.format(y) : "0")),
          },
        ],
        series: [
          {},
          ...props.series.map(({ colour, dots }) => ({
            stroke: css(colour),
            width: 1.5,
            paths: dots ? () => null : undefined,
            points: { show: !!dots, size: 4, width: 0, fill: css(colour) },
          })),
        ],
      },
      latest.current.data,
      element,
    );
    chart.over.addEventListener("click", (event) => {
      const { left, top } = chart.over.getBoundingClientRect();
      const index = nearestDot(chart, event.clientX - left, event.clientY - top);
      if (index !== null) latest.current.onPick?.(index);
    });
    const resize = new ResizeObserver(() => chart.setSize(size()));
    resize.observe(element);
    plot.current = chart;
    return () => {
      resize.disconnect();
      chart.destroy();
    };
  }, [theme.value, props.series.length]);

  useLayoutEffect(() => plot.current?.setData(props.data), [props.data]);

  return <div class="chart" ref={host} role="img" aria-label={props.label} />;
}
