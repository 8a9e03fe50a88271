import type { Snapshot, Value } from "../api/client";

import { background, failed, known, preview } from "../read/preview";

export interface Label {
  text: string;
  bad?: boolean;
  /** Of a recording: it is about a call or a round, not a variable; and it is from before the present step. */
  quiet?: boolean;
  past?: boolean;
}

const label = (value: Value): Label => ({ text: `${value.name} = ${preview(value, 44, false)}` });

/**
 * A snapshot's values by the line to show them on. All are from one moment, so a variable stands beside its last
 * mention up to the probed line, never beside an earlier line where it may have held something else.
 */
export function labelsOf(snapshot: Snapshot, text: string[]): Map<number, Label[]> {
  const labels = new Map<number, Label[]>();
  const add = (line: number, one: Label) => labels.set(line, [...(labels.get(line) ?? []), one]);
  const at = snapshot.line;
  if (!at) return labels;

  for (const value of [...(snapshot.args ?? []), ...(snapshot.locals ?? [])]) {
    const [shown] = known(value);
    if (!shown || value === background(snapshot)) continue;
    let line = at;
    while (line > 1 && !mentions(text[line - 1] ?? "", value.name) && !text[line - 1]?.startsWith("func")) line--;
    add(line, label(shown));
  }
  for (const watch of snapshot.watches ?? []) add(at, label(watch));

  if (snapshot.error) add(at, { text: `error: ${preview(snapshot.error, 80)}`, bad: true });
  if (snapshot.panic) add(at, { text: `panic: ${preview(snapshot.panic, 80)}`, bad: true });
  if (snapshot.return_line) {
    const results = (snapshot.results ?? []).map((result) => preview(result, 56)).join(", ");
    add(snapshot.return_line, {
      text: `returned ${results}`,
      bad: failed(snapshot),
    });
  }
  return labels;
}

function mentions(code: string, name = ""): boolean {
  const words = code.replace(/"(\\.|[^"\\])*"|\/\/.*|\.[\p{L}\p{N}_]+/gu, " ").split(/[^\p{L}\p{N}_]+/u);
  return words.includes(name);
}
