import type { Variable } from "../api/client";
import { plural, shortName } from "../format";
import { mayProbe } from "../state/session";
import { State } from "../ui/Notice";
import type { Gesture, Spot } from "./places";

const mostVariables = 14;

export function readable(variables: Variable[]): string {
  const names = variables.flatMap(({ name, unavailable, initial }) =>
    initial ? `initial(${name})` : unavailable ? [] : name,
  );
  return names.join(", ") || "no variables";
}

function offer(spot: Spot, gesture: Gesture): string {
  const [first, second] = spot.probes;
  if (first && gesture === "toggle" && mayProbe.value)
    return second ? "remove the first of these" : "remove this probe";
  if (first && gesture !== "review") return second ? "open these probes in turn" : "open this probe";
  if (!mayProbe.value) return "";
  return spot.place.function ? `probe calls of ${shortName(spot.function)}` : `probe line ${spot.line}`;
}

/** What pointing at the gutter shows. */
export function SpotCard({ spot, gesture, x, y }: { spot: Spot; gesture: Gesture; x: number; y: number }) {
  const { variables } = spot;
  const vertical = y > innerHeight / 2 ? { bottom: `${innerHeight - y + 12}px` } : { top: `${y + 12}px` };
  return (
    <div class="spot-card" role="tooltip" style={{ left: `${x}px`, ...vertical }}>
      <p>{offer(spot, gesture) ? `Click to ${offer(spot, gesture)}` : `Line ${spot.line}`}</p>
      {spot.probes.slice(0, mostVariables).map(({ id, state, owner, when, counts }) => (
        <p key={id} class="clip">
          <State state={state} /> by {owner}, {plural(counts.hits, "hit")}
          {when && `, when ${when}`}
        </p>
      ))}
      <dl>
        {variables.slice(0, mostVariables).map(({ name, type, unavailable, initial }) => (
          <div key={name} class={unavailable ? "muted" : ""}>
            <dt class="mono">{name}</dt>
            <dd class={unavailable ? "" : "mono muted"}>
              {initial ? `unproven; initial(${name}) is known` : (unavailable?.reason ?? type)}
            </dd>
          </div>
        ))}
      </dl>
      {variables.length > mostVariables && <p class="muted">and {variables.length - mostVariables} more</p>}
      {variables.length === 0 && <p class="muted">No variables are known here. A probe still counts hits.</p>}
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
          spots.size > 0 && "cannot be probed. Lines that can have a dot beside them."
        )}
      </span>
      {!!spot?.probes.length && (
        <span>
          <kbd>Enter</kbd> open
        </span>
      )}
      {spot && mayProbe.value && (
        <span>
          <kbd>F9</kbd> {spot.probes.length ? "remove" : "probe"}
        </span>
      )}
    </p>
  );
}
