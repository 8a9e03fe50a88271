// Signing in through the server's OpenID Connect provider, which sends the browser back to /login.
import { answer, api, asProblem, signInProblem } from "../api/client";
import { go } from "../routes";

const leftFrom = "borescope.leftFrom";

export async function leaveForProvider() {
  try {
    const { url } = await answer(api.POST("/session/provider"));
    sessionStorage.setItem(leftFrom, location.href);
    location.assign(url);
  } catch (error) {
    signInProblem.value = asProblem(error).message;
  }
}

/** Takes the provider's answer out of the address, and goes back to the page on which the sign-in began. */
export function returnFromProvider(): { code: string; state: string } | undefined {
  if (location.pathname !== "/login") return;
  const { code, state, error } = Object.fromEntries(new URLSearchParams(location.search));
  const began = sessionStorage.getItem(leftFrom);
  sessionStorage.removeItem(leftFrom);
  go(began ?? "/", { replace: true });
  // Anyone can link here, so the provider's own words are not shown, only its code.
  if (error && began) signInProblem.value = `The provider did not sign you in (${/^\w{0,60}/.exec(error)?.[0]}).`;
  return code && state ? { code, state } : undefined;
}
