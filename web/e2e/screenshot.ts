// `npm run screenshot` writes the README's picture.
import { join } from "node:path";
import { expect } from "@playwright/test";
import { rows, test } from "./demo";
import { repository } from "./rig";

test.use({ viewport: { width: 1360, height: 840 }, deviceScaleFactor: 1.5, colorScheme: "dark" });

test("the screenshot", async ({ page, demo }) => {
  await page.goto(demo.link);
  await page.getByRole("link", { name: "(*Shop).Checkout" }).click();
  await page.getByRole("button", { name: "Record a call", exact: true }).click();
  await expect(page.getByRole("toolbar", { name: "Step" })).toBeVisible();
  const condition = page.getByRole("textbox", { name: "Condition" });
  await condition.fill('order.Coupon == "WELCOME5" && result(1) == nil');
  await condition.press("Enter");
  await expect(page.getByTestId("listed")).toHaveText(/^[2-9]\d listed/, { timeout: 90_000 });
  await rows(page).first().click();

  await page.getByRole("table", { name: "Calls" }).getByRole("button", { name: "Total", exact: true }).click();
  const here = page.locator(".cm-line.here");
  await expect(here).toContainText("subtotal := 0");
  while (!(await here.innerText()).includes("discount := ")) await page.keyboard.press("ArrowDown");
  await expect(page.getByText("built into borescope")).toBeVisible();
  await page.getByRole("heading", { level: 1 }).click();
  await page.screenshot({ path: join(repository, "docs/screenshot.png") });
});
