import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { DebugClient } from "@vscode/debugadapter-testsupport";
import { api, binary, isTrapped, lineOf, newToken, probesOf, server, shop, target, until } from "./demo.js";

const threadId = 1;
const clamp = lineOf("cart.go", "due := clamp");

/** An editor with the shop checked out in a folder of another name. */
async function editor(t, { attach = true } = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "my checkout "));
  cpSync(shop, cwd, { recursive: true });
  const env = { BORESCOPE_SERVER: server, BORESCOPE_TOKEN: await newToken(t.name, "prober") };
  const dc = new DebugClient(binary, "dap", "borescope", { env, cwd }, true);
  dc.defaultTimeout = 120_000;
  await dc.start();
  const adapter = dc._adapterProcess;
  const exited = once(adapter, "exit");
  t.after(async () => {
    adapter.kill();
    await exited;
    rmSync(cwd, { recursive: true });
  });
  await dc.initializeRequest();
  if (attach) {
    await Promise.all([dc.waitForEvent("initialized"), dc.attachRequest({ target })]);
    await dc.configurationDoneRequest();
  }

  const list = async (variablesReference) => {
    const { variables } = (await dc.variablesRequest({ variablesReference })).body;
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  };
  const variables = async ({ id: frameId }) => {
    const { scopes } = (await dc.scopesRequest({ frameId })).body;
    return Object.assign({}, ...(await Promise.all(scopes.map((scope) => list(scope.variablesReference)))));
  };
  const stop = async (cause) => {
    const [{ body }] = await Promise.all([dc.waitForEvent("stopped"), cause()]);
    const frames = (await dc.stackTraceRequest({ threadId })).body.stackFrames;
    return { ...body, frames, top: frames[0], locals: await variables(frames[0]) };
  };
  const set = async (file, ...breakpoints) =>
    (await dc.setBreakpointsRequest({ source: { path: join(cwd, file) }, breakpoints })).body.breakpoints;
  const evaluate = async (expression, frame, context = "repl") =>
    (await dc.evaluateRequest({ expression, frameId: frame?.id, context })).body.result;
  const step = (request) => stop(() => dc.send(request, { threadId }));
  return { dc, cwd, adapter, exited, list, variables, stop, set, evaluate, step };
}

test("the wrong total, by stepping", async (t) => {
  const { dc, cwd, stop, step, list } = await editor(t);
  const breakpoints = [{ name: "Cart.Total", condition: "r0.Due == 0" }];
  let at = await stop(() => dc.setFunctionBreakpointsRequest({ breakpoints }));
  assert.equal(at.top.source.path, join(cwd, "cart.go"));
  const discounting = lineOf("cart.go", "discount := ");
  for (let steps = 0; at.top.line !== discounting; steps++) {
    assert.ok(steps < 50 && at.top.name === "shop.(*Cart).Total");
    at = await step("next");
  }
  const subtotal = Number(at.locals.subtotal.value);
  assert.equal(at.locals.discount, undefined);

  at = await step("stepIn");
  assert.deepEqual([at.top.name, at.frames[1].line], ["shop.(*Coupon).Discount", discounting]);
  at = await step("next");
  assert.equal(at.top.line, lineOf("coupon.go", "/ 100")); // not the line for a fixed amount
  at = await step("stepOut");
  assert.deepEqual([at.top.line, Number(at.locals.discount.value)], [clamp, 5 * subtotal]);
  const coupon = await list(at.locals.coupon.variablesReference);
  assert.deepEqual([coupon.Code.value, coupon.Kind.value], ['"WELCOME5"', "Percent"]);

  at = await step("stepBack");
  assert.deepEqual([at.top.line, at.locals.discount], [discounting, undefined]);
  at = await step("stepOut");
  assert.match(at.locals.r0.value, new RegExp(`Goods: ${subtotal}, Saved: ${subtotal}`));
});

