import { useLayoutEffect, useRef } from "preact/hooks";
import type { Probe } from "../api/client";
import { inFormWords } from "../edit/words";
import { baseName, count, duration, shortName } from "../format";
import { rowClick } from "../read/selection";
import { Icon, type IconName } from "../ui/Icon";
import { Empty, Notice } from "../ui/Notice";
import type { Cursor } from "./cursor";
import { SideBySide } from "./SideBySide";
import { Timeline } from "./Timeline";
import { lastName } from "./trail";
import { Variables } from "./Variables";
import { type Frame, into, next, out, previous, type Stop } from "./walk";

const moves: { key: string; icon: IconName; label: string; to: (stop: Stop) => Stop | undefined }[] = [
  { key: "ArrowUp", icon: "up", label: "Previous line", to: previous },
  { key: "ArrowDown", icon: "down", label: "Next line", to: next },
  { key: "ArrowRight", icon: "right", label: "Into the call", to: into },
  { key: "ArrowLeft", icon: "left", label: "Out to the caller", to: out },
];

/** These have their own use for the arrow keys. */
const keyed = "input, select, textarea, dialog, .expression, .cm-panel, .outline, [role=tree], [role=menu], .menu";

function useArrowKeys(cursor: Cursor, toolbar: { current: HTMLElement | null }) {
  const latest = useRef(cursor);
  latest.current = cursor;
  useLayoutEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      const { stop, moveTo } = latest.current;
      const target = event.target as Element;
      if (!stop || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || target.closest(keyed)) return;
      // In the list of snapshots, up and down choose one, and right starts to step through it.
      if (target.closest("[role=grid]")) {
        if (event.key === "ArrowRight") toolbar.current?.focus();
        return;
      }
      const ends: Record<string, Stop | undefined> = { Home: stop.frame.stops[0], End: stop.frame.stops.at(-1) };
      const move = moves.find(({ key }) => key === event.key);
      if (!move && !ends[event.key]) return;
      event.preventDefault();
      event.stopPropagation(); // before the source view moves its own cursor
      moveTo(move ? move.to(stop) : ends[event.key]);
    }
    addEventListener("keydown", onKeyDown, { capture: true });
    return () => removeEventListener("keydown", onKeyDown, { capture: true });
  }, [toolbar]);
}

export function Stepper({ probe, cursor }: { probe: Probe; cursor: Cursor }) {
  const { snapshot, walk, stop, moveTo, against } = cursor;
  const toolbar = useRef<HTMLDivElement>(null);
  useArrowKeys(cursor, toolbar);
  // A row that was clicked keeps the focus, though whoever clicked it wants to step.
  useLayoutEffect(() => {
    if (rowClick.value && document.querySelector("[role=grid]:focus")) toolbar.current?.focus();
  }, [snapshot, rowClick.value]);

  const callers: Frame[] = [];
  for (let frame = stop?.frame; frame; frame = frame.from?.frame) callers.unshift(frame);
  const wholly = snapshot.unseen?.find((unseen) => !unseen.lines && unseen.function === callers.at(-1)?.call.function);
  const notes = [
    snapshot.steps_cut && `The recording is cut: ${inFormWords(snapshot.steps_cut.reason)}.`,
    wholly && `The lines of ${shortName(wholly.function)} were not recorded: ${wholly.reason}.`,
  ];
  return (
    <div class="stepper grow">
      {stop && (
        <div class="step-bar" role="toolbar" aria-label="Step" tabIndex={-1} ref={toolbar}>
          <span class="joined">
            {moves.map(({ icon, label, to }) => (
              <button
                key={label}
                type="button"
                aria-label={label}
                aria-disabled={!to(stop)}
                title={`${label}, with the ${icon} arrow key`}
                onClick={() => moveTo(to(stop))}
              >
                <Icon name={icon} />
              </button>
            ))}
          </span>
          <span class="crumbs mono clip grow">
            {callers.map((frame, depth) => (
              <button key={depth} type="button" class="quiet" onClick={() => moveTo(callers[depth + 1]?.from)}>
                {lastName(frame.call.function)}
              </button>
            ))}
          </span>
          <input
            type="range"
            aria-label="Step of the recording"
            min={1}
            max={walk.stops.length}
            value={stop.index + 1}
            onInput={(event) => moveTo(walk.stops[event.currentTarget.valueAsNumber - 1])}
          />
          <span
            class="muted where"
            aria-live="polite"
            title={`Times leave out the ${duration(snapshot.traps_ns ?? 0)} that the recording's own traps took`}
          >
            {count(stop.index + 1)} of {count(walk.stops.length)} · {baseName(stop.frame.call.file)}:{stop.step.line}
          </span>
        </div>
      )}
      {notes.map((note) => note && <Notice key={note}>{note}</Notice>)}
      {against ? (
        <SideBySide cursor={cursor} against={against} />
      ) : stop ? (
        <div class="detail-body">
          <Variables cursor={cursor} stop={stop} />
          <Timeline probe={probe} cursor={cursor} stop={stop} />
        </div>
      ) : (
        <Empty title="This recording has no steps">Its arguments and results are under Values.</Empty>
      )}
    </div>
  );
}
