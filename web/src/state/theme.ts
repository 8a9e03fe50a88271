import { effect, signal } from "@preact/signals";

const system = matchMedia("(prefers-color-scheme: dark)");
const preferred = () => localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");

export const theme = signal(preferred());

system.addEventListener("change", () => {
  theme.value = preferred();
});

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

export function switchTheme() {
  theme.value = theme.value === "dark" ? "light" : "dark";
  localStorage.setItem("theme", theme.value);
}
