// Real borescope processes for the browser to talk to.
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { test as base, expect } from "@playwright/test";

export const repository = resolve(import.meta.dirname, "../..");

export class Rig {
  dir = mkdtempSync(join(tmpdir(), "borescope-browser-"));
  token = randomBytes(24).toString("hex");
  env = { ...process.env, BORESCOPE_TOKEN: this.token, BORESCOPE_AGENT_TOKEN: randomBytes(24).toString("hex") };
  binary = process.env.BORESCOPE_BIN ?? this.build("./cmd/borescope", "borescope");
  address = "";
  url = "";
  running = [];

  static async create() {
    const rig = new Rig();
    const socket = createServer().listen(0, "127.0.0.1");
    await once(socket, "listening");
    rig.address = `127.0.0.1:${socket.address().port}`;
    rig.url = `http://${rig.address}`;
    await once(socket.close(), "close");
    return rig;
  }

  build(target, name, cwd = repository, flags = []) {
    execFileSync("go", ["build", ...flags, "-o", join(this.dir, name), target], {
      cwd,
    });
    return join(this.dir, name);
  }

  start(program, args, env = this.env) {
    const child = spawn(program, args, { env });
    const started = {
      child,
      output: "",
      exited: once(child, "exit"),
      stop: () => child.kill() && started.exited,
    };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (started.output += text));
    this.running.push(started);
    return started;
  }

  serve(...flags) {
    const data = join(this.dir, "server");
    this.server = this.start(this.binary, ["server", "--listen", this.address, "--data", data, ...flags]);
  }

  /** Starts a program that answers each line of its input with a line. */
  target(program, service = "", env = {}) {
    const { child } = this.start(program, [], { ...process.env, ...env, BORESCOPE_SERVICE: service });
    const answers = createInterface(child.stdout);
    const ask = async (command) => {
      child.stdin.write(`${command}\n`);
      return (await once(answers, "line"))[0];
    };
    return { pid: child.pid, ask };
  }

  agent(name, targets) {
    const selectors = targets.flatMap(({ pid }) => ["--select", `pid=${pid}`]);
    const flags = ["--server", this.url, "--name", name, "--data", join(this.dir, name), "--cpu-budget", "0"];
    return this.start(this.binary, ["agent", ...flags, ...selectors]);
  }

  awaitProcesses(n) {
    const listed = async () => expect((await this.api("GET", "/processes")).items).toHaveLength(n);
    return expect(listed).toPass({ timeout: 90_000 });
  }

  async api(method, path, body?, token = this.token) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch(`${this.url}/api/v1${path}`, { method, headers, body: body && JSON.stringify(body) });
    const text = await response.text();
    expect(response.ok, `${method} ${path}: ${text}`).toBe(true);
    return text && JSON.parse(text);
  }

  async removeProbes() {
    // A page that closes removes some of its own.
    const headers = { authorization: `Bearer ${this.token}` };
    for (const { id } of (await this.api("GET", "/probes")).items)
      await fetch(`${this.url}/api/v1/probes/${id}`, { method: "DELETE", headers });
  }

  async close() {
    for (const started of this.running.toReversed()) await started.stop();
    rmSync(this.dir, { recursive: true });
  }
}

export async function signIn(page, rig, path = "/", token = rig.token) {
  await page.goto(rig.url + path);
  await page.getByLabel("Token").fill(` ${token} `);
  await page.getByRole("button", { name: "Sign in" }).click();
  await expect(page.getByRole("navigation", { name: "Sections" })).toBeVisible();
}

/** Every test fails on a script's error, a breach of the content security policy, or a request to another origin. */
export const test = base.extend({
  page: async ({ page }, use) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on(
      "console",
      (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
    );
    page.on(
      "request",
      (request) => !/^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) && faults.push(request.url()),
    );
    await use(page);
    expect(faults).toEqual([]);
  },
});
