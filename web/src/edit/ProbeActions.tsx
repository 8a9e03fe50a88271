import type { Patch, Probe, Spec } from "../api/client";
import { placeName, relative } from "../format";
import { go, probeLink, route, serviceLink } from "../routes";
import { serverNow } from "../state/connection";
import { isPausable, patchProbe } from "../state/fleet";
import { mayProbe } from "../state/session";
import { Icon } from "../ui/Icon";
import { Menu } from "../ui/Menu";
import { complain, copy } from "../ui/Toast";
import { asCommand, asCurl } from "./commands";
import { specOf } from "./draft";
import { removeProbes } from "./remove";

export function copyActions(spec: Spec) {
  return [
    { label: "Copy as curl", run: () => copy("the curl command", asCurl(spec, location.origin)) },
    { label: "Copy as command", run: () => copy("the command", asCommand(spec, location.origin)) },
  ];
}

function remove(probe: Probe) {
  if (!removeProbes([probe])) return;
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
  // One button for all three, so that it keeps the focus.
  const step = isPausable(probe)
    ? { label: "Pause", changes: { paused: true } }
    : probe.state === "paused"
      ? { label: "Resume", changes: { paused: false } }
      : probe.state === "expired" && { label: "Restart", changes: { ttl, paused: false } };
  return (
    <div class="actions">
      {may && step && (
        <button type="button" class="step" aria-label={step.label} onClick={patch(step.changes)}>
          <Icon name={isPausable(probe) ? "pause" : "play"} />
          <span class="wide">{step.label}</span>
        </button>
      )}
      <Menu
        label={`More actions for ${placeName(probe)}`}
        face={<Icon name="more" />}
        items={[
          { label: "Copy link", run: () => copy("the link", location.origin + probeLink(probe.id)) },
          ...copyActions(specOf(probe)),
          may && { label: `Expire ${ttl} from now`, run: patch({ ttl }) },
          may && { label: "Remove", danger: true, run: () => remove(probe) },
        ]}
      />
    </div>
  );
}

export function Expiry({ probe, bare }: { probe: Probe; bare?: boolean }) {
  const verb = Date.parse(probe.expires_at) <= serverNow.value ? "expired" : "expires";
  return (
    <time dateTime={probe.expires_at} title={new Date(probe.expires_at).toLocaleString()}>
      {!bare && verb} {relative(probe.expires_at, serverNow.value)}
    </time>
  );
}
