// `npm run screenshot` writes the README's picture.
import { join } from "node:path";
import { expect } from "@playwright/test";
import { addColumn, rows, test, variable } from "./demo";
import { repository } from "./rig";

test.use({ viewport: { width: 1360, height: 840 }, deviceScaleFactor: 1.5, colorScheme: "dark" });

test("the screenshot", async ({ page, demo }) => {
  await page.goto(demo.link);
  await page.getByRole("link", { name: "(*Shipping).Quote" }).click();
  await page.getByRole("button", { name: "Place probe" }).click();
  await expect(page.getByTestId("listed")).toHaveText(/^2\d listed/);
  await page.getByRole("button", { name: "Only errors" }).click();
  await expect(page.getByTestId("listed")).toHaveText(/^(2[6-9]|3\d) listed/);
  await rows(page).filter({ hasText: "no carrier" }).nth(1).click();

  await variable(page, "to.Address").click();
  await addColumn(page, "to.Address.Country");
  await page.getByRole("heading", { level: 1 }).click();
  await page.screenshot({ path: join(repository, "docs/screenshot.png") });
});
