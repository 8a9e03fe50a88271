import { expect, test } from "vitest";
import { diagnose } from "./diagnose";

const none = { hits: 0, filtered: 0, unevaluated: 0, rate_limited: 0, dropped: 0, stored: 0 };
const refused = [{ state: "failed", host: "a", pid: 7, reason: "a debugger holds it" }];

test.each([
  [{ state: "pending" }, {}, [], /No process matches shop/],
  [{ state: "failed" }, {}, refused, /pid 7 on a: a debugger holds it\./],
  [{}, { hits: 5, stored: 5 }, refused, /Some processes are not probed/],
  [{}, {}, undefined, /Waiting for this code to run/],
  [{ last_unevaluated: "c.owner is nil" }, { hits: 9, unevaluated: 9 }, undefined, /9 hits: c.owner is nil\. Guard/],
  [{}, { hits: 9, filtered: 9 }, undefined, /false on all 9 hits/],
  [{}, { hits: 9, dropped: 4, stored: 5 }, undefined, /4 snapshots were lost/],
  [{ coverage: 0.02 }, { hits: 9, stored: 9 }, undefined, /armed 2% of the time/],
  [{ coverage: 0.02 }, { hits: 9, filtered: 9 }, undefined, /armed 2% of the time/],
  [{}, { hits: 9, rate_limited: 4, stored: 5 }, undefined, /a sample.*Add a condition/],
  [{ state: "done" }, { hits: 5, stored: 5 }, undefined, /Raise the snapshots limit/],
  [{}, { hits: 5, stored: 5 }, undefined, /^Every hit is stored/],
])("%j with %j", (status, counts, instances, says) => {
  const probe = {
    state: "active",
    coverage: 1,
    target: { service: "shop" },
    counts: { ...none, ...counts },
    ...status,
  };
  expect(diagnose(probe, instances).text).toMatch(says);
});
