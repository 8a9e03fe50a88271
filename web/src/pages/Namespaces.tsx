import type { Service } from "../api/client";
import { count } from "../format";
import { serviceLink } from "../routes";

export type Row = NonNullable<Service["workloads"]>[number] & { service: string };

export const workloadRows = (services: Service[]): Row[] =>
  services.flatMap(({ name, workloads = [] }) => workloads.map((workload) => ({ ...workload, service: name })));

export const namespacesIn = (rows: Row[]) => [...new Set(rows.map(({ namespace }) => namespace))].sort();

/** The services that run in pods: a card for each namespace, and a row for each workload. */
export function Namespaces({ rows }: { rows: Row[] }) {
  const within = (namespace: string) => rows.filter((row) => row.namespace === namespace);
  return (
    <>
      {namespacesIn(rows).map((namespace) => (
        <section key={namespace} class="card" aria-label={`Namespace ${namespace}`}>
          <div class="card-head">
            <h2>{namespace}</h2>
            <span class="muted grow">namespace</span>
          </div>
          <table class="table workloads">
            <thead>
              <tr>
                <th>Service</th>
                <th>Workload</th>
                <th class="number">Processes</th>
              </tr>
            </thead>
            <tbody>
              {within(namespace).map(({ service, name, kind, processes }) => (
                <tr key={`${service} ${kind} ${name}`}>
                  <td class="wraps">
                    <a href={serviceLink(service, { namespace })}>{service}</a>
                  </td>
                  <td class="wraps">
                    <a href={serviceLink(service, { namespace, workload: name })}>{name}</a>{" "}
                    <span class="tag">{kind}</span>
                  </td>
                  <td class="number">{count(processes)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </section>
      ))}
    </>
  );
}
