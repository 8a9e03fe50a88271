import type { Limits, Patch, Spec } from "../api/client";

/** Each limit's label in the form, its hint, and what an empty field means where the server has no figure for it. */
export const limitFields: Record<keyof Limits, [string, string, string?]> = {
  rate: ["Rate", "Snapshots a second in each process"],
  burst: ["Burst", "Snapshots that may come at once"],
  snapshots: ["Snapshots", "In all, across the fleet"],
  depth: ["Depth", "Pointers followed"],
  items: ["Items", "Elements of a slice, array or map"],
  string: ["String bytes", "Bytes of a string"],
  frames: ["Frames", "Callers whose variables are captured"],
  cpu_budget: ["CPU %", "Percent of a core in each process, up to the agent's cap", "agent's"],
  instances: ["Processes", "The most processes to attach to", "all"],
  fleet_rate: ["Fleet rate", "Snapshots a second across the fleet", "any"],
};

export const limitNames = Object.keys(limitFields) as (keyof Limits)[];

/** What the form edits, field by field. An empty ttl leaves the expiry alone; an empty limit is its default. */
export interface Draft extends Record<keyof Limits, string> {
  when: string;
  watch: string[];
  log: string;
  at: Spec["at"];
  metric: Spec["metric"];
  record: Spec["record"];
  within: Spec["within"];
  ttl: string;
}

export type Field = keyof Draft;

export function draftOf(spec: Spec): Draft {
  const limits = Object.fromEntries(limitNames.map((name) => [name, String(spec.limits?.[name] ?? "")]));
  return {
    ...(limits as Record<keyof Limits, string>),
    when: spec.when ?? "",
    watch: spec.watch ?? [],
    log: spec.log ?? "",
    at: spec.at,
    metric: spec.metric,
    record: spec.record,
    within: spec.within && { when: "", ...spec.within },
    ttl: "",
  };
}

export const filled = (watch: string[]) => watch.filter((one) => one.trim());

/** The request that would create this probe, without what a server added to it. */
export function specOf(spec: Spec, draft = draftOf(spec)): Spec {
  const { target, file, line, function_pattern, allow } = spec;
  const watch = draft.metric ? [] : filled(draft.watch);
  const limits = limitNames.filter((name) => draft[name] !== "").map((name) => [name, Number(draft[name])]);
  return {
    target,
    function: spec.function,
    file,
    line,
    function_pattern,
    on: spec.on,
    at: file || spec.on ? undefined : draft.at,
    allow,
    when: draft.when.trim() ? draft.when : undefined,
    watch: watch.length ? watch : undefined,
    log: (!draft.metric && draft.log) || undefined,
    metric: draft.metric,
    record: draft.metric ? undefined : draft.record,
    within: draft.within && { ...draft.within, when: draft.within.when || undefined },
    limits: limits.length ? Object.fromEntries(limits) : undefined,
    ttl: draft.ttl.trim() || spec.ttl,
  };
}

/** What the user has typed into a form, and what each of those fields held when they first touched it. */
export interface Edits {
  typed: Partial<Draft>;
  base: Partial<Draft>;
}

export const noEdits: Edits = { typed: {}, base: {} };

const fieldsOf = (draft: Partial<Draft>) => Object.keys(draft) as Field[];

/** A field as a patch has it. */
function sent(draft: Partial<Draft>, field: Field) {
  const value = draft[field];
  if (Array.isArray(value)) return filled(value);
  if (field === "record" || field === "within") return value ?? null;
  if (typeof value !== "string") return value;
  if (!value.trim()) return null;
  return field in limitFields ? Number(value) : value;
}

const same = (a: Partial<Draft>, b: Partial<Draft>, field: Field) =>
  JSON.stringify(sent(a, field)) === JSON.stringify(sent(b, field));

/** Takes in what was typed over `current`. A field that is typed back to what it was is no longer an edit. */
export function withChanges(edits: Edits, changes: Partial<Draft>, current: Draft): Edits {
  const typed = { ...edits.typed, ...changes };
  const base = Object.fromEntries(
    fieldsOf(typed).map((field) => [field, field in edits.base ? edits.base[field] : current[field]]),
  );
  const undone = fieldsOf(changes).filter((field) => JSON.stringify(typed[field]) === JSON.stringify(current[field]));
  return without({ typed, base }, undone);
}

export function without({ typed, base }: Edits, fields: Field[]): Edits {
  const rest = (draft: Partial<Draft>) =>
    Object.fromEntries(Object.entries(draft).filter(([field]) => !fields.includes(field as Field)));
  return { typed: rest(typed), base: rest(base) };
}

/** The fields that the user has changed, and that the probe does not already have so. */
export const changed = ({ typed, base }: Edits, current: Draft) =>
  fieldsOf(typed).filter((field) => !same(typed, base, field) && !same(typed, current, field));

/** Those of them that someone else has changed too. */
export const conflicts = (edits: Edits, current: Draft) =>
  changed(edits, current).filter((field) => !same(edits.base, current, field));

/** Has only what the user changed, so that it leaves other people's edits alone. */
export function patchOf(edits: Edits, current: Draft): Patch {
  const entries = changed(edits, current).map((field) => [field, sent(edits.typed, field)] as const);
  const limits = entries.filter(([field]) => field in limitFields);
  return {
    ...Object.fromEntries(entries.filter(([field]) => !(field in limitFields))),
    limits: limits.length ? Object.fromEntries(limits) : undefined,
  };
}

/** A refusal's name for the watch in a row of the form, whose empty rows are not sent. */
export function watchField(watch: string[], row: number): string {
  return watch[row]?.trim() ? `watch[${filled(watch.slice(0, row)).length}]` : "";
}

const presetAtEnd = /(?:^| && )(failed\(\)|panicked\(\)|duration\(\) > [\w.*]+)$/;

export const presetOf = (when: string) => presetAtEnd.exec(when.trim())?.[1];

/** Turns a preset on, in place of any other, or off. What the user typed stays. */
export function togglePreset(when: string, preset: string): string {
  const typed = when.trim().replace(presetAtEnd, "");
  if (presetOf(when) === preset) return typed;
  if (!typed) return preset;
  return typed.includes("||") && !/^\([^()]*\)$/.test(typed) ? `(${typed}) && ${preset}` : `${typed} && ${preset}`;
}
