import type { Variable } from "../api/client";
import { plural, shortName } from "../format";
import { mayProbe } from "../state/session";
import type { Spot } from "./places";

const mostVariables = 14;

export function readable(variables: Variable[]): string {
  return variables.flatMap(({ name, unavailable }) => (unavailable ? [] : name)).join(", ") || "no variables";
}

function offer(spot: Spot): string {
  if (spot.probe) return `open the probe: ${spot.probe.state}, ${plural(spot.probe.counts.hits, "hit")}`;
  if (!mayProbe.value) return "";
  return spot.place.function ? `probe calls of ${shortName(spot.function)}` : `probe line ${spot.line}`;
}

/** What pointing at the gutter shows. */
export function SpotCard({ spot, x, y }: { spot: Spot; x: number; y: number }) {
  const { variables } = spot;
  const vertical = y > innerHeight / 2 ? { bottom: `${innerHeight - y + 12}px` } : { top: `${y + 12}px` };
  return (
    <div class="spot-card" role="tooltip" style={{ left: `${x}px`, ...vertical }}>
      <p>{offer(spot) ? `Click to ${offer(spot)}` : `Line ${spot.line}`}</p>
      <dl>
        {variables.slice(0, mostVariables).map(({ name, type, unavailable }) => (
          <div key={name} class={unavailable ? "muted" : ""}>
            <dt class="mono">{name}</dt>
            <dd class={unavailable ? "" : "mono muted"}>{unavailable ? unavailable.reason : type}</dd>
          </div>
        ))}
      </dl>
      {variables.length > mostVariables && <p class="muted">and {variables.length - mostVariables} more</p>}
      {variables.length === 0 && <p class="muted">No variables here; hits and stacks are still captured.</p>}
    </div>
  );
}

/** The same for the keyboard: the line that the cursor is on. */
export function SpotLine({ line, spots }: { line: number; spots: Map<number, Spot> }) {
  const spot = spots.get(line);
  return (
    <p class="status-line">
      <span class="clip grow" aria-live="polite">
        Line {line}{" "}
        {spot ? (
          <>
            can read <span class="mono">{readable(spot.variables)}</span>
          </>
        ) : (
          // There are none until the build has been read.
          spots.size > 0 && "has no code to probe. Lines that do have a dot beside them."
        )}
      </span>
      {spot && offer(spot) && (
        <span>
          <kbd>Enter</kbd> {spot.probe ? "open probe" : "probe"}
        </span>
      )}
    </p>
  );
}
