import type { Spec } from "../api/client";
import { draftOf, noEdits, withChanges } from "../edit/draft";
import { placeOrReview } from "../edit/place";
import { editsOf, keepEdits } from "../edit/unsent";
import { go, probeLink, query } from "../routes";
import { createProbe, probes } from "../state/fleet";
import { complain } from "../ui/Toast";

export const defaultRecord = { lines: true, calls: 2 };

let placing = false;

/**
 * Opens a recording of a function's calls: one that is running with no condition, or else a new one.
 * What was typed into the function's form goes along.
 */
export async function recordCall(target: Spec["target"], name: string) {
  const spec = { target, function: name };
  const edits = editsOf(spec);
  if (edits !== noEdits) {
    const recording = { record: edits.typed.record ?? defaultRecord, metric: undefined, at: undefined };
    keepEdits(spec, withChanges(edits, recording, draftOf(spec)));
    return placeOrReview(spec);
  }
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
    const { id } = running ?? (await createProbe({ ...spec, record: defaultRecord }));
    go(probeLink(id, { build: query.peek().get("build") ?? undefined }));
  } catch (error) {
    complain(error);
  } finally {
    placing = false;
  }
}
