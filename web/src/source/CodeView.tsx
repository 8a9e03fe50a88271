import { standardKeymap } from "@codemirror/commands";
import { search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { editorBasics, goSyntax } from "./editor";
import { drawn, type Marks, probeGutter } from "./marks";
import type { Spot } from "./places";
import { SpotCard, SpotLine } from "./SpotCard";

interface Props extends Marks {
  file: string;
  text: string;
  /** `review` asks to see the probe's form first. */
  onSpot: (spot: Spot, review: boolean) => void;
}

const marks = new Compartment();

/** CodeMirror would scroll the page too, and in a narrow window take the probe's heading out of view. */
const scrollAlone = EditorView.scrollHandler.of((view, { head }, { y }) => {
  if (y === "start") view.scrollDOM.scrollTop = view.lineBlockAt(head).top;
  return y === "start";
});

export function CodeView(props: Props) {
  const { file, text, spots, labels, line } = props;
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView | null>(null);
  const latest = useRef(props);
  latest.current = props;
  const [cursor, setCursor] = useState(1);
  const [pointed, setPointed] = useState<{ line: number; x: number; y: number }>();

  useLayoutEffect(() => {
    const act = (n: number, review: boolean) => {
      const spot = latest.current.spots.get(n);
      if (spot) latest.current.onSpot(spot, review);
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
        probeGutter,
        lineNumbers(),
        search({ top: true }),
        keymap.of([
          ...["Enter", "F9"].map((key) => ({
            key,
            run: (v: EditorView) => act(cursorLine(v), false),
            shift: (v: EditorView) => act(cursorLine(v), true),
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
      act(lineAt(event), event.shiftKey);
    });
    gutters?.addEventListener("mousemove", (event) =>
      setPointed({ line: lineAt(event), x: gutters.getBoundingClientRect().right, y: event.clientY }),
    );
    gutters?.addEventListener("mouseleave", () => setPointed(undefined));
    view.current = editor;
    return () => editor.destroy();
  }, [file, text]);

  // Another file or text is another editor.
  useLayoutEffect(() => {
    const editor = view.current;
    editor?.dispatch({ effects: marks.reconfigure(drawn(editor.state.doc, { spots, labels, line })) });
  }, [file, text, spots, labels, line]);

  // Values come with a pane below, which leaves the code less room.
  const hasValues = labels.size > 0;
  useLayoutEffect(() => {
    const editor = view.current;
    if (!editor || !line || line > editor.state.doc.lines) return;
    const start = (n: number) => editor.state.doc.line(Math.max(n, 1)).from;
    const top = start(line - (editor.state.doc.line(line).text.startsWith("func") ? 2 : 9));
    editor.dispatch({ selection: { anchor: start(line) }, effects: EditorView.scrollIntoView(top, { y: "start" }) });
  }, [file, text, line, hasValues]);

  const hovered = pointed && spots.get(pointed.line);
  return (
    <>
      <div class="code" ref={host} />
      {hovered && <SpotCard spot={hovered} x={pointed.x} y={pointed.y} />}
      <SpotLine line={cursor} spots={spots} />
    </>
  );
}
