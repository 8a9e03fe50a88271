// A recording as the places at which one can stop, and the moves between them.
import type { Call, Snapshot, Step, Value } from "../api/client";

/** A call of the recording. The first is the recorded one. */
export interface Frame {
  call: Call;
  /** The stop that made it. */
  from?: Stop;
  depth: number;
  began: number;
  /** Its time outside the calls that it waited for. */
  self: number;
  stops: Stop[];
}

/** A line that ran, with the calls that it made. Where lines were not recorded, it is one call. */
export interface Stop {
  index: number;
  frame: Frame;
  step: Step;
  callees: Frame[];
}

export interface Walk {
  root: Frame;
  /** Both are in the order in which they began on their goroutines, with callees after their line. */
  frames: Frame[];
  stops: Stop[];
}

export function walkOf(snapshot: Snapshot): Walk {
  const [frames, stops]: [Frame[], Stop[]] = [[], []];
  function visit(call: Call, began: number, from?: Stop): Frame {
    const frame: Frame = {
      call,
      from,
      began,
      depth: from ? from.frame.depth + 1 : 0,
      self: call.duration_ns,
      stops: [],
    };
    frames.push(frame);
    for (const step of call.steps ?? []) {
      let stop = frame.stops.at(-1);
      if (!step.call || !stop || stop.step.call) {
        stop = { index: stops.length, frame, step, callees: [] };
        stops.push(stop);
        frame.stops.push(stop);
      }
      if (!step.call) continue;
      stop.callees.push(visit(step.call, step.at_ns, stop));
      if (!step.call.go) frame.self = Math.max(0, frame.self - step.call.duration_ns);
    }
    return frame;
  }
  const { outcome = "unfinished", duration_ns = 0 } = snapshot;
  return { root: visit({ ...snapshot, outcome, duration_ns }, 0), frames, stops };
}

/** Some of its time is in calls that are not listed, so its self time is not known. */
export const hasGaps = ({ call }: Frame) => !!call.steps_truncated || !!call.steps?.some((step) => step.skipped);

const entered = (frames: Frame[]) => frames.filter((frame) => frame.stops.length > 0);
const position = (stop: Stop) => stop.frame.stops.indexOf(stop);

/** The next line of the same call. After its last comes the next callee of the caller's line, or the caller's next. */
export function next(stop: Stop): Stop | undefined {
  const { stops, from } = stop.frame;
  const own = stops[position(stop) + 1];
  if (own || !from) return own;
  const callees = entered(from.callees);
  return callees[callees.indexOf(stop.frame) + 1]?.stops[0] ?? next(from) ?? from;
}

export function previous(stop: Stop): Stop | undefined {
  const { stops, from } = stop.frame;
  const callees = entered(from?.callees ?? []);
  return stops[position(stop) - 1] ?? callees[callees.indexOf(stop.frame) - 1]?.stops.at(-1) ?? from;
}

export const into = (stop: Stop) => entered(stop.callees)[0]?.stops[0];
export const out = (stop: Stop) => stop.frame.from;

/** The run of a line that is nearest after a stop, in its own call if that has the line. */
export function runOf(walk: Walk, from: Stop, line: number): Stop | undefined {
  const runs = walk.stops.filter((stop) => stop.step.line === line && stop.frame.call.file === from.frame.call.file);
  const own = runs.filter((stop) => stop.frame === from.frame);
  const candidates = own.length > 0 ? own : runs;
  return candidates.find((stop) => stop.index > from.index) ?? candidates[0];
}

/** A value that a variable had, and the stop that gave it, unless it was passed. */
export interface Assigned {
  value: Value;
  stop?: Stop;
}

/** Each variable that is in scope after a stop, as all that it has been in its call. The newest come first. */
export function variablesAt(at: Stop): { now: Assigned; history: Assigned[] }[] {
  const scopes = new Map<string, Assigned[][]>();
  for (const value of at.frame.call.args ?? []) scopes.set(value.name ?? "", [[{ value }]]);
  let seen: { now: Assigned; history: Assigned[] }[] = [];
  // One that is declared anew in each round has one history.
  const byDeclaration = new Map<string, Assigned[]>();
  for (const stop of at.frame.stops) {
    const { left = [], declared = [], changed = [], line } = stop.step;
    for (const name of left) scopes.get(name)?.pop();
    for (const value of changed) {
      const name = value.name ?? "";
      const shadowed = scopes.get(name) ?? [];
      if (declared.includes(name) || shadowed.length === 0) {
        const history = byDeclaration.get(`${line} ${name}`) ?? [];
        byDeclaration.set(`${line} ${name}`, history);
        shadowed.push(history);
      }
      shadowed.at(-1)?.push({ value, stop });
      scopes.set(name, shadowed);
    }
    if (stop !== at) continue;
    seen = [...scopes.values()].flatMap((shadowed) => {
      const history = shadowed.at(-1);
      const now = history?.at(-1);
      return history && now ? { now, history } : [];
    });
  }
  return seen.sort((a, b) => (b.now.stop?.index ?? -1) - (a.now.stop?.index ?? -1));
}
