import { signal } from "@preact/signals";
import { answer, api, asProblem, type Snapshot, type StreamFrame } from "../api/client";
import { follow } from "../api/stream";

/** Stands where snapshots may be missing from the list. They are stored all the same. */
interface Gap {
  id: string;
  gap: string;
}

export type Row = Snapshot | Gap;

export const isSnapshot = (row: Row): row is Snapshot => !("gap" in row);

/** Which snapshots are wanted. The server picks them, from all that it has stored and from those that arrive. */
export interface Search {
  q?: string;
  filter?: string[];
}

/** Where a page of snapshots starts: after an earlier page, or at a snapshot. */
type Start = { cursor?: string; from?: string };

/** The page holds this many rows, or this much of their JSON; older ones stay on the server. */
const mostRows = 5000;
const mostBytes = 64e6;
const pageSize = 200;
const drawEvery = 100;

/** One probe's snapshots, newest first: those stored, then those that arrive. */
export class Feed {
  readonly rows = signal<Row[]>([]);
  /** One to show until the user picks: the first seen of the latest revision. */
  readonly sample = signal<Snapshot | undefined>(undefined);
  readonly loaded = signal(false);
  /** Whether stored snapshots are being fetched. */
  readonly busy = signal(false);
  readonly problem = signal("");
  /** Where the stored snapshots go on, if they do. */
  readonly older = signal<Start | undefined>(undefined);
  /** How many have arrived and wait, while the list is held. */
  readonly behind = signal(0);
  /** How many stored snapshots a search has gone through, and how many of them lacked a value that it compares. */
  readonly searched = signal({ searched: 0, undecided: 0 });

  /** The oldest first. */
  private waiting: Row[] = [];
  private listed = new Set<string>();
  private room = mostRows;
  private held = false;
  private arrived = 0;
  private unshown = 0;
  private fetches = 0;
  private gaps = 0;
  private live = false;
  private timer: number | undefined;
  private readonly ended = new AbortController();

  /** With `from`, the list starts at that snapshot, and none that arrive are added. */
  constructor(
    private readonly probe: string,
    readonly search: Search = {},
    readonly from?: string,
  ) {}

  /** Follows the probe until the returned function is called. */
  start() {
    const { q = "", filter = [] } = this.search;
    const query = [["probe", this.probe], ["q", q], ...filter.map((one) => ["filter", one])];
    if (this.from) {
      this.sync();
    } else {
      const stop = follow(
        query,
        (frame) => this.receive(frame),
        () => this.explainLoss(),
      );
      this.ended.signal.addEventListener("abort", stop);
    }
    return () => this.ended.abort();
  }

  get isFull() {
    return this.rows.value.length >= this.room;
  }

  /** Keeps what arrives out of the list, or lets it in. */
  hold(held: boolean) {
    this.held = held;
    if (!held) this.flush();
  }

  /** Adds a page of older rows or, with `until`, all back to that time. */
  loadOlder(until?: string) {
    const wanted = this.rows.value.length + pageSize;
    return this.fetching(() => this.extend(() => (until ? this.reaches(until) : this.rows.value.length >= wanted)));
  }

  /** Reads again all that the list spans, which closes every gap. */
  fillGaps() {
    const snapshots = this.rows.value.filter(isSnapshot);
    const [top, end] = [newest(snapshots), snapshots.at(-1)];
    const startsWithGap = this.rows.value[0] !== snapshots[0];
    return this.fetching(async () => {
      const rows: Snapshot[] = [];
      let start: Start | undefined = { from: this.from ?? (this.held && !startsWithGap ? top?.id : undefined) };
      do {
        const page = await this.page(start);
        rows.push(...page.items);
        start = page.next ? { cursor: page.next } : undefined;
      } while (start && end && rows.length < this.room && !rows.some(({ id }) => id === end.id));
      this.listed.clear();
      this.older.value = start;
      this.show(this.unlisted(rows));
    });
  }

  private reaches(time: string) {
    const last = this.rows.value.findLast(isSnapshot);
    return !!last && Date.parse(last.time) < Date.parse(time);
  }

  /** A search may have to go through many pages before it has found enough. */
  private async extend(enough: () => boolean) {
    while (this.older.value && !this.isFull && !enough()) {
      const page = await this.page(this.older.value);
      this.count(page);
      this.older.value = page.next ? { cursor: page.next } : undefined;
      this.show([...this.rows.value, ...this.unlisted(page.items)]);
    }
  }

  private count({ searched = 0, undecided = 0 }) {
    const before = this.searched.value;
    this.searched.value = { searched: before.searched + searched, undecided: before.undecided + undecided };
  }

