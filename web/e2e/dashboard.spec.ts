import AxeBuilder from "@axe-core/playwright";
import { expect } from "@playwright/test";
import { find, lineOf, rows, spot, test, variable } from "./demo";
import { signIn } from "./rig";

const quote = { target: { service: "shop" }, function: "Shipping.Quote" };

test.afterEach(({ demo }) => demo.removeProbes());

test("the palette takes a stack frame, and offers a way round an inlined function", async ({ page, demo }) => {
  await signIn(page, demo);
  const line = lineOf("internal/demo/shop/checkout.go", "cart.Total(coupon)");
  await find(page, `\t/home/ci/work/internal/demo/shop/checkout.go:${line} +0x1d4`);
  await expect(page.locator(".cm-line.here")).toContainText("cart.Total(coupon)");
  await find(page, "github.com/borescope/borescope/internal/demo/shop.(*Cart).Add(0xc000012340, 0xc000056780, 0x2)");
  await expect(page.locator(".cm-line.here")).toContainText("func (c *Cart) Add(");
  const trace = `panic: boom\n\ngoroutine 7 [running]:\npanic({0x1, 0x2})\n\t/usr/local/go/src/runtime/panic.go:785 +0x132
shop.(*Shop).Checkout(0xc0)\n\t/ci/internal/demo/shop/checkout.go:${line} +0x1d\n`;
  for (const pasted of [trace.repeat(40), JSON.stringify({ trace })]) {
    await page.keyboard.press("Control+k");
    await page.keyboard.insertText(pasted);
    await expect(page.locator(".choice-name")).toHaveText([`checkout.go:${line}`, "panic.go:785"]);
    await page.keyboard.press("Escape");
  }

  await page.keyboard.press("Control+k");
  await page.keyboard.type("clamp");
  await expect(page.getByRole("listbox").getByRole("option").first()).toContainText(/shop\.clamp.*inlined/);
  await page
    .getByRole("option", { name: /^Probe cart\.go:\d+ instead/ })
    .first()
    .click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(/^cart\.go:\d+$/);
  await expect(page.locator(".cm-line.here")).toContainText("clamp(");

  await find(page, "shop.clamp");
  await expect(page.getByRole("alert")).toContainText("inlined");
  await page.getByRole("button", { name: "Probe its inlined copies" }).click();
  await expect(rows(page).first()).toBeVisible();
});

