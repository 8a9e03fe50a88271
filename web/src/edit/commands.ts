import type { Spec } from "../api/client";

/** Quotes a word for a POSIX shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function asCurl(spec: Spec, server: string): string {
  return [
    `curl ${shellWord(`${server}/api/v1/probes`)}`,
    `-H "Authorization: Bearer $BORESCOPE_TOKEN"`,
    `-H 'Content-Type: application/json'`,
    `-d ${shellWord(JSON.stringify(spec))}`,
  ].join(" \\\n  ");
}

export function asCommand(spec: Spec, server: string): string {
  return `printf %s ${shellWord(JSON.stringify(spec))} | borescope probe apply --server ${shellWord(server)} -f -`;
}
