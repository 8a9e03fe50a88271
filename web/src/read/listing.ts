// The list that the address asks for: a search, filters, and the snapshot at which it is held.
import { useEffect, useRef } from "preact/hooks";
import type { Probe } from "../api/client";
import { amended, go, query } from "../routes";
import { Feed, isSnapshot, newest, type Search } from "./feed";

/** A search starts once typing has paused for this long. */
const typingMs = 200;

export function useListing(probe: Probe, everything: Feed) {
  const search: Search = { q: query.value.get("q")?.trim() || undefined, filter: query.value.getAll("filter") };
  const held = query.value.get("held") ?? undefined;
  const isSearch = !!(search.q || search.filter?.length);

  const listing = useRef<{ key: string; feed: Feed } | undefined>(undefined);
  const keyOf = (at: string | undefined) => JSON.stringify([search, at]);
  if (listing.current?.key !== keyOf(held)) {
    listing.current = { key: keyOf(held), feed: isSearch || held ? new Feed(probe.id, search, held) : everything };
  }
  const current = listing.current;
  const { feed } = current;

  useEffect(() => {
    if (feed === everything) return () => feed.hold(false);
    let stop: (() => void) | undefined;
    const timer = setTimeout(() => (stop = feed.start()), search.q ? typingMs : 0);
    return () => {
      clearTimeout(timer);
      stop?.();
    };
  }, [feed]);

  /** The rows that are here already serve, but for a list that never followed the probe. */
  function holdAt(id: string | undefined) {
    if (!feed.from) current.key = keyOf(id);
    go(amended({ held: id }), { replace: true });
  }

  return {
    feed,
    isSearch,
    isHeld: !!held,
    hold: () => holdAt(newest(feed.rows.value.filter(isSnapshot))?.id),
    release: () => holdAt(undefined),
    /** Turns to the list that starts at a snapshot. */
    turnTo: (id: string) => go(amended({ held: id }), { replace: true }),
  };
}
