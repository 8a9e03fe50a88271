import fc from "fast-check";
import { expect, test } from "vitest";
import type { Call, Snapshot, Step } from "../api/client";
import { sideBySide } from "./parting";
import { trailAt } from "./trail";
import { into, next, out, previous, type Stop, variablesAt, walkOf } from "./walk";

const int = (name: string, n: number) => ({ name, kind: "int", value: String(n) });
const line = (line: number, more: Partial<Step> = {}): Step => ({ line, at_ns: 0, ...more });
const call = (at: number, name: string, more: Partial<Call> = {}) =>
  line(at, { call: { function: name, file: "a.go", outcome: "returned", duration_ns: 10, ...more } });
const recording = (steps: Step[], more = {}) =>
  ({ function: "f", file: "a.go", line: 1, outcome: "returned", duration_ns: 100, steps, ...more }) as Snapshot;

test("the arrows go over, into and out of calls", () => {
  const inner = [call(2, "g", { steps: [line(20), line(21)] }), call(2, "lib"), call(2, "h", { steps: [line(30)] })];
  const { stops, root } = walkOf(recording([line(2), ...inner, line(3), call(3, "other", { go: true })]));
  const from = (n: number, move: (stop: Stop) => Stop | undefined) =>
    stops.filter(({ step }) => step.line === n).map(move)[0]?.step.line;
  expect([2, 20, 21, 30, 3].map((n) => from(n, next))).toEqual([3, 21, 30, 3, undefined]);
  expect([2, 20, 21, 30, 3].map((n) => from(n, previous))).toEqual([undefined, 2, 20, 21, 2]);
  expect([from(2, into), from(3, into), from(30, out)]).toEqual([20, undefined, 2]);
  expect(root.self).toBe(70);
});

test("a variable that was hidden comes back with its own history", () => {
  const steps = [
    line(2, { changed: [int("n", 2)] }),
    line(4, { changed: [int("n", 7)], declared: ["n"] }),
    line(6, { left: ["n"] }),
    line(7, { changed: [int("n", 3)] }),
  ];
  const seen = walkOf(recording(steps, { args: [int("n", 1)] })).stops.map((stop) =>
    variablesAt(stop).map(({ now, history }) => `${now.value.value} of ${history.map(({ value }) => value.value)}`),
  );
  expect(seen).toEqual([["2 of 1,2,3"], ["7 of 7"], ["2 of 1,2,3"], ["3 of 1,2,3"]]);
});

test("a statement's further lines ran with it, and a block's did not", () => {
  const text = ["func f() {", "if x {", "no()", "}", "return T{", 'a: "}",', "}", "}"];
  const snapshot = recording([line(2), line(5)]);
  const trails = walkOf(snapshot).stops.map((stop) => trailAt(stop, snapshot, text));
  expect([...(trails[0]?.ran ?? [])]).toEqual([1, 2, 5, 6, 7]);
});

test("two paths side by side keep every stop, and part after their last shared line", () => {
  const lines = fc.array(fc.integer({ min: 1, max: 5 }), { maxLength: 12 });
  const parting = fc.property(lines, lines, (a, b) => {
    const walk = (path: number[]) => walkOf(recording([9, ...path].map((n) => line(n))));
    const { rows, parts } = sideBySide(walk(a), walk(b));
    expect(rows.flatMap(({ left }) => left?.step.line ?? [])).toEqual([9, ...a]);
    expect(rows.flatMap(({ right }) => right?.step.line ?? [])).toEqual([9, ...b]);
    expect(parts).toBe([...a, 0].findIndex((n, index) => n !== (b[index] ?? 0)));
  });
  fc.assert(parting, { seed: 1 });
});
