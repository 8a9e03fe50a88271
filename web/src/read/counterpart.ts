// Which snapshot Compare sets beside the one that is open.
import { api, everyPage, type Snapshot } from "../api/client";
import { tell } from "../ui/Toast";
import { type Feed, isSnapshot } from "./feed";
import { failed, succeeded } from "./preview";

async function newestStored({ probe, function: name }: Snapshot, q: string): Promise<Snapshot | undefined> {
  const query = { q, filter: [`function == ${JSON.stringify(name)}`], limit: 50 };
  const page = ({ cursor }: { cursor?: string }) =>
    api.GET("/probes/{id}/snapshots", { params: { path: { id: probe }, query: { ...query, cursor } } });
  return (await everyPage(page, 1))[0];
}

/** A call of the same function that ended the other way, be it only on the server; or else just the nearest in time. */
export async function counterpart(snapshot: Snapshot, feed: Feed): Promise<Snapshot | undefined> {
  const distance = (other: Snapshot) => Math.abs(Date.parse(other.time) - Date.parse(snapshot.time));
  const others = feed.rows
    .peek()
    .filter(isSnapshot)
    .filter(({ id }) => id !== snapshot.id)
    .sort((a, b) => distance(a) - distance(b));
  const alike = others.filter((other) => other.function === snapshot.function);
  const nearest = alike[0] ?? others[0];
  const hasFailed = failed(snapshot);
  if (!snapshot.outcome || !(hasFailed || succeeded(snapshot))) return nearest;

  let found = alike.find(hasFailed ? succeeded : failed);
  for (const search of hasFailed ? ["failed()=false panicked()=false"] : ["failed()=true", "panicked()=true"])
    found ??= await newestStored(snapshot, search);
  if (!found && nearest)
    tell(`No stored call is known to have ${hasFailed ? "succeeded" : "failed"}, so this is the nearest.`);
  return found ?? nearest;
}
