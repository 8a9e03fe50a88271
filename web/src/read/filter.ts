// A filter is a path, ` == ` or ` != `, and a whole value. The server applies it.
import type { Value } from "../api/client";
import { inner } from "./preview";

/** A value as a filter spells it, if it is one piece of text that was captured whole. */
function literal(value: Value): string | undefined {
  const target = inner(value);
  if (value.nil) return "nil";
  if (value.unavailable && value.display === undefined) return undefined;
  if (value.display !== undefined) return value.truncated ? undefined : JSON.stringify(value.display);
  if (value.truncated) return undefined;
  if (value.value === undefined) return target && literal(target);
  return /^(string|slice|array)$/.test(value.kind ?? "") || /[\s"]|^$/.test(value.value)
    ? JSON.stringify(value.value)
    : value.value;
}

/** A filter travels in the address, which a server takes only so much of. */
const longest = 2000;

export function filterFor(path: string, value: Value): string | undefined {
  const text = literal(value);
  return text !== undefined && path.length + text.length <= longest ? `${path} == ${text}` : undefined;
}

/** Both a path and a quoted value may hold an operator of their own. */
export const inverted = (filter: string) =>
  filter.replace(/^(.*) ([=!])= ("(?:\\.|[^"\\])*"|[^\s"]+)$/s, (_, path, sign, value) =>
    [path, sign === "=" ? "!=" : "==", value].join(" "),
  );
