import type { Patch, Probe, Spec } from "../api/client";
import { placeName, plural, relative } from "../format";
import { go, probeLink, route, serviceLink } from "../routes";
import { isLive, now, patchProbe, removeProbe } from "../state/fleet";
import { mayProbe } from "../state/session";
import { Icon } from "../ui/Icon";
import { Menu } from "../ui/Menu";
import { complain, copy } from "../ui/Toast";
import { asCommand, asCurl } from "./commands";
import { specOf } from "./draft";

export function copyActions(spec: Spec) {
  return [
    { label: "Copy as curl", run: () => copy("the curl command", asCurl(spec, location.origin)) },
    { label: "Copy as command", run: () => copy("the command", asCommand(spec, location.origin)) },
  ];
}

async function remove(probe: Probe) {
  if (
    probe.counts.stored > 0 &&
    !confirm(`Remove the probe on ${placeName(probe)} and its ${plural(probe.counts.stored, "snapshot")}?`)
  )
    return;
  await removeProbe(probe.id);
  const { service } = probe.target;
  if (route.value.page !== "workspace") return;
  go(service ? serviceLink(service, { function: probe.function, file: probe.file, line: probe.line }) : "/probes", {
    replace: true,
  });
}

export function ProbeActions({ probe }: { probe: Probe }) {
  const patch = (changes: Patch) => () => patchProbe(probe.id, changes).catch(complain);
  const ttl = probe.ttl ?? "1h";
  const may = mayProbe.value;
  return (
    <div class="actions">
      {may && isLive(probe) && (
        <button type="button" onClick={patch({ paused: true })}>
          <Icon name="pause" />
          Pause
        </button>
      )}
      {may && probe.state === "paused" && (
        <button type="button" onClick={patch({ paused: false })}>
          <Icon name="play" />
          Resume
        </button>
      )}
      {may && probe.state === "expired" && (
        <button type="button" onClick={patch({ ttl, paused: false })}>
          <Icon name="play" />
          Restart
        </button>
      )}
      <Menu
        label={`More actions for ${placeName(probe)}`}
        face={<Icon name="more" />}
        items={[
          { label: "Copy link", run: () => copy("the link", location.origin + probeLink(probe.id)) },
          ...copyActions(specOf(probe)),
          may && { label: `Expire ${ttl} from now`, run: patch({ ttl }) },
          may && { label: "Remove", danger: true, run: () => remove(probe).catch(complain) },
        ]}
      />
    </div>
  );
}

export function Expiry({ probe }: { probe: Probe }) {
  const over = Date.parse(probe.expires_at) <= now.value;
  return (
    <time dateTime={probe.expires_at} title={new Date(probe.expires_at).toLocaleString()}>
      {over ? "expired" : "expires"} {relative(probe.expires_at, now.value)}
    </time>
  );
}
