import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { api, binary, isTrapped, lineOf, newToken, probesOf, server, target, until } from "./demo.js";

const transports = {
  stdio: (token) =>
    new StdioClientTransport({ command: binary, args: ["mcp", "--server", server], env: { BORESCOPE_TOKEN: token } }),
  http: (token) =>
    new StreamableHTTPClientTransport(new URL("/mcp", server), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    }),
};

async function connect(t, kind, role = "prober") {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transports[kind](role && (await newToken(t.name, role))));
  t.after(() => client.close());
  const send = (name, args, options) =>
    client.callTool({ name, arguments: args }, undefined, { timeout: 180_000, ...options });
  const text = (isError) => async (name, args) => {
    const { content, isError: failed = false } = await send(name, args);
    assert.equal(failed, isError, content[0].text);
    assert.ok(Buffer.byteLength(content[0].text) < 7000, content[0].text);
    return content[0].text;
  };
  return { client, send, call: text(false), refused: text(true) };
}

/** The part of an answer that is marked as the target's. */
const data = (text) =>
  [...text.matchAll(/^<(target-data-\w+)>\n(.*?)\n<\/\1>$/gms)].map((match) => match[2]).join("\n");
const wait = "2m";

test("the failing checkouts, in five calls", async (t) => {
  const { call } = await connect(t, "stdio");
  assert.match(data(await call("services")), /^shop: ×1 /);
  let errors = "";
  await until("a checkout fails", async () => {
    errors = data(await call("catch_errors", { target, wait: "6s" }));
    return errors.includes("no carrier available");
  });
  const [, snapshot] = /Quote shipping\.go:\d+ .*no carrier available.* snapshot (\S+)/.exec(errors);
  assert.match(data(await call("open", { snapshot, path: "to.Address" })), /Country: "UK"/);
  assert.match(data(await call("open", { snapshot, path: "s.carriers[0].Countries" })), /"GB"/);
  assert.match(data(await call("open", { snapshot, frame: 1, path: "s.shipping" })), /Europost/);
});

test("the wrong total, in four calls", async (t) => {
  const { call } = await connect(t, "http");
  assert.match(data(await call("find_code", { service: "shop", query: "total" })), /^shop\.\(\*Cart\)\.Total cart\.go/);
  const code = await call("read_code", { service: "shop", place: "Cart.Total" });
  assert.match(data(code), new RegExp(`^${lineOf("cart.go", "due := clamp")}\\* +due := clamp`, "m"));
  assert.match(data(code), /^coupon \*shop\.Coupon$/m);
  const steps = data(await call("record", { target, function: "Cart.Total", when: "r0.Due == 0", wait }));
  assert.match(steps, /"WELCOME5".*Amount: 500/);
  assert.match(steps, /subtotal \* c\.Amount \/ 100/);
  assert.match(steps, /discount = \d+/);
  const [, snapshot] = /snapshot (\S+)/.exec(steps);
  assert.match(data(await call("open", { snapshot, path: "coupon" })), /Kind: Percent/);
});

test("the slow checkouts, in two calls", async (t) => {
  const { call, refused } = await connect(t, "stdio");
  const slow = {
    target,
    function_pattern: "shop\\.\\(\\*Warehouse\\)",
    when: "duration() > 150*time.Millisecond",
    count: 1,
    wait,
  };
  const answer = await call("capture", slow);
  assert.match(data(answer), /LAMP-02.*Depots: \{"ghent", "bremen"\}/);
  assert.match(data(answer), /depot string = "bremen"/);
  const [, snapshot] = /snapshot (\S+)/.exec(answer);
  assert.match(data(await call("open", { snapshot, path: "w.roundTrip" })), /^(?!.*ghent).*lille/s);

  assert.match(data(await refused("open", { snapshot, path: "item.Depot" })), /^item\.Depots$/m);
  assert.equal((await fetch(/Dashboard: (\S+)/.exec(answer)[1])).status, 200);
  await until("nothing is attached", () => !isTrapped());
});

for (const kind of Object.keys(transports)) {
  test(`${kind}: a capture that is cancelled, or whose client goes, leaves nothing`, async (t) => {
    const { send, client } = await connect(t, kind);
    const never = { target, function: "Cart.Add", when: "qty > 1000", wait: "5m" };
    const abort = new AbortController();
    for (const end of [() => abort.abort(), () => client.close()]) {
      const sent = assert.rejects(send("capture", never, abort.signal.aborted ? {} : { signal: abort.signal }));
      await until("it is attached", isTrapped);
      await end();
      await sent;
      await until("it is gone", async () => (await probesOf(t.name)).length === 0 && !isTrapped());
    }
  });

  test(`${kind}: no data and a refusal say why, under the caller's name`, async (t) => {
    const { call, refused } = await connect(t, kind);
    const typo = await refused("capture", { target, function: "Cart.Ad" });
    assert.match(data(typo), /\(\*Cart\)\.Add/);
    assert.match(await refused("capture", { target, function: "Cart.Add", wen: "x" }), /"wen" is not a field/);
    assert.match(await refused("capture", { target, function: "Cart.Add", wait: "1h" }), /up to 5m/);
    const never = { target, function: "Cart.Add", when: "qty > 1000", wait: 1 };
    await until("it has had hits", async () => /condition has been false/.test(await call("capture", never)));
    assert.deepEqual(await probesOf(t.name), []);
    const { items } = await api("GET", `/audit?actor=${encodeURIComponent(t.name)}`);
    assert.deepEqual([items[0].action, items[0].address], ["probe.delete", "127.0.0.1"]);
  });

  test(`${kind}: a viewer only reads`, async (t) => {
    const { client, call, refused } = await connect(t, kind, "viewer");
    const { tools } = await client.listTools();
    const placing = tools.filter(({ annotations }) => !annotations.readOnlyHint).map(({ name }) => name);
    assert.deepEqual(placing.sort(), ["capture", "catch_errors", "record"]);
    assert.ok(JSON.stringify(tools).length < 8000);
    await call("read_code", { service: "shop", place: `cart.go:${lineOf("cart.go", "due := clamp")}` });
    assert.match(await refused("capture", { target, function: "Cart.Add" }), /needs the role prober/);
  });
}

test("many snapshots are cut to size, and what is left out can be opened", async (t) => {
  const { call } = await connect(t, "http");
  const answer = await call("capture", { target, function: "Shop.Checkout", count: 12, wait });
  const [, snapshot] = /Left out: \d+ snapshots?, such as ([\w-]+)/.exec(answer);
  assert.match(data(await call("open", { snapshot })), /from net\/http\./);
});

test("with no token, the command says what to do and the server refuses", async (t) => {
  assert.match(await (await connect(t, "stdio", "")).refused("services"), /run borescope login/);
  await assert.rejects(connect(t, "http", ""), { code: 401 });
});

// This is last, as the shop takes a while to get stuck.
test("the receipts that have stopped, in three calls", async (t) => {
  const { call } = await connect(t, "http");
  const holder = /possible holder: .* at shop\.\(\*Outbox\)\.send .* after a Lock/;
  await until("they stop", async () => holder.test(data(await call("goroutines", { target }))));
  const stuck = data(await call("goroutines", { target, function_pattern: "Outbox" }));
  assert.match(stuck, /^#1 1 goroutine +chan receive on done.*?receipt \*shop\.Receipt = [^\n]*"JP".*\.translate /s);
  assert.match(data(await call("eval", { target, expressions: ["shop.outbox.templates"] })), /^(?!.*JP).*"GB"/s);
});
