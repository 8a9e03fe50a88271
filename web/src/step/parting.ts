// Two recordings side by side. Runs of the same line stand in one row, and the rest each have a row of their own.
import type { Frame, Stop, Walk } from "./walk";

export interface Row {
  left?: Stop;
  right?: Stop;
}

/** Past so many pairs of stops, what differs is listed without being matched. */
const mostPairs = 2_000_000;

const same = (a?: Stop, b?: Stop) =>
  !!a && !!b && a.step.line === b.step.line && a.step.call?.function === b.step.call?.function;

/** Matches a longest common subsequence, and takes the earliest matches. */
function match(left: Stop[], right: Stop[]): Row[] {
  let shared = 0;
  while (same(left[shared], right[shared])) shared++;
  const [n, m] = [left.length - shared, right.length - shared];
  const longest = new Uint16Array(n * m <= mostPairs ? (n + 1) * (m + 1) : 0);
  const after = (i: number, j: number) => longest[(i - shared) * (m + 1) + j - shared] ?? 0;
  for (let i = left.length - 1; longest.length > 0 && i >= shared; i--)
    for (let j = right.length - 1; j >= shared; j--)
      longest[(i - shared) * (m + 1) + j - shared] = same(left[i], right[j])
        ? 1 + after(i + 1, j + 1)
        : Math.max(after(i + 1, j), after(i, j + 1));

  const rows: Row[] = [];
  for (let [i, j] = [0, 0]; i < left.length || j < right.length; ) {
    if (same(left[i], right[j])) rows.push({ left: left[i++], right: right[j++] });
    else if (j === right.length || (i < left.length && after(i + 1, j) >= after(i, j + 1)))
      rows.push({ left: left[i++] });
    else rows.push({ right: right[j++] });
  }
  return rows;
}

function* rowsOf(left?: Frame, right?: Frame): Generator<Row> {
  if (left && right && left.call.function !== right.call.function) {
    yield* rowsOf(left);
    yield* rowsOf(undefined, right);
    return;
  }
  for (const row of match(left?.stops ?? [], right?.stops ?? [])) {
    yield row;
    const [a = [], b = []] = [row.left?.callees, row.right?.callees];
    for (let i = 0; i < Math.max(a.length, b.length); i++) yield* rowsOf(a[i], b[i]);
  }
}

const calleesOf = (stop: Stop) => stop.callees.map(({ call }) => call.function).join();

/** A row in which the two did not do the same. */
export const differs = ({ left, right }: Row) =>
  !left || !right || calleesOf(left) !== calleesOf(right) || left.step.skipped?.steps !== right.step.skipped?.steps;

/** `parts` is the row after which the paths differ, which is where it was decided; or -1 if they never do. */
export function sideBySide(left: Walk, right: Walk): { rows: Row[]; parts: number } {
  const rows = [...rowsOf(left.root, right.root)];
  const first = rows.findIndex(differs);
  const isShared = !!rows[first]?.left && !!rows[first]?.right;
  return { rows, parts: isShared || first <= 0 ? first : first - 1 };
}
