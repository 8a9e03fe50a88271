import type { Snapshot, Value } from "../api/client";
import { visible } from "../format";

/** Whether a value only leads to one other: a pointer to its target, an interface to its dynamic value. */
export function inner(value: Value): Value | undefined {
  return value.kind === "ptr" || value.kind === "interface" ? value.children?.[0] : undefined;
}

/** A value on one line, cut to about `room` characters. */
export function preview(value: Value, room = 120, fieldNames = true): string {
  const text = spell(value, room, fieldNames);
  return text.length > room ? `${text.slice(0, room - 1)}…` : text;
}

function spell(value: Value, room: number, fieldNames: boolean): string {
  const more = value.truncated ? "…" : "";
  const target = inner(value);
  if (value.nil) return "nil";
  if (value.display !== undefined) return visible(value.display);
  if (value.initial) return `‹unproven, initially ${spell(value.initial, room, fieldNames)}›`;
  // A string that is partly redacted has a value as well.
  if (value.unavailable && value.value === undefined) return `‹${value.unavailable.code.replaceAll("_", " ")}›`;
  if (value.cycle) return "‹cycle›";
  if (value.base64 !== undefined) return `base64 ${value.base64}${more}`;
  if (value.value !== undefined) {
    const isText = value.kind === "string" || value.kind === "slice" || value.kind === "array";
    return visible(isText ? JSON.stringify(value.value) : value.value) + more;
  }
  if (target) return spell(target, room, fieldNames);
  if (value.kind === "chan")
    return `${value.len ?? "?"} of ${value.cap ?? "?"} queued${value.closed ? ", closed" : ""}`;
  if (value.address && !value.children) return value.address;

  const isList = value.kind === "slice" || value.kind === "array";
  const parts: string[] = [];
  let left = room;
  for (const child of value.children ?? []) {
    if (left <= 0) break;
    const name = child.key ? spell(child.key, left, fieldNames) : isList || !fieldNames ? "" : child.name;
    const part = (name ? `${name}: ` : "") + spell(child, left - 2, fieldNames);
    parts.push(part);
    left -= part.length + 2;
  }
  if (more || parts.length < (value.children?.length ?? 0)) parts.push("…");
  return isList ? `[${parts.join(", ")}]` : `{${parts.join(", ")}}`;
}

const isError = (result: Value) => result.type === "error" || !!result.is_error;

/** The error that a call returned, or what it panicked with. */
export function failure(snapshot: Pick<Snapshot, "results" | "error" | "panic">): Value | undefined {
  const last = snapshot.results?.at(-1);
  return (
    snapshot.error ??
    snapshot.panic ??
    (last && isError(last) && !last.nil && (!last.unavailable || last.unavailable.code === "depth_limit")
      ? last
      : undefined)
  );
}

export const failed = (snapshot: Snapshot) => snapshot.outcome === "panicked" || !!failure(snapshot);

/** A call that has not ended, or whose error was not read, has neither failed nor succeeded. */
export function succeeded({ outcome, results }: Snapshot): boolean {
  if (outcome !== "returned" || !results) return false;
  const last = results.at(-1);
  // A snapshot that an earlier release stored has no is_error.
  return !last || !!last.nil || (!!last.type && !last.is_error && !/err(or)?$/i.test(last.type));
}

/** A method's receiver, when it has other arguments: it tends to be large, and the same in every call. */
export function background({ function: name, args = [] }: Pick<Snapshot, "function" | "args">): Value | undefined {
  return args.length > 1 && /\.(\(\*.+\)|[A-Z]\w*)\.\w+$/.test(name) ? args[0] : undefined;
}

/** What can be shown of a variable where there is no room for a reason: itself, or else its first value. */
export function known(variable: Value): Value[] {
  if (variable.initial) return known({ ...variable.initial, name: `initial(${variable.name})` });
  return variable.unavailable ? [] : [variable];
}

/** A snapshot in a line: its message, or else what tells it most from the others. */
export function gist(snapshot: Snapshot): string {
  if (snapshot.message) return visible(snapshot.message);
  const wrong = failure(snapshot);
  if (wrong) return `${snapshot.panic ? "panic: " : ""}${preview(wrong)}`;

  const values = [
    ...(snapshot.watches ?? []),
    ...(snapshot.locals ?? []),
    ...(snapshot.args ?? []).filter((arg) => arg !== background(snapshot)),
  ];
  return values
    .flatMap(known)
    .slice(0, 8)
    .map((value) => `${value.name}=${preview(value, 30, false)}`)
    .join("  ");
}
