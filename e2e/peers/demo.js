// The running `borescope demo` that e2e/editors_test.go hands to these tests.
import assert from "node:assert/strict";
import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const { BORESCOPE_BIN: binary, BORESCOPE_SERVER: server, BORESCOPE_TOKEN: admin, SHOP_PID } = process.env;
export const target = { service: "shop" };
export const shop = resolve(import.meta.dirname, "../../internal/demo/shop");

export async function api(method, path, body) {
  const headers = { authorization: `Bearer ${admin}` };
  const response = await fetch(`${server}/api/v1${path}`, { method, headers, body: body && JSON.stringify(body) });
  const text = await response.text();
  assert.ok(response.ok, `${method} ${path}: ${text}`);
  return text && JSON.parse(text);
}

export const newToken = async (name, role) => (await api("POST", "/tokens", { name, role })).token;
export const probesOf = async (owner) => (await api("GET", "/probes")).items.filter((probe) => probe.owner === owner);

export async function until(what, condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(50)) {
    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
  }
}

function read(name, position, size) {
  const [file, bytes] = [openSync(`/proc/${SHOP_PID}/${name}`), Buffer.allocUnsafe(size)];
  assert.equal(readSync(file, bytes, 0, size, position), size);
  closeSync(file);
  return bytes;
}

/** Whether the shop's code differs in memory from its file. */
export function isTrapped() {
  const mapping = /^(\w+)-(\w+) r-xp (\w+)/m.exec(readFileSync(`/proc/${SHOP_PID}/maps`, "utf8"));
  const [start, end, offset] = mapping.slice(1).map((hex) => Number.parseInt(hex, 16));
  return !read("mem", start, end - start).equals(read("exe", offset, end - start));
}

export function lineOf(file, text) {
  const lines = readFileSync(resolve(shop, file), "utf8").split("\n");
  const line = lines.findIndex((code) => code.includes(text)) + 1;
  assert.ok(line > 0, `${text} is not in ${file}`);
  return line;
}
