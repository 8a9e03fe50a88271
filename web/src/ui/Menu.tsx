import type { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";

interface Props {
  label: string;
  face: ComponentChildren;
  items: (false | { label: string; run: () => void; danger?: boolean })[];
}

/** A button with a popover of buttons. The browser sees to Escape, focus and clicks outside. */
export function Menu({ label, face, items }: Props) {
  const id = useId();
  const popover = useRef<HTMLDivElement>(null);

  function position(button: HTMLElement) {
    const { right, bottom } = button.getBoundingClientRect();
    popover.current?.style.setProperty("inset", `${bottom + 4}px ${innerWidth - right}px auto auto`);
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
