// What the source view shows of a recording, at one of its stops.
import type { Snapshot, Value } from "../api/client";
import { count, duration, plural, shortName } from "../format";
import { failure, preview } from "../read/preview";
import type { Label } from "../source/beside";
import type { Frame, Stop } from "./walk";

export interface Trail {
  labels: Map<number, Label[]>;
  /** The lines of the stop's call that ran, or undefined if lines were not recorded. */
  ran?: Set<number>;
}

/** Less is within the error of what is taken off for traps. */
const leastShownNs = 20_000;

const assignment = (value: Value) => `${value.name} = ${preview(value, 44, false)}`;

export function resultsOf({ call }: Frame, room = 44): string {
  if (call.panic) return `panic: ${preview(call.panic, room)}`;
  if (call.outcome !== "returned") return call.outcome;
  const known = (call.results ?? []).filter(({ name }) => name !== "...");
  return known.map((value) => preview(value, room, false)).join(", ");
}

export const isBad = ({ call }: Frame) => call.outcome === "panicked" || !!failure(call);

/** A method's name without its package and its receiver. */
export const lastName = (symbol: string) => shortName(symbol).replace(/^[^.]*\.(\(.*?\)\.)?/, "");

export function labelsAt(stop: Stop): Label[] {
  const { round, skipped, changed = [] } = stop.step;
  const labels: Label[] = changed.map((value) => ({ text: assignment(value) }));
  if (round) labels.unshift({ text: `round ${count(round)}`, quiet: true });
  if (skipped) labels.unshift({ text: `after ${skippedText(skipped)}`, quiet: true });
  for (const callee of stop.callees) {
    const [results, { duration_ns, go }] = [resultsOf(callee), callee.call];
    const took = duration_ns >= leastShownNs ? ` in ${duration(duration_ns)}` : "";
    const text = `${go ? "go " : ""}${lastName(callee.call.function)}${results && ` → ${results}`}${took}`;
    if (results || took) labels.push({ text, bad: isBad(callee), quiet: true });
  }
  return labels;
}

const skippedText = ({ rounds, steps }: { rounds?: number; steps: number }) =>
  `${rounds ? plural(rounds, "round") : plural(steps, "step")} left out`;

export function trailAt(at: Stop, snapshot: Snapshot, text: string[]): Trail {
  const { call, stops } = at.frame;
  const labels = new Map<number, Label[]>();
  const past = (list: Label[]) => list.map((label) => ({ ...label, past: true }));
  const args = (call.args ?? []).filter((value) => !value.unavailable).map((value) => ({ text: assignment(value) }));
  if (call.line) labels.set(call.line, past(args));
  for (const stop of stops.slice(0, stops.indexOf(at))) {
    // A new round has yet to run the lines below its first.
    if (stop.step.round) forgetBelow(labels, stop.step.line);
    labels.set(stop.step.line, past(labelsAt(stop)));
  }
  if (at.step.round) forgetBelow(labels, at.step.line);
  const here = labelsAt(at);
  if (at === stops.at(-1) && resultsOf(at.frame)) {
    const results = resultsOf(at.frame, 72);
    here.push({ text: call.outcome === "returned" ? `returned ${results}` : results, bad: isBad(at.frame) });
  }
  labels.set(at.step.line, here);

  const lines = stops.filter(({ step }) => !step.call).map(({ step }) => step.line);
  if (lines.length === 0) return { labels };
  const ran = new Set([call.line ?? 0, ...[...new Set(lines)].flatMap((line) => statementAt(text, line))]);
  for (const unseen of snapshot.unseen ?? [])
    for (const line of unseen.function === call.function ? (unseen.lines ?? []) : []) {
      labels.set(line, [{ text: "may have run unseen", quiet: true, past: true }]);
      ran.add(line);
    }
  return { labels, ran };
}

function forgetBelow(labels: Map<number, Label[]>, line: number) {
  for (const other of labels.keys()) if (other > line) labels.delete(other);
}

/** The lines of a statement, up to where its brackets close or a block of other statements opens. */
function statementAt(text: string[], first: number): number[] {
  const lines = [];
  for (let [line, open] = [first, 0]; line <= text.length; line++) {
    lines.push(line);
    const code = (text[line - 1] ?? "").replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`|\/\/.*/g, "").trim();
    open += code.replace(/[^([{]/g, "").length - code.replace(/[^)\]}]/g, "").length;
    const opensBlock = code.endsWith("{") && /^(\}|\{$|(if|for|switch|select)\b)|\bfunc\b/.test(code);
    if (opensBlock || (open <= 0 && !/(&&|\|\||[+.,])$/.test(code))) break;
  }
  return lines;
}
