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

/** What the command assumes, and so need not be said. */
const defaults: Record<string, unknown> = {
  at: "call",
  ttl: "1h",
  rate: 1,
  burst: 5,
  snapshots: 1000,
  depth: 3,
  items: 100,
  string: 256,
};

export function asCommand(spec: Spec, server: string): string {
  const {
    target: { labels, pod_labels, ...target },
    function: name,
    file,
    line,
    function_pattern: pattern,
    on,
    limits,
    metric: { name: metric, ...measured } = {},
    record,
    within,
    ...rest
  } = spec;
  const [label, pod_label] = [labels, pod_labels].map((all = {}) => Object.entries(all).map((pair) => pair.join("=")));
  const follows = { within: within?.function, within_when: within?.when, calls: record?.calls };
  const flags = Object.entries({
    server,
    ...target,
    label,
    pod_label,
    pattern,
    ...rest,
    ...follows,
    metric,
    ...measured,
    ...limits,
  })
    .filter(([flag, value]) => value !== undefined && value !== (flag === "frames" ? (on ? 3 : 0) : defaults[flag]))
    .flatMap(([flag, value]) => [value].flat().flatMap((one) => [`--${flag.replace("_", "-")}`, String(one)]));
  const place = name ?? (file ? `${file}:${line}` : []);
  const kind = on ? `--${on}s` : record?.lines ? "--record" : [];
  return ["borescope", "probe", "add", place, kind, flags].flat().map(shellWord).join(" ");
}
