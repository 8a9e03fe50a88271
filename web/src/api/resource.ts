import { useEffect, useState } from "preact/hooks";
import { asProblem, type Problem } from "./client";

export interface Resource<T> {
  data?: T;
  problem?: Problem;
  loading: boolean;
}

interface Options {
  /** Loads again this many milliseconds after each answer. */
  every?: number;
  /** Waits for the key to hold still this long, and shows the last answer meanwhile. */
  settle?: number;
}

const retryAfter = 3000;

/** Loads whenever key changes, and nothing while it is falsy. What may pass by itself is tried again. */
export function useResource<K, T>(
  key: K | undefined | false | "",
  load: (key: K, signal: AbortSignal) => Promise<T>,
  { every, settle }: Options = {},
): Resource<T> {
  const id = key ? JSON.stringify(key) : "";
  const [state, setState] = useState<{ id: string; data?: T; problem?: Problem }>({ id: "" });

  // `id` stands for all that load reads.
  useEffect(() => {
    if (!key) return setState({ id });
    const abort = new AbortController();
    const run = async () => {
      let again = every;
      try {
        const data = await load(key, abort.signal);
        if (!abort.signal.aborted) setState({ id, data });
      } catch (error) {
        const problem = asProblem(error);
        const passing = problem.status === 0 || problem.status === 429 || problem.status >= 500;
        if (passing) again ??= retryAfter;
        if (!abort.signal.aborted)
          setState((old) => ({ id, problem, data: passing && old.id === id ? old.data : undefined }));
      }
      if (again && !abort.signal.aborted) timer = setTimeout(run, again);
    };
    let timer = setTimeout(run, settle ?? 0);
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [id]);

  const loading = id !== "" && state.id !== id;
  const usable = id !== "" && (!loading || settle !== undefined);
  return usable ? { data: state.data, problem: state.problem, loading } : { loading };
}
