// What runs and what is probed, kept current for as long as someone is signed in.
import { computed, signal } from "@preact/signals";
import {
  answer,
  api,
  asProblem,
  everyPage,
  type Patch,
  type Probe,
  type Service,
  type Spec,
  type StreamFrame,
} from "../api/client";
import { follow } from "../api/stream";
import { streaming } from "./connection";
import { checkSession } from "./session";

export const services = signal<Service[] | undefined>(undefined);

const known = signal<ReadonlyMap<string, Probe> | undefined>(undefined);

/** The probes that the user has removed and may still bring back, as they were. */
export const leaving = signal<ReadonlyMap<string, Probe>>(new Map());

export const probes = computed((): ReadonlyMap<string, Probe> | undefined =>
  known.value && leaving.value.size ? new Map([...known.value].filter(([id]) => !leaving.value.has(id))) : known.value,
);

/** An answer that was on its way must not bring one of these back. */
const removed = new Set<string>();

/** Applies changes to the probes; undefined removes one. */
function update(changes: Iterable<[string, Probe | undefined]>) {
  const next = new Map(known.peek());
  for (const [id, probe] of changes) {
    if (!probe) removed.add(id);
    if (!probe || removed.has(id)) next.delete(id);
    else if (probe.revision >= (next.get(id)?.revision ?? 0)) next.set(id, probe);
  }
  known.value = next;
}

function remember(probe: Probe): Probe {
  update([[probe.id, probe]]);
  return probe;
}

const at = (id: string) => ({ params: { path: { id } } });

export const fetchProbe = (id: string) => answer(api.GET("/probes/{id}", at(id))).then(remember);
export const createProbe = (body: Spec) => answer(api.POST("/probes", { body })).then(remember);

export const patchProbe = (id: string, body: Patch, if_revision?: number) =>
  answer(api.PATCH("/probes/{id}", { params: { path: { id }, query: { if_revision } }, body })).then(remember);

const mostTries = 3;

/** Makes an edit that depends on what the probe has. If someone else's comes first, `change` is asked again. */
export async function editProbe(probe: Probe, change: (current: Probe) => Patch): Promise<Probe> {
  for (let tries = 1, current = probe; ; tries++, current = await fetchProbe(probe.id)) {
    const patch = change(current);
    try {
      return await patchProbe(probe.id, patch, current.revision);
    } catch (error) {
      if (asProblem(error).code !== "conflict" || tries === mostTries) throw error;
    }
  }
}

/** Goes through even if the page is closed meanwhile. */
export async function deleteProbe(id: string) {
  await answer(api.DELETE("/probes/{id}", { ...at(id), keepalive: true })).catch((error) => {
    if (asProblem(error).status !== 404) throw error;
  });
  update([[id, undefined]]);
}

/** Whether a probe sees its calls end, and so has their results and durations. */
export const seesEnds = ({ file, on, at, allow }: Spec) =>
  !file && !on && at !== "entry" && !allow?.includes("inlined");

export const isLive = (probe: Probe) => probe.state === "active" || probe.state === "pending";

/** A probe that has failed is still tried in each new process. */
export const isPausable = (probe: Probe) => isLive(probe) || probe.state === "failed";

// A failure shows as a lost connection, and the next tick tries again.
const ignore = () => {};

async function loadServices() {
  services.value = await everyPage((query) => api.GET("/services", { params: { query } }));
}

async function loadProbes() {
  const before = [...(known.peek()?.keys() ?? [])];
  const all = await everyPage((query) => api.GET("/probes", { params: { query } }));
  const listed = new Map(all.map((probe) => [probe.id, probe]));
  update([...before.filter((id) => !listed.has(id)).map((id): [string, undefined] => [id, undefined]), ...listed]);
}

/** What a status leaves out when it has nothing to say. */
const unsaid = { last_unevaluated: undefined, hosts_gone: undefined };

/** Starts following the fleet, and returns the function that stops. */
export function watchFleet() {
  const waiting = new Map<string, StreamFrame>();
  let stale = false;
  let ticks = 0;

  function applyFrames() {
    const changes: [string, Probe | undefined][] = [];
    for (const [id, { deleted, status, revision = 0, expires_at }] of waiting) {
      const probe = known.peek()?.get(id);
      if (deleted) changes.push([id, undefined]);
      // The counts of someone else's edit must not stand beside the old condition.
      else if (!probe || revision > probe.revision) stale = true;
      else if (revision === probe.revision)
        changes.push([id, { ...probe, ...unsaid, ...status, expires_at: expires_at ?? probe.expires_at }]);
    }
    waiting.clear();
    if (known.peek()) update(changes);
  }

  function refresh() {
    stale = false;
    loadProbes().catch(() => (stale = true));
  }

  const stop = follow(
    [["snapshots", "false"]],
    (frame) => {
      streaming.value = true;
      if (frame.type === "ready") refresh();
      if (frame.type === "gap") stale = true;
      if (frame.type !== "status" || !frame.probe) return;
      if (waiting.size === 0) setTimeout(applyFrames, 100);
      waiting.set(frame.probe, frame);
    },
    () => {
      streaming.value = false;
      checkSession();
    },
  );

  const timer = setInterval(() => {
    if (document.hidden) return;
    ticks++;
    if (ticks % 5 === 0 || !services.peek()?.length) loadServices().catch(ignore);
    // A process that comes or goes can change a diagnosis without a frame.
    if (stale || ticks % 30 === 0) refresh();
  }, 1000);
  loadServices().catch(ignore);

  return () => {
    stop();
    clearInterval(timer);
    removed.clear();
    services.value = known.value = undefined;
  };
}
