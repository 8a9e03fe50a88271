import type { Probe, Snapshot } from "../api/client";
import { baseName, processName, shortName } from "../format";
import { amended, snapshotLink } from "../routes";
import { mayProbe } from "../state/session";
import { recordCall } from "../step/record";
import { IconButton } from "../ui/Icon";
import { selectedFrame } from "./frames";

export function Stack({ probe, snapshot }: { probe: Probe; snapshot: Snapshot }) {
  const { stack = [], goroutine } = snapshot;
  const current = selectedFrame(snapshot);
  return (
    <nav class="stack scrolls" aria-label="Stack">
      <div class="group-title">{goroutine ? `Goroutine ${goroutine}` : "Stack"}</div>
      {stack.map((frame, index) =>
        frame.unnamed ? (
          <p key={index} class="muted" title={frame.address}>
            {frame.function}
          </p>
        ) : (
          <div key={index} class="recordable">
            <a
              href={amended(
                { file: frame.file, line: frame.line, frame: index || undefined },
                snapshotLink(snapshot.id),
              )}
              aria-current={index === current}
              title={frame.function}
              // In a narrow window the source is further down the page.
              onClick={() => document.querySelector(".source")?.scrollIntoView({ block: "nearest" })}
            >
              <span class="mono clip">{shortName(frame.function)}</span>
              <span class="muted clip">
                {baseName(frame.file)}:{frame.line}
                {frame.inlined && " · inlined"}
                {!!frame.variables?.length && " · variables"}
              </span>
            </a>
            {mayProbe.value && !frame.inlined && !frame.function.startsWith("runtime.") && (
              <IconButton
                icon="record"
                label={`Record a call of ${shortName(frame.function)}`}
                onClick={() => recordCall(probe.target, frame.function)}
              />
            )}
          </div>
        ),
      )}
      {snapshot.stack_truncated && <p class="muted">Deeper frames were not captured.</p>}
      <p class="muted">{processName(snapshot)}</p>
    </nav>
  );
}
