import type { Snapshot, Value } from "../api/client";
import { valueAt } from "./nodes";
import { preview } from "./preview";

/** A filter as the address holds it: a path, ` == ` or ` != `, and a value as the tree shows it. */
export const filterFor = (path: string, value: Value) => `${path} == ${preview(value, 200)}`;

export function parseFilter(filter: string) {
  // A quoted map key in the path may hold an operator of its own.
  const [, path = "", operator, wanted = ""] = /^((?:"(?:\\.|[^"\\])*"|[^"])*?) ([=!]=) (.*)$/s.exec(filter) ?? [];
  return { path, equal: operator === "==", wanted };
}

export function inverted(filter: string): string {
  const { path, equal, wanted } = parseFilter(filter);
  return `${path} ${equal ? "!=" : "=="} ${wanted}`;
}

/** Text is looked for within values. As the list shows them, `"UK"` is a whole value, and `qty=3` a named one. */
function seeker(word: string): (value: Value | undefined) => boolean {
  const [, name, quoted, bare] = /^(?:([\p{L}\p{N}_]+)==?)?(?:"(.*)"|(.*))$/su.exec(word) ?? [];
  const holds = (value: Value | undefined): boolean => {
    if (!value) return false;
    const texts = [value.nil ? "nil" : value.value?.toLowerCase(), value.display?.toLowerCase()];
    if (texts.some((text) => text?.includes(word))) return true;
    if (texts.includes(quoted ?? bare) && (!name || name === value.name?.toLowerCase())) return true;
    return holds(value.key) || !!value.children?.some(holds);
  };
  return holds;
}

/** Tests snapshots against every word of a search and every filter, once each however often the list is drawn. */
export function matcher(search: string, filters: string[]): (snapshot: Snapshot) => boolean {
  const words = (search.toLowerCase().match(/(?:"[^"]*"|\S)+/g) ?? []).map((word) => ({ word, holds: seeker(word) }));
  const tests = filters.map(parseFilter);
  if (words.length + tests.length === 0) return () => true;

  function matches(snapshot: Snapshot): boolean {
    const { args, locals, results, watches, panic, message, host, outcome, trace_id, goroutine } = snapshot;
    const values = [args, locals, results, watches, panic].flat();
    const about = [message, host, outcome, trace_id, goroutine].join(" ").toLowerCase();
    return (
      words.every(({ word, holds }) => about.includes(word) || values.some(holds)) &&
      tests.every(({ path, equal, wanted }) => {
        const value = valueAt(snapshot, path);
        return (value !== undefined && preview(value, 200) === wanted) === equal;
      })
    );
  }

  const known = new WeakMap<Snapshot, boolean>();
  return (snapshot) => {
    const result = known.get(snapshot) ?? matches(snapshot);
    known.set(snapshot, result);
    return result;
  };
}
