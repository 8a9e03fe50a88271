import { useLayoutEffect, useRef } from "preact/hooks";
import type { Probe } from "../api/client";
import { count, duration, shortName } from "../format";
import { mayProbe } from "../state/session";
import { IconButton } from "../ui/Icon";
import type { Cursor } from "./cursor";
import { recordCall } from "./record";
import { isBad, lastName, resultsOf } from "./trail";
import { type Frame, hasGaps, type Stop } from "./walk";

const pageRows = 400;

/** What is taken off for traps is an estimate, so less than this cannot be told from nothing. */
const took = (ns: number) => (ns < 1000 ? "< 1 µs" : duration(ns));

const packageOf = (symbol: string) => shortName(symbol).split(".")[0];

/** A call that was not stepped into has no self time: what it called is not known. */
const selfOf = (frame: Frame) => (frame.call.steps && !hasGaps(frame) ? took(frame.self) : "–");

/** The calls of a recording, each with a bar for when it ran. */
export function Timeline({ probe, cursor, stop }: { probe: Probe; cursor: Cursor; stop: Stop }) {
  const { frames } = cursor.walk;
  const whole = Math.max(1, ...frames.map(({ began, call }) => began + call.duration_ns));
  const home = packageOf(frames[0]?.call.function ?? "");
  const current = stop.callees[0] ?? stop.frame;
  const near = frames.findLastIndex((frame) => (frame.from?.index ?? -1) <= stop.index);
  const first = Math.max(0, (Math.floor(near / (pageRows / 2)) - 0.5) * (pageRows / 2));
  const shown = frames.slice(first, first + pageRows);
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const [pane, row] = [scroller.current, scroller.current?.querySelector<HTMLElement>("tr.made, tr.current")];
    const last = pane?.querySelector<HTMLElement>("tr.made") ?? row;
    if (!pane || !last) return;
    const top = last.offsetTop - 2 * last.offsetHeight;
    pane.scrollTop = Math.min(top, Math.max(pane.scrollTop, top + 4 * last.offsetHeight - pane.clientHeight));
  }, [current]);
  return (
    <div class="timeline scrolls" ref={scroller}>
      <table aria-label="Calls" style={{ "--now": stop.step.at_ns / whole }}>
        <thead>
          <tr>
            <th>Calls{shown.length < frames.length && `: ${count(shown.length)} of ${count(frames.length)}`}</th>
            <th class="number">Time</th>
            <th class="number">Self</th>
            <th class="bars">
              <span class="unseen">When it ran</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {shown.map((frame, index) => {
            const { call } = frame;
            return (
              <tr key={first + index} class={frame === stop.frame ? "current" : frame.from === stop ? "made" : ""}>
                <th scope="row" style={{ "--depth": frame.depth }}>
                  <button
                    type="button"
                    class={`quiet mono ${isBad(frame) ? "failing" : ""}`}
                    title={[call.function, call.inlined && "(inlined)", resultsOf(frame) && `→ ${resultsOf(frame)}`]
                      .filter(Boolean)
                      .join(" ")}
                    onClick={() => cursor.moveTo(frame.stops[0] ?? frame.from)}
                  >
                    <span class="clip">
                      {call.go && "go "}
                      {(call.steps || packageOf(call.function) === home ? lastName : shortName)(call.function)}
                    </span>
                  </button>
                  {mayProbe.value && frame.from && !call.inlined && call.file && (
                    <IconButton
                      icon="record"
                      label={`Record this one: ${shortName(call.function)}`}
                      onClick={() => recordCall(probe.target, call.function)}
                    />
                  )}
                </th>
                <td class="number">{took(call.duration_ns)}</td>
                <td class="number muted">{selfOf(frame)}</td>
                <td class="bars">
                  <span
                    class={`span ${isBad(frame) ? "failing" : ""} ${call.go ? "apart" : ""}`}
                    style={{ "--from": frame.began / whole, "--share": call.duration_ns / whole }}
                  />
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
