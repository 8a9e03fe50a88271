import { expect, test } from "vitest";
import { merged, nameOf, quantile } from "./series";

const buckets = (...pairs) => pairs.map(([up_to, count]) => ({ up_to, count }));

test("histograms add up, and keep their empty buckets", () => {
  const all = merged([{ buckets: buckets([2, 90], [16, 1]) }, { buckets: buckets([0, 1], [2, 7], [16, 1]) }]);
  expect(all).toEqual(buckets([0, 1], [2, 97], [4, 0], [8, 0], [16, 2]));
  expect([0.5, 0.98, 0.99].map((share) => quantile(all, share))).toEqual([2, 2, 16]);
  expect(merged([{ count: 3 }])).toEqual([]);
});

test("every series has a name of its own", () => {
  const series = [{ by: "", other: true }, { by: "(others)" }, { by: "" }, { by: '""' }, { by: "a " }, { by: "a" }];
  expect(series.map(nameOf)).toEqual(["(others)", '"(others)"', '""', '"\\"\\""', '"a "', "a"]);
});
