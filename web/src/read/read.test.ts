import fc from "fast-check";
import { expect, test } from "vitest";
import { asCSV, csvCell } from "./export";
import { filterFor, inverted, matcher } from "./filter";
import { childrenOf, leavesOf, rootsOf, valueAt } from "./nodes";
import { failed, preview } from "./preview";
import { ratesOf } from "./rates";

fc.configureGlobal({ seed: 1 });

const text = (value, name?) => ({ name, type: "string", kind: "string", value });
const holding = (kind, type, children, name?) => ({ name, type, kind, children });
const pointer = (target, name?) => holding("ptr", `*${target.type}`, [target], name);
const call = (args, results?) => ({ id: "1", host: "a", function: "main.f", args, results });

const cart = call(
  [
    pointer(
      holding("struct", "main.Cart", [
        pointer(holding("slice", "[]string", [text("x")]), "tags"),
        holding("map", "map[string]string", [{ ...text("v"), key: text('a"b') }], "m"),
        holding("map", "map[main.K]string", [{ ...text("w"), key: holding("struct", "main.K", []) }], "mm"),
      ]),
      "c",
    ),
  ],
  [holding("interface", "error", [pointer(holding("struct", "fs.PathError", [text("open", "Op")]))], "r0")],
);

test("each value has the Go expression that reaches it, or none", () => {
  const leaves = (node) => (childrenOf(node).length ? childrenOf(node).flatMap(leaves) : [node]);
  expect(
    rootsOf(cart)
      .flatMap(leaves)
      .map(({ path, expression }) => [path, expression]),
  ).toEqual([
    ["c.tags[0]", "(*c.tags)[0]"],
    ['c.m["a\\"b"]', 'c.m["a\\"b"]'],
    ["c.mm[#0]", undefined],
    ["r0.Op", "result(0).(*fs.PathError).Op"],
  ]);
  for (const [path, shown] of leavesOf(cart)) expect(preview(valueAt(cart, path))).toBe(shown);
});

test("a missing or cut value never looks whole", () => {
  expect(preview({ kind: "float64", unavailable: { code: "float_register", reason: "" } })).toBe("‹float register›");
  expect(preview({ ...text("ab"), truncated: true })).toBe('"ab"…');
  expect(preview({ ...holding("slice", "[]string", [text("a")]), truncated: true })).toBe('["a", …]');
  expect(preview(text("a\u202eb\n"))).toBe('"a\\u202eb\\n"');
});

test("a call has failed only when its error is known not to be nil", () => {
  const error = { type: "error", kind: "interface" };
  expect(failed(cart)).toBe(true);
  expect(failed(call([], [{ ...error, nil: true }]))).toBe(false);
  expect(failed(call([], [{ ...error, unavailable: { code: "unreadable" } }]))).toBe(false);
});

test("a filter made from a value keeps its snapshot, and its inverse drops it", () => {
  const tricky = fc
    .array(fc.constantFrom('"', "\\", " == ", " != ", "\n", "]", ".", "é", "a"))
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(tricky, tricky, (key, value) => {
      const snapshot = call([holding("map", "map[string]string", [{ ...text(value), key: text(key) }], "m")]);
      const [node] = childrenOf(rootsOf(snapshot)[0]);
      const filter = filterFor(node.path, node.value);
      expect(matcher("", [filter])(snapshot)).toBe(true);
      expect(matcher("", [inverted(filter)])(snapshot)).toBe(false);
    }),
  );
});

test("a search needs every word, in any letter case", () => {
  expect(matcher(" OPEN  x ", [])(cart)).toBe(true);
  expect(matcher("open close", [])(cart)).toBe(false);
});

test.each([
  ['"uk"', true],
  ['"u"', false],
  ['Country="UK"', true],
  ["country==uk", true],
  ["name=uk", false],
  ['name="Sam Okafor"', true],
  ["a=b", true],
  ["err=nil", true],
  ["country", false],
])("a search for %s, as the list shows it", (search, found) => {
  const args = [text("UK", "Country"), text("Sam Okafor", "Name"), text("/?a=b", "url"), { name: "err", nil: true }];
  expect(matcher(search, [])(call(args))).toBe(found);
});

test("CSV keeps captured text as text", () => {
  expect(["=1+1", " @x", "-2+3", "-5", 'a,"b"\n'].map(csvCell)).toEqual([
    "'=1+1",
    "' @x",
    "'-2+3",
    "-5",
    '"a,""b""\n"',
  ]);
  expect(asCSV([call([text("=x", "s")])], [])).toMatch(/,message,s\r\n1,.*,'=x\r\n$/);
});

test("a lost connection is a gap in a rate, not a dip and a spike", () => {
  const samples = Array.from({ length: 11 }, (_, at) => ({ at, hits: at === 3 ? Number.NaN : 10 * at }));
  expect(ratesOf(samples, ({ hits }) => hits)).toEqual([null, null, 10, ...Array(6).fill(null), 10, 10]);
});
