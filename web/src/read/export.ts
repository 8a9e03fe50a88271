import type { Snapshot } from "../api/client";
import { rootsOf, valueAt } from "./nodes";
import { preview } from "./preview";

/** Quotes a cell, and keeps a spreadsheet from running captured text as a formula. */
export function csvCell(text: string): string {
  const safe = /^\s*[=+\-@]|^[\t\r]/.test(text) && !/^-\d+(\.\d+)?(e[+-]?\d+)?$/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

const fixed = [
  "id",
  "time",
  "service",
  "host",
  "pid",
  "goroutine",
  "function",
  "line",
  "outcome",
  "duration_ns",
  "message",
] as const;

const podNames = ["namespace", "workload", "pod", "container"] as const;

/** A row for each snapshot: its facts, the list's columns, then each variable. */
export function asCSV(snapshots: Snapshot[], columns: string[]): string {
  const paths = [
    ...new Set([...columns, ...snapshots.flatMap((snapshot) => rootsOf(snapshot).map((node) => node.path))]),
  ];
  const cell = (snapshot: Snapshot, path: string) => {
    const value = valueAt(snapshot, path);
    if (value?.kind === "string" && value.value !== undefined && !value.truncated) return value.value;
    return value ? preview(value, 32_000) : "";
  };
  const facts = [...fixed, ...(snapshots.some(({ pod }) => pod) ? podNames : [])];
  const rows = snapshots.map((snapshot) => [
    ...facts.map((name) => String(snapshot[name] ?? "")),
    ...paths.map((path) => cell(snapshot, path)),
  ]);
  return [[...facts, ...paths], ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
}

export function download(name: string, type: string, text: string) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
