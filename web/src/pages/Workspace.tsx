// One page for a service, a probe and a snapshot, so that the code stays put while the panel beside it changes.
import { useEffect, useMemo, useRef } from "preact/hooks";
import { answer, api, caller, everyPage, type Service } from "../api/client";
import { useResource } from "../api/resource";
import { placeName } from "../format";
import { Goroutines } from "../look/Goroutines";
import { ReadOnly } from "../look/Head";
import { Variables } from "../look/Variables";
import { Detail } from "../read/Detail";
import { Feed } from "../read/feed";
import { useSnapshot } from "../read/selection";
import { query, route } from "../routes";
import { SourcePane } from "../source/SourcePane";
import { fetchProbe, leaving, probes, services } from "../state/fleet";
import { asFilter, scopeIn } from "../state/scope";
import { mayProbe } from "../state/session";
import { useCursor } from "../step/cursor";
import { Empty } from "../ui/Notice";
import { useTitle } from "../ui/title";
import { ProbePanel } from "./ProbePanel";
import { Processes } from "./Processes";
import { ServicePanel } from "./ServicePanel";

async function loadInstances(id: string, signal: AbortSignal) {
  const [instances] = await Promise.all([
    everyPage((page) => api.GET("/probes/{id}/instances", { params: { path: { id }, query: page }, signal })),
    fetchProbe(id),
  ]);
  return instances;
}

async function findFunction({ build, name }: { build: string; name: string }, signal: AbortSignal) {
  const params = { path: { build }, query: { q: name, limit: 20 } };
  const { items } = await answer(api.GET("/builds/{build}/functions", { params, signal }));
  // A link that someone wrote may spell it short, as a probe may: Cart.Add.
  const steps = (symbol: string) => `.${symbol}`.replace(/[()*]/g, "").replaceAll("/", ".");
  const short = items.filter((item) => steps(item.name).endsWith(steps(name)));
  const exact = items.find((item) => item.name === name || item.name.startsWith(`${name}[`));
  return exact ?? (short.length === 1 ? short[0] : undefined);
}

/** The builds that run in the scope, since staging seldom runs what production does. Undefined while they load. */
function useBuilds(service: Service | undefined): Service["builds"] | undefined {
  const { build: _, ...scope } = service ? scopeIn(service.name) : {};
  const narrowed = service && Object.values(scope).some(Boolean) && { service: service.name, ...asFilter(scope) };
  const { data, problem } = useResource(
    narrowed,
    (query, signal) => answer(api.GET("/services", { params: { query }, signal })),
    { every: 5000 },
  );
  return narrowed && !problem ? data && (data.items[0]?.builds ?? []) : service?.builds;
}

export function Workspace() {
  const param = (name: string) => query.value.get(name) ?? undefined;
  const linked = useSnapshot(route.value.snapshot);
  const id = route.value.probe ?? linked.data?.probe;
  const probe = id ? probes.value?.get(id) : undefined;
  const instances = useResource(id && { id, state: probe?.state }, (key, signal) => loadInstances(key.id, signal), {
    every: 4000,
  });
  const feed = useMemo(() => (id ? new Feed(id) : undefined), [id]);
  useEffect(() => feed?.start(), [feed]);

  const snapshot = linked.data ?? feed?.sample.value;
  const name = route.value.service ?? probe?.target.service ?? snapshot?.service;
  const service = services.value?.find((candidate) => candidate.name === name);
  const builds = useBuilds(service);
  const only = name && scopeIn(name).build;
  const usual = builds?.find((one) => one.build.startsWith(only || "")) ?? (builds && service?.builds[0]);
  const build = snapshot?.build ?? param("build") ?? usual?.build ?? instances.data?.[0]?.build;
  const symbol = param("function") ?? probe?.function;
  const func = useResource(build && symbol && !param("file") && !snapshot && { build, name: symbol }, findFunction);
  const cursor = useCursor(snapshot);
  const stepping = !param("file") && !param("view") ? cursor : undefined;
  const stepped = stepping?.stop && { file: stepping.stop.frame.call.file, line: stepping.stop.step.line };
  const wanted = param("file")
    ? { file: param("file"), line: Number(param("line")) }
    : (stepped ?? snapshot ?? (probe?.file ? probe : func.data));
  // While a function is looked up, the code that was there stays.
  const last = useRef(wanted);
  if (!func.loading) last.current = wanted;
  const place = last.current;
  useTitle(probe ? placeName(probe) : name);

  const gone = [linked.problem, instances.problem].find(
    (problem) => problem?.status === 404 || problem?.status === 403,
  );
  if (gone || (id && leaving.value.has(id))) {
    return (
      <Empty title={linked.problem ? "This snapshot is not here" : "This probe is not here"}>
        It was removed, or is past the server's retention, or your token may not see it. See{" "}
        <a href="/probes">the probes that exist</a>.
      </Empty>
    );
  }
  if (route.value.service && services.value && !service) {
    const hidden = caller.value?.services?.includes(route.value.service) === false;
    const where = caller.value?.namespaces ? ` in ${caller.value.namespaces.join(" or ")}` : "";
    return (
      <Empty title={hidden ? `Your token does not see ${name}` : `No agent reports ${name}${where}`}>
        {!hidden && "This page opens when one does."} See <a href="/">what runs</a>, or{" "}
        <a href="/agents">the agents' health</a>.
      </Empty>
    );
  }
  const view = route.value.service && param("view");
  if (service && build && (view === "goroutines" || view === "variables")) {
    if (!mayProbe.value) return <ReadOnly />;
    return view === "goroutines" ? (
      <Goroutines service={service.name} />
    ) : (
      <Variables service={service.name} build={build} />
    );
  }
  return (
    <div class={`workspace ${cursor ? "recording" : ""}`}>
      <div class="side">
        {probe && feed ? (
          <ProbePanel
            key={probe.id}
            probe={probe}
            build={build}
            instances={instances.data}
            feed={feed}
            selected={snapshot}
          />
        ) : (
          !id && service && build && <ServicePanel service={service} builds={builds ?? []} build={build} />
        )}
      </div>
      <div class="code-side">
        {build && place?.file ? (
          <SourcePane
            service={name}
            build={build}
            file={place.file}
            line={place.line || undefined}
            snapshot={snapshot}
            cursor={stepping}
          />
        ) : (
          !func.loading &&
          (route.value.service ? (
            <Processes service={route.value.service} />
          ) : (
            probe &&
            !snapshot &&
            instances.data && (
              <Empty title="No code to show">
                {!probe.metric && "A snapshot will bring the code that it is from."}
              </Empty>
            )
          ))
        )}
        {probe && feed && snapshot && <Detail probe={probe} feed={feed} snapshot={snapshot} cursor={cursor} />}
      </div>
    </div>
  );
}
