import type { Probe } from "../api/client";
import { duration, placeName } from "../format";
import { type Draft, limitFields, limitNames, watchField } from "./draft";
import { ExpressionField, type Shared } from "./ExpressionField";
import { FollowFields } from "./FollowFields";
import { MetricFields } from "./MetricFields";

interface Props {
  draft: Draft;
  /** The probe as the server would have it, defaults filled in. */
  checked?: Probe;
  isMethod: boolean;
  isFunction: boolean;
  isNew: boolean;
  field: Shared;
  edit: (changes: Partial<Draft>) => void;
}

export function Options({ draft, checked, isMethod, isFunction, isNew, field, edit }: Props) {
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
          A metric: count or time the hits, and keep no snapshots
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
      <FollowFields
        draft={draft}
        canRecord={isFunction && !draft.metric && draft.at !== "entry"}
        field={field}
        edit={edit}
      />
      <fieldset class="limits" aria-label="Limits" disabled={field.readOnly}>
        {limitNames
          .filter((name) => !draft.metric || name === "cpu_budget" || name === "instances")
          .map((name) => {
            const [label, hint, unset] = limitFields[name];
            return (
              <label key={name} class="stacked" title={hint}>
                {label}
                <input
                  type="number"
                  step="any"
                  aria-invalid={field.problem?.field === `limits.${name}`}
                  placeholder={String(checked?.limits?.[name] ?? unset ?? "")}
                  value={draft[name]}
                  onInput={(event) => edit({ [name]: event.currentTarget.value })}
                />
              </label>
            );
          })}
        <label class="stacked" title="Counted from now, such as 30 min, 8h or 2 days">
          Expires in
          <input
            placeholder={isNew ? checked?.ttl : "as set"}
            aria-invalid={field.problem?.field === "ttl"}
            value={draft.ttl}
            onInput={(event) => edit({ ttl: event.currentTarget.value })}
          />
        </label>
        {isMethod && !draft.record && (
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
