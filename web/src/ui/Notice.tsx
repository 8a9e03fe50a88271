import type { ComponentChildren } from "preact";
import type { Probe } from "../api/client";
import { Icon } from "./Icon";

/** Stands where data would be, and says what to do next. */
export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <p class="empty-title">{title}</p>
      <div>{children}</div>
    </div>
  );
}

export function Notice({ tone = "warn", children }: { tone?: "warn" | "bad"; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "note"}>
      <Icon name="warning" />
      <div>{children}</div>
    </div>
  );
}

export function State({ state }: { state: Probe["state"] }) {
  return <span class={`state ${state}`}>{state}</span>;
}
