// docs/tutorial.md, step by step.
import { expect } from "@playwright/test";
import { addColumn, find, lineOf, rows, spot, stage, test, variable } from "./demo";
import { signIn } from "./rig";

test.afterEach(({ demo }) => demo.removeProbes());

test("catching errors leads to the country, with no idea where to look", async ({ page, demo }) => {
  await signIn(page, demo);
  await page.getByRole("button", { name: "Catch errors" }).click();
  const origins = page.getByRole("navigation", { name: "Origins" });
  await origins.getByRole("link", { name: "no carrier available" }).click();
  await expect(page.locator(".cm-line.here")).toContainText(/carrier/i);
  await variable(page, "to.Address").click();
  await expect(variable(page, "to.Address.Country")).toContainText('"UK"');
  await addColumn(page, "to.Address.Country");
  await expect(rows(page).filter({ hasText: '"UK"' }).first()).toBeVisible();

  await page
    .getByRole("navigation", { name: "Stack" })
    .getByRole("link", { name: /\.Checkout/ })
    .click();
  await expect(page.locator(".cm-line.here")).toContainText("s.shipping.Quote(");
  await expect(variable(page, "bill.Summary")).toContainText("line");
});

test("three actions lead from the link to a snapshot, and errors lead to the country", async ({ page, demo }) => {
  await page.goto(demo.link);
  await page.getByRole("link", { name: "(*Shipping).Quote" }).click();
  await page.getByRole("button", { name: "Place probe" }).click();
  await expect(variable(page, "to.Name")).toBeVisible();
  expect(page.url()).not.toContain("code=");
  await expect(rows(page).filter({ hasText: "to={" }).first()).toBeVisible();

  await page.getByRole("button", { name: "Only errors" }).click();
  // The call that was open may have failed too, so only the rule across the list tells that the edit has caught one.
  await expect(rows(page).and(page.locator(".edited"))).toBeVisible();
  const snapshot = page.getByRole("region", { name: "Snapshot", exact: true });
  await expect(snapshot).toContainText("returned an error");
  await expect(variable(page, "err")).toContainText("quote shipping: no carrier available");
  await expect(page.locator(".label.bad")).toContainText("no carrier available");
  await expect(stage(page, "filtered")).not.toHaveText("0");

  await page.getByRole("button", { name: "Compare", exact: true }).click();
  const country = page.getByRole("table", { name: "Comparison" }).getByRole("row", { name: "to.Address.Country" });
  await expect(country.getByRole("cell")).toHaveText(['"UK"', /^"(?!UK)[A-Z]{2}"$/]);

  await page.reload();
  await expect(country).toBeVisible();
  await page.goBack();
  await variable(page, "to.Address").click();
  await expect(variable(page, "to.Address.Country")).toContainText('"UK"');
  await addColumn(page, "to.Address.Country");
  await variable(page, "to.Address.Country").hover();
  await page.getByRole("button", { name: "Filter by this to.Address.Country" }).click();
  await expect(rows(page).nth(2)).toBeVisible();
  await expect(rows(page).filter({ hasNotText: "no carrier available" })).toHaveCount(0);
  await page.getByRole("button", { name: 'to.Address.Country == "UK"', exact: true }).click();
  await expect(rows(page).filter({ hasNotText: '"UK"' }).first()).toBeVisible();
  await expect(rows(page).filter({ hasText: "no carrier available" })).toHaveCount(0);

  await page
    .getByRole("navigation", { name: "Stack" })
    .getByRole("link", { name: /\.Checkout/ })
    .click();
  await expect(page.locator(".cm-line.here")).toContainText("s.shipping.Quote(");
});

test("a line probe with a condition shows the coupon that takes 500%", async ({ page, demo }) => {
  await signIn(page, demo);
  await find(page, "cart total");
  const line = lineOf("internal/demo/shop/cart.go", "due := clamp(");
  await spot(page, line).hover();
  await expect(page.getByRole("tooltip")).toContainText(/discount\s*int/);
  await spot(page, line).click();
  await expect(spot(page, line)).toHaveClass(/active/);
  await expect(spot(page, line)).toHaveText(/[1-9]/);

  const condition = page.getByRole("textbox", { name: "Condition" });
  await condition.pressSequentially("discount > subtotl ");
  await expect(page.locator(".fault")).toHaveText("subtotl");
  await expect(condition).toHaveAccessibleDescription(/subtotal/);
  await condition.fill("");
  await condition.pressSequentially("coupon.");
  await expect(page.getByRole("option")).toHaveText([/^Amount/, /^Code/, /^Kind/]);
  await condition.fill("");
  await condition.pressSequentially("discount > sub");
  await page.getByRole("option", { name: /^subtotal/ }).click();
  await condition.press("Enter");

  await expect(stage(page, "filtered")).not.toHaveText("0");
  await expect(variable(page, "coupon.Code")).toContainText('"WELCOME5"');
  await expect(variable(page, "coupon.Kind")).toContainText("Percent");
  await expect(variable(page, "coupon.Amount")).toContainText("500");
  await expect(page.locator(".cm-line.here")).toContainText(/subtotal = \d+/);
});

test("slow calls all ask the same depot first, found by keyboard alone", async ({ page, demo }) => {
  const tabTo = async (target) => {
    await target.waitFor();
    for (let tabs = 0; tabs < 60 && !(await target.evaluate((element) => element === document.activeElement)); tabs++) {
      await page.keyboard.press("Tab");
    }
    await expect(target).toBeFocused();
  };
  await signIn(page, demo);
  await find(page, "reserve");
  await tabTo(page.getByRole("button", { name: "Slower than 100 ms" }));
  await page.keyboard.press("Space");
  await tabTo(page.getByRole("button", { name: "Place probe" }));
  await page.keyboard.press("Enter");

  await expect(rows(page).nth(2)).toBeVisible();
  await expect(rows(page).filter({ hasNotText: /\d{3} ms|\d s/ })).toHaveCount(0);
  // A machine that stalls makes other calls slow too.
  await expect
    .poll(async () => (await rows(page).filter({ hasText: "LAMP-02" }).count()) / (await rows(page).count()))
    .toBeGreaterThan(0.5);
  await tabTo(page.getByRole("searchbox"));
  await page.keyboard.type("lamp");
  await expect(rows(page).first()).toContainText("Lamp", { ignoreCase: true });
  await tabTo(page.getByRole("grid"));
  await page.keyboard.press("Home");
  await expect(page).toHaveURL(/\/snapshots\//);
  await tabTo(page.getByRole("treeitem").first());
  await page.keyboard.press("End");
  await expect(variable(page, "depot")).toContainText('"bremen"');
  for (const key of ["ArrowUp", "ArrowUp", "ArrowUp", "ArrowRight", "ArrowDown"]) await page.keyboard.press(key);
  await expect(variable(page, "item.Depots[0]")).toBeFocused();
  await expect(variable(page, "item.Depots[0]")).toContainText('"ghent"');

  await page.keyboard.press("Control+k");
  await page.keyboard.type(`warehouse.go:${lineOf("internal/demo/shop/warehouse.go", "time.Sleep(depotTimeout)")}\n`);
  await expect(page.locator(".cm-line.here")).toContainText("time.Sleep(depotTimeout)");
  await tabTo(page.getByRole("textbox", { name: "Source code" }));
  await expect(page.locator(".status-line")).toContainText("can read");
  await page.keyboard.press("Enter");
  await expect(rows(page).first()).toBeVisible();
});
