// A server with no source, an agent and a target that prints its own values, each a process of its own.
import { readFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { test as base, Rig, signIn } from "./rig";

export const test = base.extend({
  fleet: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const rig = await Rig.create();
      const greeter = rig.target(rig.build("./e2e/testdata/browser", "greeter"));
      rig.ask = async (command) => JSON.parse(await greeter.ask(command));
      rig.serve();
      rig.agent("host-a", [greeter]);
      await rig.awaitProcesses(1);
      await use(rig);
      await rig.close();
    },
    { scope: "worker", timeout: 600_000 },
  ],
});

export const unlimited = { rate: 10_000, burst: 10_000, snapshots: 100_000 };

export const attached = (page) => expect(page.locator(".probe-head .state")).toHaveText("active");

/** Places a probe in the greeter, and opens it. */
export async function open(page, fleet, spec) {
  const { id } = await fleet.api("POST", "/probes", { target: { service: "greeter" }, ...spec });
  await signIn(page, fleet, `/probes/${id}`);
  await attached(page);
  return id;
}

export async function exported(page, choice) {
  await page.getByRole("button", { name: "Export" }).click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: choice }).click(),
  ]);
  return readFileSync(await download.path(), "utf8");
}
