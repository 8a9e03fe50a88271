import type { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";

interface Props {
  label: string;
  face: ComponentChildren;
  items: (false | { label: string; run: () => void; danger?: boolean })[];
}

/** With less room below than the longest menu takes, a menu opens upwards. */
const tallest = 160;

/** A button with a popover of buttons. The browser sees to Escape, focus and clicks outside. */
export function Menu({ label, face, items }: Props) {
  const id = useId();
  const popover = useRef<HTMLDivElement>(null);

  function position(button: HTMLElement) {
    const { top, right, bottom } = button.getBoundingClientRect();
    const [from, to] =
      bottom + tallest < innerHeight ? [`${bottom + 4}px`, "auto"] : ["auto", `${innerHeight - top + 4}px`];
    popover.current?.style.setProperty("inset", `${from} ${innerWidth - right}px ${to} auto`);
  }

  return (
    <>
      <button
        type="button"
        class="quiet"
        aria-label={label}
        popovertarget={id}
        onClick={(event) => position(event.currentTarget)}
      >
        {face}
      </button>
      <div class="menu" id={id} popover="auto" ref={popover}>
        {items.map(
          (item) =>
            item && (
              <button
                key={item.label}
                type="button"
                class={item.danger ? "quiet danger" : "quiet"}
                popovertarget={id}
                popovertargetaction="hide"
                onClick={item.run}
              >
                {item.label}
              </button>
            ),
        )}
      </div>
    </>
  );
}
