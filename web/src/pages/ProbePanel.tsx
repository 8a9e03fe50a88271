import { useHistory } from "../admin/History";
import type { Instance, Probe, Snapshot } from "../api/client";
import { Expiry, ProbeActions } from "../edit/ProbeActions";
import { ProbeForm } from "../edit/ProbeForm";
import { placeName, targetName } from "../format";
import { Metric } from "../metric/Metric";
import { Charts } from "../read/Charts";
import type { Feed } from "../read/feed";
import { Groups } from "../read/Groups";
import { Snapshots } from "../read/Snapshots";
import { serviceLink } from "../routes";
import { State } from "../ui/Notice";
import { Funnel } from "../why/Funnel";

interface Props {
  probe: Probe;
  build?: string;
  instances?: Instance[];
  feed: Feed;
  selected?: Snapshot;
}

export function ProbePanel({ probe, build, instances, feed, selected }: Props) {
  const { service } = probe.target;
  const history = useHistory(probe);
  return (
    <div class="pane scrolls">
      <div class="probe-head">
        <div class="grow">
          <h1 class="mono" title={probe.function ?? probe.file}>
            {placeName(probe)}
          </h1>
          <p class="muted">
            <State state={probe.state} /> in{" "}
            {service ? <a href={serviceLink(service)}>{targetName(probe.target)}</a> : targetName(probe.target)} · by{" "}
            <span class="clip who" title={probe.owner}>
              {probe.owner}
            </span>{" "}
            · <Expiry probe={probe} /> · {history.toggle}
          </p>
        </div>
        <ProbeActions probe={probe} />
      </div>
      {history.list}
      <ProbeForm build={build} spec={probe} probe={probe} />
      <Funnel probe={probe} instances={instances} />
      {probe.metric ? (
        <Metric probe={probe} />
      ) : (
        <>
          {probe.on ? <Groups probe={probe} selected={selected} /> : <Charts probe={probe} feed={feed} />}
          <Snapshots probe={probe} feed={feed} selected={selected} />
        </>
      )}
    </div>
  );
}
