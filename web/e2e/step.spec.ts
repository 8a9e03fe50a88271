// Recording a call of the demo shop, and stepping through it: the tutorial's second bug.
import AxeBuilder from "@axe-core/playwright";
import { expect } from "@playwright/test";
import { find, rows, test, variable } from "./demo";
import { signIn } from "./rig";

test.afterEach(({ demo }) => demo.removeProbes());

const here = (page) => page.locator(".cm-line.here");
const codeLine = (page, text) => page.locator(".cm-line").filter({ hasText: text }).first();

async function stepTo(page, text) {
  await expect(async () => {
    if (!(await here(page).innerText()).includes(text)) await page.keyboard.press("ArrowDown");
    await expect(here(page)).toContainText(text, { timeout: 100 });
  }).toPass({ intervals: [0] });
}

test("stepping finds the coupon that takes 500%", async ({ page, demo }) => {
  await signIn(page, demo);
  await find(page, "cart total");
  await page.getByRole("button", { name: "Record a call", exact: true }).click();
  await expect(here(page)).toContainText("subtotal = 0");

  const condition = page.getByRole("textbox", { name: "Condition" });
  await condition.fill("result(0).Due == 0");
  await condition.press("Enter");
  await expect(rows(page).filter({ hasText: "WELCOME5" }).first()).toBeVisible();
  await page.getByRole("button", { name: "Hold list" }).click();
  await rows(page).filter({ hasText: "WELCOME5" }).first().click();
  await expect(variable(page, "coupon.Code")).toContainText('"WELCOME5"');
  await stepTo(page, "discount := ");
  await expect(here(page)).toContainText(/discount = \d+/);

  await page
    .getByRole("button", { name: /^\d+ values$/ })
    .last()
    .click();
  await expect(page.getByRole("region", { name: "History of subtotal" }).getByRole("button").nth(1)).toHaveText(
    /line \d+0$/,
  );
  await page.getByRole("toolbar", { name: "Step" }).focus();

  await page.keyboard.press("ArrowRight");
  await expect(here(page)).toContainText("if c.Kind == Fixed");
  await expect(variable(page, "c")).toContainText("Kind: Percent");
  await expect(codeLine(page, "return c.Amount")).toHaveClass(/unrun/);
  await page.keyboard.press("ArrowDown");
  await expect(here(page)).toContainText("subtotal * c.Amount / 100");
  await expect(page).toHaveURL(/step=\d+/);
  expect((await new AxeBuilder({ page }).exclude(".unrun").analyze()).violations).toEqual([]);
  await page.keyboard.press("ArrowLeft");
  await expect(here(page)).toContainText("discount := ");
  await expect(page).toHaveURL(new RegExp(`step=${await page.getByRole("slider").inputValue()}$`));
  await page.reload();
  await expect(here(page)).toContainText("discount := ");
});

test("a click on the row that is already open starts stepping, and keys alone stay in the list", async ({
  page,
  demo,
}) => {
  await signIn(page, demo);
  await find(page, "cart total");
  await page.getByRole("button", { name: "Record a call", exact: true }).click();
  await expect(rows(page).nth(2)).toBeVisible();
  await page.getByRole("button", { name: "Hold list" }).click();
  const toolbar = page.getByRole("toolbar", { name: "Step" });
  for (let click = 0; click < 2; click++) {
    await rows(page).first().click();
    await expect(toolbar).toBeFocused();
  }

  await page.getByRole("grid").focus();
  for (const row of [1, 2]) {
    await page.keyboard.press("ArrowDown");
    await expect(rows(page).nth(row)).toHaveAttribute("aria-selected", "true");
  }
  await expect(page.getByRole("grid")).toBeFocused();
});

test("a key that is pressed just as the address catches up still steps", async ({ page, demo }) => {
  await signIn(page, demo);
  await find(page, "cart total");
  await page.getByRole("button", { name: "Record a call", exact: true }).click();
  await page.getByRole("button", { name: "Next line" }).click();
  await expect(page).toHaveURL(/step=2$/);

  await page.evaluate(async () => {
    const down = () => document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown", bubbles: true }));
    // The second key comes in the task before the timer that writes the first one's address.
    const original = window.setTimeout;
    window.setTimeout = ((run, ms) => {
      if (ms !== 250) return original(run, ms);
      window.setTimeout = original;
      original(down, ms);
      return original(run, ms);
    }) as typeof setTimeout;
    down();
  });
  await expect(page).toHaveURL(/step=4$/);
});

test("a failed call opens beside one that worked, and its callee can be recorded", async ({ page, demo }) => {
  await signIn(page, demo);
  await page.getByRole("link", { name: "(*Shop).Checkout" }).hover();
  await page.getByRole("button", { name: "Record a call of shop.(*Shop).Checkout" }).click();
  await expect(rows(page).filter({ hasNotText: "no carrier" }).first()).toBeVisible();
  await page.getByRole("button", { name: "Only errors" }).click();
  await rows(page).filter({ hasText: "no carrier" }).first().click();
  const calls = page.getByRole("table", { name: "Calls" });
  await expect(calls.getByRole("button", { name: "Quote", exact: true })).toHaveClass(/failing/);

  await page.getByRole("button", { name: "Compare", exact: true }).click();
  await expect(page.locator(".verdict")).toContainText(/The paths part after \w+\.go:\d+/);
  const paths = page.getByRole("table", { name: "The two paths" });
  await expect(paths.locator("tr.current")).toBeInViewport();
  await expect(paths.locator("td.alone").filter({ hasText: "return Bill{}, err" })).toHaveCount(1);
  await page.getByRole("button", { name: "Stop comparing" }).click();

  await calls.getByRole("button", { name: "Quote", exact: true }).hover();
  await page.getByRole("button", { name: "Record this one: shop.(*Shipping).Quote" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("shop.(*Shipping).Quote");
  await expect(page.getByRole("toolbar", { name: "Step" })).toBeVisible();
});

test("the form limits a probe to calls within another, and takes that away again", async ({ page, demo }) => {
  await signIn(page, demo);
  await find(page, "reserve");
  await page.getByRole("button", { name: /^Watches, log and limits/ }).click();
  await page.getByRole("textbox", { name: "Within" }).fill("Shop.Checkout");
  await page.getByRole("textbox", { name: "…when" }).fill('order.Coupon == "WELCOME5"');
  await page.getByRole("button", { name: "Place probe" }).click();
  await expect(rows(page).first()).toBeVisible();
  const placed = async () => (await demo.api("GET", "/probes")).items[0];
  expect((await placed()).within).toEqual({ function: "Shop.Checkout", when: 'order.Coupon == "WELCOME5"' });

  await page.getByRole("button", { name: /^Watches, log and limits/ }).click();
  await page.getByRole("textbox", { name: "…when" }).fill("");
  await page.getByRole("textbox", { name: "Within" }).fill("");
  await page.getByRole("button", { name: "Apply" }).click();
  await expect.poll(async () => (await placed()).within).toBeUndefined();
});
