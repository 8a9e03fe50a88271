import type { Service } from "../api/client";
import { Catch } from "../edit/Catch";
import { NewProbe } from "../edit/NewProbe";
import { placeInAddress } from "../edit/place";
import { Outline } from "../find/Outline";
import { plural, shortBuild } from "../format";
import { Views } from "../look/Head";
import { amended, go, serviceLink } from "../routes";
import { targetIn } from "../state/scope";
import { ScopeBar } from "./ScopeBar";

interface Props {
  service: Service;
  /** Those of its builds that run in the scope. */
  builds: Service["builds"];
  build: string;
}

export function ServicePanel({ service, builds, build }: Props) {
  const place = placeInAddress();
  const target = targetIn(service.name);
  const choose = (build: string) => go(amended({ build, only_build: target.build && build }));
  return (
    <div class="pane scrolls">
      <div class="bar">
        <h1 class="grow clip" title={service.name}>
          <a href={serviceLink(service.name)}>{service.name}</a>
        </h1>
        <select aria-label="Build" value={build} onChange={(event) => choose(event.currentTarget.value)}>
          {!builds.some((one) => one.build === build) && (
            <option value={build}>
              {shortBuild(build)} ·{" "}
              {service.builds.some((one) => one.build === build) ? "runs elsewhere" : "not running"}
            </option>
          )}
          {builds.map((one) => (
            <option key={one.build} value={one.build}>
              {shortBuild(one.build)} · {one.go_version} · {plural(one.processes, "process", "processes")}
            </option>
          ))}
        </select>
      </div>
      <Views service={service.name} />
      <ScopeBar service={service} build={build} />
      <div class="bar">
        <Catch service={service.name} />
      </div>
      {place && <NewProbe key={JSON.stringify(place)} build={build} spec={{ target, ...place }} />}
      <Outline service={service.name} build={build} />
    </div>
  );
}
