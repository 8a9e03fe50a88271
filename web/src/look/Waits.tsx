import { useState } from "preact/hooks";
import type { Goroutines, Wait } from "../api/client";
import { count, shortName } from "../format";
import { groupLink } from "./Group";
import { labelIn, processKey } from "./groups";

/** More than these would push the groups out of sight. */
const few = 3;

/** What the listed groups wait on together, with who may hold each lock. */
export function Waits({ look, listed }: { look: Goroutines; listed: Set<string> }) {
  const [all, setAll] = useState(false);
  const waits = look.waits.filter((wait) =>
    [...wait.groups, ...(wait.possible_holders ?? [])].some(({ group }) => listed.has(group)),
  );
  if (waits.length === 0) return null;
  return (
    <section class="waits" aria-label="Waits">
      <p class="group-title">Waiting on one thing</p>
      {(all ? waits : waits.slice(0, few)).map((wait) => (
        <One key={`${processKey(wait)} ${wait.kind} ${wait.address}`} wait={wait} look={look} />
      ))}
      {waits.length > few && (
        <button type="button" class="link" onClick={() => setAll(!all)}>
          {all ? "Show fewer" : `Show all ${count(waits.length)}`}
        </button>
      )}
    </section>
  );
}

function One({ wait, look }: { wait: Wait; look: Goroutines }) {
  const groupOf = (id: string) => look.items.find((group) => group.id === id);
  const waiters = wait.groups.find(({ group }) => groupOf(group));
  const text = `${count(wait.count)} waiting on`;
  return (
    <div class="wait">
      <p>
        {waiters ? <a href={groupLink(waiters.group)}>{text}</a> : text}{" "}
        <span class="mono">{wait.name ?? wait.address}</span>{" "}
        <span class="muted" title={wait.address}>
          {wait.kind}
          {look.processes.length > 1 && ` in ${labelIn(look, wait)}`}
        </span>
      </p>
      {wait.possible_holders?.map((holder) => {
        const { frame, goroutine } = holder;
        const group = groupOf(holder.group);
        const index = group?.stack.findIndex((one) => one.function === frame.function && one.line === frame.line);
        const where = `${shortName(frame.function)}:${frame.line}`;
        const example = `${processKey(wait)}/${goroutine}`;
        return (
          <p key={holder.group} class="holder">
            <span class={holder.locking ? "failing" : "muted"}>Possible holder:</span>{" "}
            {group ? (
              <a class="mono" href={groupLink(group.id, { frame: index, example })}>
                {where}
              </a>
            ) : (
              <span class="mono">{where}</span>
            )}{" "}
            <span class="muted">
              goroutine {goroutine}
              {holder.count > 1 && ` or ${count(holder.count - 1)} more`}, in {holder.state}
              {holder.locking ? " after a Lock" : "; it only refers to it"}
              {holder.waiting && "; it may be waiting for itself"}
            </span>
          </p>
        );
      })}
    </div>
  );
}
