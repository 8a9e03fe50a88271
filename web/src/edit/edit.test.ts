import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { shellWord } from "./commands";
import { completing } from "./complete";
import { conflicts, draftOf, noEdits, patchOf, togglePreset, watchField, withChanges } from "./draft";
import { inFormWords } from "./words";

test("a shell reads back exactly the words that were quoted", () => {
  const words = fc.sample(fc.string({ unit: fc.constantFrom(..."'\"\\$`!*~#;&|(){} \na=-é") }), {
    seed: 1,
    numRuns: 300,
  });
  const printed = execFileSync("sh", ["-c", `printf '%s\\0' ${words.map(shellWord).join(" ")}`], { encoding: "utf8" });
  expect(printed.split("\0").slice(0, -1)).toEqual(words);
});

test.each([
  ["qt", { of: "", word: "qt" }],
  ["qty > 3 && c.owner.", { of: "c.owner", word: "" }],
  ["len(c.items[i+1].Pro", { of: "c.items[i+1]", word: "Pro" }],
  ["!err.(*fs.PathError).O", { of: "err.(*fs.PathError)", word: "O" }],
  ['s == "a" && größe.x', { of: "größe", word: "x" }],
  ['s == "a.', undefined],
  ["x > 1.", undefined],
])("completion after %s", (before, expected) => {
  expect(completing(before)).toEqual(expected);
});

test("a refusal's watch number skips the form's empty rows", () => {
  expect([0, 1, 2].map((row) => watchField(["a", " ", "b"], row))).toEqual(["watch[0]", "", "watch[1]"]);
});

test.each([
  [" ", "failed()"],
  ["failed()", ""],
  ["duration() > 10*time.Millisecond", "failed()"],
  ["n > 1 ", "n > 1 && failed()"],
  ["n > 1 && failed()", "n > 1"],
  ["n > 1 && panicked()", "n > 1 && failed()"],
  ["(a) || (b)", "((a) || (b)) && failed()"],
  ["(a || b) && panicked()", "(a || b) && failed()"],
])("a preset keeps what was typed in %j", (when, expected) => {
  expect(togglePreset(when, "failed()")).toBe(expected);
});

test("a patch has only what was changed, and a conflict is a field that both changed differently", () => {
  const before = draftOf({ when: "a", log: "x", limits: { rate: 1, fleet_rate: 2 } });
  const edits = withChanges(noEdits, { rate: "5", fleet_rate: "", watch: [" "], log: "x", when: "b" }, before);
  expect(patchOf(edits, before)).toEqual({ when: "b", limits: { rate: 5, fleet_rate: null } });
  expect(conflicts(edits, { ...before, log: "y", watch: ["w"], rate: "5" })).toEqual([]);
  expect(conflicts(edits, { ...before, when: "c" })).toEqual(["when"]);
});

test.each([
  ["limits.string is 9; it must be", "“String bytes” is 9; it must be"],
  ['ttl is "x"', '“Expires in” is "x"'],
  ["watch[1], column 2: no", "Watch 2, column 2: no"],
  ['stop that tool, or allow "already_traced" to share it', "stop that tool, or share it"],
  ["metric.Count has no field x", "metric.Count has no field x"],
])("%s, in the form's words", (sentence, words) => expect(inFormWords(sentence)).toBe(words));
