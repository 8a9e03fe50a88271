// The fourth bug of docs/tutorial.md, and the rest of a look.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import AxeBuilder from "@axe-core/playwright";
import { expect } from "@playwright/test";
import { lineOf, test, variable } from "./demo";
import { Rig, repository, signIn } from "./rig";

test.afterEach(({ demo }) => demo.removeProbes());

const groups = (page) => page.getByRole("navigation", { name: "Groups" }).getByRole("link");

/** The outbox sticks within the shop's first seconds. */
async function openGoroutines(page, demo) {
  const waiters = async () =>
    (await demo.api("POST", "/goroutines", { target: { service: "shop" } })).waits.find(({ kind }) => kind === "mutex");
  await expect.poll(waiters).toMatchObject({ count: 3 });
  await signIn(page, demo);
  await page.getByRole("link", { name: "Goroutines" }).click();
}

test("a lock's waiters lead to its holder, and the holder's variables to the cause", async ({ page, demo }) => {
  await openGoroutines(page, demo);
  const lock = page.locator(".wait").first();
  await expect(lock).toContainText("3 waiting on o.mu");
  await lock.getByRole("link", { name: /\(\*Outbox\)\.send/ }).click();
  await expect(page.locator(".cm-line.here")).toContainText("<-done");
  await expect(variable(page, "receipt.Country")).toContainText('"JP"');
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);

  await page.reload();
  await expect(variable(page, "receipt.Country")).toContainText('"JP"');
  await page.getByRole("searchbox", { name: "Search the goroutines" }).fill("TRANSLATE");
  await expect(groups(page)).toHaveText([/translate.*on o\.mu/]);
  await groups(page).click();
  await expect(page.locator(".cm-line.here")).toContainText("o.mu.Lock()");

  await page.getByRole("link", { name: "Variables" }).click();
  const field = page.getByRole("textbox", { name: "Expression" });
  await field.fill("outbox");
  await field.press("Enter");
  await expect(page.getByText("did you mean shop.outbox?")).toBeVisible();
  await page.getByRole("button", { name: /^shop\.outbox/ }).click();
  await expect(variable(page, "shop.outbox.mu")).toContainText("locked, 3 waiting");
  await field.fill("cap(shop.outbox.queue)");
  await field.press("Enter");
  await expect(variable(page, "cap(shop.outbox.queue)")).toContainText("32");
  await expect(variable(page, "shop.outbox.mu")).toBeVisible();
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
});

test("a frame is one click from a probe and from a recording, and a look can be exported", async ({ page, demo }) => {
  await openGoroutines(page, demo);
  await groups(page).filter({ hasText: "translate" }).click();
  await page.getByRole("button", { name: "Probe line" }).click();
  await expect(page).toHaveURL(/\/probes\//);
  await page.goBack();
  await page.getByRole("button", { name: "Record", exact: true }).click();
  await expect(page).toHaveURL(/\/probes\//);
  const line = lineOf("internal/demo/shop/outbox.go", "case wanted := <-o.missing") + 1;
  expect((await demo.api("GET", "/probes")).items).toMatchObject([
    { function: expect.stringContaining("translate"), record: { lines: true } },
    { line },
  ]);

  await page.goBack();
  await page.getByRole("button", { name: "Export" }).click();
  const saved = page.waitForEvent("download");
  await page.getByRole("button", { name: /listed, as CSV/ }).click();
  expect(readFileSync(await (await saved).path(), "utf8")).toMatch(/^1,,sync\.Mutex\.Lock,o\.mu,/m);
});

test("a second look shows what has grown, and the odd replica stands out", async ({ page }) => {
  const rig = await Rig.create();
  try {
    const program = rig.build(".", "crowd", join(repository, "e2e/testdata/crowd"));
    const replicas = ["eu", "eu", "us"].map((region) => rig.target(program, "crowd", { REGION: region }));
    rig.serve();
    rig.agent("host", replicas);
    await rig.awaitProcesses(3);
    await replicas[0].ask("spawn 40");
    await signIn(page, rig, "/services/crowd?view=goroutines");
    await expect(groups(page).first()).toContainText("work");
    await replicas[1].ask("spawn 1");
    await expect
      .poll(async () =>
        (await rig.api("POST", "/goroutines", { target: { service: "crowd" } })).waits.filter(
          ({ kind }) => kind === "mutex",
        ),
      )
      .toHaveLength(2);
    await page.getByRole("button", { name: "Look again" }).click();
    await page.getByRole("button", { name: "Growing first" }).click();
    await expect(groups(page).first()).toContainText(/^11\+1main\.\(\*ledger\)\.balance/);

    await page.goto(`${rig.url}/services/crowd?view=variables&e=config`);
    await expect(page.locator(".answer.odd")).toContainText(`1 of 3 processes: host/${replicas[2].pid}`);
    await expect(page.locator(".answer.odd")).toContainText('"us"');
    await expect(page.locator("main")).not.toContainText("correct horse");
  } finally {
    await rig.close();
  }
});

test("a viewer is not offered a look", async ({ page, demo }) => {
  const { token } = await demo.api("POST", "/tokens", { name: "reader", role: "viewer" });
  await signIn(page, demo, "/services/shop?view=goroutines", token);
  await expect(page.getByText("needs the prober role")).toBeVisible();
  await expect(page.getByRole("link", { name: "Variables" })).toHaveCount(0);
});