test("a probe is placed and edited by keyboard, and the focus stays with it", async ({ page, demo }) => {
  await signIn(page, demo);
  const line = lineOf("internal/demo/shop/checkout.go", "cart.Total(coupon)");
  await find(page, `checkout:${line}`);
  await expect(page.locator(".cm-line.here")).toContainText("cart.Total(coupon)");

  await page.goto(`${demo.url}/services/shop?function=Shipping.Quote`);
  await page.getByRole("button", { name: "Place probe" }).press("Enter");
  await expect(page).toHaveURL(/\/probes\//);
  await expect(page.getByRole("heading", { level: 1 })).toBeFocused();
  const condition = page.getByRole("textbox", { name: "Condition" });
  for (const [when, name] of [
    ["grams > 1", "Apply"],
    ["grams > 2", "Discard"],
  ]) {
    await condition.fill(when);
    await page.getByRole("button", { name }).press("Enter");
    await expect(page.getByRole("form", { name: "Probe" })).toBeFocused();
    await page.keyboard.press("Tab");
    await expect(condition).toBeFocused();
  }

  for (const [typed, offered] of [
    ["erro", "errors.Is"],
    ["errors.", "Is"],
    ["err.", "Error()"],
  ]) {
    await condition.clear();
    await condition.pressSequentially(typed);
    await expect(page.locator(".cm-completionLabel").getByText(offered, { exact: true })).toBeVisible();
  }
});

test("a probe with no data says why, and is paused and removed", async ({ page, demo }) => {
  const { id } = await demo.api("POST", "/probes", { ...quote, when: "grams < 0" });
  await signIn(page, demo, `/probes/${id}`);
  await expect(page.locator(".diagnosis")).toContainText(/condition has been false on all \d+ hit/);
  await page.getByRole("button", { name: "In 1 of 1 process" }).click();
  await expect(page.getByRole("table", { name: "Instances" })).toContainText("armed");
  await page.getByRole("button", { name: "Pause" }).click();
  await expect(page.locator(".diagnosis")).toContainText("Resume it");
  await page.getByRole("button", { name: /^More actions for shop/ }).click();
  await page.getByRole("button", { name: "Remove", exact: true }).click();
  await expect(page).toHaveURL(/\/services\/shop/);
  await page.goto(`${demo.url}/probes/${id}`);
  await expect(page.getByText("This probe is not here")).toBeVisible();
});

test("a viewer reads everything and is offered no change", async ({ page, demo }) => {
  const { id } = await demo.api("POST", "/probes", quote);
  const { token } = await demo.api("POST", "/tokens", { name: "reader", role: "viewer" });
  await signIn(page, demo, `/probes/${id}`, token);
  await expect(variable(page, "to.Name")).toBeVisible();
  await expect(page.getByRole("button", { name: /^(Pause|Only errors|Watch this path)$/ })).toHaveCount(0);
  await spot(page, lineOf("internal/demo/shop/shipping.go", "return cents, nil")).click();
  await expect(page.getByText("Your role only reads")).toBeVisible();
  expect((await demo.api("GET", "/probes")).items).toHaveLength(1);
  await page.getByRole("button", { name: "Signed in as reader" }).click();
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByLabel("Token")).toBeVisible();
});

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 768],
]) {
  test(`axe finds no serious fault in the ${colorScheme} theme, and nothing overflows ${width} pixels`, async ({
    page,
    demo,
  }) => {
    const check = async (view) => {
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect
        .soft(
          serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
          view,
        )
        .toEqual([]);
      expect
        .soft(
          await page.evaluate(() =>
            [document.body, document.querySelector("main")].some((box) => box.scrollWidth > box.clientWidth),
          ),
          view,
        )
        .toBe(false);
    };
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    await demo.api("POST", "/probes", quote);
    await page.goto(demo.url);
    await expect(page.getByLabel("Token")).toBeVisible();
    await expect(page.locator("html")).toHaveAttribute("data-theme", colorScheme);
    await check("sign in");
    await signIn(page, demo);
    await expect(page.getByRole("link", { name: "(*Cart).Add" })).toBeVisible();
    await check("services");
    await page.keyboard.press("Control+k");
    await page.keyboard.type("clamp");
    await expect(page.locator(".choice-reason").first()).toBeVisible();
    await check("palette");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("alert")).toBeVisible();
    await page.getByRole("button", { name: /^Watches, log and limits/ }).click();
    await check("new probe");
    await page.getByRole("link", { name: "Agents" }).click();
    await expect(page.getByText("healthy")).toBeVisible();
    await check("agents");
    await page.getByRole("link", { name: /^Probes/ }).click();
    await expect(page.getByRole("columnheader", { name: "Owner" })).toBeVisible();
    await check("probes");
    await page.getByRole("link", { name: "shop.(*Shipping).Quote" }).click();
    await rows(page).nth(1).click();
    await expect(page.locator(".label").first()).toBeVisible();
    await check("probe");
    await page.getByRole("button", { name: "Compare", exact: true }).click();
    await check("comparison");
  });
}

