// Where the reader is in a recording. It is in the address, so a link opens at the same step.
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Snapshot } from "../api/client";
import { keep, useSnapshot } from "../read/selection";
import { amended, go, query, route, snapshotLink } from "../routes";
import { type Row, sideBySide } from "./parting";
import { type Stop, type Walk, walkOf } from "./walk";

export interface Cursor {
  snapshot: Snapshot;
  walk: Walk;
  /** Undefined in a recording that has no steps. */
  stop?: Stop;
  moveTo: (stop: Stop | undefined) => void;
  /** The other recording, while two are compared. */
  against?: { snapshot: Snapshot; rows: Row[]; parts: number };
}

/** Browsers ignore an address that changes as fast as a held key repeats. */
const settleMs = 250;

export function useCursor(snapshot: Snapshot | undefined): Cursor | undefined {
  const walk = useMemo(() => snapshot?.steps && walkOf(snapshot), [snapshot]);
  const other = useSnapshot((walk && query.value.get("vs")) ?? undefined).data;
  const against = useMemo(
    () => walk && other?.steps && { snapshot: other, ...sideBySide(walk, walkOf(other)) },
    [walk, other],
  );
  const inAddress = query.value.get("step");
  const [moved, setMoved] = useState<Stop>();
  const pending = moved && walk?.stops[moved.index] === moved ? moved : undefined;
  useEffect(() => {
    if (!pending) return;
    const timer = setTimeout(() => {
      go(amended({ step: pending.index + 1 }), { replace: true });
      // An effect is cleaned up after the next paint, so this can run after a later move.
      setMoved((latest) => (latest === pending ? undefined : latest));
    }, settleMs);
    return () => clearTimeout(timer);
  }, [pending]);
  if (!snapshot || !walk) return undefined;

  function moveTo(stop: Stop | undefined) {
    if (!snapshot || !stop) return;
    // A newer recording must not take the place of the one that is being read.
    if (!route.peek().snapshot || query.peek().has("file")) {
      keep(snapshot);
      go(amended({ file: undefined, line: undefined }, snapshotLink(snapshot.id)));
    }
    setMoved(stop);
  }
  const stop = pending ?? walk.stops[Number(inAddress) - 1] ?? against?.rows[against.parts]?.left ?? walk.stops[0];
  return { snapshot, walk, stop, moveTo, against };
}
