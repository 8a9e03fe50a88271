import type { Limits, Probe } from "../api/client";
import { duration, placeName } from "../format";
import { type Draft, watchField } from "./draft";
import { ExpressionField, type Shared } from "./ExpressionField";
import { MetricFields } from "./MetricFields";

/** Name, label, hint, and what an empty field means where the server has no figure for it. */
const limits: [keyof Limits, string, string, string?][] = [
  ["rate", "Rate", "Snapshots a second in each process"],
  ["burst", "Burst", "Snapshots that may come at once"],
  ["snapshots", "Snapshots", "In all, across the fleet"],
  ["depth", "Depth", "Pointers followed"],
  ["items", "Items", "Elements of a slice, array or map"],
  ["string", "String bytes", "Bytes of a string"],
  ["cpu_budget", "CPU %", "Percent of a core in each process, up to the agent's cap", "agent's"],
  ["instances", "Processes", "The most processes to attach to", "all"],
  ["fleet_rate", "Fleet rate", "Snapshots a second across the fleet", "any"],
];

interface Props {
  draft: Draft;
  /** The probe as the server would have it, defaults filled in. */
  checked?: Probe;
  isMethod: boolean;
  isNew: boolean;
  field: Shared;
  edit: (changes: Partial<Draft>) => void;
}

export function Options({ draft, checked, isMethod, isNew, field, edit }: Props) {
  // There is always an empty row to type the next watch in.
  const rows = draft.watch.at(-1) === "" || field.readOnly ? draft.watch : [...draft.watch, ""];
  return (
    <>
      {isNew && (
        <label class="check indented">
          <input
            type="checkbox"
            checked={!!draft.metric}
            onChange={(event) =>
              edit({
                metric: event.currentTarget.checked
                  ? {
                      name: checked
                        ? placeName(checked)
                            .toLowerCase()
                            .replace(/[^a-z0-9]+/g, "_")
                            .replace(/^[\d_]+|_$/g, "")
                        : "hits",
                    }
                  : undefined,
              })
            }
          />
          A metric: count or time every hit, and keep no snapshots
        </label>
      )}
      {draft.metric && isNew && <MetricFields metric={draft.metric} field={field} edit={edit} />}
      {!draft.metric && (
        <>
          {rows.map((watch, row) => (
            <ExpressionField
              {...field}
              key={row}
              name={watchField(rows, row)}
              label={`Watch ${row + 1}`}
              placeholder="An expression to capture, however deep"
              value={watch}
              onChange={(text) => edit({ watch: rows.with(row, text) })}
            />
          ))}
          <ExpressionField
            {...field}
            name="log"
            label="Log"
            placeholder="A line with {expressions}; only they are captured"
            value={draft.log}
            onChange={(log) => edit({ log })}
          />
        </>
      )}
      <fieldset class="limits" aria-label="Limits" disabled={field.readOnly}>
        {limits
          .filter(([name]) => !draft.metric || name === "cpu_budget" || name === "instances")
          .map(([name, label, hint, unset]) => (
            <label key={name} class="stacked" title={hint}>
              {label}
              <input
                type="number"
                min="0"
                step="any"
                placeholder={String(checked?.limits?.[name] ?? unset ?? "")}
                defaultValue={draft.limits[name]}
                onInput={({ currentTarget: input }) =>
                  edit({ limits: { ...draft.limits, [name]: input.value ? input.valueAsNumber : undefined } })
                }
              />
            </label>
          ))}
        <label class="stacked" title="Counted from now, such as 30 min, 8h or 2 days">
          Expires in
          <input
            placeholder={isNew ? checked?.ttl : "as set"}
            value={draft.ttl}
            onInput={(event) => edit({ ttl: event.currentTarget.value })}
          />
        </label>
        {isMethod && (
          <label class="check">
            <input
              type="checkbox"
              checked={draft.at === "entry"}
              onChange={(event) => edit({ at: event.currentTarget.checked ? "entry" : "call" })}
            />
            Entry only: cheaper, with no results or duration
          </label>
        )}
      </fieldset>
      {checked?.cost && (
        <p class="muted indented">
          A hit costs its goroutine about {duration(checked.cost.miss_ns)}, or {duration(checked.cost.snapshot_ns)} when
          it is captured.
        </p>
      )}
    </>
  );
}
