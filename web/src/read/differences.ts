// Two snapshots, value by value. What was not read is neither equal nor different.
import type { Snapshot, Value } from "../api/client";
import { childrenOf, contents, type Node, rootsOf } from "./nodes";
import { inner, preview } from "./preview";

type Verdict = "same" | "differs" | "unknown";

export interface Pair {
  path: string;
  /** Undefined where the snapshot has no such value. */
  left?: string;
  right?: string;
  verdict: Verdict;
}

/** An error, a time and the like count as one value. */
const partsOf = (node: Node | undefined) => (node && node.value.display === undefined ? childrenOf(node) : []);

const heldBy = (node: Node): Value => (node.value.display === undefined ? contents(node).value : node.value);

/** The type of what an interface holds. Two that print alike still differ if these do. */
const dynamicType = ({ value }: Node) => (value.kind === "interface" ? inner(value)?.type : undefined);

function isWhole(node: Node): boolean {
  if (node.value.display === "") return false; // a wrapped error whose text is not known
  const { unavailable, truncated, cycle, display } = heldBy(node);
  return !truncated && !cycle && (!unavailable || (display !== undefined && unavailable.code === "depth_limit"));
}

function textOf(node: Node | undefined): string | undefined {
  if (!node) return undefined;
  const { truncated, len } = heldBy(node);
  return preview(node.value, Number.POSITIVE_INFINITY) + (truncated && len !== undefined ? ` (len ${len})` : "");
}

function verdictOf(left: Node, right: Node): Verdict {
  if (isWhole(left) && isWhole(right)) return textOf(left) === textOf(right) ? "same" : "differs";
  const [a, b] = [heldBy(left), heldBy(right)];
  if (a.unavailable || b.unavailable) return "unknown";
  const [x = "", y = ""] = [a.display ?? a.value, b.display ?? b.value];
  const startAlike = x.startsWith(y) || y.startsWith(x);
  return a.len === b.len && startAlike ? "unknown" : "differs";
}

/** `complete` says of each side whether a value that it does not list is known not to be there. */
function pairUp(left: Node[], right: Node[], complete: [boolean, boolean]): Pair[] {
  const [lefts, rights] = [left, right].map((nodes) => new Map(nodes.map((node) => [node.path, node])));
  return [...new Set([...left, ...right].map(({ path }) => path))].flatMap((path): Pair[] => {
    const [a, b] = [lefts?.get(path), rights?.get(path)];
    const row = (verdict: Verdict): Pair => ({ path, left: textOf(a), right: textOf(b), verdict });
    if (!a || !b) return [row(complete[a ? 1 : 0] ? "differs" : "unknown")];
    const [typeA, typeB] = [dynamicType(a), dynamicType(b)];
    if (typeA && typeB && typeA !== typeB)
      return [
        { path, left: `${typeA} ${preview(a.value)}`, right: `${typeB} ${preview(b.value)}`, verdict: "differs" },
      ];
    if (partsOf(a).length === 0 || partsOf(b).length === 0) return [row(verdictOf(a, b))];
    const parts = pairUp(partsOf(a), partsOf(b), [isWhole(a), isWhole(b)]);
    if (isWhole(a) && isWhole(b)) return parts;
    const [x, y] = [heldBy(a).len, heldBy(b).len];
    const rest = { path: `${path}[…]`, left: `${x ?? "?"} in all`, right: `${y ?? "?"} in all` };
    return [...parts, { ...rest, verdict: x === y ? "unknown" : "differs" }];
  });
}

export function differences(left: Snapshot, right: Snapshot): Pair[] {
  // Another revision may have captured other things.
  const alike = left.revision === right.revision;
  return pairUp(rootsOf(left), rootsOf(right), [alike, alike]);
}
