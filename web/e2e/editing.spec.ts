// No edit is lost, be it the user's or a colleague's, and few clicks do much.
import { expect } from "@playwright/test";
import { find, lineOf, spot, stage, test } from "./demo";
import { signIn } from "./rig";

const target = { service: "shop" };
const quote = { target, function: "Shipping.Quote" };
const cart = (text) => lineOf("internal/demo/shop/cart.go", text);
const condition = (page) => page.getByRole("textbox", { name: "Condition" });
const expand = (page) => page.getByRole("button", { name: /^Watches, log and limits/ }).click();
const button = (page, name) => page.getByRole("button", { name, exact: true });
const all = async (demo) => (await demo.api("GET", "/probes")).items;

test.afterEach(({ demo }) => demo.removeProbes());

test("after an edit the sentence and the counts are of the new condition", async ({ page, demo }) => {
  const { id } = await demo.api("POST", "/probes", { ...quote, limits: { rate: 0.001, burst: 1 } });
  await signIn(page, demo, `/probes/${id}`);
  await expect(page.locator(".diagnosis")).toContainText("This is a sample");
  await condition(page).fill("grams < 0");
  await button(page, "Apply").click();
  await expect(button(page, "Apply")).toBeHidden();
  await page.reload();
  // The number in the sentence is that of the hits and of the filtered, at the same moment.
  await expect(page.locator(".funnel")).toContainText(
    /^Hits(\d+)Filtered\1Unevaluated0Rate-limited0.*false on all \1 hits/,
  );
  await page.getByLabel("Counts").selectOption("Since it was placed");
  await expect(stage(page, "stored")).toHaveText("1");
});

test("Apply sends what changed, and a field that both changed is settled first", async ({ page, demo }) => {
  const { id } = await demo.api("POST", "/probes", quote);
  const stored = () => demo.api("GET", `/probes/${id}`);
  // Each of the colleague's edits comes just before the page's own.
  let colleague = { when: "grams > 1" };
  await page.route(/if_revision/, async (route) => {
    if (colleague) await demo.api("PATCH", `/probes/${id}`, colleague);
    colleague = undefined;
    await route.continue();
  });
  await signIn(page, demo, `/probes/${id}`);
  await expand(page);
  await page.getByLabel("Rate", { exact: true }).fill("99999");
  await expect(page.getByRole("alert")).toHaveText(/^“Rate” is 99999; it must be/);
  await page.getByLabel("Rate", { exact: true }).fill("7");
  await page.getByRole("textbox", { name: "Watch 1" }).fill(" ");
  await expect(page.getByRole("form", { name: "Probe" })).not.toContainText("watched");
  await button(page, "Apply").click();
  await expect.poll(stored).toMatchObject({ when: "grams > 1", limits: { rate: 7 } });
  await expect(condition(page)).toHaveText("grams > 1");

  colleague = { when: "grams > 2" };
  await condition(page).fill("grams > 3");
  await button(page, "Apply").click();
  await expect(page.getByRole("alert")).toContainText("“Condition” was changed to grams > 2");
  expect((await stored()).when).toBe("grams > 2");

  await page.getByRole("link", { name: "Agents" }).click();
  await page.goto(`${demo.url}/probes/${id}`);
  await expect(condition(page)).toHaveText("grams > 3");
  await button(page, "Keep mine").click();
  await button(page, "Apply").click();
  await expect.poll(stored).toMatchObject({ when: "grams > 3", limits: { rate: 7 } });
});

