// Values as a tree that the keyboard can walk. What can be done with a row is the caller's to say.
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Value } from "../api/client";
import { inFormWords } from "../edit/words";
import { count } from "../format";
import { mayProbe } from "../state/session";
import { Icon } from "../ui/Icon";
import { childrenOf, contents, type Node, withInitial } from "./nodes";
import { preview } from "./preview";

interface Item {
  id: string;
  node: Node;
  level: number;
  open?: boolean;
  /** The group's title, on its first item. */
  title?: string;
}

/** A row's buttons: one that is always shown, for a value that a limit cut, and those shown on pointing. */
export type Actions = (row: { node: Node; cut: boolean; tabIndex: number }) => {
  link?: ComponentChildren;
  tools?: ComponentChildren;
};

interface Props {
  groups: { title: string; nodes: Node[] }[];
  /** A variable that starts closed, however small. */
  closed?: Value;
  actions?: Actions;
}

/** Small structs at the top start open; `flipped` holds the user's choices, which outlast a snapshot. */
function itemsOf({ groups, closed }: Props, flipped: Map<string, boolean>): Item[] {
  const items: Item[] = [];
  for (const { title, nodes } of groups) {
    const visit = (node: Node, level: number) => {
      const id = `${title} ${node.path}`;
      const { kind, children = [] } = contents(node).value;
      const small =
        level === 1 &&
        node.value !== closed &&
        kind === "struct" &&
        children.length <= 8 &&
        node.value.display === undefined;
      const open = children.length || node.value.chain?.length ? (flipped.get(id) ?? small) : undefined;
      items.push({ id, node, level, open, title: node === nodes[0] ? title : undefined });
      if (open) for (const child of childrenOf(node)) visit(child, level + 1);
    };
    for (const node of nodes.flatMap(withInitial)) visit(node, 1);
  }
  return items;
}

export function ValueTree(props: Props) {
  const [flipped, setFlipped] = useState(new Map<string, boolean>());
  const [focused, setFocused] = useState("");
  const tree = useRef<HTMLDivElement>(null);
  const items = itemsOf(props, flipped);
  const current = Math.max(
    0,
    items.findIndex((item) => item.id === focused),
  );
  const flip = ({ id, open }: Item) => open !== undefined && setFlipped(new Map(flipped).set(id, !open));

  function onKeyDown(event: KeyboardEvent, item: Item) {
    const focus = (index: number) => tree.current?.querySelectorAll<HTMLElement>("[role=treeitem]")[index]?.focus();
    const keys: Record<string, () => void> = {
      ArrowDown: () => focus(current + 1),
      ArrowUp: () => focus(current - 1),
      ArrowRight: () => (item.open ? focus(current + 1) : flip(item)),
      ArrowLeft: () =>
        item.open ? flip(item) : focus(items.slice(0, current).findLastIndex((above) => above.level < item.level)),
      Home: () => focus(0),
      End: () => focus(items.length - 1),
    };
    const act = keys[event.key];
    if (!act || event.altKey) return;
    event.preventDefault();
    act();
  }

  // These reasons are long, and many variables share one.
  const doubts = new Set(
    items.flatMap(({ node: { value } }) => (value.unavailable?.code === "unproven" ? value.unavailable.reason : [])),
  );
  return (
    <>
      <div class="tree" role="tree" aria-label="Variables" ref={tree}>
        {items.map((item, index) => [
          item.title && (
            <div key={item.title} class="group-title" aria-hidden="true">
              {item.title}
            </div>
          ),
          <div
            key={item.id}
            role="treeitem"
            aria-level={item.level}
            aria-expanded={item.open}
            tabIndex={index === current ? 0 : -1}
            data-path={item.node.path}
            style={{ "--level": item.level }}
            onFocusIn={() => setFocused(item.id)}
            onKeyDown={(event) => onKeyDown(event, item)}
            onClick={(event) =>
              !(event.target as Element).closest("button") && !getSelection()?.toString() && flip(item)
            }
          >
            <span class="twisty">{item.open !== undefined && <Icon name={item.open ? "down" : "right"} />}</span>
            <Variable item={item} actions={props.actions} tabIndex={index === current ? 0 : -1} />
          </div>,
        ])}
      </div>
      {[...doubts].map((reason) => (
        <p key={reason} class="doubt muted">
          Unproven: {inFormWords(reason)}.
        </p>
      ))}
    </>
  );
}

/** Its real size, and the raw value behind a display form. */
function aside(value: Value): string {
  if (value.unavailable && value.value !== undefined) return `partly ${value.unavailable.code}`;
  if (value.display !== undefined && value.value !== undefined && /int/.test(value.kind ?? "")) return value.value;
  if (value.len === undefined || value.nil || value.kind === "chan" || (value.kind === "string" && !value.truncated))
    return "";
  return `len ${count(value.len)}`;
}

function Variable({ item: { node, open }, actions, tabIndex }: { item: Item; actions?: Actions; tabIndex: number }) {
  const { value } = contents(node);
  const missing = node.value.unavailable ?? value.unavailable;
  const beyond =
    node.value.display === undefined && (missing?.code === "depth_limit" || missing?.code === "size_limit");
  const { link, tools } = actions?.({ node, cut: value.truncated || beyond, tabIndex }) ?? {};
  const dynamic = node.value.kind === "interface" ? node.value.children?.[0]?.type : undefined;
  const type = [node.value.type, dynamic && `(${dynamic})`].filter(Boolean).join(" ");
  const reason = inFormWords(missing?.reason ?? "");
  const isLeaf = open === undefined;
  const isError = node.value.type === "error" && !node.value.nil && (!missing || beyond || !!node.value.display);
  return (
    <>
      <span class="name">{node.label}</span>
      <span class={`value ${isLeaf || node.value.display ? `leaf ${value.kind}` : "clip"} ${isError ? "error" : ""}`}>
        {missing && node.value.display === undefined && value.value === undefined ? (
          <span class="missing" title={node.value.unavailable?.code === "unproven" ? reason : undefined}>
            {node.value.unavailable?.code === "unproven"
              ? "unproven"
              : beyond && !mayProbe.value
                ? reason.replace(/; .*/, "")
                : reason}
          </span>
        ) : (
          (!open || node.value.display !== undefined) &&
          preview(node.value, isLeaf || node.value.display ? 40_000 : 160)
        )}
      </span>
      {aside(value) && <span class="muted aside">{aside(value)}</span>}
      {node.value.declared_at && <span class="muted aside">at line {node.value.declared_at}</span>}
      {link}
      <span class="type clip" title={[type, node.value.address].filter(Boolean).join(" at ")}>
        {type}
      </span>
      {tools && <span class="tools">{tools}</span>}
    </>
  );
}
