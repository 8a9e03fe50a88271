import type { Problem, Spec } from "../api/client";
import { shortName } from "../format";
import { Notice } from "../ui/Notice";
import { alternatives, placeOrReview } from "./place";
import { inFormWords } from "./words";

/** Why not and, for a new probe, the probes that would work. They take along what was typed. */
export function Refusal({ problem, spec }: { problem: Problem; spec?: Spec }) {
  const instead = spec ? alternatives(spec, problem.code, problem.suggestions) : [];
  const message = inFormWords(problem.message);
  return (
    <Notice tone="bad">
      <p>{spec?.function ? message.replace(spec.function, shortName(spec.function)) : message}</p>
      {instead.length > 0 && (
        <div class="form-actions">
          {instead.map((other) => (
            <button key={other.label} type="button" onClick={() => placeOrReview(other.spec, spec)}>
              {other.label}
            </button>
          ))}
        </div>
      )}
    </Notice>
  );
}
