import { useRef } from "preact/hooks";
import { type Agent, api, everyPage } from "../api/client";
import { useResource } from "../api/resource";
import { bytes, count, duration, percent, plural, relative } from "../format";
import { serverNow } from "../state/connection";
import { Empty, Notice } from "../ui/Notice";
import { useTitle } from "../ui/title";
import { StartAgent, tokenServices } from "./StartAgent";

/** A spool past this size is a backlog, not a batch on its way. */
const backlog = 4e6;

function troubles(agent: Agent): string[] {
  if (!agent.connected) return [`Last seen ${relative(agent.last_seen ?? agent.connected_at, serverNow.value)}.`];
  if (agent.needs_upgrade) return [agent.problem ?? ""]; // the rest follows from that
  return [
    agent.problem ?? "",
    agent.spool_bytes > backlog
      ? "Snapshots are queueing on the host: they come faster than the server stores them."
      : "",
    agent.processes + agent.indexing === 0 && !agent.unprobeable ? "Its --select matches no running Go process." : "",
    ...(agent.unprobeable ?? []).map(
      (process) =>
        `${process.pod ? `${process.namespace}/${process.pod}` : process.service} (pid ${process.pid}): ${process.unavailable?.reason}`,
    ),
  ].filter(Boolean);
}

export function Agents() {
  useTitle("Agents");
  const { data, problem } = useResource(
    "agents",
    (_, signal) => everyPage((query) => api.GET("/agents", { params: { query }, signal })),
    { every: 3000 },
  );
  if (data?.length === 0) {
    return (
      <Empty title={tokenServices() ? `No agent reports ${tokenServices()}` : "No agent is connected"}>
        <StartAgent />
      </Empty>
    );
  }
  return (
    <div class="page">
      <div class="page-head">
        <div>
          <h1>Agents</h1>
          <p class="muted">
            {tokenServices() ? `Those that report ${tokenServices()}` : "One on each host"}. Any in trouble come first,
            and one that has gone is listed for a day.
          </p>
        </div>
      </div>
      {problem && <Notice tone="bad">{problem.message}</Notice>}
      <div class="card">
        <table class="table">
          <thead>
            <tr>
              <th>Host</th>
              <th>Health</th>
              <th class="number">Processes</th>
              <th class="number" title="Probes, counted once in each process">
                Probes
              </th>
              <th class="number" title="What the probes take of their targets' time">
                Cost
              </th>
              <th class="number">Spool</th>
              <th class="number" title="Percent of a core, in each process">
                Budget
              </th>
              <th>System</th>
              <th>Connected</th>
            </tr>
          </thead>
          <tbody>
            {data
              ?.toSorted((a, b) => troubles(b).length - troubles(a).length)
              .map((agent) => (
                <Row key={agent.name} agent={agent} />
              ))}
          </tbody>
        </table>
      </div>
      <section class="add-host" aria-label="Add a host">
        <h2>Add a host</h2>
        <StartAgent />
      </section>
    </div>
  );
}

const costSamples = 6;

/** The share of a core that an agent's probes took over the last few readings. Removing a probe starts it afresh. */
function useShare(agent: Agent): number | undefined {
  const readings = useRef<{ at: number; agent: Agent }[]>([]);
  const before = readings.current.at(-1)?.agent;
  if (before !== agent) {
    const kept =
      before?.connected && before.cpu_seconds <= agent.cpu_seconds ? readings.current.slice(-costSamples) : [];
    readings.current = [...kept, { at: Date.now() / 1000, agent }];
  }
  const [first, last] = [readings.current[0], readings.current.at(-1)];
  return first && last && first !== last
    ? (agent.cpu_seconds - first.agent.cpu_seconds) / (last.at - first.at)
    : undefined;
}

function Row({ agent }: { agent: Agent }) {
  const wrong = troubles(agent);
  const share = useShare(agent);
  const [look, health] = !agent.connected
    ? ["failed", "gone"]
    : wrong.length
      ? ["pending", "needs a look"]
      : ["active", "healthy"];
  // Of one that has gone, nothing is known.
  const figure = (text: string) => <td class="number">{agent.connected ? text : "–"}</td>;
  return (
    <tr>
      <td class="wraps">
        {agent.name}
        <div class="muted">
          {Object.entries(agent.labels ?? {})
            .map((label) => label.join("="))
            .join(" ")}
        </div>
      </td>
      <td class="wraps">
        <span class={`state ${look}`}>{health}</span>
        {agent.indexing > 0 && <div class="muted">Reading {plural(agent.indexing, "build")}</div>}
        {wrong.map((trouble) => (
          <div key={trouble} class="muted">
            {trouble}
          </div>
        ))}
      </td>
      {figure(count(agent.processes))}
      {figure(count(agent.instances))}
      <td class="number">
        {agent.connected && share !== undefined ? `${percent(share)} of a core` : "–"}
        <div class="muted">{duration(agent.cpu_seconds * 1e9)} so far</div>
      </td>
      {figure(bytes(agent.spool_bytes))}
      <td class="number">{agent.cpu_budget ? `${agent.cpu_budget}%` : "no limit"}</td>
      <td class="wraps">
        Linux {agent.kernel} {agent.arch}
        <div class="muted">{agent.version}</div>
      </td>
      <td>{agent.connected ? relative(agent.connected_at, serverNow.value) : "no"}</td>
    </tr>
  );
}
