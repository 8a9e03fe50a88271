// A look is taken when it is asked for and never by itself, since each is audited and costs the agents work.
import { effect, signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { asProblem, caller, type Problem, type Spec } from "../api/client";
import { query } from "../routes";
import { targetIn } from "../state/scope";

export interface Looks<T> {
  now?: T;
  before?: T;
  problem?: Problem;
  loading: boolean;
}

/** By question, so that going to a probe and back loses nothing. The least recently taken go first. */
const kept = signal(new Map<string, Looks<unknown>>());
const mostKept = 8;

effect(() => {
  if (!caller.value) kept.value = new Map();
});

function keep(key: string, looks: Looks<unknown>) {
  const others = [...kept.peek()].filter(([other]) => other !== key).slice(1 - mostKept);
  kept.value = new Map([...others, [key, looks]]);
}

/** Asks a question again. It resolves to the problem, if there is one. */
export async function take<Q, T>(question: Q, ask: (question: Q) => Promise<T>): Promise<Problem | undefined> {
  const key = JSON.stringify(question);
  const last = kept.peek().get(key);
  if (last?.loading) return undefined;
  keep(key, { ...last, loading: true });
  const outcome = await ask(question).then(
    (now): Looks<unknown> => ({ now, before: last?.now, loading: false }),
    (error): Looks<unknown> => ({ ...last, problem: asProblem(error), loading: false }),
  );
  if (caller.peek()) keep(key, outcome);
  return outcome.problem;
}

/** The last two answers to a question. The first is asked for at once. */
export function useLooks<Q, T>(question: Q | false, ask: (question: Q) => Promise<T>): Looks<T> {
  const key = JSON.stringify(question);
  const looks = kept.value.get(key) as Looks<T> | undefined;
  useEffect(() => {
    if (question && !looks?.now) take(question, ask);
  }, [key]);
  return looks ?? { loading: !!question };
}

/** The processes and the limits that the address asks for. */
export function scopeInAddress(service: string): Pick<Spec, "target" | "limits"> {
  const [, host, pid] = /^(.+)\/(\d+)$/.exec(query.value.get("process") ?? "") ?? [];
  return {
    target: { ...targetIn(service), host, pid: pid ? Number(pid) : undefined },
    limits: query.value.has("more") ? { depth: 6, items: 1000, string: 4096 } : undefined,
  };
}
