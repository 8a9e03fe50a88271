import { useState } from "preact/hooks";
import { answer, api, caller, everyPage, type Token } from "../api/client";
import { useResource } from "../api/resource";
import { plural, relative } from "../format";
import { serverNow } from "../state/connection";
import { Empty, Notice } from "../ui/Notice";
import { complain, tell } from "../ui/Toast";
import { useTitle } from "../ui/title";
import { NewToken } from "./NewToken";

const mostRows = 300;

/** A process must be within both its services and its namespaces. */
const limits = ({ services, namespaces, host }: Token) =>
  [services?.join(" or "), namespaces && `namespace ${namespaces.join(" or ")}`, host && `host ${host}`]
    .filter(Boolean)
    .join(", in ");

export function Tokens() {
  const [changes, setChanges] = useState(0);
  const [search, setSearch] = useState("");
  const changed = () => setChanges((n) => n + 1);
  const { data, problem } = useResource(
    [changes],
    (_, signal) => everyPage((query) => api.GET("/tokens", { params: { query }, signal }), 200_000),
    { settle: 0 },
  );
  const sought = search.trim().toLowerCase();
  const found = data?.filter((t) => `${t.name} ${t.role} ${t.id} ${limits(t)}`.toLowerCase().includes(sought)) ?? [];
  useTitle("Tokens");
  return (
    <div class="page">
      <div class="page-head">
        <div>
          <h1>Tokens</h1>
          <p class="muted">Tokens, and the people who are signed in. Revoking one ends its sessions and connections.</p>
        </div>
        <input
          type="search"
          aria-label="Filter tokens"
          placeholder="Name, role, limit or ID"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
      </div>
      {problem && <Notice tone="bad">{problem.message}</Notice>}
      {/* Not only while the list loads: it may hold a secret that is shown once. */}
      {caller.value?.role === "admin" && <NewToken onMade={changed} />}
      {data && (
        <div class="card">
          <table class="table tokens" aria-label="Tokens">
            <thead>
              <tr>
                <th>Name</th>
                <th>Role</th>
                <th>Limited to</th>
                <th>Made</th>
                <th>Expires</th>
                <th>
                  <span class="unseen">Actions</span>
                </th>
              </tr>
            </thead>
            <tbody>
              {found.slice(0, mostRows).map((token) => (
                <Row key={token.id} token={token} onRevoked={changed} />
              ))}
            </tbody>
          </table>
          {found.length === 0 && <Empty title="No token matches" />}
          {found.length > mostRows && (
            <Empty title={plural(found.length - mostRows, "more token")}>Filter to find one of them.</Empty>
          )}
        </div>
      )}
    </div>
  );
}

function Row({ token, onRevoked }: { token: Token; onRevoked: () => void }) {
  const { id, name, subject } = token;
  const verb = subject ? "Sign out" : "Revoke";

  async function revoke() {
    const warning = subject
      ? `Sign ${name} out everywhere? They can sign in again while the provider lets them.`
      : `Revoke ${name}? Whatever uses it is cut off at once, and it cannot be brought back.`;
    if (!confirm(warning)) return;
    await answer(api.DELETE("/tokens/{id}", { params: { path: { id } } }));
    tell(subject ? `Signed ${name} out.` : `Revoked ${name}.`);
    onRevoked();
  }

  return (
    <tr>
      <td>
        <a href={`/audit?actor=${encodeURIComponent(id)}`} title="What it has done">
          {name}
        </a>{" "}
        {subject && <span class="tag">person</span>}{" "}
        {token.expires_at && Date.parse(token.expires_at) < serverNow.value && <span class="tag">expired</span>}
        <div class="muted mono">{id}</div>
      </td>
      <td>{token.role}</td>
      <td>{limits(token)}</td>
      <td>
        <When time={token.created_at} />
      </td>
      <td>{token.expires_at ? <When time={token.expires_at} /> : "never"}</td>
      <td>
        <div class="actions">
          <button type="button" class="danger" aria-label={`${verb} ${name}`} onClick={() => revoke().catch(complain)}>
            {verb}
          </button>
        </div>
      </td>
    </tr>
  );
}

function When({ time }: { time: string }) {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {relative(time, serverNow.value)}
    </time>
  );
}
