// The page that `borescope login` opens.
import { useState } from "preact/hooks";
import { answer, api, asProblem, caller } from "../api/client";
import { query } from "../routes";
import { Notice } from "../ui/Notice";
import { copy } from "../ui/Toast";
import { useTitle } from "../ui/title";

export function CommandLogin() {
  const [code, setCode] = useState("");
  const [problem, setProblem] = useState("");
  const port = query.value.get("port") ?? "";
  useTitle("Sign in a command line");

  async function allow() {
    try {
      const body = { challenge: query.value.get("challenge") ?? "" };
      const made = await answer(api.POST("/session/codes", { body }));
      // Only this computer gets the code, so a link from someone else gives them nothing.
      if (/^\d{1,5}$/.test(port)) location.assign(`http://127.0.0.1:${port}/?code=${made.code}`);
      else setCode(made.code);
    } catch (error) {
      setProblem(asProblem(error).message);
    }
  }

  return (
    <div class="card consent">
      <h1>Sign in a command line</h1>
      {code ? (
        <>
          <p>Paste this code where you ran the command, within five minutes. Give it to nobody who asks for it.</p>
          <code class="secret">{code}</code>
          <button type="button" class="primary" onClick={() => copy("the code", code)}>
            Copy
          </button>
        </>
      ) : (
        <>
          <p>
            It will act as <strong>{caller.value?.name}</strong>, with the role {caller.value?.role}. Allow this only if
            you have just run <code>borescope login</code> yourself.
          </p>
          {problem && <Notice tone="bad">{problem}</Notice>}
          <button type="button" class="primary" onClick={allow}>
            Allow
          </button>
        </>
      )}
    </div>
  );
}
