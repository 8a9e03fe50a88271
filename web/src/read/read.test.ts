import fc from "fast-check";
import { expect, test } from "vitest";
import { differences } from "./differences";
import { asCSV, csvCell } from "./export";
import { filterFor, inverted } from "./filter";
import { childrenOf, rootsOf, valueAt } from "./nodes";
import { failed, gist, preview, succeeded } from "./preview";
import { ratesOf, record } from "./rates";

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

test("a context's entries are named by their keys, and have no expression", () => {
  const entry = (key) => ({ ...text("acme"), key: holding("interface", "interface {}", [key]) });
  const parts = [text("no", "err"), entry(text("tenant")), entry({ type: "main.userKey", kind: "struct" })];
  const [ctx] = rootsOf(call([{ ...holding("struct", "context.valueCtx", parts, "ctx"), synthetic: true }]));
  expect(childrenOf(ctx).map(({ label, path, expression }) => [label, path, expression])).toEqual([
    ["err", "ctx.err", undefined],
    ['"tenant"', 'ctx["tenant"]', undefined],
    ["main.userKey{}", "ctx[#2]", undefined],
  ]);
});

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
  for (const { path, value } of rootsOf(cart).flatMap(leaves)) expect(valueAt(cart, path)).toBe(value);
});

test("a missing or cut value never looks whole", () => {
  expect(preview({ kind: "float64", unavailable: { code: "float_register", reason: "" } })).toBe("‹float register›");
  expect(preview({ ...text("ab"), truncated: true })).toBe('"ab"…');
  expect(preview({ ...holding("slice", "[]string", [text("a")]), truncated: true })).toBe('["a", …]');
  expect(preview(text("a\u202eb\n"))).toBe('"a\\u202eb\\n"');
});

test("an unproven variable's first value never passes for its present one", () => {
  const unproven = { name: "s", kind: "string", unavailable: { code: "unproven" }, initial: text("a") };
  const snapshot = call([unproven]);
  expect(preview(valueAt(snapshot, "s"))).toBe('‹unproven, initially "a"›');
  expect(gist(snapshot)).toBe('initial(s)="a"');
  expect(differences(snapshot, snapshot).map(({ path, verdict }) => [path, verdict])).toEqual([
    ["s", "unknown"],
    ["initial(s)", "same"],
  ]);
});

test("a call has failed only when its error is known not to be nil", () => {
  const error = { type: "error", kind: "interface" };
  expect(failed(cart)).toBe(true);
  expect(failed(call([], [{ ...error, nil: true }]))).toBe(false);
  expect(failed(call([], [{ ...error, unavailable: { code: "unreadable" } }]))).toBe(false);
  const concrete = { type: "*shop.Denial", kind: "ptr", is_error: true };
  expect([failed(call([], [concrete])), succeeded(call([], [concrete]))]).toEqual([true, false]);
  expect(failed(call([], [{ ...concrete, nil: true }]))).toBe(false);
});

test.each([
  [[], true],
  [[text("a")], true],
  [[{ type: "error", nil: true }], true],
  [undefined, false],
  [[{ type: "*fs.PathError" }], false],
  [[{ unavailable: { code: "no_debug_info" } }], false],
])("with the results %j, that a call succeeded is known: %s", (results, known) => {
  expect(succeeded({ ...call([], results), outcome: "returned" })).toBe(known);
});

test("a filter holds its whole value, and only its operator is turned around", () => {
  const tricky = fc
    .array(fc.constantFrom('"', "\\", " == ", " != ", "\n", "]", ".", "é", "a"))
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(tricky, tricky, (key, value) => {
      const snapshot = call([holding("map", "map[string]string", [{ ...text(value), key: text(key) }], "m")]);
      const [node] = childrenOf(rootsOf(snapshot)[0]);
      const filter = filterFor(node.path, node.value);
      expect(filter).toBe(`m[${JSON.stringify(key)}] == ${JSON.stringify(value)}`);
      expect(inverted(filter)).toBe(`m[${JSON.stringify(key)}] != ${JSON.stringify(value)}`);
      expect(inverted(inverted(filter))).toBe(filter);
      expect(filterFor(node.path, { ...node.value, truncated: true })).toBeUndefined();
    }),
  );
});

const cut = (value, len) => ({ ...value, truncated: true, len });
const unread = { kind: "string", unavailable: { code: "optimized_out" } };
const boxed = (type, value) => holding("interface", "any", [{ type, kind: type, value }]);
const list = (...items) =>
  holding(
    "slice",
    "[]string",
    items.map((item) => text(item)),
  );

test.each([
  [text("a"), text("a"), ["same"]],
  [text("a"), text("b"), ["differs"]],
  [unread, unread, ["unknown"]],
  [unread, text("a"), ["unknown"]],
  [unread, list("a"), ["unknown"]],
  [cut(text("ab"), 9), cut(text("ab"), 9), ["unknown"]],
  [cut(text("ab"), 9), cut(text("ab"), 8), ["differs"]],
  [cut(text("ab"), 9), cut(text("ac"), 9), ["differs"]],
  [boxed("int", "1"), boxed("int64", "1"), ["differs"]],
  [boxed("int", "1"), boxed("int", "1"), ["same"]],
  [list("a"), list("a", "b"), ["same", "differs"]],
  [cut(list("a"), 2), { ...list("a", "b"), len: 2 }, ["same", "unknown", "unknown"]],
])("comparing %j with %j", (left, right, verdicts) => {
  const pairs = differences(call([{ ...left, name: "v" }]), call([{ ...right, name: "v" }]));
  expect(pairs.map(({ verdict }) => verdict)).toEqual(verdicts);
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

// The truth is 10 a second throughout. The totals stand still from second 10, and leap at 22.
test.each([
  ["a hung server, noticed late", (at) => (at >= 16 && at < 20 ? { totals: undefined, silentSince: 9 } : {})],
  ["an agent that reconnects", (at) => ({ hostsGone: at >= 10 && at < 21 ? 1 : 0 })],
])("%s is a gap in a rate, not a slump and a spike", (_, outage) => {
  const history = { samples: [], trustedFrom: 0 };
  for (let at = 0; at < 40; at++)
    record(history, { at, totals: 10 * (at >= 10 && at < 22 ? 9 : at), hostsGone: 0, ...outage(at) });
  const rates = ratesOf(history.samples, (total) => total);
  expect(new Set(rates)).toEqual(new Set([null, 10]));
  expect([rates[9], rates[15], rates[39]]).toEqual([10, null, 10]);
});
