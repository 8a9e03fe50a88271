// The address bar holds all that a link should bring back. web.go serves the same paths.
import { computed, signal } from "@preact/signals";

const url = signal(new URL(location.href));

export const query = computed(() => url.value.searchParams);

interface Route {
  page: "services" | "probes" | "agents" | "audit" | "tokens" | "command" | "workspace" | "unknown";
  service?: string;
  probe?: string;
  snapshot?: string;
}

const lists = ["probes", "agents", "audit", "tokens"] as const;

export const route = computed((): Route => {
  const [, section, name, extra] = url.value.pathname.split("/");
  if (!section) return { page: "services" };
  if (!name) return { page: lists.find((list) => list === section) ?? "unknown" };
  if (url.value.pathname === "/login/command") return { page: "command" };
  let id: string;
  try {
    id = decodeURIComponent(name);
  } catch {
    return { page: "unknown" };
  }
  if (!extra && section === "services") return { page: "workspace", service: id };
  if (!extra && section === "probes") return { page: "workspace", probe: id };
  if (!extra && section === "snapshots") return { page: "workspace", snapshot: id };
  return { page: "unknown" };
});

type Changes = Record<string, string | number | string[] | undefined>;

function link(path: string, changes: Changes, base?: URLSearchParams): string {
  const params = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) {
    params.delete(name);
    for (const one of [value ?? []].flat()) if (one !== "") params.append(name, String(one));
  }
  return params.size ? `${path}?${params}` : path;
}

/** What links keep of the present scope: all of it to the same service, else its namespace. state/scope.ts sets it. */
export const carried = signal<{ service?: string; namespace?: string; all: Changes }>({ all: {} });

export function serviceLink(service: string, at: Changes = {}) {
  const { service: from = service, namespace, all } = carried.value;
  return link(`/services/${encodeURIComponent(service)}`, { ...(from === service ? all : { namespace }), ...at });
}

export const probeLink = (id: string, at: Changes = {}) => link(`/probes/${encodeURIComponent(id)}`, at);
export const snapshotLink = (id: string) => `/snapshots/${encodeURIComponent(id)}`;

/** The present address with some of its query changed, and perhaps another path. */
export const amended = (changes: Changes, path = url.value.pathname) => link(path, changes, query.value);

/** Set when the last move was to read code, which then takes the focus in place of a form. Each move has its own. */
export const toSource = signal<symbol | undefined>(undefined);

export function go(to: string, { replace = false, source = false } = {}) {
  toSource.value = source ? Symbol() : undefined;
  const same = new URL(to, location.href).href === location.href;
  history[replace || same ? "replaceState" : "pushState"](null, "", to);
  url.value = new URL(location.href);
}

/** Makes plain links and the back button move within the page. */
export function followLinks() {
  addEventListener("popstate", () => {
    url.value = new URL(location.href);
  });
  addEventListener("click", (event) => {
    const to = (event.target as Element).closest("a")?.getAttribute("href");
    if (!to?.startsWith("/") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  });
}
