// One group of goroutines: a frame's source, an example's variables there, and the stack.
import type { Frame, Goroutine, GoroutineGroup, Goroutines } from "../api/client";
import { placeOrReview } from "../edit/place";
import { baseName, count, shortName, visible } from "../format";
import { ValueTree } from "../read/ValueTree";
import { amended, go, query } from "../routes";
import { SourcePane } from "../source/SourcePane";
import { targetIn } from "../state/scope";
import { recordCall } from "../step/record";
import { Icon } from "../ui/Icon";
import { Menu } from "../ui/Menu";
import { Empty } from "../ui/Notice";
import { copy } from "../ui/Toast";
import { labelIn, processKey, tellingFrame, waited } from "./groups";
import { some } from "./Head";

export const groupLink = (group: string, at: { frame?: number; example?: string } = {}) =>
  amended({ group, frame: at.frame, example: at.example });

const exampleKey = (example: Goroutine) => `${processKey(example)}/${example.goroutine}`;

export function Group({ service, look, group }: { service: string; look: Goroutines; group: GoroutineGroup }) {
  const asked = query.value.get("group") === group.id ? query.value : new URLSearchParams();
  const example = group.examples.find((one) => exampleKey(one) === asked.get("example")) ?? group.examples[0];
  // The go statement follows the stack, as in Go's own dump.
  const frames = [...(example ?? group).stack, ...(group.created_by ? [group.created_by] : [])];
  const wanted = Number(asked.get("frame") ?? Number.NaN);
  const index = frames[wanted] ? wanted : tellingFrame(group.stack);
  const frame = frames[index];
  const link = (at: { frame?: number; example?: string }) =>
    groupLink(group.id, { frame: index, example: example && exampleKey(example), ...at });

  return (
    <>
      {frame ? (
        <SourcePane service={service} build={group.build} file={frame.file} line={frame.line} />
      ) : (
        <div class="pane" />
      )}
      <section class="pane detail" aria-label="Goroutine">
        <div class="bar">
          {group.examples.length > 1 && example ? (
            <select
              aria-label="Example"
              value={exampleKey(example)}
              onChange={(event) => go(link({ example: event.currentTarget.value }))}
            >
              {group.examples.map((one) => (
                <option key={exampleKey(one)} value={exampleKey(one)}>
                  Goroutine {one.goroutine}
                </option>
              ))}
            </select>
          ) : (
            example && <h2>Goroutine {example.goroutine}</h2>
          )}
          <span class="muted grow clip">
            {group.state} {waited(example?.waited_ns)}
          </span>
          {frame && <Actions service={service} frame={frame} example={example} />}
        </div>
        <div class="detail-body">
          <div class="scrolls grow">
            <Variables group={group} frame={frame} isCreator={index >= group.stack.length} />
            <Facts look={look} group={group} example={example} />
          </div>
          <nav class="stack scrolls" aria-label="Stack">
            <div class="group-title">Stack</div>
            {frames.map((one, at) => [
              at === group.stack.length && (
                <div key="creator" class="group-title">
                  Started by{example?.parent ? ` goroutine ${example.parent}` : ""}
                </div>
              ),
              <a key={at} href={link({ frame: at })} aria-current={at === index} title={one.function}>
                <span class="mono clip">{shortName(one.function)}</span>
                <span class="muted clip">
                  {baseName(one.file)}:{one.line}
                  {one.inlined && " · inlined"}
                </span>
              </a>,
              at === group.stack.length - 1 && group.stack_truncated && (
                <p key="more" class="muted">
                  Deeper frames were not read.
                </p>
              ),
            ])}
          </nav>
        </div>
      </section>
    </>
  );
}

function Actions({ service, frame, example }: { service: string; frame: Frame; example?: Goroutine }) {
  const target = targetIn(service);
  const name = shortName(frame.function);
  return (
    <>
      <button
        type="button"
        title={`Put a probe on ${baseName(frame.file)}:${frame.line}`}
        onClick={() => placeOrReview({ target, file: frame.file, line: frame.line })}
      >
        Probe line
      </button>
      <button
        type="button"
        title={`Record a call of ${name}, line by line`}
        onClick={() => recordCall(target, frame.function)}
      >
        Record
      </button>
      <Menu
        label="More actions for the frame"
        face={<Icon name="more" />}
        items={[
          { label: `Probe the calls of ${name}`, run: () => placeOrReview({ target, function: frame.function }) },
          { label: `Look only at stacks with ${name}`, run: () => go(amended({ only: frame.function })) },
          !!example && {
            label: "Copy the goroutine as JSON",
            run: () => copy("the goroutine", JSON.stringify(example, null, 2)),
          },
        ]}
      />
    </>
  );
}

function Variables({ group, frame, isCreator }: { group: GoroutineGroup; frame?: Frame; isCreator: boolean }) {
  const nodes = (frame?.variables ?? []).map((value) => ({ label: value.name ?? "", path: value.name ?? "", value }));
  if (nodes.length > 0) return <ValueTree groups={[{ title: "Variables", nodes }]} />;
  if (group.count === 0) return <Empty title="These goroutines have gone on since the look before" />;
  if (group.state === "running") return <Empty title="A stack cannot be read while it runs">Look again.</Empty>;
  if (isCreator) return <Empty title="This is the go statement">Its variables were another goroutine's.</Empty>;
  if (group.examples.length === 0)
    return <Empty title="There is no example">Those that were tried had gone on, or there was no room.</Empty>;
  return <Empty title="No variables">{frame?.unavailable?.reason}</Empty>;
}

function Facts({ look, group, example }: { look: Goroutines; group: GoroutineGroup; example?: Goroutine }) {
  const labels = group.labels?.map(({ key, value, count: n }) => `${key}=${value} (${count(n)})`) ?? [];
  const facts = {
    "Waits on": example?.waits_on?.map((one) => `${one.name ?? one.address} (${one.kind})`).join(", "),
    Process: example && labelIn(look, example),
    Labels: Object.entries(example?.labels ?? {})
      .map(([key, value]) => `${key}=${value}`)
      .join(", "),
    "Labels in the group": group.count > 1 && [...labels, ...(group.labels_truncated ? ["…"] : [])].join(", "),
    "The group is in":
      group.processes.length > 1 &&
      some(
        group.processes.map((process) => `${labelIn(look, process)} (${count(process.count)})`),
        10,
      ),
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, text]) =>
          text && (
            <div key={name}>
              <dt class="muted">{name}</dt>
              <dd class="mono">{visible(text)}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
