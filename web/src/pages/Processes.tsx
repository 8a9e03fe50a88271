import { api, everyPage } from "../api/client";
import { useResource } from "../api/resource";
import { shortcut } from "../find/Palette";
import { relative, shortBuild } from "../format";
import { serviceLink } from "../routes";
import { serverNow } from "../state/connection";
import { Empty, Notice } from "../ui/Notice";

/** A service's processes, shown until a file is opened. */
export function Processes({ service }: { service: string }) {
  const { data, problem } = useResource(
    service,
    (_, signal) => everyPage((page) => api.GET("/processes", { params: { query: { ...page, service } }, signal })),
    { every: 5000 },
  );
  return (
    <section class="pane scrolls" aria-label="Processes">
      <div class="bar">
        <h2>Processes</h2>
      </div>
      {problem && <Notice tone="bad">{problem.message}</Notice>}
      <table class="table">
        <thead>
          <tr>
            <th>Host</th>
            <th>PID</th>
            <th>Build</th>
            <th>Go</th>
            <th>Debug info</th>
            <th>Started</th>
          </tr>
        </thead>
        <tbody>
          {data?.map((process) => (
            <tr key={`${process.host} ${process.pid}`}>
              <td title={process.container_id && `container ${process.container_id}`}>{process.host}</td>
              <td title={process.executable}>{process.pid}</td>
              <td class="mono">
                <a href={serviceLink(service, { build: process.build })}>{shortBuild(process.build)}</a>
              </td>
              <td>{process.go_version}</td>
              <td>{process.debug_info ? "yes" : "none"}</td>
              <td>{process.started_at && relative(process.started_at, serverNow.value)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Empty title="Open some code">
        Pick a function from the list, or press <kbd>{shortcut}</kbd> to search the whole build.
      </Empty>
    </section>
  );
}
