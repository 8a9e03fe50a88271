// `borescope demo`, and the steps that a user takes in it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { test as base, Rig, repository } from "./rig";

export const test = base.extend({
  demo: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const rig = await Rig.create();
      // With no token in its environment, as for a new user.
      const demo = rig.start(
        rig.binary,
        ["demo", "--listen", rig.address, "--data", join(rig.dir, "data")],
        process.env,
      );
      await expect.poll(() => demo.output).toMatch(/#code=\S+\s/);
      rig.link = /http\S+#code=\S+/.exec(demo.output)[0];
      rig.token = readFileSync(join(rig.dir, "data", "admin.token"), "utf8").trim();
      // The link is printed before the agent has found the shop.
      await expect.poll(async () => (await rig.api("GET", "/processes")).items).toHaveLength(1);
      await use(rig);
      await rig.close();
    },
    { scope: "worker", timeout: 600_000 },
  ],
});

export const rows = (page) => page.getByRole("grid").locator("tr[id]");
export const variable = (page, path) => page.locator(`[data-path=${JSON.stringify(path)}]`);
export const stage = (page, name) => page.locator(`.stage.${name} dd`);
export const spot = (page, line) => page.locator(`.spot[data-line="${line}"]`);

export function lineOf(file, text) {
  const line =
    readFileSync(join(repository, file), "utf8")
      .split("\n")
      .findIndex((code) => code.includes(text)) + 1;
  expect(line, `${text} in ${file}`).toBeGreaterThan(0);
  return line;
}

export async function find(page, text) {
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox", { name: "Function, file or stack frame" }).fill(text);
  await page.keyboard.press("Enter");
}

export async function addColumn(page, path) {
  await variable(page, path).hover();
  await page.getByRole("button", { name: `Show ${path} as a column` }).click();
}
