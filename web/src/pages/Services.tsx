import { useState } from "preact/hooks";
import type { Service } from "../api/client";
import { Catch } from "../edit/Catch";
import { Outline } from "../find/Outline";
import { shortcut } from "../find/Palette";
import { count, plural, shortBuild } from "../format";
import { amended, go, query, serviceLink } from "../routes";
import { services } from "../state/fleet";
import { mayProbe } from "../state/session";
import { Empty } from "../ui/Notice";
import { useTitle } from "../ui/title";
import { Namespaces, namespacesIn, workloadRows } from "./Namespaces";
import { Choice } from "./ScopeBar";
import { StartAgent, tokenServices } from "./StartAgent";

/** With no more services than this, each one's functions are listed at once. */
const few = 2;

const processesInPods = ({ workloads = [] }: Service) => workloads.reduce((sum, one) => sum + one.processes, 0);
const runsOutsidePods = (service: Service) => service.processes > processesInPods(service);

export function Services() {
  const [search, setSearch] = useState("");
  useTitle("Services");
  const all = services.value;
  if (!all) return null;
  if (all.length === 0) {
    return (
      <Empty title={`No agent reports ${tokenServices() ?? "a service"}`}>
        <StartAgent />
        <p>
          Already started? See <a href="/agents">what the agents report</a>.
        </p>
      </Empty>
    );
  }
  const namespace = query.value.get("namespace") || undefined;
  const words = search.toLowerCase().split(/\s+/);
  const found = (...names: string[]) => words.every((word) => names.join("/").toLowerCase().includes(word));
  const inPods = workloadRows(all);
  const rows = inPods.filter(
    (row) => row.namespace === (namespace ?? row.namespace) && found(row.namespace, row.service, row.name),
  );
  const shown = all.filter((service) => !namespace && runsOutsidePods(service) && found(service.name));
  return (
    <div class="page">
      <div class="page-head">
        <div>
          <h1>Services</h1>
          <p class="muted">
            Pick a function{mayProbe.value && " to probe"}, or press <kbd>{shortcut}</kbd> and type a name or paste a
            stack frame.
          </p>
        </div>
        {(all.length > few || inPods.length > 0 || namespace) && (
          <div class="service-filters">
            {(inPods.length > 0 || namespace) && (
              <Choice
                label="Namespace"
                all="All namespaces"
                names={namespacesIn(inPods)}
                chosen={namespace}
                onChoose={(name) => go(amended({ namespace: name }), { replace: true })}
              />
            )}
            <input
              type="search"
              aria-label="Filter services"
              placeholder="Filter"
              value={search}
              onInput={(event) => setSearch(event.currentTarget.value)}
            />
          </div>
        )}
      </div>
      <Namespaces rows={rows} />
      {inPods.length > 0 && shown.length > 0 && <h2>Also outside pods</h2>}
      {shown.map((service) => (
        <Card key={service.name} service={service} open={shown.length + rows.length <= few} />
      ))}
      {shown.length + rows.length === 0 && (
        <Empty
          title={`No service${namespace ? ` in ${namespace}` : ""} ${search.trim() ? "has that name" : "is listed"}`}
        >
          Clear the {namespace ? "filters" : "filter"} to see them all.
        </Empty>
      )}
    </div>
  );
}

function Card({ service, open }: { service: Service; open: boolean }) {
  const { name, hosts, builds } = service;
  return (
    <section class="card" aria-label={name}>
      <div class="card-head">
        <h2>
          <a href={serviceLink(name)}>{name}</a>
        </h2>
        <span class="muted grow" title={hosts.join(", ")}>
          {plural(service.processes, "process", "processes")} on{" "}
          {hosts.length > 2 ? plural(hosts.length, "host") : hosts.join(" and ")}
          {processesInPods(service) > 0 && `, ${count(processesInPods(service))} of them in pods`}
        </span>
        {mayProbe.value && <a href={serviceLink(name, { view: "goroutines" })}>Goroutines</a>}
        {builds.map(({ build, go_version, debug_info }) => (
          <a key={build} class="tag mono" href={serviceLink(name, { build })}>
            {shortBuild(build)} · {go_version}
            {!debug_info && " · stripped"}
          </a>
        ))}
        <Catch service={name} />
      </div>
      {open && builds[0] && <Outline service={name} build={builds[0].build} />}
    </section>
  );
}
