// What the two kinds of look have in common on the screen.
import type { ComponentChildren } from "preact";
import { api, everyPage, type Look } from "../api/client";
import { useResource } from "../api/resource";
import { inFormWords } from "../edit/words";
import { timeOfDay, visible } from "../format";
import { ScopeBar } from "../pages/ScopeBar";
import { amended, go, query, serviceLink } from "../routes";
import { services } from "../state/fleet";
import { asFilter, scopeIn } from "../state/scope";
import { mayProbe } from "../state/session";
import { Empty, Notice } from "../ui/Notice";
import { processKey, processLabel } from "./groups";
import type { Looks } from "./looks";

/** The ways to see a service. A viewer has only its code. */
export function Views({ service }: { service: string }) {
  if (!mayProbe.value) return null;
  const current = query.value.get("view") ?? "";
  const process = query.value.get("process") ?? undefined;
  return (
    <nav class="views" aria-label="Views of the service">
      {Object.entries({ "": "Code", goroutines: "Goroutines", variables: "Variables" }).map(([view, label]) => (
        <a
          key={view}
          href={serviceLink(service, { view, process: view && process })}
          aria-current={view === current ? "page" : undefined}
        >
          {label}
        </a>
      ))}
    </nav>
  );
}

export function ReadOnly() {
  return (
    <Empty title="Your role only reads what probes have captured">
      Reading a running process needs the prober role. Ask an admin for it.
    </Empty>
  );
}

interface Props {
  service: string;
  looks: Looks<Look>;
  /** Undefined while there is nothing to ask. */
  onLook?: () => void;
  children?: ComponentChildren;
}

/** The service's name, the choice of processes, and why an answer lacks any. */
export function Head({ service, looks: { now, problem, loading }, onLook, children }: Props) {
  const processes = useResource(
    { service, ...asFilter(scopeIn(service)) },
    (filter, signal) =>
      everyPage((page) => api.GET("/processes", { params: { query: { ...page, ...filter } }, signal })),
    { every: 10_000 },
  );
  const listed = services.value?.find(({ name }) => name === service);
  const chosen = query.value.get("process") ?? "";
  const keys = processes.data?.map(processKey) ?? [];
  const missing = new Map<string, string[]>();
  for (const one of now?.missing ?? [])
    missing.set(one.reason, [...(missing.get(one.reason) ?? []), processLabel(one)]);
  return (
    <>
      <div class="bar">
        <h1 class="grow clip">
          <a href={serviceLink(service)}>{service}</a>
        </h1>
        {(keys.length > 1 || chosen) && (
          <select
            aria-label="Process"
            value={chosen}
            onChange={(event) => go(amended({ process: event.currentTarget.value }))}
          >
            <option value="">All processes</option>
            {chosen && !keys.includes(chosen) && <option value={chosen}>{chosen}</option>}
            {processes.data?.map((process) => (
              <option key={processKey(process)} value={processKey(process)}>
                {processLabel(process)}
              </option>
            ))}
          </select>
        )}
      </div>
      <Views service={service} />
      {listed && <ScopeBar service={listed} />}
      <div class="bar">
        <button type="button" class="primary" disabled={!onLook} aria-busy={loading} onClick={onLook}>
          Look again
        </button>
        <span class="muted grow clip" role="status">
          {loading ? "Reading…" : now && `as of ${timeOfDay(now.time).slice(0, 8)}`}
        </span>
        <label class="check muted" title="Follow 6 pointers, and show 1,000 elements and 4,096 bytes of text">
          <input
            type="checkbox"
            checked={query.value.has("more")}
            onChange={(event) => go(amended({ more: event.currentTarget.checked ? 1 : undefined }))}
          />
          Higher limits
        </label>
        {children}
      </div>
      {problem && <Notice tone="bad">{inFormWords(problem.message)}</Notice>}
      {now?.warnings.map(({ reason }) => (
        <Notice key={reason}>{reason}</Notice>
      ))}
      {[...missing].slice(0, 5).map(([reason, list]) => (
        <Notice key={reason}>
          No answer from {some(list)}: {visible(reason)}
        </Notice>
      ))}
    </>
  );
}

export const some = (names: string[], most = 4) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
