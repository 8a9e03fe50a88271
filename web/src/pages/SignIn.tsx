import { useState } from "preact/hooks";
import icon from "../icon.svg";
import { signIn, signInProblem } from "../state/session";
import { Notice } from "../ui/Notice";
import { useTitle } from "../ui/title";

export function SignIn() {
  const [token, setToken] = useState("");
  useTitle("Sign in");
  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          signIn({ token: token.trim() });
        }}
      >
        <h1 class="brand">
          <img src={icon} alt="" />
          borescope
        </h1>
        <p class="muted">
          Open the one-time link that the server printed, or paste a token. The first one is in the server's data
          folder.
        </p>
        <label class="stacked">
          Token
          <input
            type="password"
            autocomplete="current-password"
            required
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </label>
        {signInProblem.value && <Notice tone="bad">{signInProblem.value}</Notice>}
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
