import { useState } from "preact/hooks";
import { answer, api, asProblem, type Problem, type Token } from "../api/client";
import { Notice } from "../ui/Notice";
import { copy } from "../ui/Toast";

const roles: Token["role"][] = ["viewer", "prober", "admin", "agent"];

export function NewToken({ onMade }: { onMade: () => void }) {
  const [role, setRole] = useState<Token["role"]>("viewer");
  const [made, setMade] = useState<Token>();
  const [problem, setProblem] = useState<Problem>();
  const [busy, setBusy] = useState(false);

  async function make(form: HTMLFormElement) {
    const text = (name: string) => String(new FormData(form).get(name) ?? "").trim();
    // A stray comma is sent as an empty name and refused: left out, it would make a token with no limit.
    const list = (name: string) =>
      text(name)
        ? text(name)
            .replace(/(?<=\S),$/, "")
            .split(",")
        : undefined;
    const body = {
      name: text("name"),
      role,
      ttl: text("ttl"),
      host: text("host"),
      services: list("services"),
      namespaces: list("namespaces"),
    };
    setBusy(true);
    try {
      setMade(await answer(api.POST("/tokens", { body })));
      setProblem(undefined);
      onMade();
    } catch (error) {
      setProblem(asProblem(error));
    }
    setBusy(false);
  }

  if (made) {
    return (
      <section class="card new-token" aria-label="The new token">
        <p>
          This is the secret of <strong>{made.name}</strong>. It will not be shown again.
        </p>
        <div class="admin-fields">
          <code class="secret">{made.token}</code>
          <button type="button" class="primary" onClick={() => copy("the token", made.token ?? "")}>
            Copy
          </button>
          <button type="button" onClick={() => setMade(undefined)}>
            Done
          </button>
        </div>
      </section>
    );
  }

  const field = (name: string, label: string, placeholder: string) => (
    <label key={name} class="stacked">
      {label}
      <input name={name} placeholder={placeholder} autocomplete="off" aria-invalid={problem?.field === name} />
    </label>
  );
  return (
    <form
      class="card new-token"
      aria-label="New token"
      onSubmit={(event) => {
        event.preventDefault();
        make(event.currentTarget);
      }}
    >
      <div class="admin-fields">
        {field("name", "Name", "who or what it is for")}
        <label class="stacked">
          Role
          <select value={role} onChange={(event) => setRole(event.currentTarget.value as Token["role"])}>
            {roles.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        {field("ttl", "Lasts", "12h or 90d; empty for ever")}
        {(role === "viewer" || role === "prober") && field("services", "Services", "shop, bank; empty for all")}
        {(role === "viewer" || role === "prober") && field("namespaces", "Namespaces", "staging; empty for all")}
        {role === "agent" && field("host", "Host", "web-1; empty for any")}
        <button type="submit" class="primary" disabled={busy}>
          Make token
        </button>
      </div>
      {problem && <Notice tone="bad">{problem.message}</Notice>}
    </form>
  );
}