test("what was typed goes along to the diamond's probe, and to one placed instead", async ({ page, demo }) => {
  await signIn(page, demo);
  await find(page, "Cart.Total");
  await expect(button(page, "Only panics")).toBeVisible();
  await expect(button(page, "Only errors")).toHaveCount(0);
  await expand(page);
  await page.getByRole("textbox", { name: "Watch 1" }).fill("coupon.Code");
  await condition(page).fill("coupon != nil");
  await spot(page, cart("func (c *Cart) Total")).dblclick();
  await expect(page).toHaveURL(/\/probes\//);
  expect(await all(demo)).toMatchObject([{ when: "coupon != nil", watch: ["coupon.Code"] }]);
  await expect(page.locator(".probe-head .state")).toHaveText("active");

  await find(page, "Cart.Add");
  await expect(button(page, "Only errors")).toBeVisible();
  await condition(page).fill("qty > 3");
  await button(page, "Record a call").click();
  await expect(page).toHaveURL(/\/probes\//);
  expect((await all(demo))[0]).toMatchObject({ when: "qty > 3", record: { lines: true } });

  await find(page, "shop.clamp");
  await expect(page.getByRole("alert")).toContainText("or probe its inlined copies");
  await condition(page).fill("n > 5");
  // There is no n at that line, so its form opens and says so.
  await button(page, `Probe cart.go:${cart("due := clamp(")} instead`).click();
  await expect(page.locator(".fault")).toHaveText("n");
  await expect(condition(page)).toHaveText("n > 5");
  await page.goBack();
  await condition(page).fill("subtotal > 5");
  await button(page, `Probe cart.go:${cart("due := clamp(")} instead`).click();
  await expect(page).toHaveURL(/\/probes\//);
  expect((await all(demo))[0]).toMatchObject({ when: "subtotal > 5", line: cart("due := clamp(") });
});

for (const width of [1280, 768]) {
  test(`at ${width} pixels the gutter places and removes probes, and the code holds still`, async ({ page, demo }) => {
    await page.setViewportSize({ width, height: 900 });
    await signIn(page, demo);
    const lines = ["subtotal += ", "discount := ", "due := clamp("].map(cart);
    await find(page, `{"level":"error","caller":"shop/cart.go:${lines[0]}","msg":"no"}`);
    await expect(page.getByRole("textbox", { name: "Source code" })).toBeFocused();
    // A marker is drawn anew whenever its count changes, so it is found and measured in one step.
    const boxOf = (line) =>
      page.evaluate((n) => document.querySelector(`.spot[data-line="${n}"]`).getBoundingClientRect().toJSON(), line);
    await expect(spot(page, lines[0])).toBeInViewport();
    const dot = async (line) => {
      const box = await boxOf(line);
      await page.mouse.click(box.x + box.width - 6, box.y + 10);
      return box.y;
    };
    for (const line of lines) {
      const before = await dot(line);
      await expect(spot(page, line)).toHaveClass(/active/);
      await expect(page.locator(".cm-line.here .label").first()).toBeVisible();
      expect(Math.abs((await boxOf(line)).y - before)).toBeLessThan(2);
      await expect(spot(page, line)).toBeInViewport();
    }
    const second = await demo.api("POST", "/probes", { target, file: "cart.go", line: lines[0], when: "subtotal > 9" });
    await expect(spot(page, lines[0])).toHaveText("×2");
    await demo.api("DELETE", `/probes/${second.id}`);
    await expect(spot(page, lines[0])).not.toHaveText("×2");

    for (const line of lines) await dot(line);
    await expect(page.locator(".spot.probed")).toHaveCount(0);
    await button(page, "Undo").click();
    await expect(page.locator(".spot.active")).toHaveCount(3);

    await page.getByRole("textbox", { name: "Source code" }).focus();
    await page.keyboard.press("F9");
    await expect(spot(page, lines[2])).not.toHaveClass(/probed/);
    await button(page, "Dismiss").click();
    await expect.poll(() => all(demo)).toHaveLength(2);
  });
}

test("the list of probes is filtered, sorted and acted on in bulk", async ({ page, demo }) => {
  const { token } = await demo.api("POST", "/tokens", { name: `ada-${"x".repeat(120)}`, role: "prober" });
  const place = (spec, as?) => demo.api("POST", "/probes", { target, ...spec }, as);
  const hers = await place({ function: "Cart.Add", when: "qty < 0" }, token);
  await place({ function: "Shipping.Quote", when: 'to.Name == "ada"' });
  await place({ function: "Cart.Total" });
  await page.setViewportSize({ width: 768, height: 900 });
  await signIn(page, demo, "/probes");
  const places = page.getByRole("table").getByRole("link");
  for (const [text, found] of [
    ["Cart.Add", [/Add$/]],
    ["when:ada", [/Quote$/]],
    [hers.id.slice(0, 6), [/Add$/]],
    ["cart", [/Total$/, /Add$/]],
    ["ada", [/Add$/]],
    ["", [/Total$/, /Quote$/, /Add$/]],
  ]) {
    await page.getByRole("searchbox").fill(text);
    await expect(places).toHaveText(found);
  }
  expect((await places.first().boundingBox()).height).toBeLessThan(45);
  await button(page, "Place").click();
  await expect(places).toHaveText([/Add$/, /Total$/, /Quote$/]);

  await expect(page.locator(".state.active")).toHaveCount(3);
  await page.getByRole("searchbox").fill("active");
  await button(page, "Pause").first().dblclick({ delay: 100 });
  await expect(page.locator("td > .state")).toHaveText(["paused", "active", "active"]);
  await page.getByRole("searchbox").clear();

  await page.getByRole("checkbox", { name: "Select all" }).check();
  const asked = [];
  page.on("dialog", (dialog) => (asked.push(dialog.message()) === 1 ? dialog.dismiss() : dialog.accept()));
  await button(page, "Remove 3").click();
  expect(asked).toEqual([expect.stringContaining("ada-x")]);
  await expect(places).toHaveCount(3);
  await button(page, "Remove 3").click();
  await expect(page.getByText("Removed 3 probes")).toBeVisible();
  await page.reload();
  await expect.poll(() => all(demo)).toEqual([]);
});

test("the source is a few keys from a function's form, and only the user's own callers are offered", async ({
  page,
  demo,
}) => {
  await signIn(page, demo);
  await find(page, "Cart.Add");
  await expect(button(page, "Only errors")).toBeVisible();
  const source = page.getByRole("textbox", { name: "Source code" });
  await source.waitFor();
  for (let tabs = 0; tabs < 13 && !(await source.evaluate((code) => code === document.activeElement)); tabs++)
    await page.keyboard.press("Tab");
  await expect(source).toBeFocused();

  // The standard library inlines this in many places, and the shop in none.
  await find(page, "http.Header.has");
  await expect(page.getByRole("alert").getByRole("button")).toHaveText(["Probe its inlined copies"]);
});
