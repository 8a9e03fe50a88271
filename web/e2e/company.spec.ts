// Signing in through a provider, and what an admin sees.
import { join } from "node:path";
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect } from "@playwright/test";
import { Rig, repository, signIn } from "./rig";

const test = base.extend({
  company: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const rig = await Rig.create();
      const provider = rig.start(process.execPath, [join(repository, "e2e/peers/provider.js"), rig.url]);
      await expect.poll(() => provider.output).toMatch(/issuer http\S+\n/);
      rig.env.BORESCOPE_OIDC_CLIENT_SECRET = "s3cret+/=";
      rig.env.BORESCOPE_OIDC_ROLE = "oncall=prober,sre=admin";
      rig.serve("--oidc-issuer", /issuer (http\S+)/.exec(provider.output)[1], "--oidc-client-id", "borescope");
      rig.agent("host", [rig.server.child]); // the target is the server itself
      await rig.awaitProcesses(1);
      await use(rig);
      await rig.close();
    },
    { scope: "worker", timeout: 600_000 },
  ],
});

async function viaProvider(page, name) {
  await page.getByRole("button", { name: "Continue with localhost" }).click();
  await page.getByLabel("Name").fill(name);
  await page.keyboard.press("Enter");
}

async function expectAccessible(page) {
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  expect(violations.filter(({ impact }) => impact === "serious" || impact === "critical")).toEqual([]);
}

test("someone in no mapped group, or who gives up, is told so", async ({ page, company }) => {
  await page.goto(company.url);
  await viaProvider(page, "");
  await expect(page.getByRole("alert")).toContainText("access_denied");
  await viaProvider(page, "cook");
  await expect(page.getByRole("alert")).toContainText("cook@example.com is in no group that has a role");
  await expectAccessible(page);
});

test("a person's command line places a probe, whose history and the audit log name them", async ({ page, company }) => {
  const env = { XDG_CONFIG_HOME: join(company.dir, "config"), BORESCOPE_SERVER: company.url, PATH: "" };
  const login = company.start(company.binary, ["login"], env);
  await expect.poll(() => login.output).toMatch(/port=\d+\n/);
  await page.goto(/http\S+/.exec(login.output)[0]);
  await viaProvider(page, "oncall");
  await page.getByRole("button", { name: "Allow" }).click();
  await expect(page.getByText("The command line is signed in")).toBeVisible();
  expect(await login.exited).toEqual([0, null]);

  const add = ["probe", "add", "--host", "host", "API.getProbe", "--when", 'c.r.Method != "<b>"', "--depth", "0"];
  expect(await company.start(company.binary, add, env).exited).toEqual([0, null]);
  const [{ id }] = (await company.api("GET", "/probes")).items;
  await company.api("GET", `/probes/${id}/snapshots`);
  await page.goto(`${company.url}/probes/${id}`);
  await page.getByRole("button", { name: "history" }).click();
  const events = page.getByRole("table", { name: "Events" }).locator("tbody tr");
  await expect(events.last()).toContainText(/oncall@example.com.*probe.create.*!= "<b>", 1\/s/);
  await expect(events.filter({ hasText: "admin" })).toContainText("snapshots.read");
  await expect(page.getByRole("link", { name: "Audit" })).toHaveCount(0);

  await page.context().clearCookies();
  await page.goto(`${company.url}/audit?since=1h`);
  await viaProvider(page, "sre");
  await expect(page.getByLabel("Since")).toHaveValue("1h");
  await expect(events.first()).toContainText("sre@example.com");
  await page.getByRole("link", { name: "oncall@example.com" }).first().click();
  await page.getByLabel("Action").fill("probe");
  await expect(events).toHaveCount(1);
  await expect(events).toContainText(id);
  await expectAccessible(page);
  await page.getByLabel("Since").fill("lately");
  await expect(page.getByRole("alert")).toContainText("must be a duration");

  await page.getByRole("link", { name: "Tokens" }).click();
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Sign out oncall@example.com" }).click();
  await expect(page.getByRole("link", { name: "oncall@example.com" })).toHaveCount(0);
  expect(await company.start(company.binary, ["ps"], env).exited).toEqual([1, null]);
});

test("a token is made, shown once and revoked", async ({ page, company }) => {
  await signIn(page, company, "/tokens");
  await page.getByLabel("Name", { exact: true }).fill("ci");
  await page.getByLabel("Services").fill("shop, bank,");
  await page.getByLabel("Namespaces").fill("staging");
  await page.getByLabel("Lasts").fill("soon");
  await page.getByRole("button", { name: "Make token" }).click();
  await expect(page.getByLabel("Lasts")).toHaveAttribute("aria-invalid", "true");
  await expectAccessible(page);
  await page.getByLabel("Lasts").fill("2 days");
  // The secret outlasts a list that fails to load.
  await page.route("**/tokens?*", (route) => route.abort(), { times: 1 });
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("does not answer");
  await expect(page.getByRole("table", { name: "Tokens" })).toContainText("shop or bank, in namespace staging");
  const secret = await page.getByText(/^bsc_/).textContent();
  const who = await company.api("GET", "/session", undefined, secret);
  expect(who).toMatchObject({ name: "ci", role: "viewer", services: ["shop", "bank"], namespaces: ["staging"] });
  await page.getByRole("button", { name: "Done" }).click();
  await expect(page.getByText(secret)).toHaveCount(0);

  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Revoke ci" }).click();
  await expect(page.getByText("Revoked ci.")).toBeVisible();
  const after = await fetch(`${company.url}/api/v1/session`, { headers: { authorization: `Bearer ${secret}` } });
  expect(after.status).toBe(401);
  await company.api("POST", "/goroutines", { target: { host: "host" } });
  await page.getByRole("link", { name: "Audit" }).click();
  await expect(page.getByRole("table", { name: "Events" }).locator("tbody tr")).toContainText([
    "goroutines in host host",
    "ci, with the role viewer, for shop or bank, in the namespace staging",
  ]);

  // Another tab signs in as someone else, and this one stops claiming to be the admin.
  const { token } = await company.api("POST", "/tokens", { name: "guest", role: "viewer" });
  await page.request.post(`${company.url}/api/v1/session`, { data: { token }, headers: { origin: company.url } });
  await expect(page.getByRole("button", { name: "Signed in as guest" })).toBeVisible();
});
