// A snapshot as a tree of named paths. Pointers and interfaces are stepped through, as a Go selector does.
import type { Snapshot, Value } from "../api/client";
import { inner, preview } from "./preview";

export interface Node {
  label: string;
  /** Names the same value in every snapshot, for columns, filters and comparing. A child's starts with its parent's. */
  path: string;
  /** The Go expression for it, if there is one. */
  expression?: string;
  value: Value;
}

export function groupsOf(snapshot: Snapshot): { title: string; nodes: Node[] }[] {
  const named = (values: Value[] = []) =>
    values.map((value): Node => ({ label: value.name ?? "", path: value.name ?? "", expression: value.name, value }));
  return [
    { title: "Error", nodes: named(snapshot.error && [snapshot.error]) },
    { title: "Panic", nodes: snapshot.panic ? [{ label: "panic", path: "panic", value: snapshot.panic }] : [] },
    { title: "Watches", nodes: named(snapshot.watches) },
    { title: "Locals", nodes: named(snapshot.locals) },
    { title: "Arguments", nodes: named(snapshot.args) },
    {
      title: "Results",
      nodes: named(snapshot.results).map((node, index) => ({ ...node, expression: `result(${index})` })),
    },
  ].filter((group) => group.nodes.length > 0);
}

/** A variable and, if it is unproven, its first value. That has a name of its own, so that it cannot pass for the present one. */
export function withInitial(node: Node): Node[] {
  const { label, path, expression, value } = node;
  if (!value.initial) return [node];
  const first = (name: string) => `initial(${name})`;
  return [
    node,
    { label: first(label), path: first(path), expression: expression && first(expression), value: value.initial },
  ];
}

export const rootsOf = (snapshot: Snapshot) => groupsOf(snapshot).flatMap((group) => group.nodes.flatMap(withInitial));

/** What a node holds once pointers and interfaces are followed, and the expression for that. */
export function contents({ value, expression }: Node): { value: Value; expression?: string } {
  for (let target = inner(value); target; value = target, target = inner(value)) {
    if (value.kind === "interface") expression &&= `${expression}.(${target.type})`;
    else if (target.kind !== "struct") expression &&= `(*${expression})`;
  }
  return { value, expression };
}

function isLiteral(key: Value): boolean {
  return key.value !== undefined && !key.truncated && /^(string|bool|u?int)/.test(key.kind ?? "");
}

/** A key with no contents, as a context's often is, is told from others by its type. */
const keyLabel = (key: Value) => (key.kind === "struct" && !key.children ? `${key.type}{}` : preview(key, 60));

export function childrenOf(node: Node): Node[] {
  const { value, expression } = contents(node);
  // One whose text is not known has only its type, and is not an empty struct.
  const wrapped = (node.value.chain ?? []).map(
    (error, index): Node => ({
      label: "wraps",
      path: `${node.path}.wraps[${index}]`,
      value: { display: "", ...error },
    }),
  );
  const parts = (value.children ?? []).map((child, index): Node => {
    // The keys of a context or a sync.Map are interfaces, and no expression takes its parts as they are shown.
    const key = child.key && value.synthetic ? (inner(child.key) ?? child.key) : child.key;
    const literal = key && isLiteral(key) ? (key.kind === "string" ? JSON.stringify(key.value) : key.value) : undefined;
    const isField = value.kind === "struct" && !key;
    const step = isField ? `.${child.name}` : `[${key ? (literal ?? `#${index}`) : index}]`;
    return {
      label: isField ? (child.name ?? "") : key ? keyLabel(key) : String(index),
      path: node.path + step,
      expression: expression && !value.synthetic && (!key || literal) ? expression + step : undefined,
      value: child,
    };
  });
  return [...wrapped, ...parts];
}

/** The value at a path, if this snapshot has one. */
export function valueAt(snapshot: Snapshot, path: string): Value | undefined {
  const find = (nodes: Node[]): Value | undefined => {
    for (const node of nodes) {
      if (node.path === path) return node.value;
      const found =
        path.startsWith(node.path) && ".[".includes(path.charAt(node.path.length)) && find(childrenOf(node));
      if (found) return found;
    }
    return undefined;
  };
  return find(rootsOf(snapshot));
}
