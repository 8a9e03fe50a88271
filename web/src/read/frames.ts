import type { Snapshot } from "../api/client";
import { query } from "../routes";

/** The frame of the stack that the address selects, or -1 if the source shown is no frame's. */
export function selectedFrame({ stack = [] }: Snapshot): number {
  const [file, line] = [query.value.get("file"), Number(query.value.get("line"))];
  if (!file) return 0;
  const isShown = (index: number) => stack[index]?.file === file && stack[index]?.line === line;
  // A function that calls itself has several frames on one line.
  const asked = Number(query.value.get("frame"));
  return isShown(asked) ? asked : stack.findIndex((_, index) => isShown(index));
}

/** A snapshot as a caller's frame has it: that function and line, with its variables as the locals. */
export function fromFrame(snapshot: Snapshot, index: number): Snapshot | undefined {
  const frame = index > 0 ? snapshot.stack?.[index] : undefined;
  if (!frame?.variables) return undefined;
  const { id, probe, revision, time, service, host, pid, build } = snapshot;
  const place = { function: frame.function, file: frame.file, line: frame.line };
  return { id, probe, revision, time, service, host, pid, build, ...place, locals: frame.variables };
}
