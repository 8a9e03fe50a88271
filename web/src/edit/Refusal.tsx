import type { Problem, Spec } from "../api/client";
import { shortName } from "../format";
import { Notice } from "../ui/Notice";
import { complain } from "../ui/Toast";
import { alternatives, placeProbe } from "./place";

/** Why not and, for a new probe, the probes that would work. */
export function Refusal({ problem, spec }: { problem: Problem; spec?: Spec }) {
  const instead = spec ? alternatives(spec, problem.code, problem.suggestions) : [];
  return (
    <Notice tone="bad">
      <p>{spec?.function ? problem.message.replace(spec.function, shortName(spec.function)) : problem.message}</p>
      {instead.length > 0 && (
        <div class="form-actions">
          {instead.map(({ label, spec }) => (
            <button key={label} type="button" onClick={() => placeProbe(spec).catch(complain)}>
              {label}
            </button>
          ))}
        </div>
      )}
    </Notice>
  );
}
