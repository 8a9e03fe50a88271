// Removing takes a probe's snapshots for good. So it is first only paused and hidden, and can be brought back for a while.
import { caller, type Probe } from "../api/client";
import { placeName, plural } from "../format";
import { deleteProbe, isPausable, leaving, patchProbe } from "../state/fleet";
import { IconButton } from "../ui/Icon";
import { complain } from "../ui/Toast";

const undoMs = 8000;

let timer: number | undefined;

/** Those of the leaving that can still be brought back, each with its pause. */
const pauses = new Map<string, Promise<unknown>>();

function agreed(chosen: Probe[]): boolean {
  const others = chosen.filter((probe) => probe.owner !== caller.value?.name);
  const [first] = others;
  if (!first) return true;
  if (chosen.length === 1) return confirm(`The probe on ${placeName(first)} is ${first.owner}'s. Remove it?`);
  const owners = [...new Set(others.map((probe) => probe.owner))].slice(0, 5).join(", ");
  return confirm(`Remove ${plural(chosen.length, "probe")}? Others placed ${others.length} of them: ${owners}.`);
}

/** Asks first if any is someone else's, and reports whether they went. */
export function removeProbes(chosen: Probe[]): boolean {
  if (!agreed(chosen)) return false;
  // One after another, to keep within the server's rate. A probe that cannot be paused is removed all the same.
  let previous: Promise<unknown> = Promise.resolve();
  for (const probe of chosen) {
    if (isPausable(probe)) previous = previous.then(() => patchProbe(probe.id, { paused: true })).catch(() => {});
    pauses.set(probe.id, previous);
  }
  leaving.value = new Map([...leaving.value, ...chosen.map((probe) => [probe.id, probe] as const)]);
  clearTimeout(timer);
  timer = setTimeout(finishRemoving, undoMs);
  return true;
}

/** Ends the wait. A probe for which `act` fails is listed again, as it now is. */
async function settle(act: (probe: Probe, paused: Promise<unknown>) => Promise<unknown>) {
  clearTimeout(timer);
  const waiting = new Map(pauses);
  pauses.clear();
  leaving.value = new Map(leaving.value);
  for (const [id, paused] of waiting) {
    const probe = leaving.value.get(id);
    if (probe) await act(probe, paused).catch(complain);
    leaving.value = new Map([...leaving.value].filter(([other]) => other !== id));
  }
}

export const finishRemoving = () => settle((probe) => deleteProbe(probe.id));

const undo = () =>
  settle(async (probe, paused) => {
    await paused;
    if (isPausable(probe)) await patchProbe(probe.id, { paused: false });
  });

addEventListener("pagehide", () => {
  for (const id of pauses.keys()) deleteProbe(id).catch(complain);
});

export function Removals() {
  const undoable = [...leaving.value.values()].filter(({ id }) => pauses.has(id));
  const [first] = undoable;
  if (!first) return null;
  return (
    <div class="toast">
      Removed {undoable.length === 1 ? `the probe on ${placeName(first)}` : plural(undoable.length, "probe")}.
      <button type="button" onClick={undo}>
        Undo
      </button>
      <IconButton icon="close" label="Dismiss" onClick={finishRemoving} />
    </div>
  );
}
