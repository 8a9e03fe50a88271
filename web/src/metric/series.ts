import type { Series } from "../api/client";
import { visible } from "../format";

type Bucket = NonNullable<Series["buckets"]>[number];

/** A value is quoted if it would be invisible, or could pass for the rest. */
export function nameOf({ other, by }: Series): string {
  if (other) return "(others)";
  return visible(/^$|^[\s"(]|\s$/.test(by) ? JSON.stringify(by) : by);
}

/** The upper edge of the bucket that holds a quantile: the true one is above half of it. */
export function quantile(buckets: Bucket[], share: number): number | undefined {
  let left = share * buckets.reduce((sum, bucket) => sum + bucket.count, 0);
  return buckets.find((bucket) => {
    left -= bucket.count;
    return left <= 0;
  })?.up_to;
}

/** The items' buckets added up, with the empty ones between them, so that distance along the chart means something. */
export function merged(items: Series[]): Bucket[] {
  const counts = new Map<number, number>();
  for (const { up_to, count } of items.flatMap((item) => item.buckets ?? []))
    counts.set(up_to, (counts.get(up_to) ?? 0) + count);
  const edges = [...counts.keys()].filter((edge) => edge > 0);
  for (let edge = Math.min(...edges); edge < Math.max(...edges); edge *= 2) counts.set(edge, counts.get(edge) ?? 0);
  return [...counts].sort(([a], [b]) => a - b).map(([up_to, count]) => ({ up_to, count }));
}
