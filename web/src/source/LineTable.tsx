import { useEffect, useRef } from "preact/hooks";
import { plural, shortName } from "../format";
import { probeLink } from "../routes";
import { mayProbe } from "../state/session";
import { State } from "../ui/Notice";
import type { Gesture, Spot } from "./places";
import { readable } from "./SpotCard";

interface Props {
  spots: Map<number, Spot>;
  line?: number;
  onSpot: (spot: Spot, gesture: Gesture) => void;
}

/** Stands in for a file whose source the server cannot find. */
export function LineTable({ spots, line, onSpot }: Props) {
  const here = useRef<HTMLTableRowElement>(null);
  const nearest = [...spots.keys()].find((n) => n >= (line ?? Number.POSITIVE_INFINITY));
  useEffect(() => {
    if (nearest) here.current?.scrollIntoView({ block: "nearest" });
  }, [nearest]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <div class="scrolls grow" tabIndex={0}>
      <table class="table" aria-label="Lines that can be probed">
        <thead>
          <tr>
            <th class="number">Line</th>
            <th>Function</th>
            <th>Can read</th>
            <th>Probe</th>
          </tr>
        </thead>
        <tbody>
          {[...spots.values()].map((spot) => (
            <tr key={spot.line} class={spot.line === line ? "here" : ""} ref={spot.line === nearest ? here : undefined}>
              <td class="number">{spot.line}</td>
              <td class="mono wraps">{shortName(spot.function)}</td>
              <td class="mono wraps">{readable(spot.variables)}</td>
              <td>
                {mayProbe.value && (
                  <button
                    type="button"
                    aria-label={`${spot.probes.length ? "Remove a probe from" : "Probe"} line ${spot.line}`}
                    onClick={(event) => onSpot(spot, event.shiftKey ? "review" : "toggle")}
                  >
                    {spot.probes.length ? "Remove" : "Probe"}
                  </button>
                )}
                {spot.probes.map((probe) => (
                  <div key={probe.id}>
                    <a href={probeLink(probe.id)}>
                      <State state={probe.state} /> {plural(probe.counts.hits, "hit")}
                    </a>
                  </div>
                ))}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
