import { expect, test } from "vitest";
import { callRates, isSampled, range } from "./bounds";

test("a range says when it has no upper end", () => {
  expect([range(5, 7, String), range(5, 5, String), range(5, undefined, String)]).toEqual([
    "5 to 7",
    "5",
    "at least 5",
  ]);
  const calls = [{ at_least: 0, at_most: 0 }, { at_least: 5, at_most: 7 }, { at_least: 5 }];
  expect(calls.map(isSampled)).toEqual([false, true, true]);
});

test("the upper line ends where the bound does", () => {
  const samples = [0, 1, 2, 3].map((at) => ({
    at,
    totals: { at_least: 10 * at, at_most: at < 3 ? 12 * at : undefined },
  }));
  expect(callRates(samples)).toEqual([
    [null, null, 10, 10],
    [null, null, 12, null],
  ]);
});
