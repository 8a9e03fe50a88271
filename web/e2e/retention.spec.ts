// A server that keeps next to nothing.
import { join } from "node:path";
import { expect } from "@playwright/test";
import { Rig, signIn, test } from "./rig";

test("snapshots that retention removed are accounted for, also when no stream is to be had", async ({ page }) => {
  test.setTimeout(600_000);
  const rig = await Rig.create();
  try {
    const data = (name) => ["--data", join(rig.dir, name)];
    const { child } = rig.start(rig.binary, [
      "server",
      "--listen",
      rig.address,
      "--retain-for",
      "1s",
      ...data("server"),
    ]);
    rig.start(rig.binary, ["agent", "--server", rig.url, "--select", `pid=${child.pid}`, ...data("agent")]);
    // The target is the server, and asking for the probe is what hits it.
    const spec = { target: { service: "borescope" }, function: "API.getProbe", limits: { snapshots: 3, depth: 0 } };
    let id = "";
    await expect(async () => {
      [{ service: spec.target.service }] = (await rig.api("GET", "/processes")).items;
      ({ id } = await rig.api("POST", "/probes", spec));
    }).toPass({ timeout: 90_000 });
    await expect.poll(async () => (await rig.api("GET", `/probes/${id}`)).removed, { timeout: 60_000 }).toBe(3);

    await signIn(page, rig, "/probes");
    await expect(page.getByText("3 removed")).toBeVisible();
    const link = `${rig.url}/probes/${id}`;
    const others = await page.context().newPage();
    await others.goto(`${rig.url}/healthz`);
    await page.goto(link);
    await expect(page.getByText("retention has removed the oldest 3 of 3")).toBeVisible();
    await expect(page.getByText("No snapshots yet")).toHaveCount(0);

    // Another tab takes all the streams that a token may have.
    await page.goto(`${rig.url}/healthz`);
    await others.evaluate(async () => {
      window.held = [];
      while (window.held.length < 128) {
        const socket = new WebSocket(`ws://${location.host}/api/v1/stream?snapshots=false`);
        if (
          await new Promise((tell) => Object.assign(socket, { onopen: () => tell(true), onclose: () => tell(false) }))
        )
          window.held.push(socket);
      }
    });
    await page.goto(link);
    await expect(page.getByText(/not shown as they arrive: there may be 128 streams/)).toBeVisible();
  } finally {
    await rig.close();
  }
});
