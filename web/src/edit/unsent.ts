// What has been typed into forms and not sent. It outlasts the form, and a reload, until the tab is closed.
import { signal } from "@preact/signals";
import type { Spec } from "../api/client";
import { type Edits, noEdits } from "./draft";

const mostKept = 100;

const unsent = signal<ReadonlyMap<string, Edits>>(new Map(JSON.parse(sessionStorage.getItem("unsent") ?? "[]")));

/** A form is for a probe, or for a place that has none yet. */
type Subject = Spec & { id?: string };

const keyOf = (of: Subject) => of.id ?? JSON.stringify([of.target.service, of.function, of.file, of.line]);

function store(entries: [string, Edits][]) {
  unsent.value = new Map(entries);
  sessionStorage.setItem("unsent", JSON.stringify(entries));
}

export const editsOf = (subject: Subject) => unsent.value.get(keyOf(subject)) ?? noEdits;

export function keepEdits(subject: Subject, edits: Edits) {
  const key = keyOf(subject);
  const others = [...unsent.value].filter(([other]) => other !== key).slice(-mostKept);
  store(Object.keys(edits.typed).length ? [...others, [key, edits]] : others);
}

export const forgetAllEdits = () => store([]);
