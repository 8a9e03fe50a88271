import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useResource } from "../api/resource";
import { codeName } from "../format";
import { query, route } from "../routes";
import { services } from "../state/fleet";
import { Icon } from "../ui/Icon";
import { Empty, Notice } from "../ui/Notice";
import { type Choice, search } from "./search";

/** Each opening is its own, since a dialog's close event comes late, perhaps after the next has opened. */
const opening = signal<symbol | undefined>(undefined);

/** The service whose code was last on screen: the one that the palette searches first. */
export const lastService = signal<string | undefined>(undefined);

export const shortcut = /Mac|iP/.test(navigator.platform) ? "⌘K" : "Ctrl K";

export function openPalette() {
  if (!document.querySelector(".palette[open]")) opening.value = Symbol();
}

export function Palette() {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      openPalette();
    };
    addEventListener("keydown", onKey, true);
    return () => removeEventListener("keydown", onKey, true);
  }, []);
  return opening.value ? <Dialog key={opening.value} id={opening.value} /> : null;
}

function Dialog({ id }: { id: symbol }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const [entered, setEntered] = useState(false);
  const names = services.value?.map(({ name }) => name) ?? [];
  const [picked, setPicked] = useState(route.value.service ?? lastService.value);
  const service = names.find((name) => name === picked) ?? names[0];
  const build = (service === route.value.service && query.value.get("build")) || undefined;
  const {
    data: choices = [],
    problem,
    loading,
  } = useResource({ text: text.trim(), service, build }, search, { settle: 30 });

  useLayoutEffect(() => dialog.current?.showModal(), []);
  useEffect(() => {
    document.getElementById(`choice-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active]);
  // Enter may come before the answer to what was typed.
  useEffect(() => {
    if (!entered || loading || !services.value) return;
    setEntered(false);
    choose(choices[active]);
  });

  function choose(choice: Choice | undefined) {
    if (!choice) return;
    dialog.current?.close();
    choice.run();
  }

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && choices.length) setActive((active + step + choices.length) % choices.length);
    else if (event.key === "Enter") setEntered(true);
    else return;
    event.preventDefault();
  }

  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: Escape closes a modal dialog
    <dialog
      class="palette"
      aria-label="Find"
      ref={dialog}
      onClose={() => {
        if (opening.value === id) opening.value = undefined;
      }}
      onClick={(event) => event.target === dialog.current && dialog.current?.close()}
    >
      <div class="palette-input">
        <Icon name="search" />
        <input
          role="combobox"
          aria-label="Function, file or stack frame"
          aria-expanded="true"
          aria-controls="choices"
          aria-activedescendant={choices[active] && `choice-${active}`}
          placeholder="A function, a file, file.go:42, or a pasted stack trace"
          spellcheck={false}
          autocomplete="off"
          value={text}
          onKeyDown={onKeyDown}
          onInput={(event) => {
            setText(event.currentTarget.value);
            setActive(0);
          }}
        />
        <select aria-label="Service" value={service} onChange={(event) => setPicked(event.currentTarget.value)}>
          {names.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </div>
      <div id="choices" role="listbox" aria-label="Matches" aria-busy={loading} tabIndex={-1}>
        {choices.map((choice, index) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents: the combobox takes the keys
          <div
            key={index}
            id={`choice-${index}`}
            class={`choice ${choice.icon}`}
            role="option"
            tabIndex={-1}
            aria-selected={index === active}
            onPointerMove={() => setActive(index)}
            onClick={() => choose(choice)}
          >
            <Icon name={choice.icon} />
            <span class="choice-name clip">{choice.name}</span>
            {choice.refusal && <span class="tag">{codeName(choice.refusal.code)}</span>}
            <span class="choice-aside clip">{choice.aside}</span>
            {choice.refusal && <span class="choice-reason clip">{choice.refusal.reason}</span>}
          </div>
        ))}
      </div>
      {problem && <Notice tone="bad">{problem.message}</Notice>}
      {!problem && !loading && choices.length === 0 && (
        <Empty title="Nothing matches">
          {service ? "Try fewer letters, or another service." : "There is no service to search."}
        </Empty>
      )}
      <p class="palette-keys">
        <kbd>↑</kbd>
        <kbd>↓</kbd> move <kbd>Enter</kbd> open <kbd>Esc</kbd> close
      </p>
    </dialog>
  );
}
