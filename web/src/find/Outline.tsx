import { answer, api, type Func } from "../api/client";
import { useResource } from "../api/resource";
import { codeName, shortName, shortPath } from "../format";
import { query, serviceLink } from "../routes";
import { probes } from "../state/fleet";
import { overlap, targetIn } from "../state/scope";
import { mayProbe } from "../state/session";
import { recordCall } from "../step/record";
import { IconButton } from "../ui/Icon";
import { Empty, Notice } from "../ui/Notice";
import { shortcut } from "./Palette";
import { reasonOf } from "./search";

const mostFunctions = 60;

const folder = (file: string) => file.slice(0, file.lastIndexOf("/"));

/** The functions to start from, by file: own code, and only the service's own package if it has one. */
function byFile(functions: Func[], service: string): [string, Func[]][] {
  const written = functions.filter(
    (func) =>
      func.own && !func.wrapper && !/\.(func\d+|gowrap\d+|deferwrap\d+|init)(\.\d+)*$|-range\d+$/.test(func.name),
  );
  const namesake = written.filter((func) => folder(func.file).endsWith(`/${service}`));
  const files = new Map<string, Func[]>();
  for (const func of namesake.length ? namesake : written)
    files.set(func.file, [...(files.get(func.file) ?? []), func]);
  return [...files];
}

/** The outline is one stop for Tab, and the arrow keys move within it. */
function moveFocus(event: KeyboardEvent) {
  const links = [...(event.currentTarget as Element).querySelectorAll("a")];
  const at = links.indexOf(event.target as HTMLAnchorElement);
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key];
  if (to === undefined || event.altKey) return;
  event.preventDefault();
  links[to]?.focus();
}

export function Outline({ service, build }: { service: string; build: string }) {
  const { data, problem } = useResource(build, (_, signal) =>
    answer(
      api.GET("/builds/{build}/functions", { params: { path: { build }, query: { limit: mostFunctions } }, signal }),
    ),
  );
  if (problem) return <Notice tone="bad">{problem.message}</Notice>;
  if (!data) return null;
  const files = byFile(data.items, service);
  const probed = new Set(
    [...(probes.value?.values() ?? [])]
      .filter((probe) => overlap(probe.target, targetIn(service)) && probe.state === "active")
      .map((probe) => probe.function),
  );
  const chosenBuild = query.value.get("build") ?? undefined;
  if (files.length === 0) {
    return (
      <Empty title="No function here is known to be your own">
        Press <kbd>{shortcut}</kbd> to search all its functions.
      </Empty>
    );
  }
  return (
    <nav class="outline" aria-label={`Functions of ${service}`} onKeyDown={moveFocus}>
      {files.map(([file, functions], index) => (
        <div key={file}>
          <a
            class="outline-file"
            tabIndex={index === 0 ? 0 : -1}
            href={serviceLink(service, { build: chosenBuild, file })}
          >
            {shortPath(file)}
          </a>
          {functions.map((func) => (
            <div key={func.name} class="recordable">
              <a
                href={serviceLink(service, { build: chosenBuild, function: func.name })}
                class={func.probeable ? "" : "muted"}
                title={reasonOf(func)}
                tabIndex={-1}
                aria-current={query.value.get("function") === func.name}
              >
                <span class="mono clip">{shortName(func.name).replace(/^[^.]*\./, "")}</span>
                {!func.probeable && <span class="tag">{codeName(func.code)}</span>}
                {probed.has(func.name) && <span class="state active">probed</span>}
              </a>
              {mayProbe.value && func.probeable && (
                <IconButton
                  icon="record"
                  label={`Record a call of ${shortName(func.name)}`}
                  tabIndex={-1}
                  onClick={() => recordCall(targetIn(service), func.name)}
                />
              )}
            </div>
          ))}
        </div>
      ))}
      <p class="muted">
        Press <kbd>{shortcut}</kbd> to search the whole build.
      </p>
    </nav>
  );
}
