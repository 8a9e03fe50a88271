// A service's goroutines: the groups on the left, and one frame's source and variables on the right.
import { answer, api, type GoroutinesRequest } from "../api/client";
import { count, plural, shortName, timeOfDay, visible } from "../format";
import { download } from "../read/export";
import { amended, go, query } from "../routes";
import { Icon } from "../ui/Icon";
import { Menu } from "../ui/Menu";
import { Empty } from "../ui/Notice";
import { useTitle } from "../ui/title";
import { Group, groupLink } from "./Group";
import { asCSV, byGrowth, matches, type Row, rowsOf, tellingFrame, waited } from "./groups";
import { Head } from "./Head";
import { scopeInAddress, take, useLooks } from "./looks";
import { Waits } from "./Waits";

const ask = (body: GoroutinesRequest) => answer(api.POST("/goroutines", { body }));

const exactly = (name: string) => `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;

export function Goroutines({ service }: { service: string }) {
  const only = query.value.get("only");
  const question = { ...scopeInAddress(service), function_pattern: only ? exactly(only) : undefined, examples: 3 };
  const looks = useLooks(question, ask);
  const { now, before } = looks;
  const search = query.value.get("q") ?? "";
  const growing = query.value.get("sort") === "growth";
  const all = now ? rowsOf(now, before) : [];
  const rows = all.filter((row) => matches(row.group, search));
  if (growing) rows.sort(byGrowth);
  const chosen = all.find((row) => row.group.id === query.value.get("group")) ?? rows[0];
  const compared = before && all.some((row) => row.growth !== undefined);
  useTitle(`Goroutines of ${service}`);

  return (
    <div class="workspace look">
      <div class="side">
        <Head service={service} looks={looks} onLook={() => take(question, ask)}>
          {now && (
            <Menu
              label="Export"
              face={
                <>
                  Export
                  <Icon name="down" />
                </>
              }
              items={[
                {
                  label: "The whole look, as JSON",
                  run: () => download(`goroutines-${service}.json`, "application/json", JSON.stringify(now)),
                },
                {
                  label: `The ${plural(rows.length, "group")} listed, as CSV`,
                  run: () => download(`goroutines-${service}.csv`, "text/csv", asCSV(rows)),
                },
              ]}
            />
          )}
        </Head>
        <div class="bar">
          <input
            class="grow"
            type="search"
            aria-label="Search the goroutines"
            placeholder="Function, file, state or label"
            value={search}
            onInput={(event) => go(amended({ q: event.currentTarget.value }), { replace: true })}
          />
          {only && (
            <button type="button" title="Look at all stacks again" onClick={() => go(amended({ only: undefined }))}>
              <span class="mono clip only">{shortName(only)}</span>
              <Icon name="close" />
            </button>
          )}
          {compared && (
            <button
              type="button"
              aria-pressed={growing}
              onClick={() => go(amended({ sort: growing ? undefined : "growth" }))}
            >
              Growing first
            </button>
          )}
        </div>
        {now && (
          <div class="scrolls grow">
            <Waits look={now} listed={new Set(rows.map((row) => row.group.id))} />
            <p class="group-title">
              {plural(now.total - now.unmatched - now.moved - now.omitted, "goroutine")} in{" "}
              {plural(now.items.length, "group")}
              {now.moved > 0 && ` · ${count(now.moved)} left out for never standing still`}
              {now.omitted > 0 && ` · ${count(now.omitted)} more in groups that there was no room for`}
              {compared ? ` · change since ${timeOfDay(before.time).slice(0, 8)}` : " · look again to see what grows"}
            </p>
            <nav class="groups" aria-label="Groups">
              {rows.map((row) => (
                <GroupRow key={row.group.id} row={row} current={row === chosen} />
              ))}
            </nav>
            {rows.length === 0 && (
              <Empty title={search.trim() ? "No group has all those words" : "No goroutine is in that function"} />
            )}
          </div>
        )}
      </div>
      <div class="code-side">{now && chosen && <Group service={service} look={now} group={chosen.group} />}</div>
    </div>
  );
}

function GroupRow({ row: { group, growth }, current }: { row: Row; current: boolean }) {
  const frame = group.stack[tellingFrame(group.stack)];
  const creator = group.created_by && `started by ${shortName(group.created_by.function)}`;
  const labels = group.labels?.slice(0, 3).map(({ key, value }) => visible(`${key}=${value}`)) ?? [];
  return (
    <a href={groupLink(group.id)} aria-current={current}>
      <span class="size">
        {count(group.count)}
        {!!growth && (
          <span class={growth > 0 ? "failing" : "muted"}>
            {growth > 0 ? "+" : "−"}
            {count(Math.abs(growth))}
          </span>
        )}
      </span>
      <span class="grow">
        <span class="mono clip">{frame ? `${shortName(frame.function)}:${frame.line}` : "on a thread"}</span>
        <span class="muted clip">
          {[group.state + (group.waits_on ? ` on ${group.waits_on.join(", ")}` : ""), ...labels, creator]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </span>
      <span class="muted" title="The longest wait">
        {waited(group.waited_ns)}
      </span>
    </a>
  );
}
