import { useState } from "preact/hooks";
import { answer, api, asProblem, type Probe, Problem, type Spec } from "../api/client";
import { useResource } from "../api/resource";
import { count, duration, shortName } from "../format";
import { amended, go, probeLink, toSource } from "../routes";
import { editProbe } from "../state/fleet";
import { mayProbe } from "../state/session";
import { Icon } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { Conflict } from "./Conflict";
import { completer } from "./complete";
import {
  changed,
  conflicts,
  type Draft,
  draftOf,
  type Field,
  filled,
  noEdits,
  patchOf,
  specOf,
  withChanges,
  without,
} from "./draft";
import { ExpressionField } from "./ExpressionField";
import { Options } from "./Options";
import { Presets } from "./Presets";
import { copyActions } from "./ProbeActions";
import { placeProbe } from "./place";
import { Refusal } from "./Refusal";
import { editsOf, keepEdits } from "./unsent";
import { inFormWords } from "./words";

interface Props {
  build?: string;
  spec: Spec;
  /** The probe to edit; without one the form places a new one. */
  probe?: Probe;
}

export function ProbeForm({ build, spec, probe }: Props) {
  const edits = editsOf(spec);
  const current = draftOf(spec);
  const draft = { ...current, ...edits.typed };
  const [expanded, setExpanded] = useState(Object.keys(edits.typed).some((field) => field !== "when"));
  const [busy, setBusy] = useState(false);
  const [refused, setRefused] = useState<Problem>();
  const dirty = !probe || changed(edits, current).length > 0;
  const contested = probe ? conflicts(edits, current) : [];

  const check = useResource(
    dirty && draft,
    (_, signal) =>
      answer(
        probe
          ? api.PATCH("/probes/{id}", {
              params: { path: { id: probe.id }, query: { dry_run: true } },
              body: patchOf(edits, current),
              signal,
            })
          : api.POST("/probes", { params: { query: { dry_run: true } }, body: specOf(spec, draft), signal }),
      ),
    { settle: 250 },
  );
  const problem = refused ?? check.problem;
  const checked = check.data ?? probe;

  function edit(changes: Partial<Draft>) {
    setRefused(undefined);
    keepEdits(spec, withChanges(editsOf(spec), changes, current));
  }

  function reset() {
    setRefused(undefined);
    keepEdits(spec, noEdits);
    setExpanded(false);
  }

  async function apply(probe: Probe) {
    const sent = editsOf(probe);
    await editProbe(probe, (latest) => {
      if (conflicts(sent, draftOf(latest)).length > 0) throw new Problem({ code: "contested" });
      return patchOf(sent, draftOf(latest));
    });
    // What was typed while the answer was on its way is a further edit.
    const fields = Object.keys(sent.typed) as Field[];
    const { typed, base } = editsOf(probe);
    const done = fields.filter((field) => typed[field] === sent.typed[field]);
    keepEdits(probe, without({ typed, base: { ...base, ...sent.typed } }, done));
    setExpanded(false);
    go(amended({ vs: undefined, held: undefined }, probeLink(probe.id)), { replace: true });
  }

  async function submit(changes: Partial<Draft> = {}) {
    if (busy) return;
    edit(changes);
    setBusy(true);
    try {
      await (probe ? apply(probe) : placeProbe(spec));
    } catch (error) {
      // The form shows a contested field by itself.
      if (asProblem(error).code !== "contested") setRefused(asProblem(error));
    } finally {
      setBusy(false);
    }
  }

  const field = {
    complete: completer(build, spec, draft.at),
    problem,
    readOnly: !mayProbe.value,
    onSubmit: () => dirty && submit(),
  };
  const underlined =
    problem?.field === "when" || (expanded && /^(log|watch\[|metric\.|within\.)/.test(problem?.field ?? ""));
  const isCall = !spec.file && !spec.on && draft.at !== "entry" && !spec.allow?.includes("inlined");
  return (
    <form
      class="probe-form"
      aria-label="Probe"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        submit();
      }}
    >
      <ExpressionField
        {...field}
        name="when"
        takesFocus={!probe && !toSource.peek()}
        label="Condition"
        placeholder={mayProbe.value ? "None. Type a Go expression to keep fewer hits" : "None"}
        value={draft.when}
        onChange={(when) => edit({ when })}
      />
      {isCall && mayProbe.value && (
        <Presets spec={spec} when={draft.when} onPick={(when) => (probe ? submit({ when }) : edit({ when }))} />
      )}
      <button type="button" class="quiet disclosure" aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
        <Icon name={expanded ? "down" : "right"} />
        {probe?.metric ? "Limits" : "Watches, log and limits"}
        <span class="muted clip">{summary(draft, checked)}</span>
      </button>
      {expanded && (
        <Options
          draft={draft}
          checked={checked}
          isMethod={!spec.file && !spec.on}
          isFunction={!!spec.function && !spec.on}
          isNew={!probe}
          field={field}
          edit={edit}
        />
      )}
      {problem && !underlined && <Refusal problem={problem} spec={probe ? undefined : spec} />}
      {contested.map((name) => (
        <Conflict key={name} field={name} edits={edits} current={current} onSettle={(next) => keepEdits(spec, next)} />
      ))}
      {checked?.warnings.map((warning) => (
        <Notice key={warning.reason}>
          {/* Builds and their debug info come and go, and a probe is checked only when it is placed or edited. */}
          {checked === probe && "When it was last checked: "}
          {inFormWords(warning.reason)}
        </Notice>
      ))}
      {dirty && (
        <div class="form-actions">
          <button
            type="submit"
            class="primary"
            disabled={busy || contested.length > 0 || (problem?.status === 422 && !check.loading)}
          >
            {probe ? "Apply" : "Place probe"}
          </button>
          {probe ? (
            <button type="button" onClick={reset}>
              Discard
            </button>
          ) : (
            copyActions(specOf(spec, draft)).map(({ label, run }) => (
              <button key={label} type="button" class="quiet" onClick={run}>
                {label}
              </button>
            ))
          )}
        </div>
      )}
    </form>
  );
}

function summary({ watch, log, metric, record, within }: Draft, checked: Probe | undefined): string {
  const { limits, cost } = checked ?? {};
  return [
    !metric && record && "records",
    within?.function && `within ${shortName(within.function)}`,
    !metric && filled(watch).length > 0 && `${filled(watch).length} watched`,
    !metric && log && "logs",
    !metric && limits?.rate && `${limits.rate}/s, up to ${count(limits.snapshots ?? 0)}`,
    checked && !checked.id && `for ${checked.ttl ?? "1h"}`,
    cost && `about ${duration(cost.miss_ns)} a hit`,
  ]
    .filter(Boolean)
    .join(" · ");
}
