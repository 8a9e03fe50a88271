import { useState } from "preact/hooks";
import type { Value } from "../api/client";
import { count } from "../format";
import type { Node } from "../read/nodes";
import { background, preview } from "../read/preview";
import { type Actions, ValueTree } from "../read/ValueTree";
import { IconButton } from "../ui/Icon";
import type { Cursor } from "./cursor";
import { lastName } from "./trail";
import { type Assigned, type Frame, type Stop, variablesAt } from "./walk";

const mostCallees = 8;

const nodesOf = (values: Value[] = [], mark = ""): Node[] =>
  values.map((value) => ({ label: mark + (value.name ?? ""), path: mark + (value.name ?? ""), value }));

const endOf = ({ call }: Frame) => [...nodesOf(call.results, "→ "), ...nodesOf(call.panic ? [call.panic] : [], "→ ")];

/** What a line assigned and called, and the other variables as they were last assigned. */
export function Variables({ cursor, stop }: { cursor: Cursor; stop: Stop }) {
  const [chosen, choose] = useState<{ name: string; function: string }>();
  const traced = chosen?.function === stop.frame.call.function ? chosen.name : undefined;
  const variables = variablesAt(stop);
  const own = (test: (now: Assigned) => boolean) =>
    nodesOf(variables.flatMap(({ now }) => (test(now) ? now.value : [])));
  const groups = [
    { title: `Assigned by line ${stop.step.line}`, nodes: own((now) => now.stop === stop) },
    { title: "Returned", nodes: stop === stop.frame.stops.at(-1) ? endOf(stop.frame) : [] },
    { title: "Assigned before", nodes: own((now) => !!now.stop && now.stop !== stop) },
    { title: "Arguments", nodes: own((now) => !now.stop) },
    ...stop.callees.slice(0, mostCallees).map((callee, index) => ({
      title: `Call ${stop.callees.length > 1 ? `${index + 1} ` : ""}of ${lastName(callee.call.function)}`,
      nodes: [...nodesOf(callee.call.args), ...endOf(callee)],
    })),
  ];
  const actions: Actions = ({ node, tabIndex }) => {
    const { history = [] } = variables.find(({ now }) => now.value === node.value) ?? {};
    const link = history.length > 1 && (
      <button
        type="button"
        class="link"
        tabIndex={tabIndex}
        onClick={() => choose({ name: node.label, function: stop.frame.call.function })}
      >
        {count(history.length)} values
      </button>
    );
    return { link };
  };
  const history = traced && variables.find(({ now }) => now.value.name === traced)?.history;
  return (
    <div class="scrolls grow">
      {history && (
        <section class="history" aria-label={`History of ${traced}`}>
          <div class="group-title">
            <span class="grow">History of {traced}</span>
            <IconButton icon="close" label="Close the history" onClick={() => choose(undefined)} />
          </div>
          <div class="scrolls">
            {history.map(({ value, stop: by }) => (
              <button
                key={by?.index ?? -1}
                type="button"
                class="quiet"
                aria-current={by === history.findLast((one) => (one.stop?.index ?? -1) <= stop.index)?.stop}
                onClick={() => cursor.moveTo(by ?? stop.frame.stops[0])}
              >
                <span class="muted">{by ? `line ${by.step.line}` : "passed"}</span>
                <span class="mono clip">{preview(value)}</span>
              </button>
            ))}
          </div>
        </section>
      )}
      <ValueTree
        groups={groups.filter(({ nodes }) => nodes.length > 0)}
        closed={background(stop.frame.call)}
        actions={actions}
      />
    </div>
  );
}
