import { execFileSync } from "node:child_process";
import { dirname } from "node:path";
import { expect } from "@playwright/test";
import { addColumn, find, lineOf, rows, stage, variable } from "./demo";
import { attached, exported, open, test } from "./fleet";
import { signIn } from "./rig";

test.afterEach(({ fleet }) => fleet.removeProbes());

test("with no source a line is probed, and values are the target's own and stay text", async ({ page, fleet }) => {
  await signIn(page, fleet);
  await find(page, "main.greet");
  await expect(page.getByRole("note")).toContainText("--source");
  const line = lineOf("e2e/testdata/browser/main.go", "mark:greeting");
  await page.getByRole("button", { name: `Probe line ${line}` }).click();
  await attached(page);

  const visitor = await fleet.ask("greet");
  await expect(variable(page, "initial(v).Number").locator(".value")).toHaveText(String(visitor.Number));
  await expect(variable(page, "initial(v).Name").locator(".value")).toHaveText(JSON.stringify(visitor.Name));
  await addColumn(page, "initial(v).Name");
  await expect(rows(page)).toContainText([visitor.Name]);
  await expect(page.locator("main img[src]")).toHaveCount(0);
  expect(await exported(page, "As CSV")).toContain(`,'${visitor.Name},`);
  expect(JSON.parse(await exported(page, "As JSON"))).toMatchObject([{ function: "main.greet", line }]);

  await variable(page, "initial(v).Friend").click();
  await variable(page, "initial(v).Friend.Friend").click();
  await page.getByRole("button", { name: "Watch this path" }).click();
  await expect(async () => {
    const { Friend } = await fleet.ask("greet");
    await expect(variable(page, "initial(v).Friend.Friend.Friend.Number")).toContainText(
      String(Friend.Friend.Friend.Number),
      {
        timeout: 1500,
      },
    );
  }).toPass();
});

test("a first value is not shown as the present one, nor a freed object at all", async ({ page, fleet }) => {
  await open(page, fleet, { file: "browser/main.go", line: lineOf("e2e/testdata/browser/main.go", "mark:forgotten") });
  expect(await fleet.ask("forget")).toBe(42);
  await expect(variable(page, "n").locator(".value")).toHaveText("unproven");
  await expect(variable(page, "initial(n)").locator(".value")).toHaveText("2");
  await expect(variable(page, "initial(v)")).toContainText("no longer holds it");
  await expect(page.locator(".doubt")).toHaveText([/^Unproven: only the source can show/]);
  await expect(rows(page)).toContainText(["initial(n)=2"]);
  await page.getByRole("searchbox").fill("n=2");
  await expect(page.locator(".rows")).toContainText("1 snapshot could not be compared");
  await page.getByRole("searchbox").fill("initial(n)=2");
  await expect(rows(page)).toHaveCount(1);
});

for (const [kind, spec] of Object.entries({
  probe: {
    function: "main.greet",
    when: `v.Name != "it's $HOME"`,
    watch: ["v.Number"],
    log: "n={v.Number}",
    limits: { rate: 7 },
  },
  metric: { function: "main.greet", metric: { name: "greetings", value: "duration()", by: "v.Name" } },
})) {
  test(`what is copied as curl and as a command places the same ${kind}`, async ({ page, fleet }) => {
    await open(page, fleet, spec);
    for (const name of ["Copy as curl", "Copy as command"]) {
      await page.getByRole("button", { name: /^More actions for main/ }).click();
      await page.getByRole("button", { name }).click();
      const command = await page.evaluate(() => navigator.clipboard.readText());
      expect(command).toMatch(/^(curl|borescope probe add) /);
      await fleet.removeProbes();
      execFileSync("sh", ["-c", command], {
        env: { ...fleet.env, PATH: `${dirname(fleet.binary)}:${process.env.PATH}` },
        stdio: "pipe",
      });
      const { items } = await fleet.api("GET", "/probes");
      expect(items).toMatchObject([spec]);
      await page.goto(`${fleet.url}/probes/${items[0].id}`);
    }
  });
}

test("only panics are kept, and the page comes back by itself after the server does", async ({ page, fleet }) => {
  await open(page, fleet, { function: "main.explode", when: "panicked()" });
  await fleet.ask("explode");
  await expect(rows(page)).toContainText(['panic: "out of fuel"']);
  await fleet.server.stop();
  await expect(page.getByText("Reconnecting…")).toBeVisible();
  await expect(page.getByText("– hits")).toBeVisible();
  await page.getByRole("button", { name: "Pause" }).click();
  await expect(page.locator(".toast")).toContainText("try again");
  await fleet.ask("explode");
  fleet.serve();
  await expect(rows(page)).toHaveCount(2);
  await expect(page.getByText("Reconnecting…")).toBeHidden();
  await page.getByRole("button", { name: "Pause" }).click();
  await expect(page.locator(".toast")).toBeHidden();
});

test("the list follows 1,000 snapshots a second with a screenful of rows, and can be held", async ({ page, fleet }) => {
  await open(page, fleet, {
    function: "main.tick",
    at: "entry",
    limits: { rate: 10_000, burst: 10_000, snapshots: 100_000 },
  });
  await page.evaluate(() => {
    const frame = (at) => window.frameTimes.push(at) && requestAnimationFrame(frame);
    window.frameTimes = [];
    requestAnimationFrame(frame);
  });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable");
  const cpu = async () =>
    (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "ThreadTime").value;
  const before = await cpu();
  await fleet.ask("spin 6000");
  console.log(`the page's main thread: ${Math.round((((await cpu()) - before) / 6) * 100)}% of a core`);
  const times = await page.evaluate(() => window.frameTimes);
  const gaps = times
    .slice(1)
    .map((at, index) => at - times[index])
    .sort((a, b) => a - b);
  console.log(
    `frames: median ${gaps[gaps.length >> 1].toFixed(1)} ms, 99th percentile ${gaps[Math.floor(gaps.length * 0.99)].toFixed(1)} ms`,
  );
  await expect(stage(page, "stored")).toHaveText("6,000");
  await expect(rows(page).first()).toContainText("n=6000 ");
  expect(await rows(page).count()).toBeLessThan(40);

  await page.getByRole("button", { name: "Hold list" }).click();
  await fleet.ask("spin 30");
  await expect(page.getByRole("button", { name: "Go live" })).toContainText("30 new");
  await expect(rows(page).first()).toContainText("n=6000 ");
  await page.getByRole("button", { name: "Go live" }).click();
  await expect(rows(page).first()).toContainText("n=30 ");
  await page.getByRole("searchbox").fill("5999");
  await expect(rows(page)).toContainText(["n=5999 "]);
});

test("snapshots that the page missed show as a gap until they are loaded", async ({ page, fleet }) => {
  let online = true;
  const sockets = [];
  await page.routeWebSocket(/stream/, (socket) =>
    online ? sockets.push(socket, socket.connectToServer()) : socket.close(),
  );
  await open(page, fleet, { function: "main.tick", at: "entry", limits: { rate: 10_000, burst: 10_000 } });
  await fleet.ask("spin 1");
  await expect(rows(page)).toHaveCount(1);
  online = false;
  for (const socket of sockets) await socket.close();
  await fleet.ask("spin 300");
  await expect(stage(page, "stored")).toHaveText("301");
  online = true;
  await expect(page.getByTestId("listed")).toHaveText("201 listed");
  await page.getByRole("grid").press("End");
  await page.getByRole("button", { name: "Load them" }).click();
  await expect(page.getByTestId("listed")).toHaveText("301 listed");
});
