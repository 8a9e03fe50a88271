// How the list is looked at. All of it is in the address, so a link shows the same.
import { signal } from "@preact/signals";
import { answer, api, type Snapshot } from "../api/client";
import { type Resource, useResource } from "../api/resource";
import { amended, go, query, snapshotLink } from "../routes";

/** The last few that were shown or picked from the list, which need not be fetched. */
let picked: Snapshot[] = [];

/** Set when the last row was chosen by a click, and not by a key. Each click has its own. */
export const rowClick = signal<symbol | undefined>(undefined);

export function keep(...snapshots: Snapshot[]) {
  picked = [...snapshots, ...picked].slice(0, 50);
}

export function useSnapshot(id: string | undefined): Resource<Snapshot> {
  const known = picked.find((snapshot) => snapshot.id === id);
  const fetched = useResource(!known && id, (id, signal) =>
    answer(api.GET("/snapshots/{id}", { params: { path: { id } }, signal })),
  );
  return known ? { data: known, loading: false } : fetched;
}

export function select(snapshot: Snapshot, { replace = false } = {}) {
  keep(snapshot);
  go(amended({ file: undefined, line: undefined, step: undefined, frame: undefined }, snapshotLink(snapshot.id)), {
    replace,
  });
}

export function compare(snapshot: Snapshot, other: Snapshot) {
  keep(snapshot, other);
  go(amended({ vs: other.id, view: undefined, step: undefined }, snapshotLink(snapshot.id)));
}

type Setting = "column" | "filter";

/** Adds a column or a filter, takes it away if it is there, or puts another in its place. */
export function toggle(setting: Setting, item: string, replacement?: string) {
  const items = query.value.getAll(setting);
  const next = items.includes(item)
    ? items.flatMap((one) => (one === item ? (replacement ?? []) : one))
    : [...items, item];
  go(amended({ [setting]: next }), { replace: true });
}
