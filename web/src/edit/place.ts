import { asProblem, type Spec } from "../api/client";
import { placeName } from "../format";
import { go, probeLink, query, serviceLink } from "../routes";
import { createProbe } from "../state/fleet";
import { complain } from "../ui/Toast";
import { draftOf, noEdits, specOf } from "./draft";
import { editsOf, keepEdits } from "./unsent";

export type Place = Pick<Spec, "function" | "file" | "line">;

/** The place whose form the address asks for. */
export function placeInAddress(): Place | undefined {
  const [symbol, file, line] = ["function", "file", "line"].map((name) => query.value.get(name));
  return symbol ? { function: symbol } : file && Number(line) ? { file, line: Number(line) } : undefined;
}

const chosenBuild = () => query.value.get("build") ?? undefined;

export function showForm({ target, function: symbol, file, line }: Spec) {
  go(serviceLink(target.service ?? "", { build: chosenBuild(), function: symbol, file, line }));
}

/** Places a probe with all that was typed into the form of `typedAt`, and opens it. */
export async function placeProbe(spec: Spec, typedAt = spec) {
  const { id } = await createProbe(specOf(spec, { ...draftOf(spec), ...editsOf(typedAt).typed }));
  keepEdits(typedAt, noEdits);
  go(probeLink(id, { build: chosenBuild() }));
}

let placing = false;

/** The same, but a refusal opens the place's form, which says why and has what was typed. */
export async function placeOrReview(spec: Spec, typedAt = spec) {
  if (placing) return;
  placing = true;
  try {
    await placeProbe(spec, typedAt);
  } catch (error) {
    // The form would show the refusal that was waived, and not this one.
    if (asProblem(error).status !== 422 || spec.allow?.length) return complain(error);
    if (editsOf(typedAt) !== noEdits) keepEdits(spec, editsOf(typedAt));
    showForm(spec);
  } finally {
    placing = false;
  }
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

/** The refusals whose suggestions are places. */
const movable = ["inlined", "unsafe_abi", "not_found", "ambiguous", "no_code_on_line"];

/** Probes that would work in place of one that was refused. */
export function alternatives(spec: Spec, code: string, suggestions: string[]): { label: string; spec: Spec }[] {
  const moved = (movable.includes(code) ? suggestions.slice(0, 6) : []).map(parsePlace).map((place) => ({
    label: `Probe ${placeName(place)} instead`,
    spec: { target: spec.target, ...place },
  }));
  if (!isWaivable(code)) return moved;
  return [...moved, { label: waivers[code], spec: { ...spec, allow: [...(spec.allow ?? []), code] } }];
}