test("a breakpoint shows snapshots as stops, and disconnecting removes it", async (t) => {
  const { dc, cwd, stop, set, step, variables, evaluate, exited } = await editor(t);
  const first = await stop(() => set("cart.go", { line: clamp, condition: "discount > subtotal" }));
  assert.deepEqual([first.reason, first.top.line, first.top.source.path], ["breakpoint", clamp, join(cwd, "cart.go")]);
  assert.equal(first.frames[1].source.path, join(cwd, "checkout.go"));
  assert.match((await variables(first.frames[1])).s.value, /products: /);
  const served = first.frames.find(({ name }) => name.startsWith("http."));
  assert.ok(
    served.source.sourceReference > 0 || !served.source.path.startsWith(cwd),
    "net/http's server.go is not ours",
  );

  assert.equal(await evaluate("coupon.Code", first.top, "hover"), '"WELCOME5"');
  assert.equal(await evaluate("discount - 5*subtotal", first.top), "0");
  assert.equal(await evaluate("len(shop.kinds)", first.top), "2 (now)");
  await assert.rejects(evaluate("coupon.Cod", first.top), /try coupon\.Code/);
  assert.equal((await step("next")).top.line, clamp);

  const { variablesReference } = first.locals.coupon;
  const said = [];
  dc.on("output", ({ body }) => said.push(/snapshots\/(\S+)/.exec(body.output)?.[1]));
  await step("continue");
  await assert.rejects(dc.variablesRequest({ variablesReference }), /earlier stop/);
  assert.equal((await step("reverseContinue")).locals.c.value, first.locals.c.value);
  assert.equal(new Set(said.filter(Boolean)).size, 2);

  await dc.disconnectRequest();
  assert.deepEqual(await probesOf(t.name), []);
  assert.deepEqual(await exited, [0, null]);
  await until("nothing is attached", () => !isTrapped());
});

test("the gutter says why a breakpoint is refused, or has no stops", async (t) => {
  const { dc, cwd, set } = await editor(t);
  const changes = [];
  dc.on("breakpoint", ({ body }) => changes.push(body.breakpoint));
  const never = { line: lineOf("cart.go", "if qty < 1"), condition: "qty > 1000" };
  const [comment, misspelt, idle] = await set(
    "cart.go",
    { line: clamp - 1 },
    { line: clamp, condition: "discont > 1" },
    never,
  );
  assert.deepEqual([comment.verified, misspelt.verified, idle.verified], [false, false, true]);
  assert.match(comment.message, new RegExp(`cart\\.go:${clamp}`));
  assert.match(misspelt.message, /discount/);
  await until("it says why", () => changes.some(({ id, message }) => id === idle.id && /been false/.test(message)));

  const [{ id }] = await probesOf(t.name);
  assert.equal((await set("cart.go", never))[0].id, idle.id);
  await api("DELETE", `/probes/${id}`);
  await until("it says so", () => !changes.at(-1).verified && /removed/.test(changes.at(-1).message));

  writeFileSync(join(cwd, "cart.go"), `\n\n${readFileSync(join(cwd, "cart.go"))}`);
  assert.match((await set("cart.go", { line: clamp }))[0].message, /not the one that is running.*due := clamp/);
  await assert.rejects(dc.pauseRequest({ threadId }), /never stops/);
});

test("a log message is printed, and an editor that dies leaves nothing", async (t) => {
  const { dc, set, adapter, exited } = await editor(t);
  const printed = [];
  dc.on("output", ({ body }) => body.category === "stdout" && printed.push(body.output));
  dc.on("stopped", () => assert.fail("it stopped"));
  await set("cart.go", { line: clamp, logMessage: "{discount} off {subtotal}" });
  await until("it prints", () => printed.length > 0);
  assert.match(printed[0], /^\d+ off \d+\n$/);
  adapter.stdout.destroy();
  adapter.stdin.end();
  await exited;
  assert.deepEqual(await probesOf(t.name), []);
});

test("errors are exceptions, and a file that differs is not opened", async (t) => {
  const { dc, cwd, stop, step } = await editor(t);
  writeFileSync(join(cwd, "shipping.go"), "package other\n");
  let at = await stop(() => dc.setExceptionBreakpointsRequest({ filters: ["error", "panic"] }));
  while (!at.top.name.endsWith("Quote")) at = await step("continue");
  assert.equal(at.reason, "exception");
  assert.match((await dc.exceptionInfoRequest({ threadId })).body.description, /no carrier available/);
  assert.match(at.locals.to.value, /Country: "UK"/);
  assert.notEqual(at.top.source.path, join(cwd, "shipping.go"));
  assert.equal(at.top.line, lineOf("shipping.go", "quote shipping"));
  await dc.setExceptionBreakpointsRequest({ filters: [] });
  assert.deepEqual(await probesOf(t.name), []);
});

test("attach says what is wrong with a target", async (t) => {
  const { dc } = await editor(t, { attach: false });
  await assert.rejects(dc.launchRequest({}), /"attach"/);
  await assert.rejects(dc.attachRequest({}), /needs a "target".*"shop"/);
  await assert.rejects(dc.attachRequest({ target: { service: "shp" } }), /no process.*"shop"/);
  await assert.rejects(dc.attachRequest({ target: { ...target, hots: "a" } }), /hots/);
  await assert.rejects(dc.threadsRequest(), /after attach/);
});
