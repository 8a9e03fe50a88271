// Which probes the list shows, and in what order.
import type { Probe } from "../api/client";
import { placeName, targetName } from "../format";

/** `shop.(*Cart).Add` as people type it: `shop.Cart.Add`. */
const plain = (text: string) => text.toLowerCase().replace(/[()*]/g, "");

const place = (probe: Probe) => probe.function ?? (probe.file ? `${probe.file}:${probe.line}` : placeName(probe));

const fields: Record<string, (probe: Probe) => string> = {
  // Without its folders, whose names would match by chance, unless the word has some too.
  place: (probe) => `${placeName(probe)} ${probe.metric?.name ?? ""}`,
  service: (probe) => targetName(probe.target),
  namespace: (probe) => probe.target.namespace ?? "",
  owner: (probe) => probe.owner,
  state: (probe) => probe.state,
};

function hasWord(probe: Probe, word: string): boolean {
  const [, field = "", text = ""] = /^(\w+):(.*)$/.exec(word) ?? [];
  if (field === "when") return plain(probe.when ?? "").includes(text);
  if (Object.hasOwn(fields, field)) return plain(fields[field]?.(probe) ?? "").includes(text);
  const id = word.replace(/^.*\/probes\/|\?.*$/g, "");
  return (
    (id.length >= 4 && probe.id.startsWith(id)) ||
    (word.includes("/") && plain(place(probe)).includes(word)) ||
    Object.values(fields).some((read) => plain(read(probe)).includes(word))
  );
}

/** Every word must be in the place, target, owner or state, or start the ID. `when:` looks in the condition. */
export function matches(probe: Probe, search: string): boolean {
  return plain(search)
    .split(/\s+/)
    .every((word) => hasWord(probe, word));
}

export const sortKeys = {
  Place: placeName,
  Target: (probe: Probe) => targetName(probe.target),
  State: (probe: Probe) => probe.state,
  Hits: (probe: Probe) => probe.counts.hits,
  Stored: (probe: Probe) => (probe.metric ? 0 : probe.counts.stored),
  Owner: (probe: Probe) => probe.owner,
  Expiry: (probe: Probe) => Date.parse(probe.expires_at),
};

export type Column = keyof typeof sortKeys;

const collator = new Intl.Collator("en", { numeric: true });

/** By a column, backwards with a minus before its name, and otherwise newest first. */
export function sorted(probes: Probe[], order: string): Probe[] {
  const newestFirst = probes.toSorted((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
  const column = order.replace(/^-/, "");
  if (!Object.hasOwn(sortKeys, column)) return newestFirst;
  const key = sortKeys[column as Column];
  const sign = order.startsWith("-") ? -1 : 1;
  return newestFirst.sort((a, b) => sign * collator.compare(String(key(a)), String(key(b))));
}
