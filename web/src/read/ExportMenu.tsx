import { api, everyPage, type Probe, type Snapshot } from "../api/client";
import { count, plural } from "../format";
import { Icon } from "../ui/Icon";
import { Menu } from "../ui/Menu";
import { complain, tell } from "../ui/Toast";
import { asCSV, download } from "./export";
import { type Feed, isSnapshot } from "./feed";

const mostExported = 50_000;

interface Props {
  probe: Probe;
  feed: Feed;
  isSearch: boolean;
  columns: string[];
}

/** Each choice says which snapshots it takes, and how many where that is known. */
export function ExportMenu({ probe, feed, isSearch, columns }: Props) {
  const listed = () => feed.rows.value.filter(isSnapshot);
  const stored = probe.counts.stored - probe.removed;
  const hasAll = !feed.older.value && !feed.from && feed.behind.value === 0 && feed.rows.value.every(isSnapshot);

  function save(format: string, snapshots: Snapshot[], which: string) {
    if (format === "JSON") download(`probe-${probe.id}.json`, "application/json", JSON.stringify(snapshots));
    else download(`probe-${probe.id}.csv`, "text/csv", asCSV(snapshots, columns));
    tell(`Exported ${plural(snapshots.length, "snapshot")}: ${which}.`);
  }

  async function saveAll(format: string) {
    const path = { id: probe.id };
    const all = await everyPage(
      (page) => api.GET("/probes/{id}/snapshots", { params: { path, query: { ...feed.search, ...page } } }),
      mostExported,
    );
    const which = `${all.length >= mostExported ? "the newest" : "all"} that ${isSearch ? "match" : "are stored"}`;
    save(format, all.slice(0, mostExported), which);
  }

  const most = stored > mostExported ? `The newest ${count(mostExported)}` : undefined;
  const all = isSearch ? `${most ?? "All"} that match` : (most ?? `All ${count(stored)} stored`);
  const formats = ["JSON", "CSV"];
  return (
    <Menu
      label="Export"
      face={
        <>
          Export
          <Icon name="down" />
        </>
      }
      items={[
        ...formats.map((format) => ({
          label: `The ${count(listed().length)} listed, as ${format}`,
          run: () => save(format, listed(), "those listed"),
        })),
        ...formats.map(
          (format) => !hasAll && { label: `${all}, as ${format}`, run: () => saveAll(format).catch(complain) },
        ),
      ]}
    />
  );
}
