import type { Spec } from "../api/client";
import { placeName, targetName } from "../format";
import { probeLink } from "../routes";
import { probes } from "../state/fleet";
import { namespacesOf, overlap, scopeOf } from "../state/scope";
import { mayProbe } from "../state/session";
import { recordCall } from "../step/record";
import { Icon } from "../ui/Icon";
import { State } from "../ui/Notice";
import { ProbeForm } from "./ProbeForm";

/** Says where the probe would go, if that is a choice. */
function Reach({ target }: Pick<Spec, "target">) {
  const namespaces = target.namespace ? [] : namespacesOf(target.service ?? "");
  if (namespaces.length < 2 && !Object.values(scopeOf(target)).some(Boolean)) return null;
  const named = `${namespaces.slice(0, 4).join(", ")}${namespaces.length > 4 ? "…" : ""}`;
  return (
    <p>
      In {targetName(target)}
      {namespaces.length > 1 && `, in every namespace: ${named}`}
    </p>
  );
}

export function NewProbe({ build, spec }: { build: string; spec: Spec }) {
  const here = [...(probes.value?.values() ?? [])].filter(
    (probe) =>
      overlap(probe.target, spec.target) &&
      !probe.on &&
      probe.function === spec.function &&
      probe.file === spec.file &&
      probe.line === spec.line,
  );
  return (
    <section class="new-probe" aria-label="New probe">
      <div class="probe-head">
        <div class="grow">
          <h2 class="mono">{placeName(spec)}</h2>
          <p class="muted">
            {!mayProbe.value
              ? "Your role only reads. Ask an admin for the prober role to place probes."
              : spec.function
                ? "Capture calls: their arguments, results and duration."
                : "Capture the variables just before this line runs."}
          </p>
          <Reach target={spec.target} />
          {here.slice(0, 3).map((probe) => (
            <p key={probe.id}>
              <State state={probe.state} />{" "}
              <a href={probeLink(probe.id)}>
                {probe.owner}'s probe here{probe.when && `, when ${probe.when}`}
              </a>
            </p>
          ))}
        </div>
        {mayProbe.value && spec.function && (
          <button
            type="button"
            class="record-call"
            title="Step through the lines and the callees of one call"
            onClick={() => recordCall(spec.target, spec.function ?? "")}
          >
            <Icon name="record" />
            Record a call
          </button>
        )}
      </div>
      {mayProbe.value && <ProbeForm build={build} spec={spec} />}
    </section>
  );
}
