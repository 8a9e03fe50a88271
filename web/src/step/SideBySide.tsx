import { useLayoutEffect, useRef } from "preact/hooks";
import { answer, api, type Snapshot } from "../api/client";
import { useResource } from "../api/resource";
import { baseName, duration, timeOfDay, visible } from "../format";
import { failed } from "../read/preview";
import type { Cursor } from "./cursor";
import { differs, type Row } from "./parting";
import { labelsAt, lastName } from "./trail";
import type { Stop } from "./walk";

const rowsAround = 200;
const mostFiles = 16;

/** The lines of some files of a build. One that has no source is left out. */
function useSources(build: string, stops: (Stop | undefined)[]) {
  const files = [...new Set(stops.flatMap((stop) => stop?.frame.call.file ?? []))].sort().slice(0, mostFiles);
  return useResource({ build, files }, async (_, signal) => {
    const read = (file: string) =>
      answer(api.GET("/builds/{build}/source", { params: { path: { build }, query: { file } }, signal })).then(
        ({ text }) => [file, text.split("\n")] as const,
        () => [file, [] as string[]] as const,
      );
    return new Map(await Promise.all(files.map(read)));
  }).data;
}

function Heading({ snapshot }: { snapshot: Snapshot }) {
  return (
    <th class={failed(snapshot) ? "failing" : ""}>
      {timeOfDay(snapshot.time)} {failed(snapshot) ? "failed" : snapshot.outcome} in{" "}
      {duration(snapshot.duration_ns ?? 0)}
    </th>
  );
}

function Cell({ stop, other, sources }: { stop?: Stop; other?: Stop; sources?: Map<string, string[]> }) {
  if (!stop) return <td class="absent" />;
  const { line, call } = stop.step;
  const code = sources?.get(stop.frame.call.file)?.[line - 1]?.trim();
  const theirs = new Set(other && labelsAt(other).map(({ text }) => text));
  return (
    <td class={other ? "" : "alone"} style={{ "--depth": stop.frame.depth }}>
      <span class="muted line">{line}</span>
      <span class="mono">{visible(code ?? lastName(call?.function ?? stop.frame.call.function))}</span>
      {labelsAt(stop).map(({ text, bad }, index) => (
        <span key={index} class={`label mono ${bad ? "bad" : ""} ${theirs.has(text) ? "past" : ""}`}>
          {text}
        </span>
      ))}
    </td>
  );
}

function verdict(rows: Row[], parts: number, cut: boolean): string {
  const stop = rows[parts]?.left ?? rows[parts]?.right;
  const caveat = cut ? " One is cut, so it lacks its last steps." : "";
  if (!stop) return `Both took the same path.${caveat} Values that differ are marked.`;
  const { function: name, file } = stop.frame.call;
  return `The paths part after ${baseName(file)}:${stop.step.line}, in ${lastName(name)}.${caveat}`;
}

export function SideBySide({ cursor, against }: { cursor: Cursor; against: NonNullable<Cursor["against"]> }) {
  const { rows, parts, snapshot: other } = against;
  const here = rows.findIndex(({ left }) => left === cursor.stop);
  const first = Math.max(0, (Math.floor(here / rowsAround) - 1) * rowsAround);
  const shown = rows.slice(first, first + 3 * rowsAround);
  const sources = [
    useSources(
      cursor.snapshot.build,
      shown.map(({ left }) => left),
    ),
    useSources(
      other.build,
      shown.map(({ right }) => right),
    ),
  ];
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const [pane, row] = [scroller.current, scroller.current?.querySelector<HTMLElement>("tr.current")];
    if (pane && row) pane.scrollTop = row.offsetTop - pane.clientHeight / 3;
  }, [here, against, ...sources]);
  return (
    <>
      <p class="verdict">
        {verdict(rows, parts, !!(cursor.snapshot.steps_truncated || other.steps_truncated))}
        {other.build !== cursor.snapshot.build && " They are of different builds, whose lines may not correspond."}
      </p>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the focus */}
      <div class="paths scrolls" ref={scroller} tabIndex={0}>
        <table aria-label="The two paths">
          <thead>
            <tr>
              <Heading snapshot={cursor.snapshot} />
              <Heading snapshot={other} />
            </tr>
          </thead>
          <tbody>
            {shown.map((row, index) => (
              <tr
                key={first + index}
                class={`${first + index === here ? "current" : ""} ${differs(row) ? "differs" : ""}`}
                onClick={() => cursor.moveTo(row.left)}
              >
                <Cell stop={row.left} other={row.right} sources={sources[0]} />
                <Cell stop={row.right} other={row.left} sources={sources[1]} />
              </tr>
            ))}
          </tbody>
        </table>
        {first + shown.length < rows.length && <p class="muted list-end">Step on to see the rest.</p>}
      </div>
    </>
  );
}
