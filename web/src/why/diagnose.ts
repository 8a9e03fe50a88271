import type { Instance, Probe } from "../api/client";
import { count, percent, plural, targetName } from "../format";

export interface Diagnosis {
  /** Whether the user has something to change. */
  trouble: boolean;
  text: string;
}

const trouble = (text: string) => ({ trouble: true, text });
const fine = (text: string) => ({ trouble: false, text });
const sentence = (text: string) => text.replace(/\.?$/, ".");

/** Says in a sentence where a probe's hits go, and what to change: the first thing in the way, from the top of the funnel. */
export function diagnose(probe: Probe, instances: Instance[] | undefined): Diagnosis {
  const { hits, filtered, unevaluated, rate_limited, dropped, stored } = probe.counts;
  const failure = instances?.find((instance) => instance.state === "failed" && instance.reason);
  const why = failure && sentence(`pid ${failure.pid} on ${failure.host}: ${failure.reason}`);

  switch (probe.state) {
    case "paused":
      return fine("It is paused, and costs nothing. Resume it to capture again.");
    case "expired":
      return fine(
        `It has expired; its ${probe.metric ? "totals" : "snapshots"} are kept. Restart it to capture again.`,
      );
    case "done":
      return fine(`It has stored its ${plural(stored, "snapshot")}. Raise the snapshots limit to capture more.`);
    case "failed":
      return trouble(`It could not be attached. ${why ?? "See its processes below."}`);
    case "pending":
      return instances?.length === 0
        ? trouble(
            `No process matches ${targetName(probe.target)}. It attaches when one starts; check that an agent selects it.`,
          )
        : fine("It is being attached.");
  }
  if (why) return trouble(`Some processes are not probed. ${why}`);
  if (hits === 0) return fine("Waiting for this code to run. Send a request that reaches it, or probe its caller.");
  if (unevaluated > 0 && (stored === 0 || unevaluated > hits / 10)) {
    return trouble(
      `The condition could not be read on ${plural(unevaluated, "hit")}: ${sentence(probe.last_unevaluated ?? "a value was out of reach")} Guard it, as with a nil check.`,
    );
  }
  if (dropped > 0 && probe.metric)
    return trouble(`${plural(dropped, "hit")} could not be counted. Split by an expression with fewer values.`);
  if (dropped > 0 && dropped > stored / 100)
    return trouble(
      `${plural(dropped, "snapshot was", "snapshots were")} lost on the way. Lower the rate, or capture less depth.`,
    );
  if (probe.coverage < 0.95) {
    return trouble(
      `It is armed ${percent(probe.coverage)} of the time, to keep within its CPU budget, so rare cases can be missed. Raise its CPU budget, or probe a quieter place.`,
    );
  }
  if (stored === 0 && filtered > 0)
    return trouble(
      `The condition has been false on all ${plural(filtered, "hit")}. Loosen it, or wait for the case to happen.`,
    );
  if (probe.metric)
    return fine(probe.when ? "Every hit that meets the condition is counted." : "Every hit is counted.");
  if (stored === 0) return fine("Calls have begun. Each is stored when it returns.");
  if (rate_limited > stored / 10) {
    return fine(
      `This is a sample, at ${count(probe.limits?.rate ?? 1)} a second. ${probe.when ? "Narrow the" : "Add a"} condition, or raise the rate.`,
    );
  }
  if (rate_limited + dropped + unevaluated > 0)
    return fine("Nearly every hit that matches is stored. Raise the rate and burst to keep more.");
  return fine(probe.when ? "Every hit that meets the condition is stored." : "Every hit is stored.");
}
