import { useState } from "preact/hooks";
import type { Probe, Spec } from "../api/client";
import { go, probeLink } from "../routes";
import { createProbe, probes } from "../state/fleet";
import { targetIn } from "../state/scope";
import { mayProbe } from "../state/session";
import { complain } from "../ui/Toast";

type On = NonNullable<Spec["on"]>;

const labels: Record<On, [string, string]> = {
  error: ["errors", "Every error of the service's own code, where it is born"],
  panic: ["panics", "Every panic, recovered or not"],
};

const written = (target: Spec["target"]) =>
  JSON.stringify(
    Object.entries(target)
      .filter(([, value]) => value)
      .sort(),
  );

/** Whether a probe is the one that a click would place, and still runs. */
function catches(probe: Probe, service: string, on: On): boolean {
  const narrowed = probe.function ?? probe.function_pattern ?? probe.when ?? probe.log ?? probe.metric;
  const whole = written(probe.target) === written(targetIn(service));
  return probe.on === on && whole && !narrowed && (probe.state === "active" || probe.state === "pending");
}

/** One click places a probe on all of a service's errors or panics, or opens the one that is there. */
export function Catch({ service }: { service: string }) {
  const [placing, setPlacing] = useState<On>();

  async function place(on: On) {
    setPlacing(on);
    try {
      go(probeLink((await createProbe({ target: targetIn(service), on })).id));
    } catch (error) {
      complain(error);
    } finally {
      setPlacing(undefined);
    }
  }

  return (
    <span class="catch">
      {(["error", "panic"] as const).map((on) => {
        const [noun, title] = labels[on];
        const running = [...(probes.value?.values() ?? [])].find((probe) => catches(probe, service, on));
        if (!running && !mayProbe.value) return null;
        return (
          <button
            key={on}
            type="button"
            title={title}
            disabled={!!placing}
            onClick={() => (running ? go(probeLink(running.id)) : place(on))}
          >
            {running ? `See ${noun}` : placing === on ? "Placing…" : `Catch ${noun}`}
          </button>
        );
      })}
    </span>
  );
}
