import { useState } from "preact/hooks";
import { answer, api, asProblem, type Probe, type Problem, type Spec } from "../api/client";
import { useResource } from "../api/resource";
import { count, duration } from "../format";
import { amended, go, probeLink } from "../routes";
import { patchProbe } from "../state/fleet";
import { mayProbe } from "../state/session";
import { Icon } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { completer } from "./complete";
import { type Draft, draftOf, patchOf, specOf } from "./draft";
import { ExpressionField } from "./ExpressionField";
import { Options } from "./Options";
import { Presets } from "./Presets";
import { copyActions } from "./ProbeActions";
import { placeProbe } from "./place";
import { Refusal } from "./Refusal";

interface Props {
  build?: string;
  spec: Spec;
  /** The probe to edit; without one the form places a new one. */
  probe?: Probe;
}

export function ProbeForm({ build, spec, probe }: Props) {
  const [edits, setEdits] = useState<Partial<Draft>>({});
  const [expanded, setExpanded] = useState(false);
  const [busy, setBusy] = useState(false);
  const [refused, setRefused] = useState<Problem>();
  const draft = { ...draftOf(spec), ...edits };
  const dirty = !probe || JSON.stringify(patchOf(draft)) !== JSON.stringify(patchOf(draftOf(spec)));

  const check = useResource(
    dirty && draft,
    (_, signal) =>
      answer(
        probe
          ? api.PATCH("/probes/{id}", {
              params: { path: { id: probe.id }, query: { dry_run: true } },
              body: patchOf(draft),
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
    setEdits((old) => ({ ...old, ...changes }));
  }

  function reset() {
    setRefused(undefined);
    setEdits({});
    setExpanded(false);
  }

  async function submit(changes: Partial<Draft> = {}) {
    if (busy) return;
    edit(changes);
    setBusy(true);
    try {
      if (!probe) return await placeProbe(specOf(spec, { ...draft, ...changes }));
      await patchProbe(probe.id, patchOf({ ...draft, ...changes }));
      reset();
      go(amended({ vs: undefined }, probeLink(probe.id)), { replace: true });
    } catch (error) {
      setRefused(asProblem(error));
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
  const underlined = problem?.field === "when" || (expanded && /^(log|watch\[|metric\.)/.test(problem?.field ?? ""));
  const isCall = !spec.file && draft.at !== "entry" && !spec.allow?.includes("inlined");
  return (
    <form
      class="probe-form"
      aria-label="Probe"
      onSubmit={(event) => {
        event.preventDefault();
        submit();
      }}
    >
      <ExpressionField
        {...field}
        name="when"
        takesFocus={!probe}
        label="Condition"
        placeholder="Every hit. Type a Go expression to keep fewer"
        value={draft.when}
        onChange={(when) => edit({ when })}
      />
      {isCall && mayProbe.value && (
        <Presets when={draft.when} onPick={(when) => (probe ? submit({ when }) : edit({ when }))} />
      )}
      <button type="button" class="quiet disclosure" aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
        <Icon name={expanded ? "down" : "right"} />
        {probe?.metric ? "Limits" : "Watches, log and limits"}
        <span class="muted clip">{summary(draft, checked)}</span>
      </button>
      {expanded && (
        <Options draft={draft} checked={checked} isMethod={!spec.file} isNew={!probe} field={field} edit={edit} />
      )}
      {problem && !underlined && <Refusal problem={problem} spec={probe ? undefined : specOf(spec, draft)} />}
      {checked?.warnings.map((warning) => (
        <Notice key={warning.reason}>{warning.reason}</Notice>
      ))}
      {dirty && (
        <div class="form-actions">
          <button type="submit" class="primary" disabled={busy || (problem?.status === 422 && !check.loading)}>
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

function summary({ watch, log, metric }: Draft, checked: Probe | undefined): string {
  const { limits, cost } = checked ?? {};
  return [
    watch.length > 0 && `${watch.length} watched`,
    log && "logs",
    !metric && limits?.rate && `${count(limits.rate)}/s, up to ${count(limits.snapshots ?? 0)}`,
    checked && !checked.id && `for ${checked.ttl ?? "1h"}`,
    cost && `about ${duration(cost.miss_ns)} a hit`,
  ]
    .filter(Boolean)
    .join(" · ");
}
