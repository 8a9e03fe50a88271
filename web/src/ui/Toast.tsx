import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { asProblem } from "../api/client";
import { IconButton } from "./Icon";

const toast = signal<{ text: string; verbatim?: string } | undefined>(undefined);
let timer: number | undefined;

function show(next: typeof toast.value, forMs?: number) {
  clearTimeout(timer);
  toast.value = next;
  if (forMs) timer = setTimeout(() => show(undefined), forMs);
}

export const tell = (text: string) => show({ text }, 3000);

/** Shows why an action failed, until it is dismissed or the user moves on. */
export function complain(error: unknown) {
  const { message, status } = asProblem(error);
  show({ text: status === 0 ? `${message} Look whether the change was made, then try again.` : message });
}

export async function copy(what: string, text: string) {
  try {
    await navigator.clipboard.writeText(text);
    tell(`Copied ${what}.`);
  } catch {
    // Browsers give no clipboard to a page that came over plain HTTP.
    show({ text: "The browser keeps its clipboard from this page. Copy it from here:", verbatim: text });
  }
}

export function Toast({ children }: { children?: ComponentChildren }) {
  const shown = toast.value;
  useEffect(() => {
    const moveOn = ({ target }: Event) =>
      (target as Element).closest(":is(a, button, [role=option]):not(.toast *)") && show(undefined);
    addEventListener("click", moveOn, true);
    return () => removeEventListener("click", moveOn, true);
  }, []);
  return (
    <div class="toasts" role="status">
      {children}
      {shown && (
        <div class="toast">
          <div>
            {shown.text}
            {shown.verbatim && <pre>{shown.verbatim}</pre>}
          </div>
          <IconButton icon="close" label="Dismiss" onClick={() => show(undefined)} />
        </div>
      )}
    </div>
  );
}
