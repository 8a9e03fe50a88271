import type { Service } from "../api/client";
import { NewProbe } from "../edit/NewProbe";
import { placeInAddress } from "../edit/place";
import { Outline } from "../find/Outline";
import { plural, shortBuild } from "../format";
import { amended, go, serviceLink } from "../routes";

export function ServicePanel({ service, build }: { service: Service; build: string }) {
  const place = placeInAddress();
  return (
    <div class="pane scrolls">
      <div class="bar">
        <h1 class="grow">
          <a href={serviceLink(service.name)}>{service.name}</a>
        </h1>
        <select
          aria-label="Build"
          value={build}
          onChange={(event) => go(amended({ build: event.currentTarget.value }))}
        >
          {!service.builds.some((one) => one.build === build) && (
            <option value={build}>{shortBuild(build)} · not running</option>
          )}
          {service.builds.map((one) => (
            <option key={one.build} value={one.build}>
              {shortBuild(one.build)} · {one.go_version} · {plural(one.processes, "process", "processes")}
            </option>
          ))}
        </select>
      </div>
      {place && (
        <NewProbe key={JSON.stringify(place)} build={build} spec={{ target: { service: service.name }, ...place }} />
      )}
      <Outline service={service.name} build={build} />
    </div>
  );
}
