import type { Spec } from "../api/client";
import { placeName } from "../format";
import { probeLink } from "../routes";
import { probes } from "../state/fleet";
import { mayProbe } from "../state/session";
import { State } from "../ui/Notice";
import { ProbeForm } from "./ProbeForm";

export function NewProbe({ build, spec }: { build: string; spec: Spec }) {
  const here = [...(probes.value?.values() ?? [])].filter(
    (probe) =>
      probe.target.service === spec.target.service &&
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
              ? "Your token only reads. Ask an admin for a prober token to place probes."
              : spec.function
                ? "Capture calls: their arguments, results and duration."
                : "Capture the variables just before this line runs."}
          </p>
          {here.slice(0, 3).map((probe) => (
            <p key={probe.id}>
              <State state={probe.state} />{" "}
              <a href={probeLink(probe.id)}>
                {probe.owner}'s probe here{probe.when && `, when ${probe.when}`}
              </a>
            </p>
          ))}
        </div>
      </div>
      {mayProbe.value && <ProbeForm build={build} spec={spec} />}
    </section>
  );
}
