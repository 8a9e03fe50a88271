const paths = {
  search: "M7 12A5 5 0 1 0 7 2a5 5 0 0 0 0 10Zm3.6-1.4L14 14",
  pause: "M5.5 3v10M10.5 3v10",
  play: "M4.5 2.8v10.4L13 8Z",
  close: "m4 4 8 8M12 4l-8 8",
  right: "m6 4 4 4-4 4",
  left: "M10 4 6 8l4 4",
  record:
    "M8 13.5a5.5 5.5 0 1 0 0-11 5.5 5.5 0 0 0 0 11ZM8 10a2 2 0 1 0 0-4 2 2 0 0 0 0 4ZM8 8.7a.7.7 0 1 0 0-1.4.7.7 0 0 0 0 1.4Z",
  down: "m4 6 4 4 4-4",
  up: "m4 10 4-4 4 4",
  plus: "M8 3v10M3 8h10",
  column: "M2.5 3h11v10h-11ZM9.5 3v10",
  filter: "M2.5 4h11M4.5 8h7M6.5 12h3",
  eye: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8ZM8 9.5a1.5 1.5 0 1 0 0-3 1.5 1.5 0 0 0 0 3Z",
  theme: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12ZM8 2v12M8 5h5M8 8h6M8 11h5",
  warning: "M8 2.2 14.3 13H1.7ZM8 6.5v3M8 11.2v.1",
  more: "M3 8h.6M7.7 8h.6M12.4 8h.6",
  file: "M4 2h5l3 3v9H4ZM9 2v3h3",
  func: "M11.5 2.7C7 1.5 9.5 14.5 4.5 13.3M5 7h6",
  turn: "M4 3v6h8M9.5 6.5 12 9l-2.5 2.5",
  box: "M2.5 3h11v4h-11ZM2.5 9h11v4h-11ZM5 5h.1M5 11h.1",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}

export function IconButton(props: { icon: IconName; label: string; onClick: () => void; tabIndex?: number }) {
  return (
    <button
      type="button"
      class="quiet square"
      title={props.label}
      aria-label={props.label}
      tabIndex={props.tabIndex}
      onClick={props.onClick}
    >
      <Icon name={props.icon} />
    </button>
  );
}
