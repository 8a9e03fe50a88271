// A list of audit events, for the whole log or for one probe.
import { useState } from "preact/hooks";
import type { AuditEvent, Spec } from "../api/client";
import { useResource } from "../api/resource";
import { dayOf, placeName, targetName, visible } from "../format";
import { probeLink } from "../routes";
import { probes } from "../state/fleet";
import { Empty, Notice } from "../ui/Notice";

type Page = { items: AuditEvent[]; next?: string };
type Load = (query: { limit: number; cursor?: string }, signal: AbortSignal) => Promise<Page>;

const step = 100;

/** The server searches a part of the log for each page, so a page may be empty and not the last. */
async function newest(load: Load, wanted: number, signal: AbortSignal): Promise<Page> {
  const found: Page = { items: [] };
  do {
    const page = await load({ limit: Math.min(1000, wanted - found.items.length), cursor: found.next }, signal);
    found.items.push(...page.items);
    found.next = page.next;
  } while (found.next && found.items.length < wanted);
  return found;
}

interface Props {
  /** Stands for all that load reads. */
  view: string;
  load: Load;
  /** For the whole log: the link that narrows it by a field. */
  narrow?: (field: "actor" | "action" | "probe", value: string) => string;
}

export function Events({ view, load, narrow }: Props) {
  const [asked, setAsked] = useState({ view, most: step });
  const most = asked.view === view ? asked.most : step;
  const { data, problem, loading } = useResource([view, most], (_, signal) => newest(load, most, signal), {
    settle: 150,
  });
  if (problem) return <Notice tone="bad">{problem.message}</Notice>;
  if (!data) return <Empty title="Searching the log…" />;
  if (data.items.length === 0) return <Empty title={loading ? "Searching the log…" : "No event matches"} />;
  const field = (name: "actor" | "action", text: string) => (narrow ? <a href={narrow(name, text)}>{text}</a> : text);
  return (
    <>
      <table class="table events" aria-label="Events" aria-busy={loading}>
        <thead>
          <tr>
            <th>Time</th>
            <th>Who</th>
            <th>Action</th>
            <th>What</th>
          </tr>
        </thead>
        <tbody>
          {data.items.map((event) => (
            <tr key={`${event.time} ${event.action} ${event.object}`}>
              <td>
                <time dateTime={event.time}>{new Date(event.time).toLocaleTimeString("en-GB")}</time>
                <div class="muted">{dayOf(event.time)}</div>
              </td>
              <td title={`ID ${event.token}`}>
                {field("actor", event.actor)}
                <div class="muted">{event.address}</div>
              </td>
              <td>{field("action", event.action)}</td>
              <td>
                {narrow && <Subject event={event} narrow={narrow} />}
                <Detail event={event} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {data.next && (
        <button type="button" class="older" disabled={loading} onClick={() => setAsked({ view, most: 2 * most })}>
          Show older events
        </button>
      )}
    </>
  );
}

function Subject({ event: { action, object }, narrow }: { event: AuditEvent; narrow: NonNullable<Props["narrow"]> }) {
  if (action.startsWith("process.")) return null; // its detail names the service
  if (!object || !/^(probe|snapshots)\./.test(action)) return <div class="mono">{object}</div>;
  const probe = probes.value?.get(object);
  return (
    <div class="mono">
      <a href={narrow("probe", object)}>{object}</a>{" "}
      {probe ? <a href={probeLink(object)}>open</a> : probes.value && <span class="muted">removed</span>}
    </div>
  );
}

/** The detail of a probe's event is the probe as it then was, and that of a look is its request, both in JSON. */
type Asked = Spec & { expressions?: string[] };

function askedOf({ action, detail = "" }: AuditEvent): Asked | undefined {
  try {
    return /^(probe|process)\./.test(action) ? JSON.parse(detail) : undefined;
  } catch {
    return undefined;
  }
}

/** What a probe captures and how fast, so that most edits show as a difference between two lines. */
const probeWords = (spec: Spec) => [
  `${placeName(spec)} in ${targetName(spec.target)}`,
  spec.record && "records",
  spec.when && `when ${spec.when}`,
  spec.watch?.length && `watches ${spec.watch.join(", ")}`,
  spec.metric ? `metric ${spec.metric.name}` : spec.limits?.rate && `${spec.limits.rate}/s`,
  spec.paused && "paused",
];

const lookWords = ({ expressions, target }: Asked) => [
  `${expressions?.join(", ") ?? "goroutines"} in ${targetName(target)}`,
];

function Detail({ event }: { event: AuditEvent }) {
  const asked = askedOf(event);
  if (!asked?.target) return event.detail ? visible(event.detail) : null;
  const words = event.action.startsWith("probe.") ? probeWords(asked) : lookWords(asked);
  return (
    <details>
      <summary>{visible(words.filter(Boolean).join(", "))}</summary>
      <pre>{JSON.stringify(asked, null, 2)}</pre>
    </details>
  );
}