test("an edit keeps the typed condition, and an emptied limit is lifted", async ({ page, demo }) => {
  const { id } = await demo.api("POST", "/probes", { ...quote, when: "grams > 1", limits: { rate: 3, fleet_rate: 2 } });
  const stored = () => demo.api("GET", `/probes/${id}`);
  await signIn(page, demo, `/probes/${id}`);
  await page.getByRole("button", { name: /^Watches, log and limits/ }).click();
  await page.getByLabel("Fleet rate").fill("");
  await page.getByRole("button", { name: "Only errors" }).click();
  await expect.poll(stored).toMatchObject({ when: "grams > 1 && failed()", limits: { rate: 3 } });
  expect((await stored()).limits.fleet_rate).toBeUndefined();

  await page.getByRole("button", { name: "Pause" }).press("Enter");
  await expect(page.getByRole("button", { name: "Resume" })).toBeFocused();
});

test("watching a cut string or slice brings the whole of it", async ({ page, demo }) => {
  const { id } = await demo.api("POST", "/probes", {
    ...quote,
    when: `to.Address.Country == "UK"`,
    limits: { string: 8, items: 1 },
  });
  await signIn(page, demo, `/probes/${id}`);
  await rows(page).first().click();
  await variable(page, "s").click();
  const cut = (path) => variable(page, path).getByRole("button", { name: "Watch this path" });
  await cut("to.Client").click();
  await expect(variable(page, "to.Client").first()).toContainText('"android/3.9"');
  await cut("s.carriers").click();
  await expect(variable(page, "s.carriers")).toHaveCount(2);
  await variable(page, "s.carriers").first().click();
  await expect(variable(page, "s.carriers[1]")).toBeVisible();
});

test("a revoked sign-in says so, and signing in again leads back to the same view", async ({ page, demo }) => {
  await demo.api("POST", "/probes", quote);
  const { id, token } = await demo.api("POST", "/tokens", { name: "leaver", role: "prober" });
  await signIn(page, demo, "/probes", `Bearer ${token}`);
  await page.getByRole("searchbox").fill("QUOTE  admin");
  await demo.api("DELETE", `/tokens/${id}`);
  await expect(page.getByRole("alert")).toContainText("revoked");
  await page.keyboard.type(`export BORESCOPE_TOKEN="${demo.token}"\n`);
  await expect(page.getByRole("searchbox")).toHaveValue("QUOTE  admin");
  await expect(page.getByRole("link", { name: "shop.(*Shipping).Quote" })).toBeVisible();
});

test("in a small window a menu and a frame's source come into view", async ({ page, demo }) => {
  const { id } = await demo.api("POST", "/probes", quote);
  await page.setViewportSize({ width: 768, height: 320 });
  await signIn(page, demo, "/probes");
  await page.getByRole("button", { name: /^More actions/ }).click();
  await expect(page.getByRole("button", { name: "Remove" })).toBeInViewport({ ratio: 1 });
  await page.setViewportSize({ width: 768, height: 900 });
  await page.goto(`${demo.url}/probes/${id}`);
  await expect(variable(page, "to.Name")).toBeVisible();
  await expect(page.getByRole("textbox", { name: "Source code" })).toBeVisible();
  await expect(page.getByRole("heading", { level: 1 })).toBeInViewport();
  const condition = page.getByRole("textbox", { name: "Condition" });
  await condition.fill("grams > 1");
  await page.getByRole("link", { name: /\.Checkout/ }).click();
  await expect(page.locator(".cm-line.here", { hasText: "s.shipping.Quote(" })).toBeInViewport();
  await expect(condition).toHaveText("grams > 1");
});

test("a link that is broken or old says so", async ({ page, demo }) => {
  await signIn(page, demo, "/services/%E0");
  await expect(page.getByText("There is no page here")).toBeVisible();
  await page.goto(`${demo.url}/services/shop?build=0123`);
  await expect(page.getByLabel("Build").locator("option:checked")).toHaveText("0123 · not running");
  await demo.api("POST", "/probes", quote).then(({ id }) => page.goto(`${demo.url}/probes/${id}`));
  await rows(page).first().click();
  await page.clock.setFixedTime(Date.now() + 86_400_000);
  await expect(page.locator(".detail time")).toContainText(/^\w{3} \w{3} \d\d \d{4} /);
});
