import { answer, api } from "../api/client";
import { amended, go, query } from "../routes";
import { useTitle } from "../ui/title";
import { Events } from "./Events";

const examples = {
  actor: "a whole name, or an ID",
  action: "probe.create, or probe",
  probe: "its ID",
  since: "2h, 7d or 2026-01-02",
};
const names = Object.keys(examples) as (keyof typeof examples)[];

export function Audit() {
  const filters = Object.fromEntries(names.map((name) => [name, query.value.get(name) ?? ""]));
  useTitle("Audit log");
  return (
    <div class="page">
      <div class="page-head">
        <div>
          <h1>Audit log</h1>
          <p class="muted">Who did what, newest first. Reading a probe is noted once a minute for each reader.</p>
        </div>
      </div>
      <search class="admin-fields">
        {names.map((name) => (
          <label key={name} class="stacked">
            {name.charAt(0).toUpperCase() + name.slice(1)}
            <input
              type="search"
              placeholder={examples[name]}
              value={filters[name]}
              onInput={(event) => go(amended({ [name]: event.currentTarget.value }), { replace: true })}
            />
          </label>
        ))}
      </search>
      <div class="card">
        <Events
          view={JSON.stringify(filters)}
          load={(page, signal) => answer(api.GET("/audit", { params: { query: { ...filters, ...page } }, signal }))}
          narrow={(field, value) => amended({ [field]: value })}
        />
      </div>
    </div>
  );
}
