import { answer, api, type Spec } from "../api/client";
import { useResource } from "../api/resource";
import { presetOf, togglePreset } from "./draft";

const thresholds = [
  ["1 ms", "time.Millisecond"],
  ["10 ms", "10*time.Millisecond"],
  ["100 ms", "100*time.Millisecond"],
  ["1 s", "time.Second"],
] as const;

/** Whether failed() means anything here, which the agent that would compile it knows best. Undefined until it has said. */
function useCanFail({ target, function: name, function_pattern }: Spec): boolean | undefined {
  const trial = { target, function: name, function_pattern, when: "failed()" };
  const { loading, problem } = useResource((name || function_pattern) && trial, (body, signal) =>
    answer(api.POST("/probes", { params: { query: { dry_run: true } }, body, signal })),
  );
  return loading ? undefined : problem?.status !== 422;
}

/** Conditions that take one click. A second click clears one. */
export function Presets({ spec, when, onPick }: { spec: Spec; when: string; onPick: (when: string) => void }) {
  const canFail = useCanFail(spec);
  // They come all at once, so that none moves under the pointer.
  if (canFail === undefined) return <div class="presets" />;
  const preset = (label: string, condition: string, name = label) => (
    <button
      key={label}
      type="button"
      aria-label={name}
      title={condition}
      aria-pressed={presetOf(when) === condition}
      onClick={() => onPick(togglePreset(when, condition))}
    >
      {label}
    </button>
  );
  return (
    <div class="presets">
      {(canFail || presetOf(when) === "failed()") && preset("Only errors", "failed()")}
      {preset("Only panics", "panicked()")}
      <span class="muted">Slower than</span>
      <span class="joined">
        {thresholds.map(([label, time]) => preset(label, `duration() > ${time}`, `Slower than ${label}`))}
      </span>
    </div>
  );
}
