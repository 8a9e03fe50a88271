import { caller, type Service } from "../api/client";
import { shortBuild } from "../format";
import { amended, go } from "../routes";
import { asAddress, labelPairs, namespacesOf, type Scope, scopeIn } from "../state/scope";

/** Narrows the workspace to some of a service's processes. It is absent where there is nothing to choose. */
export function ScopeBar({ service, build }: { service: Service; build?: string }) {
  const scope = scopeIn(service.name);
  const { namespace, workload, pod } = scope;
  const labels = labelPairs(scope.pod_labels);
  const namespaces = namespacesOf(service.name);
  const inNamespace = (service.workloads ?? []).filter((one) => !namespace || one.namespace === namespace);
  const workloads = [...new Set(inNamespace.map(({ name }) => name))];
  const offersBuild = !!scope.build || (!!build && service.builds.length > 1);
  if (!namespaces.length && !namespace && !workload && !pod && !labels.length && !offersBuild) return null;

  // Other processes may run other code, so the choice of a build, or of one process, goes with the old ones.
  const narrow = (changes: Scope) =>
    go(amended({ ...asAddress({ ...scope, build: undefined, ...changes }), build: undefined, process: undefined }));
  return (
    <fieldset class="scope" aria-label="Where probes go">
      {(namespaces.length > 0 || namespace) && (
        <Choice
          label="Namespace"
          all={caller.value?.namespaces ? undefined : "All namespaces"}
          names={namespaces}
          chosen={namespace}
          onChoose={(name) => narrow({ namespace: name, workload: undefined, pod: undefined })}
        />
      )}
      {(workloads.length > 1 || workload) && (
        <Choice
          label="Workload"
          all="All workloads"
          names={workloads}
          chosen={workload}
          onChoose={(name) => narrow({ workload: name, pod: undefined })}
        />
      )}
      {pod && <Chip text={`pod ${pod}`} onRemove={() => narrow({ pod: undefined })} />}
      {labels.map((label) => (
        <Chip
          key={label}
          text={label}
          onRemove={() => go(amended({ pod_label: labels.filter((other) => other !== label) }))}
        />
      ))}
      {offersBuild && (
        <label title="Otherwise a probe goes in every build, and follows deploys">
          <input
            type="checkbox"
            checked={!!scope.build}
            onChange={({ currentTarget: box }) => go(amended({ only_build: box.checked ? build : undefined }))}
          />{" "}
          Only build {shortBuild(scope.build ?? build ?? "")}
        </label>
      )}
    </fieldset>
  );
}

interface ChoiceProps {
  label: string;
  /** What to call the choice of none, if there is that choice. */
  all?: string;
  names: string[];
  chosen?: string;
  onChoose: (name: string | undefined) => void;
}

export function Choice({ label, all, names, chosen, onChoose }: ChoiceProps) {
  return (
    <select
      aria-label={label}
      value={chosen ?? ""}
      onChange={(event) => onChoose(event.currentTarget.value || undefined)}
    >
      {all && <option value="">{all}</option>}
      {chosen && !names.includes(chosen) && <option value={chosen}>{chosen} · none reported</option>}
      {names.map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

function Chip({ text, onRemove }: { text: string; onRemove: () => void }) {
  return (
    <button type="button" class="tag" aria-label={`Not only ${text}`} onClick={onRemove}>
      <span class="clip">{text}</span> ×
    </button>
  );
}
