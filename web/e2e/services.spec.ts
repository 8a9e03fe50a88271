// What the demo cannot show: two hosts, several services and builds, a stripped build, source from git, and traces.
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { find, rows } from "./demo";
import { attached } from "./fleet";
import { test as base, Rig, repository, signIn } from "./rig";

const test = base.extend({
  hosts: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const rig = await Rig.create();
      const checkout = join(rig.dir, "checkout");
      const main = join(checkout, "main.go");
      const git = (...args) =>
        execFileSync("git", ["-c", "user.name=ci", "-c", "user.email=ci@example.test", ...args], { cwd: checkout });
      const release = (name, flags = []) => {
        git("add", ".");
        git("commit", "--allow-empty", "-m", name);
        return rig.build(".", name, checkout, ["-buildvcs=true", ...flags]);
      };
      cpSync(join(repository, "e2e/testdata/browser"), checkout, { recursive: true });
      writeFileSync(join(checkout, "go.mod"), "module example.test/greeter\n\ngo 1.22\n");
      git("init", "--initial-branch=main");
      const older = rig.target(release("older"), "greeter");
      const bare = rig.target(release("bare", ["-ldflags=-s -w"]));
      writeFileSync(main, readFileSync(main, "utf8").replace('"hello "', '"welcome "'));
      const newer = rig.target(release("newer"), "greeter");
      appendFileSync(main, "// not committed, and in no build\n");
      const traced = rig.build(".", "traced", join(repository, "e2e/telemetry/testdata/traced"));
      const [front, back] = [rig.target(traced, "front"), rig.target(traced, "back")];

      rig.serve("--source", checkout);
      rig.agent("host-a", [older, bare, front]);
      const second = rig.agent("host-b", [newer, back]);
      await rig.awaitProcesses(5);
      await use(Object.assign(rig, { older, newer, bare, front, back, second }));
      await rig.close();
    },
    { scope: "worker", timeout: 600_000 },
  ],
});

test.afterEach(({ hosts }) => hosts.removeProbes());

const code = (page) => page.getByRole("textbox", { name: "Source code" });

test("each build shows its own source from git, and a snapshot that of its build", async ({ page, hosts }) => {
  await signIn(page, hosts);
  await expect(page.locator(".card h2")).toHaveText(["back", "bare", "front", "greeter"]);
  await page.getByLabel("Filter services").fill("greet");
  await expect(page.locator(".card")).toContainText("2 processes on host-a and host-b");
  await page.getByRole("link", { name: "greet", exact: true }).click();
  await expect(code(page)).toContainText('"welcome "');
  await expect(page.locator(".source .bar")).toContainText(/git, [0-9a-f]{7}/);
  await page.getByLabel("Build", { exact: true }).selectOption({ index: 1 });
  await expect(code(page)).toContainText('"hello "');

  await page.getByRole("button", { name: "Place probe" }).click();
  await expect(page.getByRole("button", { name: "In 2 of 2 processes" })).toBeVisible();
  await hosts.older.ask("greet");
  await expect(rows(page)).toHaveCount(1);
  await hosts.newer.ask("greet");
  await expect(rows(page)).toHaveCount(2);
  for (const [row, word, host] of [
    [0, "welcome", "host-b"],
    [1, "hello", "host-a"],
  ]) {
    await rows(page).nth(row).click();
    await expect(page.getByRole("navigation", { name: "Stack" })).toContainText(host);
    await expect(code(page)).toContainText(`"${word} "`);
  }
});

test("a stripped build is marked, is probed, and says why it has no variables", async ({ page, hosts }) => {
  await signIn(page, hosts);
  await expect(page.getByRole("region", { name: "bare" })).toContainText("stripped");
  await page.getByRole("link", { name: "bare" }).click();
  await find(page, "main.greet");
  await page.getByRole("textbox", { name: "Condition" }).fill("v.Number > 1");
  await expect(page.locator(".field-problem").first()).toContainText("debug info");
  await page.getByRole("textbox", { name: "Condition" }).clear();
  await page.getByRole("button", { name: "Place probe" }).click();
  await attached(page);
  await hosts.bare.ask("greet");
  await expect(page.getByRole("navigation", { name: "Stack" })).toContainText("main.greet");
  await expect(page.getByRole("region", { name: "Snapshot", exact: true })).toContainText("debug info");
});

test("a request is followed by its trace ID from one service to another", async ({ page, hosts }) => {
  const place = (service, name) => hosts.api("POST", "/probes", { target: { service }, function: name });
  const [caller, callee] = [await place("front", "main.call"), await place("back", "main.handle")];
  for (const { id } of [caller, callee])
    await expect.poll(async () => (await hosts.api("GET", `/probes/${id}`)).state).toBe("active");
  const url = await hosts.back.ask("serve");
  await hosts.front.ask(`call ${url}`);
  const [trace] = (await hosts.front.ask(`call ${url}`)).split(" ");
  await expect.poll(async () => (await hosts.api("GET", `/probes/${callee.id}`)).counts.stored).toBe(2);

  await signIn(page, hosts, `/probes/${caller.id}?q=${trace}`);
  await expect(rows(page)).toHaveCount(1);
  await rows(page).click();
  await page.getByRole("button", { name: "Request" }).click();
  const request = page.getByRole("table", { name: "Request" });
  await expect(request.locator("tbody td:nth-child(2)")).toHaveText(["main.call", "back: main.handle"]);
  await expect(page.getByText(`Trace ${trace}`)).toBeVisible();
  await request.getByRole("link").last().click();
  await expect(page.locator(".probe-head")).toContainText("in back");
});

test("a viewer limited to a service is told only what is true for it", async ({ page, hosts }) => {
  const { token } = await hosts.api("POST", "/tokens", { name: "auditor", role: "viewer", services: ["billing"] });
  await signIn(page, hosts, "/agents", token);
  await expect(page.locator(".empty")).toContainText(/^No agent reports billingAn admin can start/);
  await page.getByRole("link", { name: "Probes" }).click();
  await expect(page.locator(".empty")).toContainText("as probers place them");
  await page.goto(`${hosts.url}/services/greeter`);
  await expect(page.locator(".empty")).toContainText("Your token does not see greeter");
});

// It comes last, since it takes a host away.
test("a host that stops is listed as gone, and its probe says so", async ({ page, hosts }) => {
  const { id } = await hosts.api("POST", "/probes", { target: { service: "greeter" }, function: "main.greet" });
  await signIn(page, hosts, `/probes/${id}`);
  await expect(page.getByRole("button", { name: "In 2 of 2 processes" })).toContainText("100% coverage");
  await hosts.older.ask("greet");
  await hosts.second.stop();
  await expect(page.locator(".diagnosis")).toContainText("The agent on host-b is not connected");
  await expect(page.getByRole("button", { name: "In 1 of 1 connected process" })).toHaveText(/process\s*1 host gone$/);
  await page.getByRole("link", { name: "Agents" }).click();
  const listed = page.getByRole("table").locator("tbody tr");
  await expect(listed).toHaveText([/^host-bgoneLast seen/, /^host-ahealthy.*[1-9][\d.]* [µm]s so far/]);
  await expect(page.getByRole("region", { name: "Add a host" })).toContainText(`agent --server ${hosts.url}`);
});
