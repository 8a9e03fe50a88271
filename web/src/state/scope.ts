// Which of a service's processes the workspace is about, and so where a probe placed from it goes.
import { computed, effect } from "@preact/signals";
import { caller, type Spec } from "../api/client";
import { carried, query, route } from "../routes";
import { probes, services } from "./fleet";

type Target = Spec["target"];
export type Scope = Pick<Target, "namespace" | "workload" | "pod" | "pod_labels" | "build">;

const names = ["namespace", "workload", "pod", "build"] as const;

/** The probe whose page is open. A snapshot's ID starts with its probe's. */
const openProbe = computed(() => probes.value?.get(route.value.probe ?? route.value.snapshot?.split("-")[0] ?? ""));

/** `build` alone says whose code is shown, so the address calls a target's build `only_build`. */
function inAddress(): Scope {
  const [namespace, workload, pod, build] = ["namespace", "workload", "pod", "only_build"].map(
    (name) => query.value.get(name) || undefined,
  );
  const labels = query.value.getAll("pod_label").map((pair) => pair.split(/=(.*)/s, 2));
  return { namespace, workload, pod, build, pod_labels: labels.length ? Object.fromEntries(labels) : undefined };
}

export const labelPairs = (labels: Scope["pod_labels"]) => Object.entries(labels ?? {}).map((pair) => pair.join("="));

/** A scope as the API's lists take it. */
export const asFilter = ({ pod_labels, ...named }: Scope) => ({ ...named, pod_label: labelPairs(pod_labels) });

export function asAddress(scope: Scope) {
  const { build, ...filter } = asFilter(scope);
  return { ...filter, only_build: build };
}

export function scopeOf({ namespace, workload, pod, pod_labels, build }: Target): Scope {
  return { namespace, workload, pod, pod_labels, build };
}

/** On a probe's page it is that probe's, so that a click beside one in staging never reaches production. */
const current = computed(() => ({
  service: route.value.service ?? openProbe.value?.target.service,
  scope: openProbe.value ? scopeOf(openProbe.value.target) : inAddress(),
}));

effect(() => {
  const { service, scope } = current.value;
  carried.value = { service, namespace: scope.namespace, all: asAddress(scope) };
});

/** The namespace that the address names, if the caller's token does not see it. Nothing is then known of what runs there. */
export const hiddenNamespace = computed(() => {
  const { namespace } = inAddress();
  return namespace && caller.value?.namespaces?.includes(namespace.toLowerCase()) === false ? namespace : undefined;
});

export function namespacesOf(service: string): string[] {
  const workloads = services.value?.find(({ name }) => name === service)?.workloads ?? [];
  return [...new Set(workloads.map(({ namespace }) => namespace))];
}

/** Of another service's scope only the namespace applies. A token that is limited to namespaces must name one. */
export function scopeIn(service: string): Scope {
  const here = current.value;
  const scope = (here.service ?? service) === service ? here.scope : { namespace: here.scope.namespace };
  const allowed = caller.value?.namespaces;
  return { ...scope, namespace: scope.namespace ?? (allowed && (namespacesOf(service)[0] ?? allowed[0])) };
}

export const targetIn = (service: string): Target => ({ service, ...scopeIn(service) });

/** Whether two targets are of one service, and may share a process. */
export function overlap(a: Target, b: Target): boolean {
  const agree = (x?: string, y?: string) => x === undefined || y === undefined || x === y;
  const digits = Math.min(a.build?.length ?? 0, b.build?.length ?? 0);
  const part = (target: Target, name: (typeof names)[number]) =>
    name === "build" ? target.build?.slice(0, digits) : target[name];
  return (
    a.service === b.service &&
    names.every((name) => agree(part(a, name), part(b, name))) &&
    Object.entries(a.pod_labels ?? {}).every(([key, value]) => agree(value, b.pod_labels?.[key]))
  );
}
