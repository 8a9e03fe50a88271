import type { Snapshot, Spec } from "./api/client";

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat("en-GB", {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
});

export const count = (n: number) => whole.format(n);
export const brief = (n: number) => compact.format(n);
/** What is short of the whole is never rounded up to it. */
export const percent = (share: number) => `${threeDigits.format(100 * (share < 1 ? Math.min(share, 0.999) : share))}%`;
export const timeOfDay = (time: string) => clock.format(new Date(time));
/** A time's date, unless that is today. */
export function dayOf(time: string): string {
  const day = new Date(time).toDateString();
  return day === new Date().toDateString() ? "" : day;
}
export const plural = (n: number, one: string, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

export function duration(ns: number): string {
  const [size, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : ns >= 1e3 ? [1e3, "µs"] : [1, "ns"];
  return `${threeDigits.format(ns / size)} ${unit}`;
}

export function bytes(n: number): string {
  return n >= 1e6 ? `${threeDigits.format(n / 1e6)} MB` : n >= 1e3 ? `${threeDigits.format(n / 1e3)} kB` : `${n} B`;
}

/** "in 5 min" or "2 h ago". */
export function relative(time: string, now: number): string {
  const seconds = (Date.parse(time) - now) / 1000;
  const away = Math.abs(seconds);
  const [size, unit] = away >= 172800 ? [86400, "d"] : away >= 5400 ? [3600, "h"] : away >= 90 ? [60, "min"] : [1, "s"];
  const span = `${Math.round(away / size)} ${unit}`;
  return seconds > 0 ? `in ${span}` : `${span} ago`;
}

/** A symbol without its import path's folders. Brackets can hold slashes of their own. */
export function shortName(symbol: string): string {
  const head = symbol.split(/[[(]/, 1)[0] ?? "";
  return symbol.slice(head.lastIndexOf("/") + 1);
}

export const codeName = (code = "") => code.replaceAll("_", " ");
export const baseName = (file: string) => file.slice(file.lastIndexOf("/") + 1);
export const shortPath = (file: string) => file.split("/").slice(-2).join("/");
export const shortBuild = (build: string) => build.slice(0, 10);

export function placeName(spec: Omit<Spec, "target">): string {
  if (spec.on) {
    const within = spec.function || spec.function_pattern;
    return within ? `${spec.on}s in ${placeName({ ...spec, on: undefined })}` : `all ${spec.on}s`;
  }
  if (spec.function_pattern) return `/${spec.function_pattern}/`;
  return spec.function ? shortName(spec.function) : `${baseName(spec.file ?? "")}:${spec.line}`;
}

export function targetName(target: Spec["target"]): string {
  const { service, namespace, workload, pod, host, pid, build } = target;
  const pairs = (labels = {}) => Object.entries(labels).map((pair) => pair.join("="));
  return [
    service && namespace ? `${namespace}/${service}` : service || (namespace && `namespace ${namespace}`),
    workload && `workload ${workload}`,
    pod && `pod ${pod}`,
    ...pairs(target.pod_labels).map((pair) => `pod:${pair}`),
    host && `${service ? "on" : "host"} ${host}`,
    pid && `pid ${pid}`,
    build && `build ${shortBuild(build)}`,
    ...pairs(target.labels),
  ]
    .filter(Boolean)
    .join(" ");
}

type Located = Pick<Snapshot, "host" | "pid" | "namespace" | "pod" | "container">;

export function processName({ host, pid, namespace, pod, container }: Located): string {
  return `${pod ? `${namespace}/${pod}${container ? ` (${container})` : ""} on ` : ""}${host}, pid ${pid}`;
}

/** Spells out characters that would hide or reorder the text around them. */
export function visible(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu, (c) =>
    c === "\n" ? "\\n" : c === "\t" ? "\\t" : `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
