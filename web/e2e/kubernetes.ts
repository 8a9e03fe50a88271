// The service shop runs in the namespaces staging and prod, and books in staging alone.
import { expect } from "@playwright/test";
import { Rig, signIn, test } from "./rig";

const rig = Object.assign(Object.create(Rig.prototype), {
  url: process.env.BORESCOPE_SERVER,
  token: process.env.BORESCOPE_TOKEN,
});
const targets = async () => (await rig.api("GET", "/probes")).items.map(({ target }) => target);

async function place(page, name) {
  await page.getByRole("navigation", { name: "Functions of shop" }).getByRole("link", { name }).first().click();
  await page.getByRole("button", { name: "Place probe" }).click();
  await expect(page.locator(".probe-head .state").first()).toHaveText("active");
  await expect(page).toHaveURL(/\/probes\//);
}

test.afterEach(() => rig.removeProbes());

test("services are grouped by namespace, and a probe stays in the one that was chosen", async ({ page }) => {
  await signIn(page, rig);
  const [staging, prod] = ["staging", "prod"].map((name) => page.getByRole("region", { name: `Namespace ${name}` }));
  await expect(staging.locator("tbody tr")).toHaveText([/books\s*ledger StatefulSet/, /shop\s*shop Deployment/]);
  await page.getByLabel("Filter services").fill("LEDGER");
  await expect(prod).toBeHidden();
  await page.getByLabel("Filter services").fill("");
  await page.getByLabel("Namespace", { exact: true }).selectOption("staging");
  await expect(prod).toBeHidden();

  await staging.getByRole("link", { name: "shop" }).first().click();
  const processes = page.getByRole("region", { name: "Processes" });
  await expect(processes.locator("tbody tr")).toHaveText([/staging.*shop-.*app/]);
  expect(await processes.evaluate((pane) => pane.scrollWidth - pane.clientWidth)).toBe(0);
  await processes.getByRole("link", { name: "track=stable" }).click();
  await place(page, "Add");
  const target = { service: "shop", namespace: "staging", pod_labels: { track: "stable" } };
  expect(await targets()).toEqual([target]);

  // Another, from the first one's page, goes where that one is.
  await page.keyboard.press("Control+k");
  await page.locator("input[role=combobox]").fill("main.greet");
  await page
    .getByRole("option", { name: /main\.greet/ })
    .first()
    .click();
  await page.getByRole("button", { name: "Place probe" }).click();
  await expect.poll(targets).toEqual([target, target]);

  await page.goto(`${rig.url}/services/shop?namespace=prod&function=main.(*Cart).Add`);
  await expect(page.getByRole("region", { name: "New probe" })).toContainText("In prod/shop");
  await expect(page.getByText("probe here")).toBeHidden();
  await page.getByLabel("Namespace", { exact: true }).selectOption("");
  await expect(page.getByRole("region", { name: "New probe" })).toContainText("in every namespace: prod, staging");
  await expect(page.getByText("probe here")).toBeVisible();

  // A look names pods, and the choice of one does not outlast its namespace.
  await page.getByRole("link", { name: "Goroutines" }).click();
  await page.getByLabel("Process", { exact: true }).selectOption({ index: 1 });
  const facts = page.locator(".facts");
  await expect(facts).not.toContainText("The group is in");
  for (const namespace of ["staging", "prod"]) {
    await page.getByLabel("Namespace", { exact: true }).selectOption(namespace);
    await expect(facts).toContainText(`${namespace}/shop-`);
  }
});

test("a token that is made for a namespace probes there without being told to", async ({ page }) => {
  await signIn(page, rig, "/tokens");
  await page.getByLabel("Name", { exact: true }).fill("on call");
  await page.getByRole("form", { name: "New token" }).getByLabel("Role").selectOption("prober");
  await page.getByLabel("Namespaces").fill("prod");
  await page.getByRole("button", { name: "Make token" }).click();
  const token = await page.locator(".secret").textContent();
  await page.context().clearCookies();

  await signIn(page, rig, "/services/shop", token);
  await expect(page.getByLabel("Namespace", { exact: true }).locator("option")).toHaveText(["prod"]);
  await place(page, "Add");
  expect(await targets()).toEqual([{ service: "shop", namespace: "prod" }]);

  // A colleague's link to another namespace does not say that nothing runs there.
  await page.goto(`${rig.url}/services/shop?namespace=staging`);
  await expect(page.getByRole("main")).toContainText("Your token does not see the namespace staging");
});
