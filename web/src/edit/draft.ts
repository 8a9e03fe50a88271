import type { Limits, Patch, Spec } from "../api/client";

/** What the form edits. An empty ttl leaves the expiry alone; a limit that is undefined goes back to its default. */
export interface Draft {
  when: string;
  watch: string[];
  log: string;
  at: Spec["at"];
  metric: Spec["metric"];
  limits: Limits;
  ttl: string;
}

export function draftOf(spec: Spec): Draft {
  return {
    when: spec.when ?? "",
    watch: spec.watch ?? [],
    log: spec.log ?? "",
    at: spec.at,
    metric: spec.metric,
    limits: spec.limits ?? {},
    ttl: "",
  };
}

const filled = (watch: string[]) => watch.filter((one) => one.trim());

/** The request that would create this probe, without what a server added to it. */
export function specOf(spec: Spec, draft = draftOf(spec)): Spec {
  const { target, file, line, function_pattern, allow } = spec;
  const watch = draft.metric ? [] : filled(draft.watch);
  return {
    target,
    function: spec.function,
    file,
    line,
    function_pattern,
    at: draft.at,
    allow,
    when: draft.when.trim() ? draft.when : undefined,
    watch: watch.length ? watch : undefined,
    log: (!draft.metric && draft.log) || undefined,
    metric: draft.metric,
    limits: Object.keys(draft.limits).length ? draft.limits : undefined,
    ttl: draft.ttl.trim() || spec.ttl,
  };
}

export function patchOf(draft: Draft): Patch {
  const { when, log, at, limits } = draft;
  return {
    when: when.trim() ? when : null,
    watch: filled(draft.watch),
    log: log || null,
    at,
    limits: Object.fromEntries(Object.entries(limits).map(([name, limit]) => [name, limit ?? null])),
    ttl: draft.ttl.trim() || undefined,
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
