import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { answer, api, signInProblem } from "../api/client";
import { useResource } from "../api/resource";
import icon from "../icon.svg";
import { leaveForProvider } from "../state/provider";
import { signIn } from "../state/session";
import { Notice } from "../ui/Notice";
import { useTitle } from "../ui/title";

export function SignIn() {
  const [token, setToken] = useState("");
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.focus(), []);
  const issuer = useResource("provider", (_, signal) => answer(api.GET("/session/provider", { signal }))).data?.issuer;
  useTitle("Sign in");
  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          // A token is often copied along with its header or variable.
          signIn({
            token: token
              .trim()
              .replace(/^(?:(?:Authorization: *)?Bearer +|(?:export +)?BORESCOPE_TOKEN=)(["']?)(.*)\1$/i, "$2"),
          });
        }}
      >
        <h1 class="brand">
          <img src={icon} alt="" />
          borescope
        </h1>
        {issuer ? (
          <>
            <button type="button" class="primary" onClick={leaveForProvider}>
              Continue with {new URL(issuer).hostname}
            </button>
            <p class="muted">Or paste a token.</p>
          </>
        ) : (
          <p class="muted">
            Open the one-time link that the server printed, or paste a token. The first one is <code>admin.token</code>,
            in the server's data folder.
          </p>
        )}
        <label class="stacked">
          Token
          <input
            ref={input}
            type="password"
            autocomplete="current-password"
            required
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </label>
        {signInProblem.value && <Notice tone="bad">{signInProblem.value}</Notice>}
        <button type="submit" class={issuer ? "" : "primary"}>
          Sign in
        </button>
      </form>
    </main>
  );
}
