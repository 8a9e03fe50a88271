// The code moves only when it must, since the pointer may be about to click on it.
import { EditorView } from "@codemirror/view";

const startOf = (view: EditorView, line: number) => view.state.doc.line(Math.max(line, 1)).from;

function inSight(view: EditorView, line: number): boolean {
  const at = view.coordsAtPos(startOf(view, line));
  const { top, bottom } = view.scrollDOM.getBoundingClientRect();
  return !!at && at.top >= top && at.bottom <= bottom;
}

/** A line that is stepped to need not move while it and the next two can be seen. */
export const comfortable = (view: EditorView, line: number) =>
  line + 2 <= view.state.doc.lines && inSight(view, line - 1) && inSight(view, line + 2);

/**
 * Brings a line into sight with what leads to it. One that the user has picked in the code itself stays where it is,
 * unless a pane has come to cover it, and then moves as little as it can.
 */
export function reveal(view: EditorView, line: number, pickedHere: boolean) {
  if (line > view.state.doc.lines || (pickedHere && inSight(view, line))) return;
  const fitting = Math.floor(view.scrollDOM.clientHeight / view.defaultLineHeight);
  const isDeclaration = view.state.doc.line(line).text.startsWith("func");
  const above = pickedHere ? fitting - 3 : Math.min(isDeclaration ? 2 : 9, fitting >> 1);
  view.dispatch({ effects: EditorView.scrollIntoView(startOf(view, line - Math.max(above, 0)), { y: "start" }) });
}

/** Makes a change that may wrap other lines, and keeps this one where it is on the screen. */
export function holdingStill(view: EditorView, line: number | undefined, change: () => void) {
  const y = () => (line && line <= view.state.doc.lines ? view.coordsAtPos(startOf(view, line))?.top : undefined);
  const before = y();
  change();
  const after = y();
  if (before !== undefined && after !== undefined) view.scrollDOM.scrollTop += after - before;
}
