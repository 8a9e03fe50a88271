import { defaultRecord } from "../step/record";
import type { Draft } from "./draft";
import { ExpressionField, type Shared } from "./ExpressionField";

interface Props {
  draft: Draft;
  canRecord: boolean;
  field: Shared;
  edit: (changes: Partial<Draft>) => void;
}

/** The fields that follow a call into its callees. */
export function FollowFields({ draft: { record, within }, canRecord, field, edit }: Props) {
  const { function: outer = "", when = "" } = within ?? {};
  const editWithin = (outer: string, when: string) =>
    edit({ within: outer || when ? { function: outer, when } : undefined });
  return (
    <>
      <ExpressionField
        {...field}
        complete={() => null}
        name="within.function"
        label="Within"
        placeholder="A function: keep only hits inside its calls"
        value={outer}
        onChange={(outer) => editWithin(outer, when)}
      />
      {within && (
        <>
          <ExpressionField
            {...field}
            complete={() => null}
            name="within.when"
            label="…when"
            placeholder="A condition on that function's arguments"
            value={when}
            onChange={(when) => editWithin(outer, when)}
          />
          <p class="muted indented">
            Goroutines that such a call starts are followed. Work handed over through a channel is not.
          </p>
        </>
      )}
      {canRecord && (
        <fieldset class="record indented" aria-label="Recording" disabled={field.readOnly}>
          <label class="check">
            <input
              type="checkbox"
              checked={!!record}
              onChange={(event) => edit({ record: event.currentTarget.checked ? defaultRecord : undefined })}
            />
            Record each call
          </label>
          {record && (
            <>
              <label class="check">
                <input
                  type="checkbox"
                  checked={record.lines}
                  disabled={!record.calls}
                  onChange={(event) => edit({ record: { ...record, lines: event.currentTarget.checked } })}
                />
                its lines
              </label>
              <label class="check">
                and callees to depth
                <select
                  value={record.calls}
                  onChange={(event) => edit({ record: { ...record, calls: Number(event.currentTarget.value) } })}
                >
                  {[0, 1, 2, 3, 4, 5, 6, 7, 8].map((depth) => (
                    <option key={depth} value={depth} disabled={!depth && !record.lines}>
                      {depth}
                    </option>
                  ))}
                </select>
              </label>
            </>
          )}
        </fieldset>
      )}
    </>
  );
}
