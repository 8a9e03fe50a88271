import type { Completion, CompletionSource } from "@codemirror/autocomplete";
import { api, everyPage, type Spec } from "../api/client";

const builtIn = (label: string, detail: string): Completion => ({ label, detail, boost: -1 });

const anywhere = ["len", "cap", "string", "strings.HasPrefix", "strings.HasSuffix", "strings.Contains"].map((name) =>
  builtIn(name, "built in"),
);
const atReturn = [
  builtIn("failed()", "the last result is an error"),
  builtIn("panicked()", "the call panicked"),
  builtIn("duration()", "how long the call took"),
  builtIn("result(0)", "a result, by position"),
];
const packages: Record<string, Completion[]> = {
  strings: ["HasPrefix", "HasSuffix", "Contains"].map((name) => builtIn(name, "built in")),
  time: ["Microsecond", "Millisecond", "Second", "Minute"].map((name) => builtIn(name, "time.Duration")),
};

/** Splits what is before the cursor into the operand whose field is being typed, and the part of a name. */
export function completing(before: string): { of: string; word: string } | undefined {
  if (/["`]/.test(before.replace(/"(\\.|[^"\\])*"|`[^`]*`/g, ""))) return undefined; // inside a string
  const word = /[\p{L}\p{N}_]*$/u.exec(before)?.[0] ?? "";
  if (/^\d/.test(word)) return undefined;
  const dot = before.length - word.length - 1;
  if (before[dot] !== ".") return { of: "", word };
  let start = dot;
  for (let depth = 0; start > 0; start--) {
    const c = before.charAt(start - 1);
    if (")]".includes(c)) depth++;
    else if ("([".includes(c) && depth > 0) depth--;
    else if (depth === 0 && !/[\p{L}\p{N}_.]/u.test(c)) break;
  }
  const of = before.slice(start, dot);
  return /^[\p{L}_(]/u.test(of) ? { of, word } : undefined;
}

/** Completes variables and fields at a probe's place, as its build's debug info has them. */
export function completer(build: string | undefined, spec: Spec, at: Spec["at"]): CompletionSource {
  const place = { function: spec.function, file: spec.file, line: spec.line };
  return async (context) => {
    const typed = completing(context.state.sliceDoc(0, context.pos));
    if (!build || !typed || !(typed.of || typed.word || context.explicit)) return null;
    // An operand that does not compile has no fields, and the dry run says why.
    const variables = await everyPage((page) =>
      api.GET("/builds/{build}/variables", {
        params: { path: { build }, query: { ...page, ...place, of: typed.of || undefined } },
      }),
    ).catch(() => []);
    const options = variables.map(
      ({ name, type, unavailable }): Completion => ({
        label: name,
        detail: unavailable ? `${type} (${unavailable.code.replace("_", " ")})` : type,
      }),
    );
    if (!typed.of) options.push(...anywhere, ...(spec.file || at === "entry" ? [] : atReturn));
    else if (options.length === 0 && Object.hasOwn(packages, typed.of)) options.push(...(packages[typed.of] ?? []));
    return { from: context.pos - typed.word.length, options, validFor: /^[\p{L}\p{N}_]*$/u };
  };
}
