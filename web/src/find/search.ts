import { answer, api, type Func, type SourceFile } from "../api/client";
import { alternatives, placeOrReview } from "../edit/place";
import { inFormWords } from "../edit/words";
import { baseName, shortName, shortPath } from "../format";
import { go, serviceLink } from "../routes";
import { services } from "../state/fleet";
import { targetIn } from "../state/scope";
import { mayProbe } from "../state/session";
import type { IconName } from "../ui/Icon";
import { framesOf } from "./frames";

/** A row of the palette. */
export interface Choice {
  icon: IconName;
  name: string;
  aside?: string;
  /** Why it cannot be probed. */
  refusal?: { code: string; reason: string };
  run: () => void;
}

export interface Search {
  text: string;
  service?: string;
  build?: string;
}

/** Why a function cannot be probed. What to do instead comes after a semicolon, and is not for a viewer. */
export function reasonOf({ name, reason = "" }: Func): string {
  const text = inFormWords(reason.replace(name, "It"));
  return mayProbe.value ? text : text.replace(/; .*/, "");
}

function functionChoices(func: Func, service: string, build: string | undefined): Choice[] {
  const choice: Choice = {
    icon: "func",
    name: shortName(func.name),
    aside: `${shortPath(func.file)}:${func.line}`,
    run: () => go(serviceLink(service, { build, function: func.name })),
  };
  if (func.probeable) return [choice];
  const refusal = { code: func.code ?? "", reason: reasonOf(func) };
  const instead = mayProbe.value
    ? alternatives({ target: targetIn(service), function: func.name }, refusal.code, func.suggestions ?? [])
    : [];
  return [
    { ...choice, refusal },
    ...instead
      .slice(0, 1)
      .map(({ label, spec }): Choice => ({ icon: "turn", name: label, run: () => placeOrReview(spec) })),
  ];
}

function pageChoices(text: string): Choice[] {
  const pages = [
    ...(services.value ?? []).map(({ name }) => [name, serviceLink(name), "service"] as const),
    ...([
      ["Services", "/", "page"],
      ["Probes", "/probes", "page"],
      ["Agents", "/agents", "page"],
    ] as const),
  ];
  return pages
    .filter(([name]) => text.length > 2 && name.toLowerCase().startsWith(text.toLowerCase()))
    .slice(0, 5)
    .map(([name, to, aside]) => ({ icon: "box", name, aside, run: () => go(to) }));
}

/** The server ranks; this only decides whether files, functions or a whole stack trace were meant. */
export async function search({ text, service, build: chosen }: Search, signal: AbortSignal): Promise<Choice[]> {
  const build = chosen ?? services.value?.find(({ name }) => name === service)?.builds[0]?.build;
  if (!service || !build) return pageChoices(text);
  const ask = (q: string, limit: number) => ({ params: { path: { build }, query: { q, limit } }, signal });
  const findFiles = async (q: string, limit: number) =>
    (await answer(api.GET("/builds/{build}/files", ask(q, limit)))).items;
  const asChoice = ({ file, line }: SourceFile): Choice => ({
    icon: "file",
    name: baseName(file) + (line ? `:${line}` : ""),
    aside: file.split("/").slice(-4, -1).join("/"),
    run: () => go(serviceLink(service, { build: chosen, file, line }), { source: true }),
  });

  const frames = framesOf(text);
  if (frames.length > 1) {
    const found = await Promise.all(frames.map((frame) => findFiles(frame, 1)));
    return found
      .flat()
      .sort((a, b) => Number(b.own) - Number(a.own))
      .map(asChoice);
  }
  const [functions, files] = await Promise.all([
    answer(api.GET("/builds/{build}/functions", ask(frames[0] ?? text, 20))),
    findFiles(frames[0] ?? text, 6),
  ]);
  const asFunctions = functions.items.flatMap((func) => functionChoices(func, service, chosen));
  const asFiles = files.map(asChoice);
  const meansFile = /\.(go|s)\b|:\s*\d+$/i.test(text);
  return [...pageChoices(text), ...(meansFile ? [...asFiles, ...asFunctions] : [...asFunctions, ...asFiles])];
}
