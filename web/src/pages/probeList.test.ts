import { expect, test } from "vitest";
import { matches, sorted } from "./probeList";

const probe = (changes) => ({
  id: "k3xwabcdefgh",
  function: "example.com/team/shop.(*Cart).Add",
  target: { service: "shop" },
  owner: "bob",
  state: "active",
  when: 'name == "ada"',
  created_at: "2026-01-01T00:00:00Z",
  ...changes,
});

test.each([
  ["Cart.Add", true],
  [" (*cart).add  BOB ", true],
  ["team/shop.Cart.Add", true],
  ["team", false],
  ["K3XW", true],
  ["http://b.test/probes/k3xwabcdefgh?q=1", true],
  ["ada", false],
  ["when:ada", true],
  ["owner:shop", false],
])("the filter %j", (search, found) => expect(matches(probe({}), search)).toBe(found));

test("counts sort as numbers", () => {
  const all = [9, 100, 20].map((hits) => probe({ counts: { hits } }));
  expect(sorted(all, "-Hits").map(({ counts }) => counts.hits)).toEqual([100, 20, 9]);
});
