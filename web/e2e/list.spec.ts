// The list of snapshots says what it covers.
import { expect } from "@playwright/test";
import { rows, stage, variable } from "./demo";
import { exported, open, test, unlimited } from "./fleet";

test.afterEach(({ fleet }) => fleet.removeProbes());

const listed = (page) => page.getByTestId("listed");

test("a search covers all that is stored and what arrives, and Compare finds the one call that passed", async ({
  page,
  fleet,
}) => {
  await open(page, fleet, { function: "main.ship", limits: { ...unlimited, string: 12 } });
  await fleet.ask("ship 500");
  await expect(stage(page, "stored")).toHaveText("500");
  await page.reload();
  await expect(listed(page)).toHaveText("200 listed");

  await rows(page).first().click();
  await page.getByRole("button", { name: "Compare", exact: true }).click();
  const comparison = page.getByRole("table", { name: "Comparison" });
  await expect(comparison.getByRole("row", { name: "to.Address.Country" }).getByRole("cell")).toHaveText([
    '"DE"',
    '"UK"',
  ]);
  // Both are redacted, and both are cut at the same place. Neither is known to be equal.
  for (const path of ["to.Password", "to.Note"])
    await expect(comparison.getByRole("row", { name: path })).toContainText("not compared");
  await page.getByRole("button", { name: "Stop comparing" }).click();

  const search = page.getByRole("searchbox");
  for (const [text, found] of [
    ["to.Address.Country=UK", 1],
    ["n<=3", 3],
    ['Country == "UK"', 1],
    ["Country!=UK && n<3", 1],
    ["Name=Ada", 0],
    ["Name=Ada Byron", 1],
  ]) {
    await search.fill(text);
    await expect(listed(page), text).toHaveText(`${found} listed`);
  }
  await fleet.ask("ship 4");
  await expect(listed(page)).toHaveText("2 listed");
  await search.fill("Password=x");
  await expect(page.locator(".rows")).toContainText(/No snapshot matches.*504 snapshots could not be compared/);
  await search.fill("Name!=Ada Byron");
  await expect(page.getByRole("alert")).toContainText('"ada byron"');

  await search.clear();
  await variable(page, "to.Name").hover();
  await page.getByRole("button", { name: "Filter by this to.Name" }).click();
  await page.getByRole("button", { name: 'to.Name == "Bob"', exact: true }).click();
  await expect(listed(page)).toHaveText("2 listed");
});

test("a call whose error was not captured is not said to have succeeded", async ({ page, fleet }) => {
  await open(page, fleet, { function: "main.ship", log: "parcel {n}", limits: unlimited });
  await fleet.ask("ship 3");
  await expect(listed(page)).toHaveText("3 listed");
  await page.getByRole("searchbox").fill("failed()=false");
  await expect(page.locator(".rows")).toContainText(/No snapshot matches.*3 snapshots could not be compared/);

  await page.getByRole("textbox", { name: "Condition" }).fill("n < 0");
  await page.getByRole("button", { name: "Apply" }).click();
  await expect(page.getByRole("region", { name: "Snapshot", exact: true })).toContainText("before the edit");
});

test("a held list exports what it lists, and its link brings back the list and the row", async ({ page, fleet }) => {
  await open(page, fleet, { function: "main.tick", at: "entry", limits: unlimited });
  await fleet.ask("spin 50");
  await expect(listed(page)).toHaveText("50 listed");
  await page.getByRole("button", { name: "Hold list" }).click();
  await fleet.ask("spin 250");
  await expect(page.getByRole("button", { name: "Go live" })).toContainText("250 new");
  await expect(stage(page, "stored")).toHaveText("300");
  expect(JSON.parse(await exported(page, "The 50 listed, as JSON"))).toHaveLength(50);
  expect(JSON.parse(await exported(page, "All 300 stored, as JSON"))).toHaveLength(300);

  await page.getByRole("grid").press("Home");
  await page.getByRole("grid").press("End");
  const row = page.getByRole("row", { selected: true });
  await expect(row).toContainText("n=1 ");
  await page.reload();
  await expect(listed(page)).toHaveText("50 listed");
  await expect(row).toBeInViewport();

  // A link with no hold, to a row that is no longer among the newest.
  await page.goto(page.url().replace(/\?.*/, ""));
  await expect(row).toContainText("n=1 ");
  await page.getByRole("button", { name: "Go live" }).click();
  await expect(rows(page).first()).toContainText("n=250 ");
});

test("a click on a slow dot opens the slow call", async ({ page, fleet }) => {
  const id = await open(page, fleet, { function: "main.ship", limits: unlimited });
  await fleet.ask("ship 30");
  await expect(listed(page)).toHaveText("30 listed");
  const { items } = await fleet.api("GET", `/probes/${id}/snapshots`);
  const slowest = items.toSorted((a, b) => b.duration_ns - a.duration_ns)[0];
  const secondsAgo = (Date.parse(items[0].time) - Date.parse(slowest.time)) / 1000;
  const plot = page.getByRole("img", { name: "Durations of the stored calls" }).locator(".u-over");
  await expect(async () => {
    // The chart spans 30 s, and a tenth more than the slowest. The click is a little early, where fast calls are.
    const { width, height } = await plot.boundingBox();
    const [x, y] = [width * (1 - secondsAgo / 30) - 3, height / 11];
    await plot.hover({ position: { x, y } });
    await page.mouse.down();
    await plot.hover({ position: { x: x + 1, y } }); // a hand is never quite still
    await page.mouse.up();
    expect(page.url()).toContain(slowest.id);
  }).toPass({ timeout: 45_000 });
});

test("a hung server is noticed, and a metric's chart has a gap for it in place of a slump", async ({ page, fleet }) => {
  await open(page, fleet, { function: "main.tick", at: "entry", metric: { name: "ticks" } });
  await fleet.ask("spin 1");
  const rate = page.locator("figcaption", { hasText: "Counted each second" });
  await expect(rate).toContainText(/\d in all/);
  fleet.server.child.kill("SIGSTOP");
  try {
    await expect(page.getByText("Reconnecting…")).toBeVisible({ timeout: 30_000 });
    await expect(rate).toContainText("– in all");
    await fleet.ask("spin 300");
  } finally {
    fleet.server.child.kill("SIGCONT");
  }
  await expect(page.getByText("Reconnecting…")).toBeHidden();
  await expect(stage(page, "stored")).toHaveText("301");
  await expect(rate).toContainText(/\d in all/);
  // Nothing runs now, so any rate would be the outage's.
  expect(await rate.textContent()).toContain(" 0 in all");
});
