import type { Spec } from "../api/client";
import { go, probeLink, query } from "../routes";
import { createProbe, probes } from "../state/fleet";
import { complain } from "../ui/Toast";

export const defaultRecord = { lines: true, calls: 2 };

let placing = false;

/** Opens a recording of a function's calls: one that is running with no condition, or else a new one. */
export async function recordCall(target: Spec["target"], name: string) {
  if (placing) return;
  placing = true;
  try {
    const running = [...(probes.peek()?.values() ?? [])].find(
      (probe) =>
        probe.state === "active" &&
        probe.record?.lines &&
        probe.function === name &&
        !probe.when &&
        !probe.within &&
        JSON.stringify(probe.target) === JSON.stringify(target),
    );
    const { id } = running ?? (await createProbe({ target, function: name, record: defaultRecord }));
    go(probeLink(id, { build: query.peek().get("build") ?? undefined }));
  } catch (error) {
    complain(error);
  } finally {
    placing = false;
  }
}
