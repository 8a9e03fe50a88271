// What the source view draws over the text: the gutter, the marked lines and a snapshot's values.
import { type Extension, Facet, RangeSet, type Text } from "@codemirror/state";
import { Decoration, EditorView, GutterMarker, gutter, WidgetType } from "@codemirror/view";
import { brief } from "../format";
import type { Label } from "./beside";
import type { Spot } from "./places";

function span(className: string, text = ""): HTMLElement {
  return Object.assign(document.createElement("span"), { className, textContent: text });
}

class Dot extends GutterMarker {
  private readonly look: string;
  private readonly hits: string;

  constructor(private readonly spot: Spot) {
    super();
    const [first, second] = spot.probes;
    this.look = ["spot", spot.place.function && "call", first && `probed ${first.state}`, second && "several"]
      .filter(Boolean)
      .join(" ");
    this.hits = second ? `×${spot.probes.length}` : first ? brief(first.counts.hits) : "";
  }

  override eq(other: Dot) {
    return this.look === other.look && this.hits === other.hits && this.spot.line === other.spot.line;
  }

  override toDOM() {
    const dot = span(this.look);
    if (this.hits) dot.append(span("hits", this.hits));
    dot.dataset.line = String(this.spot.line);
    return dot;
  }
}

const classOf = (looks: Omit<Label, "text">) =>
  ["label", ...Object.entries(looks).flatMap(([look, has]) => (has ? look : []))].join(" ");

class Labels extends WidgetType {
  constructor(private readonly labels: Label[]) {
    super();
  }

  override eq(other: Labels) {
    return JSON.stringify(this.labels) === JSON.stringify(other.labels);
  }

  toDOM() {
    const all = span("labels");
    all.append(...this.labels.map(({ text, ...looks }) => span(classOf(looks), text)));
    return all;
  }
}

const dimmed = Decoration.line({ class: "unrun" });

const dots = Facet.define<RangeSet<Dot>>();

export const probeGutter = gutter({ class: "spots", markers: (view) => view.state.facet(dots) });

export interface Marks {
  spots: Map<number, Spot>;
  labels: Map<number, Label[]>;
  line?: number;
  /** If these are known, every other line is dimmed. */
  ran?: Set<number>;
}

/** The text may not be what was built, so lines past its end are left out. */
export function drawn(doc: Text, { spots, labels, line, ran }: Marks): Extension {
  const within = <T>(byLine: Iterable<[number, T]>) => [...byLine].filter(([n]) => n >= 1 && n <= doc.lines);
  const unrun = ran ? Array.from({ length: doc.lines }, (_, index) => index + 1).filter((n) => !ran.has(n)) : [];
  const decorations = [
    ...unrun.map((n) => dimmed.range(doc.line(n).from)),
    ...within([[line ?? 0, null]]).map(([n]) => Decoration.line({ class: "here" }).range(doc.line(n).from)),
    ...within(labels).map(([n, all]) => Decoration.widget({ widget: new Labels(all), side: 1 }).range(doc.line(n).to)),
  ];
  return [
    dots.of(
      RangeSet.of(
        within(spots).map(([n, spot]) => new Dot(spot).range(doc.line(n).from)),
        true,
      ),
    ),
    EditorView.decorations.of(Decoration.set(decorations, true)),
  ];
}
