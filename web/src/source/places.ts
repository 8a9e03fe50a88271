import { caller, type Line, type Probe } from "../api/client";
import type { Place } from "../edit/place";

/** A line where a probe can go, and those that are there. */
export interface Spot {
  line: number;
  /** A function's first line takes a method probe; any other a line probe. */
  place: Place;
  function: string;
  variables: Line["variables"];
  /** The one that a click is about comes first. */
  probes: Probe[];
}

/** Whether a path, perhaps only an ending as someone typed it, names a file. */
export const names = (path: string, file: string) =>
  `/${file}`.endsWith(`/${path.replaceAll("\\", "/").replace(/^\//, "")}`);

/** Without source there is no telling where a function starts, so all spots are lines. */
export function spotsOf(file: string, lines: Line[], text: string[]): Map<number, Spot> {
  const spots = new Map<number, Spot>();
  const seen = new Set<string>();
  for (const { line, function: name, variables } of lines) {
    if (!spots.has(line)) spots.set(line, { line, place: { file, line }, function: name, variables, probes: [] });
    if (seen.has(name)) continue;
    seen.add(name);
    // The declaration itself may have no code: it is the nearest one above the function's first line that has.
    let start = line;
    while (start > 0 && !/^(func\b|})/.test(text[start - 1] ?? "}")) start--;
    const declared = spots.get(start);
    if (text[start - 1]?.startsWith("func") && !declared?.place.function) {
      spots.set(start, {
        line: start,
        place: { function: name },
        function: name,
        variables: declared?.variables ?? variables,
        probes: [],
      });
    }
  }
  return spots;
}

/** Puts each probe on its spot. Of several on one, the open one comes first, then the user's own, then an active one. */
export function withProbes(spots: Map<number, Spot>, file: string, probes: Probe[], open?: string): Map<number, Spot> {
  const rank = (probe: Probe) =>
    (probe.id === open ? 4 : 0) + (probe.owner === caller.value?.name ? 2 : 0) + (probe.state === "active" ? 1 : 0);
  const starts = new Map([...spots.values()].map((spot) => [spot.place.function, spot.line]));
  const all = new Map(spots);
  for (const probe of probes.filter(({ on }) => !on).toSorted((a, b) => rank(b) - rank(a))) {
    const line = probe.function
      ? starts.get(probe.function)
      : probe.file && names(probe.file, file)
        ? probe.line
        : undefined;
    const spot = line && all.get(line);
    if (spot) all.set(spot.line, { ...spot, probes: [...spot.probes, probe] });
  }
  return all;
}

/** What the user asks of a spot. Where there is no probe, to open is to place, and so is to toggle. */
export type Gesture = "toggle" | "open" | "review";

/** The probe after the open one, so that asking again goes round them all. */
export function nextProbe({ probes }: Spot, open?: string): Probe | undefined {
  const inOrder = probes.toSorted((a, b) => a.id.localeCompare(b.id));
  const at = inOrder.findIndex(({ id }) => id === open);
  return at < 0 ? probes[0] : inOrder[(at + 1) % inOrder.length];
}
