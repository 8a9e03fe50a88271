// Whether what the page shows is current. A server that hangs closes no socket, so it is asked.
import { computed, signal } from "@preact/signals";
import { answer, api, type Caller, caller } from "../api/client";
import { reconnectStreams } from "../api/stream";

const askEvery = 2000;
const patience = 5000;

/** The Date header has whole seconds and takes a while to arrive, so a smaller difference means nothing. */
const leastSkew = 10_000;

export const streaming = signal(true);
const answering = signal(true);
const skew = signal(0);

export const connected = computed(() => streaming.value && answering.value);

/** When the server was last known to be there. */
export const heardAt = signal(Date.now());

/** The browser's clock, once a second. */
export const now = signal(Date.now());

/** The server's clock, by which probes expire. */
export const serverNow = computed(() => now.value + skew.value);

const identity = ({ name, role, services, namespaces }: Caller) => JSON.stringify([name, role, services, namespaces]);

async function ask() {
  const request = api.GET("/session", { signal: AbortSignal.timeout(patience) });
  const who = await answer(request);
  // Tabs share one cookie, so a sign-in in another changes who this one acts as, and what it may show.
  if (caller.value && identity(who) !== identity(caller.value)) location.reload();
  const ahead = Date.parse((await request).response.headers.get("date") ?? "") - Date.now();
  skew.value = Math.abs(ahead) > leastSkew ? ahead : 0;
}

/** Starts the clock and the questions, and returns the function that stops them. */
export function watchConnection() {
  let stopped = false;
  const clock = setInterval(() => (now.value = Date.now()), 1000);
  const run = async () => {
    if (stopped) return;
    try {
      await ask();
      // The sockets may have died unnoticed in the silence.
      if (!answering.value) reconnectStreams();
      answering.value = true;
      if (streaming.value) heardAt.value = Date.now();
    } catch {
      answering.value = false;
    }
    setTimeout(run, askEvery);
  };
  run();
  return () => {
    stopped = true;
    clearInterval(clock);
  };
}
