import { signal } from "@preact/signals";
import createClient from "openapi-fetch";
import type { components, paths } from "./schema";

type Schemas = components["schemas"];
export type Agent = Schemas["Agent"];
export type Aggregate = Schemas["Aggregate"];
export type AuditEvent = Schemas["Event"];
export type Call = Schemas["Call"];
export type Caller = Schemas["Caller"];
export type EvalRequest = Schemas["EvalRequest"];
export type Evaluation = Schemas["Evaluation"];
export type Frame = Schemas["Frame"];
export type Func = Schemas["Function"];
export type Goroutine = Schemas["Goroutine"];
export type GoroutineGroup = Schemas["GoroutineGroup"];
export type Goroutines = Schemas["Goroutines"];
export type GoroutinesRequest = Schemas["GoroutinesRequest"];
export type Group = Schemas["Group"];
export type Instance = Schemas["Instance"];
export type Limits = Schemas["Limits"];
export type Line = Schemas["Line"];
export type Look = Schemas["Look"];
export type Patch = Schemas["Patch"];
export type Probe = Schemas["Probe"];
export type Process = Schemas["Process"];
export type Series = Schemas["Series"];
export type Service = Schemas["Service"];
export type Snapshot = Schemas["Snapshot"];
export type SourceFile = Schemas["File"];
export type Spec = Schemas["Spec"];
export type Step = Schemas["Step"];
export type StreamFrame = Schemas["StreamFrame"];
export type Token = Schemas["Token"];
export type Value = Schemas["Value"];
export type Variable = Schemas["Variable"];
export type Wait = Schemas["Wait"];

/** The server waits 25 s for an agent. One that takes much longer than that has hung. */
const patience = 40_000;

export const api = createClient<paths>({
  baseUrl: "/api/v1",
  fetch: (request) => fetch(request, { signal: AbortSignal.any([request.signal, AbortSignal.timeout(patience)]) }),
});

/** Who is signed in: null for no one, undefined until the server has said. */
export const caller = signal<Caller | null | undefined>(undefined);

/** Why no one is. */
export const signInProblem = signal("");

/** Why a request came to nothing. Its status is 0 if the server did not answer. */
export class Problem extends Error {
  readonly status: number;
  readonly code: string;
  readonly suggestions: string[];
  readonly field?: string;
  readonly column?: number;

  constructor(body: Partial<Schemas["Problem"]>) {
    super(body.detail ?? "The server does not answer.");
    this.status = body.status ?? 0;
    this.code = body.code ?? "";
    this.suggestions = body.suggestions ?? [];
    this.field = body.field;
    this.column = body.column;
  }
}

export const asProblem = (error: unknown) =>
  error instanceof Problem ? error : new Problem({ detail: String(error) });

type Answer<T> = { data?: T; error?: Schemas["Problem"]; response: Response };

/** Resolves to a request's body, or rejects with a Problem. */
export async function answer<T>(request: Promise<Answer<T>>): Promise<T> {
  const { data, error, response } = await request.catch(() => Promise.reject(new Problem({})));
  if (response.ok) return data as T;
  if (response.status === 401) {
    if (caller.value)
      signInProblem.value =
        "Your sign-in has expired, was revoked, or was ended in another tab. Sign in to go on from here.";
    caller.value = null;
  }
  // A proxy's error is not a problem document.
  throw new Problem(
    error?.detail ? error : { status: response.status, detail: `The server answered ${response.status}. Try again.` },
  );
}

type Page<T> = { items: T[]; next?: string };

/** Follows a list's cursor to its end, or until it has `most` items. */
export async function everyPage<T>(
  page: (query: { limit: number; cursor?: string }) => Promise<Answer<Page<T>>>,
  most = 50_000,
): Promise<T[]> {
  const items: T[] = [];
  let cursor: string | undefined;
  do {
    const next = await answer(page({ limit: 1000, cursor }));
    items.push(...next.items);
    cursor = next.next;
  } while (cursor && items.length < most);
  return items;
}
