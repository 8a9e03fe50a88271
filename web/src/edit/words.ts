// The server's sentences name the API's fields. The page calls each what its form does.
import { caller } from "../api/client";
import { type Field, limitFields } from "./draft";

const labels: Record<string, string> = {
  when: "Condition",
  watch: "Watches",
  log: "Log",
  at: "Entry only",
  ttl: "Expires in",
  record: "Record each call",
  within: "Within",
  "metric.name": "Name",
  "metric.value": "Value",
  "metric.by": "Split by",
  ...Object.fromEntries(Object.entries(limitFields).map(([name, [label]]) => [name, label])),
};

export const labelOf = (field: Field | string) => labels[field.replace(/^limits\./, "")] ?? field;

const phrases: [RegExp, string][] = [
  [/allow "inlined"/, "probe its inlined copies"],
  [/allow "already_traced" to /, ""],
  [/allow "no_target" to /, ""],
  [/use at "entry"/, "choose “Entry only”"],
  [/^within\.when\b/, "“…when”"],
  [/^ttl\b/, "“Expires in”"],
];

const adminsAdvice = /; (run `borescope upload-|supply its unstripped)/;

export function inFormWords(sentence: string): string {
  const named = sentence
    .replace(/\b(?:limits|metric)\.\w+/g, (field) => (labelOf(field) === field ? field : `“${labelOf(field)}”`))
    .replace(/^(when|log|watch)(?:\[(\d+)\])?(?=, column|:)/, (_, field, row) =>
      row ? `Watch ${Number(row) + 1}` : labelOf(field),
    );
  const said = phrases.reduce((text, [phrase, words]) => text.replace(phrase, words), named);
  return caller.value?.role === "admin" ? said : said.replace(adminsAdvice, "; an admin can $1");
}
