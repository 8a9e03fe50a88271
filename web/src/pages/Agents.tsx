import { type Agent, api, everyPage } from "../api/client";
import { useResource } from "../api/resource";
import { bytes, count, plural, relative } from "../format";
import { now } from "../state/fleet";
import { Empty, Notice } from "../ui/Notice";
import { useTitle } from "../ui/title";
import { StartAgent } from "./StartAgent";

/** A spool past this size is a backlog, not a batch on its way. */
const backlog = 4e6;

function troubles(agent: Agent): string[] {
  if (agent.needs_upgrade) return [agent.problem ?? ""]; // the rest follows from that
  return [
    agent.problem ?? "",
    agent.spool_bytes > backlog
      ? "Snapshots are queueing on the host. Lower the probes' rates, or check the server's disk."
      : "",
    agent.processes + agent.indexing === 0 ? "It has no Go process to probe. Check its --select." : "",
    ...(agent.unprobeable ?? []).map(
      (process) => `${process.service} (pid ${process.pid}): ${process.unavailable?.reason}`,
    ),
  ].filter(Boolean);
}

export function Agents() {
  useTitle("Agents");
  const { data, problem } = useResource(
    "agents",
    (_, signal) => everyPage((query) => api.GET("/agents", { params: { query }, signal })),
    { every: 5000 },
  );
  if (data?.length === 0) {
    return (
      <Empty title="No agent is connected">
        <StartAgent />
      </Empty>
    );
  }
  return (
    <div class="page">
      <div class="page-head">
        <div>
          <h1>Agents</h1>
          <p class="muted">One on each host. Those in trouble come first.</p>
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
              <th class="number">Instances</th>
              <th class="number">Spool</th>
              <th class="number">CPU budget</th>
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
    </div>
  );
}

function Row({ agent }: { agent: Agent }) {
  const wrong = troubles(agent);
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
        <span class={`state ${wrong.length ? "pending" : "active"}`}>{wrong.length ? "needs a look" : "healthy"}</span>
        {agent.indexing > 0 && <div class="muted">Reading {plural(agent.indexing, "build")}</div>}
        {wrong.map((trouble) => (
          <div key={trouble} class="muted">
            {trouble}
          </div>
        ))}
      </td>
      <td class="number">{count(agent.processes)}</td>
      <td class="number">{count(agent.instances)}</td>
      <td class="number">{bytes(agent.spool_bytes)}</td>
      <td class="number">{agent.cpu_budget ? `${agent.cpu_budget}%` : "none"}</td>
      <td class="wraps">
        Linux {agent.kernel} {agent.arch}
        <div class="muted">{agent.version}</div>
      </td>
      <td>{relative(agent.connected_at, now.value)}</td>
    </tr>
  );
}
