import { presetOf, togglePreset } from "./draft";

const thresholds = [
  ["1 ms", "time.Millisecond"],
  ["10 ms", "10*time.Millisecond"],
  ["100 ms", "100*time.Millisecond"],
  ["1 s", "time.Second"],
] as const;

/** Conditions that take one click. A second click clears one. */
export function Presets({ when, onPick }: { when: string; onPick: (when: string) => void }) {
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
      {preset("Only errors", "failed()")}
      {preset("Only panics", "panicked()")}
      <span class="muted">Slower than</span>
      <span class="joined">
        {thresholds.map(([label, time]) => preset(label, `duration() > ${time}`, `Slower than ${label}`))}
      </span>
    </div>
  );
}
