import { expect } from "@playwright/test";
import { find, rows, test } from "./demo";
import { signIn } from "./rig";

test.afterEach(({ demo }) => demo.removeProbes());

test("a metric probe charts durations by product, with its coverage", async ({ page, demo }) => {
  await signIn(page, demo);
  await find(page, "reserve");
  await page.getByRole("button", { name: /^Watches, log and limits/ }).click();
  await page.getByRole("checkbox", { name: /^A metric/ }).check();
  await page.getByRole("textbox", { name: "Value" }).fill("duration()");
  await page.getByRole("textbox", { name: "Split by" }).fill("item.SKU");
  await page.getByRole("button", { name: "Place probe" }).click();
  const lamp = page.getByRole("table", { name: "Totals" }).getByRole("row", { name: "LAMP-02" });
  // It waits for three timeouts of 60 ms.
  await expect(lamp.getByRole("cell").nth(2)).toHaveText(/^(1[89]\d|[2-9]\d\d) ms$|^[\d.]+ s$/);
  await expect(page.getByRole("region", { name: "Metric" })).toContainText("100% coverage");
  await expect(page.getByRole("img", { name: "Distribution of the values" })).toBeVisible();
});

test("one request's snapshots line up across probes", async ({ page, demo }) => {
  const place = (name, when) =>
    demo.api("POST", "/probes", {
      target: { service: "shop" },
      function: name,
      when,
      limits: { rate: 100, burst: 100 },
    });
  for (const { id } of [await place("Shipping.Quote", "failed()"), await place("Cart.Total")]) {
    await expect.poll(async () => (await demo.api("GET", `/probes/${id}`)).state).toBe("active");
  }
  const { id } = await place("Shop.Checkout", "failed()");
  await signIn(page, demo, `/probes/${id}`);
  await rows(page).first().click();
  await page.getByRole("button", { name: "Request" }).click();
  const calls = page.getByRole("table", { name: "Request" }).getByRole("link");
  await expect(calls).toHaveText([/Checkout$/, /Total$/, /Quote$/]);
  await calls.last().click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("shop.(*Shipping).Quote");
});
