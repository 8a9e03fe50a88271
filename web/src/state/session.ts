import { computed } from "@preact/signals";
import { answer, api, asProblem, caller, signInProblem } from "../api/client";
import { go } from "../routes";
import { returnFromProvider } from "./provider";

/** Whether the caller may place and change probes; a viewer only reads. */
export const mayProbe = computed(() => caller.value?.role === "prober" || caller.value?.role === "admin");

export async function signIn(body: { token: string } | { code: string; state?: string }) {
  try {
    caller.value = await answer(api.POST("/session", { body }));
    signInProblem.value = "";
  } catch (error) {
    signInProblem.value = asProblem(error).message;
  }
}

export async function signOut() {
  await answer(api.DELETE("/session"));
  caller.value = null;
  signInProblem.value = "";
}

/** Asks who is signed in. A 401 signs the page out; no answer changes nothing. */
export async function checkSession() {
  const who = await answer(api.GET("/session")).catch((error) => {
    const { status, message } = asProblem(error);
    if (status !== 401 && !caller.value) signInProblem.value = message;
  });
  if (who && !caller.value) caller.value = who;
}

/** Trades the code of a sign-in link or of the provider for a cookie, or finds the cookie that is there. */
export function startSession() {
  const start = async () => {
    const fromProvider = returnFromProvider();
    if (fromProvider) await signIn(fromProvider);
    const code = new URLSearchParams(location.hash.slice(1)).get("code");
    if (code) {
      go(location.pathname + location.search, { replace: true });
      await signIn({ code });
    }
    if (!caller.value) await checkSession();
    caller.value ??= null;
  };
  addEventListener("hashchange", start);
  start();
}
