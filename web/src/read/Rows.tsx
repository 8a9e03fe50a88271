// The list's table. Only the rows in view exist, so its cost does not grow with their number.
import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Probe, Snapshot } from "../api/client";
import { duration, shortName, timeOfDay } from "../format";
import { query } from "../routes";
import { seesEnds } from "../state/fleet";
import { IconButton } from "../ui/Icon";
import { isSnapshot, type Row } from "./feed";
import { valueAt } from "./nodes";
import { failed, gist, preview } from "./preview";
import { compare, rowClick, select, toggle } from "./selection";

/** As --row in styles/tokens.css. */
export const rowHeight = 24;
const spareRows = 4;
const characterWidth = 7;

interface Props {
  probe: Probe;
  rows: Row[];
  columns: string[];
  selected?: Snapshot;
  scroller: RefObject<HTMLDivElement | null>;
  onScrolled: (scrolled: boolean) => void;
  onAim: (aims: boolean) => void;
  onGap: () => void;
  children: ComponentChildren;
}

export function Rows({ probe, rows, columns, selected, scroller, onScrolled, onAim, onGap, children }: Props) {
  const [top, setTop] = useState(0);
  const [height, setHeight] = useState(0);
  const [widest] = useState(new Map<string, number>());
  useLayoutEffect(() => {
    const resize = new ResizeObserver(([entry]) => setHeight(entry?.contentRect.height ?? 0));
    if (scroller.current) resize.observe(scroller.current);
    return () => resize.disconnect();
  }, [scroller]);

  const first = Math.max(0, Math.floor(top / rowHeight) - spareRows);
  const visible = rows.slice(first, first + Math.ceil(height / rowHeight) + 2 * spareRows);
  const timed = seesEnds(probe);
  const width = columns.length + (timed ? 3 : 2);
  const other = query.value.get("vs");

  // A column grows to fit what it has shown, and never shrinks, so that it holds still as rows pass.
  function widthOf(path: string): number {
    const cells = visible.filter(isSnapshot).map((snapshot) => cellText(snapshot, path).length);
    widest.set(path, Math.max(widest.get(path) ?? heading(path).length + 4, ...cells));
    return Math.min(widest.get(path) ?? 0, 28) * characterWidth + 16;
  }

  function pick(snapshot: Snapshot, against: boolean, byKey = false) {
    rowClick.value = byKey ? undefined : Symbol();
    if (against && selected && selected.id !== snapshot.id) compare(selected, snapshot);
    else select(snapshot, { replace: byKey });
  }

  function onKeyDown(event: KeyboardEvent) {
    const page = Math.floor(height / rowHeight) - 2;
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -rows.length, End: rows.length }[
      event.key
    ];
    if (!step || event.altKey) return;
    event.preventDefault();
    const snapshots = rows.filter(isSnapshot);
    const from = snapshots.findIndex(({ id }) => id === ((event.shiftKey && other) || selected?.id));
    const next = snapshots[from < 0 ? 0 : Math.max(0, Math.min(from + step, snapshots.length - 1))];
    if (!next) return;
    onAim(true);
    pick(next, event.shiftKey, true);
    const y = rows.indexOf(next) * rowHeight;
    scroller.current?.scrollTo(0, Math.min(y, Math.max(top, y + 2 * rowHeight - height)));
  }

  return (
    <div
      class="rows"
      ref={scroller}
      onPointerMove={() => onAim(true)}
      onPointerLeave={() => onAim(false)}
      onScroll={({ currentTarget: { scrollTop } }) => {
        setTop(scrollTop);
        onScrolled(scrollTop > 0);
      }}
    >
      <table
        // biome-ignore lint/a11y/noNoninteractiveElementToInteractiveRole: ARIA allows a table to be a grid
        role="grid"
        tabIndex={0}
        aria-label="Snapshots, newest first"
        style={{ minWidth: `${columns.reduce((sum, path) => sum + widthOf(path), 300)}px` }}
        aria-rowcount={rows.length + 1}
        aria-activedescendant={visible.some(({ id }) => id === selected?.id) ? `row-${selected?.id}` : undefined}
        onKeyDown={onKeyDown}
      >
        <thead>
          <tr aria-rowindex={1}>
            <th class="time">Time</th>
            {timed && <th class="number took">Took</th>}
            {columns.map((path) => (
              <th key={path} title={path} style={{ width: `${widthOf(path)}px` }}>
                <div class="column">
                  <span class="mono clip">{heading(path)}</span>
                  <IconButton icon="close" label={`Remove the column ${path}`} onClick={() => toggle("column", path)} />
                </div>
              </th>
            ))}
            <th>Summary</th>
          </tr>
        </thead>
        <tbody>
          <Spacer rows={first} />
          {visible.map((row, index) =>
            isSnapshot(row) ? (
              <tr
                key={row.id}
                id={`row-${row.id}`}
                aria-rowindex={first + index + 2}
                aria-selected={row.id === selected?.id}
                class={[
                  failed(row) && "failing",
                  row.id === other && "other",
                  isEdit(rows[first + index - 1], row) && "edited",
                ]
                  .filter(Boolean)
                  .join(" ")}
                onClick={(event) => pick(row, event.shiftKey)}
              >
                <td class="time">{timeOfDay(row.time)}</td>
                {timed && (
                  <td class="number">{row.duration_ns === undefined ? row.outcome : duration(row.duration_ns)}</td>
                )}
                {columns.map((path) => (
                  <td key={path} class="mono">
                    {cellText(row, path)}
                  </td>
                ))}
                <td class="mono gist">
                  {(probe.function_pattern || probe.on) && `${shortName(row.function)}  `}
                  {gist(row)}
                </td>
              </tr>
            ) : (
              <tr key={row.id} class="gap" aria-rowindex={first + index + 2}>
                <td colSpan={width}>
                  {row.gap}.{" "}
                  <button type="button" class="link" onClick={onGap}>
                    Load them
                  </button>
                </td>
              </tr>
            ),
          )}
          <Spacer rows={rows.length - first - visible.length} />
        </tbody>
      </table>
      {children}
    </div>
  );
}

const isEdit = (above: Row | undefined, row: Snapshot) => !!above && isSnapshot(above) && above.revision > row.revision;

function Spacer({ rows }: { rows: number }) {
  // biome-ignore lint/a11y/noAriaHiddenOnFocusable: an empty row takes no focus
  return rows > 0 ? <tr aria-hidden="true" style={{ height: `${rows * rowHeight}px` }} /> : null;
}

const heading = (path: string) => path.slice(path.lastIndexOf(".") + 1);

function cellText(snapshot: Snapshot, path: string): string {
  const value = valueAt(snapshot, path);
  return value ? preview(value) : "–";
}
