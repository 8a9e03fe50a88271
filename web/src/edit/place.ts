import type { Spec } from "../api/client";
import { placeName } from "../format";
import { go, probeLink } from "../routes";
import { createProbe } from "../state/fleet";

export type Place = Pick<Spec, "function" | "file" | "line">;

/** Places a probe and opens it. */
export async function placeProbe(spec: Spec) {
  go(probeLink((await createProbe(spec)).id));
}

function parsePlace(text: string): Place {
  const [, file, line] = /^(.+):(\d+)$/.exec(text) ?? [];
  return file ? { file, line: Number(line) } : { function: text };
}

const waivers = {
  inlined: "Probe its inlined copies",
  already_traced: "Share it with the other tool",
  no_target: "Wait for a process",
} as const;

const isWaivable = (code: string): code is keyof typeof waivers => code in waivers;

/** Probes that would work in place of one that was refused. */
export function alternatives(spec: Spec, code: string, suggestions: string[]): { label: string; spec: Spec }[] {
  const places = ["inlined", "unsafe_abi", "already_traced", "not_found", "ambiguous", "no_code_on_line"].includes(code)
    ? suggestions.slice(0, 6)
    : [];
  const moved = places.map(parsePlace).map((place) => ({
    label: `Probe ${placeName(place)} instead`,
    spec: { target: spec.target, limits: spec.limits, ttl: spec.ttl, ...place },
  }));
  if (!isWaivable(code)) return moved;
  return [...moved, { label: waivers[code], spec: { ...spec, allow: [...(spec.allow ?? []), code] } }];
}
