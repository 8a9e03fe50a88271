// What runs and what is probed, kept current for as long as someone is signed in.
import { signal } from "@preact/signals";
import {
  answer,
  api,
  everyPage,
  type Patch,
  type Probe,
  type Service,
  type Spec,
  type StreamFrame,
} from "../api/client";
import { follow } from "../api/stream";
import { checkSession } from "./session";

export const services = signal<Service[] | undefined>(undefined);
export const probes = signal<ReadonlyMap<string, Probe> | undefined>(undefined);
export const connected = signal(true);
export const now = signal(Date.now());

/** Applies changes to the probes; undefined removes one. */
function update(changes: Iterable<[string, Probe | undefined]>) {
  const next = new Map(probes.peek());
  for (const [id, probe] of changes) {
    if (!probe) next.delete(id);
    else if (probe.revision >= (next.get(id)?.revision ?? 0)) next.set(id, probe);
  }
  probes.value = next;
}

function remember(probe: Probe): Probe {
  update([[probe.id, probe]]);
  return probe;
}

const at = (id: string) => ({ params: { path: { id } } });

export const fetchProbe = (id: string) => answer(api.GET("/probes/{id}", at(id))).then(remember);
export const createProbe = (body: Spec) => answer(api.POST("/probes", { body })).then(remember);
export const patchProbe = (id: string, body: Patch) =>
  answer(api.PATCH("/probes/{id}", { ...at(id), body })).then(remember);
export const removeProbe = (id: string) =>
  answer(api.DELETE("/probes/{id}", at(id))).then(() => update([[id, undefined]]));

export const isLive = (probe: Probe) => probe.state === "active" || probe.state === "pending";

// A failure shows as a lost connection, and the next tick tries again.
const ignore = () => {};

async function loadServices() {
  services.value = await everyPage((query) => api.GET("/services", { params: { query } }));
}

async function loadProbes() {
  const before = new Set(probes.peek()?.keys());
  const all = await everyPage((query) => api.GET("/probes", { params: { query } }));
  const placedSince = [...(probes.peek() ?? [])].filter(([id]) => !before.has(id));
  probes.value = new Map([...placedSince, ...all.map((probe) => [probe.id, probe] as const)]);
}

/** Starts following the fleet, and returns the function that stops. */
export function watchFleet() {
  const waiting = new Map<string, StreamFrame>();
  let stale = false;
  let ticks = 0;

  function applyFrames() {
    const changes: [string, Probe | undefined][] = [];
    for (const [id, { deleted, status }] of waiting) {
      const probe = probes.peek()?.get(id);
      if (deleted) changes.push([id, undefined]);
      else if (probe) changes.push([id, { ...probe, last_unevaluated: undefined, ...status }]);
      else stale = true;
    }
    waiting.clear();
    update(changes);
  }

  const stop = follow(
    { snapshots: "false" },
    (frame) => {
      connected.value = true;
      if (frame.type === "ready") loadProbes().catch(() => (stale = true));
      if (frame.type === "gap") stale = true;
      if (frame.type !== "status" || !frame.probe) return;
      if (waiting.size === 0) setTimeout(applyFrames, 100);
      waiting.set(frame.probe, frame);
    },
    () => {
      connected.value = false;
      checkSession();
    },
  );

  const timer = setInterval(() => {
    now.value = Date.now();
    if (document.hidden) return;
    ticks++;
    if (ticks % 5 === 0 || !services.peek()?.length) loadServices().catch(ignore);
    // Status frames do not carry other people's edits.
    if (stale || ticks % 30 === 0) loadProbes().then(() => (stale = false), ignore);
  }, 1000);
  loadServices().catch(ignore);

  return () => {
    stop();
    clearInterval(timer);
    services.value = probes.value = undefined;
  };
}
