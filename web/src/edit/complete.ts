import type { Completion, CompletionSource } from "@codemirror/autocomplete";
import { api, everyPage, type Spec } from "../api/client";

const builtIn = (label: string, detail: string): Completion => ({ label, detail, boost: -1 });

const functions = { strings: ["HasPrefix", "HasSuffix", "Contains"], errors: ["Is"] };
const qualified = Object.entries(functions).flatMap(([pkg, names]) => names.map((name) => `${pkg}.${name}`));
const anywhere = ["len", "cap", "string", ...qualified].map((name) => builtIn(name, "built in"));
const atReturn = [
  builtIn("failed()", "the last result is an error"),
  builtIn("panicked()", "the call panicked"),
  builtIn("duration()", "how long the call took"),
  builtIn("result(0)", "a result, by position"),
];
const packages: Record<string, Completion[]> = {
  strings: functions.strings.map((name) => builtIn(name, "built in")),
  errors: functions.errors.map((name) => builtIn(name, "built in")),
  time: ["Nanosecond", "Microsecond", "Millisecond", "Second", "Minute", "Hour"].map((name) =>
    builtIn(name, "time.Duration"),
  ),
};

/** The methods whose effect a probe knows without calling them. */
function methodsOf(type = ""): Completion[] {
  if (type === "error") return [builtIn("Error()", "the error's text")];
  return /^\*?(sync\/)?atomic\./.test(type) ? [builtIn("Load()", "its value")] : [];
}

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
    if (spec.on) {
      const word = context.matchBefore(/(?<![.\w])\w+$/);
      return word && { from: word.from, options: [{ label: spec.on, detail: `the ${spec.on}` }, ...anywhere] };
    }
    const typed = completing(context.state.sliceDoc(0, context.pos));
    if (!build || !typed || !(typed.of || typed.word || context.explicit)) return null;
    // An operand that does not compile has no fields, and the dry run says why.
    const list = (of?: string) =>
      everyPage((page) =>
        api.GET("/builds/{build}/variables", { params: { path: { build }, query: { ...page, ...place, of } } }),
      ).catch(() => []);
    // The operand's own type is listed with its siblings.
    const operand = completing(typed.of);
    const [variables, siblings] = await Promise.all([
      list(typed.of || undefined),
      operand?.word ? list(operand.of || undefined) : [],
    ]);
    const options = variables.map(
      ({ name, type, unavailable }): Completion => ({
        label: name,
        detail: unavailable ? `${type} (${unavailable.code.replace("_", " ")})` : type,
      }),
    );
    for (const { name, type, initial } of variables)
      if (initial) options.push({ label: `initial(${name})`, detail: type });
    if (!typed.of) options.push(...anywhere, ...(spec.file || at === "entry" ? [] : atReturn));
    else if (options.length === 0 && Object.hasOwn(packages, typed.of)) options.push(...(packages[typed.of] ?? []));
    options.push(...methodsOf(siblings.find(({ name }) => name === operand?.word)?.type));
    return { from: context.pos - typed.word.length, options, validFor: /^[\p{L}\p{N}_]*$/u };
  };
}
