import { signal } from "@preact/signals";
import { answer, api, asProblem, type Snapshot, type StreamFrame } from "../api/client";
import { follow } from "../api/stream";

/** Stands where snapshots are missing from the list. They are stored all the same. */
export interface Gap {
  id: string;
  gap: string;
}

export type Row = Snapshot | Gap;

export const isSnapshot = (row: Row): row is Snapshot => !("gap" in row);

/** The page holds this many rows, or this much of their JSON; older ones stay on the server. */
export const mostRows = 5000;
const mostBytes = 64e6;
const pageSize = 200;
const drawEvery = 100;

/** One probe's snapshots, newest first: those stored, then those that arrive. */
export class Feed {
  readonly rows = signal<Row[]>([]);
  /** One to show until the user picks: the first seen of the latest revision. */
  readonly sample = signal<Snapshot | undefined>(undefined);
  readonly loaded = signal(false);
  readonly problem = signal("");
  /** Where the stored snapshots go on, while the list still ends there. */
  readonly older = signal<string | undefined>(undefined);
  /** How many snapshots have arrived live. */
  arrived = 0;

  private waiting: Row[] = [];
  private held = new Set<string>();
  private room = mostRows;
  private syncs = 0;
  private gaps = 0;
  private live = false;
  private timer: number | undefined;

  constructor(private readonly probe: string) {}

  /** Follows the probe until the returned function is called. */
  start() {
    return follow(
      { probe: this.probe },
      (frame) => this.receive(frame),
      () => this.explainLoss(),
    );
  }

  /** Starts again from what is stored, which closes every gap. */
  reload() {
    this.held.clear();
    this.waiting = [];
    return this.sync(true);
  }

  async loadOlder() {
    const page = await this.page(this.older.value);
    this.older.value = page.next;
    this.show([...this.rows.value, ...this.unseen(page.items)]);
  }

  /** A browser hides why a WebSocket was refused. The same request without the upgrade is told. */
  private async explainLoss() {
    this.live = false;
    const asked = api.GET("/stream", { params: { query: { probe: this.probe } } });
    const refusal = await answer(asked).then(() => undefined, asProblem);
    if (this.live || !(refusal?.code === "too_many" || refusal?.code === "store_unavailable")) return;
    if (!this.loaded.value) await this.sync(true);
    if (!this.live) this.problem.value = `New snapshots are not shown as they arrive: ${refusal.message}`;
  }

  private receive(frame: StreamFrame) {
    this.live = true;
    if (frame.type === "ready") this.sync(!this.loaded.value);
    if (frame.type === "gap" && !this.waiting.some((row) => !isSnapshot(row))) {
      this.waiting.push(this.gap("Snapshots came faster than this page could take them"));
    }
    if (frame.snapshot) {
      if (this.arrived++ % 500 === 0)
        this.room = Math.min(mostRows, Math.ceil(mostBytes / JSON.stringify(frame).length));
      this.waiting.push(frame.snapshot);
      // A hidden tab's timers may wait a minute.
      if (this.waiting.length > 2 * this.room) this.waiting.splice(0, this.room);
    }
    this.timer ??= setTimeout(() => this.flush(), drawEvery);
  }

  /** Fetches what was stored while the stream was not open. Live frames wait meanwhile, to stay on top. */
  private async sync(afresh: boolean) {
    this.syncs++;
    const old = afresh ? [] : this.rows.value;
    const away = () => this.gap("Snapshots from while this page was disconnected");
    try {
      const page = await this.page();
      const missed = this.unseen(page.items);
      const joins = old.length === 0 || !page.next || missed.length < page.items.length;
      if (old.length === 0) this.older.value = page.next;
      this.show([...missed, ...(joins ? [] : [away()]), ...old]);
      this.problem.value = "";
    } catch (error) {
      this.problem.value = asProblem(error).message;
      this.show([away(), ...old]);
    }
    this.loaded.value = true;
    this.syncs--;
    this.flush();
  }

  private flush() {
    this.timer = undefined;
    if (this.syncs > 0 || this.waiting.length === 0) return;
    this.show([...this.unseen(this.waiting.reverse()), ...this.rows.value]);
    this.waiting = [];
  }

  private show(rows: Row[]) {
    for (const row of rows.splice(this.room)) {
      this.held.delete(row.id);
      this.older.value = undefined;
    }
    this.rows.value = rows;
    const newest = rows.find(isSnapshot);
    if (newest && newest.revision > (this.sample.value?.revision ?? 0)) this.sample.value = newest;
  }

  private unseen(rows: Row[]): Row[] {
    return rows.filter((row) => !this.held.has(row.id) && this.held.add(row.id));
  }

  private gap(why: string): Gap {
    return { id: `gap-${this.gaps++}`, gap: why };
  }

  private page(cursor?: string) {
    return answer(
      api.GET("/probes/{id}/snapshots", { params: { path: { id: this.probe }, query: { limit: pageSize, cursor } } }),
    );
  }
}
