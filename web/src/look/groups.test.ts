import { expect, test } from "vitest";
import type { Frame, GoroutineGroup, Goroutines } from "../api/client";
import { asCSV, matches, rowsOf, tellingFrame, waited } from "./groups";

const frame = (name: string): Frame => ({ function: name, file: "/src/pool.go", line: 7, inlined: false });

function group(id: string, counts: Record<number, number>): GoroutineGroup {
  const processes = Object.entries(counts).map(([pid, count]) => ({ host: "h", pid: Number(pid), count }));
  const count = processes.reduce((sum, process) => sum + process.count, 0);
  return { id, state: "select", count, stack: [frame(id)], build: "b", processes, examples: [] };
}

const look = (pids: number[], items: GoroutineGroup[], omitted = 0) =>
  ({ items, omitted, processes: pids.map((pid) => ({ host: "h", pid })) }) as Goroutines;

const growth = (now: Goroutines, before?: Goroutines) =>
  rowsOf(now, before).map((row) => `${row.group.id} ${row.group.count} ${row.growth}`);

test("growth counts only the processes of both looks", () => {
  const before = look([1, 2], [group("leak", { 1: 5, 2: 5 }), group("done", { 1: 2 }), group("left", { 2: 9 })]);
  const now = look([1, 3], [group("leak", { 1: 8, 3: 40 }), group("new", { 1: 1 })]);
  expect(growth(now, before)).toEqual(["leak 48 3", "new 1 1", "done 0 -2"]);
  expect(growth(now, look([2], []))).toEqual(["leak 48 undefined", "new 1 undefined"]);
});

test("a group that there was no room for has neither come nor gone", () => {
  const [one, other] = [look([1], [group("a", { 1: 1 })], 5), look([1], [group("b", { 1: 1 })], 5)];
  expect(growth(one, other)).toEqual(["a 1 undefined"]);
});

test("a search needs all its words", () => {
  const pool = { ...group("main.(*Pool).work", { 1: 1 }), labels: [{ key: "tenant", value: "acme", count: 1 }] };
  expect(matches(pool, " POOL.go:7  tenant=acme select")).toBe(true);
  expect(matches(pool, "pool initech")).toBe(false);
});

test("the telling frame is the innermost of the program's", () => {
  const at = (...names: string[]) => tellingFrame(names.map(frame));
  expect(at("sync.(*Mutex).Lock", "database/sql.(*DB).conn", "example.com/shop.Find", "main.main")).toBe(2);
  expect(at("internal/poll.(*FD).Read", "net.(*conn).Read", "net/http.(*conn).serve")).toBe(2);
});

test("a wait is rounded down", () => {
  expect([0.9e9, 119.9e9, 179e9].map((ns) => waited(ns))).toEqual(["", "≥ 119 s", "≥ 2 min"]);
});

test("a target's text is no formula in a spreadsheet", () => {
  expect(asCSV([{ group: group("=cmd()", { 1: 1 }) }])).toContain(",'=cmd() /src/pool.go:7,");
});