  /** A browser hides why a WebSocket was refused. The same request without the upgrade is told. */
  private async explainLoss() {
    this.live = false;
    if (!this.loaded.value && this.fetches === 0) await this.sync();
    if (this.ended.signal.aborted) return;
    const asked = api.GET("/stream", { params: { query: { probe: this.probe } } });
    const refusal = await answer(asked).then(() => undefined, asProblem);
    if (this.live || !(refusal?.code === "too_many" || refusal?.code === "store_unavailable")) return;
    this.problem.value = `New snapshots are not shown as they arrive: ${refusal.message}`;
  }

  private receive(frame: StreamFrame) {
    this.live = true;
    if (frame.type === "ready") this.sync();
    if (frame.type === "gap" && !this.waiting.some((row) => !isSnapshot(row))) {
      this.waiting.push(this.gap("Snapshots came faster than this page could take them"));
    }
    if (frame.snapshot) {
      if (this.arrived++ % 500 === 0)
        this.room = Math.min(mostRows, Math.ceil(mostBytes / JSON.stringify(frame).length));
      this.offer(frame.snapshot);
      this.waiting.push(frame.snapshot);
      this.unshown++;
      // A hidden tab's timers may wait a minute, and a list be held for longer.
      if (this.waiting.length > 2 * this.room) this.waiting.splice(0, this.room);
    }
    this.timer ??= setTimeout(() => this.flush(), drawEvery);
  }

  /** Fetches what was stored while the stream was not open. */
  private sync() {
    const last = this.waiting.findLast(isSnapshot) ?? this.rows.value.find(isSnapshot);
    const before = this.waiting.length;
    const missed = (...rows: Row[]) => this.waiting.splice(before, 0, ...rows);
    const away = () => this.gap("Snapshots may be missing from while this page was disconnected");
    return this.fetching(async () => {
      const page = await this.page({ from: this.from }).catch((error) => {
        if (last) missed(away());
        throw error;
      });
      if (last) {
        const joins = !page.next || page.items.some(({ id }) => id === last.id);
        const waiting = new Set(this.waiting.map(({ id }) => id));
        const fresh = page.items.filter(({ id }) => !this.listed.has(id) && !waiting.has(id));
        this.unshown += fresh.length;
        missed(...(joins ? [] : [away()]), ...fresh.reverse());
        return;
      }
      this.searched.value = { searched: 0, undecided: 0 };
      this.count(page);
      this.older.value = page.next ? { cursor: page.next } : undefined;
      this.show(this.unlisted(page.items));
      await this.extend(() => this.rows.value.length >= pageSize / 2);
    });
  }

  /** Live frames wait meanwhile, to stay on top. */
  private async fetching(fetch: () => Promise<void>) {
    this.busy.value = ++this.fetches > 0;
    try {
      await fetch();
      this.problem.value = "";
    } catch (error) {
      const problem = asProblem(error);
      this.problem.value = problem.message;
      if (problem.status === 422) this.ended.abort();
    }
    this.loaded.value = true;
    this.busy.value = --this.fetches > 0;
    this.flush();
  }

  private flush() {
    this.timer = undefined;
    const waits = this.fetches > 0 || (this.held && this.rows.value.length > 0);
    if (!waits && this.waiting.length > 0) {
      this.show([...this.unlisted(this.waiting.reverse()), ...this.rows.value]);
      this.waiting = [];
    }
    if (!waits) this.unshown = 0;
    this.behind.value = this.unshown;
  }

  private show(rows: Row[]) {
    const dropped = rows.splice(this.room);
    for (const row of dropped) this.listed.delete(row.id);
    const next = dropped.find(isSnapshot);
    if (next) this.older.value = { from: next.id };
    this.rows.value = rows;
    this.offer(rows.find(isSnapshot));
  }

  private offer(snapshot: Snapshot | undefined) {
    if (snapshot && snapshot.revision > (this.sample.value?.revision ?? 0)) this.sample.value = snapshot;
  }

  private unlisted(rows: Row[]): Row[] {
    return rows.filter((row) => !this.listed.has(row.id) && this.listed.add(row.id));
  }

  private gap(why: string): Gap {
    return { id: `gap-${this.gaps++}`, gap: why };
  }

  private page(start: Start) {
    const params = { path: { id: this.probe }, query: { ...this.search, ...start, limit: pageSize } };
    return answer(api.GET("/probes/{id}/snapshots", { params, signal: this.ended.signal }));
  }
}

/** The list is in the order of arrival, in which a long call comes after those that began later. */
export const newest = (snapshots: Snapshot[]) =>
  snapshots.reduce<Snapshot | undefined>(
    (best, one) => (best && Date.parse(best.time) >= Date.parse(one.time) ? best : one),
    undefined,
  );
