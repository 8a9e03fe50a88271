import type { Probe, Snapshot } from "../api/client";
import { shortName } from "../format";
import { mayProbe } from "../state/session";
import { IconButton } from "../ui/Icon";
import { Empty } from "../ui/Notice";
import { filterFor } from "./filter";
import { selectedFrame } from "./frames";
import { contents, groupsOf } from "./nodes";
import { background } from "./preview";
import { toggle } from "./selection";
import { type Actions, ValueTree } from "./ValueTree";
import { roomFor, watch } from "./watch";

/** A snapshot's variables. */
export function Tree({ probe, snapshot }: { probe: Probe; snapshot: Snapshot }) {
  const index = selectedFrame(snapshot);
  const frame = index > 0 ? snapshot.stack?.[index] : undefined;
  if (frame && (probe.on || frame.variables || frame.unavailable)) return <Caller key={index} frame={frame} />;
  const groups = groupsOf(snapshot);
  if (groups.length === 0)
    return (
      <Empty title="No variables were captured">
        {snapshot.message && "A probe with a log copies only what that needs. "}
        {mayProbe.value && "Add a watch to capture a value."}
      </Empty>
    );
  return <ValueTree groups={groups} closed={background(snapshot)} actions={actionsIn(probe)} />;
}

/** A caller's variables. No expression, column or filter can name them. */
function Caller({ frame }: { frame: NonNullable<Snapshot["stack"]>[number] }) {
  const name = shortName(frame.function);
  if (!frame.variables?.length) {
    const why = frame.variables ? "It has none here." : "It is past the probe's Frames limit.";
    return <Empty title={`No variables of ${name}`}>{frame.unavailable?.reason ?? why}</Empty>;
  }
  const nodes = frame.variables.map((value) => ({ label: value.name ?? "", path: value.name ?? "", value }));
  return <ValueTree groups={[{ title: `Variables of ${name}`, nodes }]} />;
}

function actionsIn(probe: Probe): Actions {
  return ({ node, cut, tabIndex }) => {
    const { value } = contents(node);
    const { path } = node;
    const expression = node.value.unavailable?.code === "unproven" ? undefined : node.expression;
    const nameable = !probe.on || path.split(/[.[]/)[0] === probe.on;
    const watchable =
      mayProbe.value &&
      nameable &&
      expression &&
      (!probe.watch?.includes(expression) || !!roomFor(value, probe.limits));
    const filter = filterFor(path, node.value);
    const link = cut && watchable && (
      <button type="button" class="link" tabIndex={tabIndex} onClick={() => watch(probe, expression, value)}>
        Watch this path
      </button>
    );
    const tools = (
      <>
        <IconButton
          icon="column"
          label={`Show ${path} as a column`}
          tabIndex={tabIndex}
          onClick={() => toggle("column", path)}
        />
        {filter && (
          <IconButton
            icon="filter"
            label={`Filter by this ${path}`}
            tabIndex={tabIndex}
            onClick={() => toggle("filter", filter)}
          />
        )}
        {watchable && !cut && (
          <IconButton
            icon="eye"
            label={`Watch ${expression}`}
            tabIndex={tabIndex}
            onClick={() => watch(probe, expression, value)}
          />
        )}
      </>
    );
    return { link, tools };
  };
}
