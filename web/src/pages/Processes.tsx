import { api, everyPage, type Process } from "../api/client";
import { useResource } from "../api/resource";
import { shortcut } from "../find/Palette";
import { relative, shortBuild, targetName } from "../format";
import { serviceLink } from "../routes";
import { serverNow } from "../state/connection";
import { asFilter, labelPairs, scopeIn } from "../state/scope";
import { Empty, Notice } from "../ui/Notice";

/** Controllers add these to tell their pods apart. They mean nothing to a person. */
const generated = /^[^=]*(-hash|controller-uid|pod-name|pod-index|pod-template-generation)=/;

/** Each of a pod's names and labels narrows the workspace to it. */
function Pod({ process, chosen }: { process: Process; chosen: string[] }) {
  const { service, namespace, workload, pod, container } = process;
  const labels = labelPairs(process.pod_labels).filter((label) => !generated.test(label));
  return (
    <>
      <a href={serviceLink(service, { namespace })}>{namespace}</a> /{" "}
      <a href={serviceLink(service, { namespace, pod })} title={`${process.workload_kind} ${workload}`}>
        {pod}
      </a>{" "}
      <span class="muted">{container}</span>
      <div class="pod-labels">
        {labels.map((label) => (
          <a
            key={label}
            class="tag clip"
            title={label}
            href={serviceLink(service, { pod_label: [...new Set([...chosen, label])] })}
          >
            {label}
          </a>
        ))}
      </div>
    </>
  );
}

/** A service's processes, shown until a file is opened. */
export function Processes({ service }: { service: string }) {
  const scope = scopeIn(service);
  const { data, problem } = useResource(
    { service, ...asFilter(scope) },
    (filter, signal) =>
      everyPage((page) => api.GET("/processes", { params: { query: { ...page, ...filter } }, signal })),
    { every: 5000 },
  );
  const inPods = data?.some(({ pod }) => pod);
  const place = ({ namespace = "", workload = "", pod = "" }: Process) => `${namespace} ${workload} ${pod}`;
  return (
    <section class="pane scrolls" aria-label="Processes">
      <div class="bar">
        <h2>Processes</h2>
      </div>
      {problem && <Notice tone="bad">{problem.message}</Notice>}
      <table class="table processes">
        <thead>
          <tr>
            {inPods && <th>Pod</th>}
            <th>Host</th>
            <th>PID</th>
            <th>Build</th>
            <th>Go</th>
            <th>Debug info</th>
            <th>Started</th>
          </tr>
        </thead>
        <tbody>
          {data
            ?.toSorted((a, b) => place(a).localeCompare(place(b)))
            .map((process) => (
              <tr key={`${process.host} ${process.pid}`}>
                {inPods && (
                  <td class="wraps">
                    {process.pod && <Pod process={process} chosen={labelPairs(scope.pod_labels)} />}
                  </td>
                )}
                <td class="wraps host" title={process.container_id && `container ${process.container_id}`}>
                  {process.host}
                </td>
                <td title={process.executable}>{process.pid}</td>
                <td class="mono">
                  <a href={serviceLink(service, { build: process.build, only_build: scope.build && process.build })}>
                    {shortBuild(process.build)}
                  </a>
                </td>
                <td>{process.go_version}</td>
                <td>{process.debug_info ? "yes" : "none"}</td>
                <td>{process.started_at && relative(process.started_at, serverNow.value)}</td>
              </tr>
            ))}
        </tbody>
      </table>
      {data?.length === 0 && <Notice>No agent reports a process of {targetName({ service, ...scope })}.</Notice>}
      <Empty title="Open some code">
        Pick a function from the list, or press <kbd>{shortcut}</kbd> to search the whole build.
      </Empty>
    </section>
  );
}
