// The rows of the list of goroutines: what has grown, what a search keeps, and what is exported.
import type { Frame, GoroutineGroup, Goroutines } from "../api/client";
import { csvCell } from "../read/export";

export const processKey = ({ host, pid }: { host: string; pid: number }) => `${host}/${pid}`;

type Named = { host: string; pid: number; namespace?: string; pod?: string };

/** In Kubernetes a host and a pid do not tell staging from production. */
export const processLabel = (process: Named) =>
  process.pod ? `${process.namespace}/${process.pod}/${process.pid}` : processKey(process);

/** The same, for the parts of a look that have only the host and the pid. */
export function labelIn(look: Goroutines, process: Named): string {
  return processLabel(look.processes.find(({ host, pid }) => host === process.host && pid === process.pid) ?? process);
}

export interface Row {
  group: GoroutineGroup;
  /** Since the look before. Undefined if that is not known. */
  growth?: number;
}

/** Compares only the processes that are in both looks, so that a new replica is not growth. A group that has gone has a row. */
export function rowsOf(now: Goroutines, before?: Goroutines): Row[] {
  const earlier = new Set(before?.processes.map(processKey));
  const shared = new Set(now.processes.map(processKey).filter((key) => earlier.has(key)));
  if (!before || shared.size === 0) return now.items.map((group) => ({ group }));
  const size = (group: GoroutineGroup) =>
    group.processes.reduce((sum, process) => sum + (shared.has(processKey(process)) ? process.count : 0), 0);
  const old = new Map(before.items.map((group) => [group.id, size(group)]));
  const present = new Set(now.items.map((group) => group.id));
  // A group that a look does not list may be among those that it had no room for.
  const gone = now.omitted ? [] : before.items.filter((group) => !present.has(group.id) && size(group) > 0);
  return [
    ...now.items.map((group) => ({
      group,
      growth: before.omitted && !old.has(group.id) ? undefined : size(group) - (old.get(group.id) ?? 0),
    })),
    ...gone.map((group) => ({
      group: { ...group, count: 0, processes: [], examples: [], labels: [], waited_ns: undefined },
      growth: -size(group),
    })),
  ];
}

export const byGrowth = (a: Row, b: Row) => (b.growth ?? 0) - (a.growth ?? 0) || b.group.count - a.group.count;

/** Whether a group has every word of a search, in any letter case. */
export function matches(group: GoroutineGroup, search: string): boolean {
  const frames = [...group.stack, ...(group.created_by ? [group.created_by] : [])];
  const text = [
    group.state,
    ...frames.map((frame) => `${frame.function} ${frame.file}:${frame.line}`),
    ...(group.waits_on ?? []),
    ...(group.labels ?? []).map(({ key, value }) => `${key}=${value}`),
    ...group.processes.map(processKey),
  ]
    .join("\n")
    .toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

/** The standard library's import paths have no dot in their first element. */
const isStandard = ({ function: name }: Frame) => !/^(main\.|[^/]*\.[^/]*\/)/.test(name.split(/[[(]/, 1)[0] ?? "");
const isPlumbing = ({ function: name }: Frame) =>
  /^((runtime|sync|syscall|os|io|bufio|net)\.|time\.Sleep|internal\/)/.test(name);

/** The frame that says most about a stack: the innermost outside the standard library, or else outside its plumbing. */
export function tellingFrame(stack: Frame[]): number {
  const own = stack.findIndex((frame) => !isStandard(frame));
  const caller = stack.findIndex((frame) => !isPlumbing(frame));
  return own >= 0 ? own : Math.max(caller, 0);
}

/** A time that a wait has lasted at least, so it is rounded down. Less than a second is left unsaid. */
export function waited(ns = 0): string {
  const seconds = ns / 1e9;
  const [size, unit] = seconds >= 7200 ? [3600, "h"] : seconds >= 120 ? [60, "min"] : [1, "s"];
  return seconds < 1 ? "" : `≥ ${Math.floor(seconds / size)} ${unit}`;
}

export function asCSV(rows: Row[]): string {
  const place = (frame?: Frame) => (frame ? `${frame.function} ${frame.file}:${frame.line}` : "");
  const cells = rows.map(({ group, growth }) => [
    String(group.count),
    String(growth ?? ""),
    group.state,
    (group.waits_on ?? []).join(", "),
    String(group.waited_ns ?? ""),
    group.stack.map(place).join("\n"),
    place(group.created_by),
    (group.labels ?? []).map(({ key, value, count }) => `${key}=${value} (${count})`).join("\n"),
    group.processes.map((process) => `${processKey(process)} (${process.count})`).join("\n"),
  ]);
  const head = ["count", "growth", "state", "waits_on", "waited_ns", "stack", "created_by", "labels", "processes"];
  return [head, ...cells].map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
}
