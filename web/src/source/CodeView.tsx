import { standardKeymap } from "@codemirror/commands";
import { search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers, scrollPastEnd } from "@codemirror/view";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { toSource } from "../routes";
import { editorBasics, goSyntax } from "./editor";
import { drawn, type Marks, probeGutter } from "./marks";
import type { Gesture, Spot } from "./places";
import { comfortable, holdingStill, reveal } from "./reveal";
import { SpotCard, SpotLine } from "./SpotCard";

interface Props extends Marks {
  file: string;
  text: string;
  crowded: boolean;
  /** Set while a recording is stepped through, for a click on a line's text. */
  onLine?: (line: number) => void;
  onSpot: (spot: Spot, gesture: Gesture) => void;
}

const keys: Record<string, Gesture> = { F9: "toggle", Enter: "open" };

/** A dot toggles, as a breakpoint's does. The count and the line's number beside it open the probe. */
function gestureOf({ shiftKey, target }: MouseEvent): Gesture {
  if (shiftKey) return "review";
  return (target as Element).closest(".hits, .cm-lineNumbers") ? "open" : "toggle";
}

const marks = new Compartment();

/** CodeMirror would scroll the page too, and in a narrow window take the probe's heading out of view. */
const scrollAlone = EditorView.scrollHandler.of((view, { head }, { y }) => {
  if (y === "start") view.scrollDOM.scrollTop = view.lineBlockAt(head).top;
  return y === "start";
});

export function CodeView(props: Props) {
  const { file, text, spots, labels, line, ran } = props;
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView | null>(null);
  const latest = useRef(props);
  latest.current = props;
  const [cursor, setCursor] = useState(1);
  const [pointed, setPointed] = useState<{ line: number; x: number; y: number; gesture: Gesture }>();
  const pointedLine = useRef<number | undefined>(undefined);

  /** The line that was last clicked or keyed in this editor. */
  const picked = useRef<number | undefined>(undefined);
  function revealLine() {
    const { line } = latest.current;
    if (!view.current || !line) return;
    if (latest.current.onLine && comfortable(view.current, line)) return;
    reveal(view.current, line, line === picked.current);
  }

  useLayoutEffect(() => {
    picked.current = undefined;
    const act = (n: number, gesture: Gesture) => {
      const spot = latest.current.spots.get(n);
      picked.current = n;
      if (spot) latest.current.onSpot(spot, gesture);
      return true;
    };
    const cursorLine = ({ state }: { state: EditorState }) => state.doc.lineAt(state.selection.main.head).number;
    const editor = new EditorView({
      parent: host.current ?? undefined,
      doc: text,
      extensions: [
        editorBasics,
        file.endsWith(".go") ? goSyntax : [],
        EditorState.readOnly.of(true),
        EditorView.contentAttributes.of({ "aria-label": "Source code", tabindex: "0" }),
        highlightSpecialChars(),
        scrollAlone,
        scrollPastEnd(), // or the code would slide when a pane below it closes
        probeGutter,
        lineNumbers(),
        search({ top: true }),
        keymap.of([
          ...Object.entries(keys).map(([key, gesture]) => ({
            key,
            run: (v: EditorView) => act(cursorLine(v), gesture),
            shift: (v: EditorView) => act(cursorLine(v), "review"),
          })),
          ...standardKeymap,
          ...searchKeymap,
        ]),
        EditorView.updateListener.of((update) => update.selectionSet && setCursor(cursorLine(update))),
        marks.of([]),
      ],
    });
    // The line numbers are a target too, as in an editor.
    const gutters = editor.dom.querySelector<HTMLElement>(".cm-gutters");
    const lineAt = (event: MouseEvent) =>
      editor.state.doc.lineAt(editor.lineBlockAtHeight(event.clientY - editor.documentTop).from).number;
    gutters?.addEventListener("click", (event) => {
      setPointed(undefined);
      act(lineAt(event), gestureOf(event));
    });
    gutters?.addEventListener("mousemove", (event) => {
      pointedLine.current = lineAt(event);
      const x = gutters.getBoundingClientRect().right;
      setPointed({ line: pointedLine.current, x, y: event.clientY, gesture: gestureOf(event) });
    });
    gutters?.addEventListener("mouseleave", () => {
      pointedLine.current = undefined;
      setPointed(undefined);
    });
    editor.contentDOM.addEventListener("click", (event) => {
      if (editor.state.selection.main.empty) latest.current.onLine?.(lineAt(event));
    });
    view.current = editor;
    return () => editor.destroy();
  }, [file, text]);

  // Another file or text is another editor.
  useLayoutEffect(() => {
    const editor = view.current;
    if (!editor) return;
    holdingStill(editor, pointedLine.current ?? line, () =>
      editor.dispatch({ effects: marks.reconfigure(drawn(editor.state.doc, { spots, labels, line, ran })) }),
    );
  }, [file, text, spots, labels, line, ran]);

  useLayoutEffect(() => {
    const editor = view.current;
    if (editor && line && line <= editor.state.doc.lines)
      editor.dispatch({ selection: { anchor: editor.state.doc.line(line).from } });
  }, [file, text, line]);

  // A snapshot comes with a pane below, which leaves the code less room.
  useLayoutEffect(revealLine, [file, text, line, props.crowded]);

  useLayoutEffect(() => {
    if (toSource.value) view.current?.focus();
  }, [file, text, toSource.value]);

  const hovered = pointed && spots.get(pointed.line);
  return (
    <>
      <div class="code" ref={host} />
      {hovered && <SpotCard spot={hovered} gesture={pointed.gesture} x={pointed.x} y={pointed.y} />}
      <SpotLine line={cursor} spots={spots} />
    </>
  );
}
