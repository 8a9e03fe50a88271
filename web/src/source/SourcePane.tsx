import { useEffect, useMemo, useRef } from "preact/hooks";
import { answer, api, asProblem, everyPage, type Snapshot } from "../api/client";
import { useResource } from "../api/resource";
import { placeProbe } from "../edit/place";
import { lastService } from "../find/Palette";
import { baseName } from "../format";
import { go, probeLink, query, route, serviceLink } from "../routes";
import { probes } from "../state/fleet";
import { mayProbe } from "../state/session";
import { Notice } from "../ui/Notice";
import { complain } from "../ui/Toast";
import { labelsOf } from "./beside";
import { CodeView } from "./CodeView";
import { LineTable } from "./LineTable";
import { type Spot, spotsOf, withProbes } from "./places";

interface Props {
  service?: string;
  build: string;
  file: string;
  line?: number;
  snapshot?: Snapshot;
}

export function SourcePane({ service, build, file: asked, line, snapshot }: Props) {
  const key = { build, file: asked };
  const source = useResource(key, (_, signal) =>
    answer(api.GET("/builds/{build}/source", { params: { path: { build }, query: { file: asked } }, signal })),
  );
  const lines = useResource(key, (_, signal) =>
    everyPage((page) =>
      api.GET("/builds/{build}/lines", { params: { path: { build }, query: { ...page, file: asked } }, signal }),
    ),
  );
  const file = source.data?.file ?? asked;
  const text = useMemo(() => source.data?.text.split("\n") ?? [], [source.data]);
  const bare = useMemo(() => spotsOf(file, lines.data ?? [], text), [file, lines.data, text]);
  const all = probes.value;
  const open = route.value.probe ?? snapshot?.probe;
  const spots = useMemo(() => {
    const ours = [...(all?.values() ?? [])].filter((probe) => probe.target.service === service || probe.id === open);
    return withProbes(bare, file, ours, open);
  }, [bare, file, all, service, open]);
  const shown = snapshot?.file === file && snapshot.build === build ? snapshot : undefined;
  const labels = useMemo(() => (shown ? labelsOf(shown, text) : new Map()), [shown, text]);
  useEffect(() => {
    lastService.value = service;
  }, [service]);

  const placing = useRef(false);
  async function onSpot(spot: Spot, review: boolean) {
    if (spot.probe && !review) return go(probeLink(spot.probe.id));
    if (!service || placing.current) return;
    const showForm = () => go(serviceLink(service, { build: query.value.get("build") ?? undefined, ...spot.place }));
    if (review || !mayProbe.value) return showForm();
    placing.current = true;
    // The form shows a refusal with its alternatives.
    await placeProbe({ target: { service }, ...spot.place }).catch((error) =>
      asProblem(error).status === 422 ? showForm() : complain(error),
    );
    placing.current = false;
  }

  const tooShort = source.data && lines.data?.some((one) => one.line > text.length);
  const warning = tooShort
    ? "The build has code past the end of this text, so this is not what was built."
    : source.data?.warning;
  return (
    <section class="pane source" aria-label="Source">
      <div class="bar">
        <h2 class="mono">{baseName(file)}</h2>
        <span class="muted clip grow" title={file}>
          {file.split("/").slice(-4, -1).join("/")}
        </span>
        <span class="muted">{lines.loading ? "Reading the build…" : source.data?.origin}</span>
      </div>
      {warning && <Notice>{warning}</Notice>}
      {source.problem && <Notice>{source.problem.message}</Notice>}
      {lines.problem && lines.problem.message !== source.problem?.message && <Notice>{lines.problem.message}</Notice>}
      {source.data && (
        <CodeView file={file} text={source.data.text} spots={spots} labels={labels} line={line} onSpot={onSpot} />
      )}
      {source.problem && lines.data && <LineTable spots={spots} line={line} onSpot={onSpot} />}
    </section>
  );
}
