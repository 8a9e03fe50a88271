import {
  acceptCompletion,
  autocompletion,
  type CompletionSource,
  closeCompletion,
  selectedCompletion,
} from "@codemirror/autocomplete";
import { history, historyKeymap, standardKeymap } from "@codemirror/commands";
import { Compartment, EditorState, Prec } from "@codemirror/state";
import { Decoration, EditorView, keymap, placeholder, tooltips } from "@codemirror/view";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Problem } from "../api/client";
import { editorBasics, goSyntax } from "../source/editor";
import { inFormWords } from "./words";

/** What all the fields of one form have in common. */
export interface Shared {
  complete: CompletionSource;
  problem?: Problem;
  readOnly: boolean;
  onSubmit: () => void;
}

interface Props extends Shared {
  /** Its name in a refusal's `field`. */
  name: string;
  label: string;
  placeholder: string;
  takesFocus?: boolean;
  value: string;
  onChange: (value: string) => void;
}

const fault = new Compartment();

/** Underlines the word at a column, which counts characters from 1. */
function underline(text: string, column = 1) {
  if (!text) return Decoration.none;
  const from = Math.min([...text].slice(0, column - 1).join("").length, text.length - 1);
  const length = /^("[^"]*"?|[\p{L}\p{N}_]+|.)/u.exec(text.slice(from))?.[0].length ?? 1;
  return Decoration.set(Decoration.mark({ class: "fault" }).range(from, from + length));
}

const oneLine = EditorState.transactionFilter.of((change) =>
  change.newDoc.lines === 1
    ? change
    : [
        change,
        { changes: { from: 0, to: change.newDoc.length, insert: change.newDoc.toJSON().join(" ") }, sequential: true },
      ],
);

export function ExpressionField(props: Props) {
  const { name, label, value } = props;
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView | null>(null);
  const latest = useRef(props);
  latest.current = props;
  const messageId = useId();
  const problem = props.problem?.field === name ? props.problem : undefined;

  // The editor is made once, and reads `latest`.
  useLayoutEffect(() => {
    const submit = (editor: EditorView) => {
      // Enter takes a completion, unless that is already typed.
      const offered = selectedCompletion(editor.state)?.label;
      const typed = editor.state.sliceDoc(0, editor.state.selection.main.head);
      if (offered && !typed.endsWith(offered) && acceptCompletion(editor)) return true;
      closeCompletion(editor);
      latest.current.onSubmit();
      return true;
    };
    const inBraces = (text: string) => text.lastIndexOf("{") > text.lastIndexOf("}");
    const complete: CompletionSource = (context) =>
      name === "metric.name" || (name === "log" && !inBraces(context.state.sliceDoc(0, context.pos)))
        ? null
        : latest.current.complete(context);
    const editor = new EditorView({
      parent: host.current ?? undefined,
      doc: value,
      extensions: [
        editorBasics,
        name === "log" ? [] : goSyntax,
        oneLine,
        history(),
        placeholder(props.placeholder),
        tooltips({ position: "fixed" }),
        Prec.highest(keymap.of([{ key: "Enter", run: submit }])),
        autocompletion({ override: [complete], icons: false }),
        keymap.of([{ key: "Tab", run: acceptCompletion }, ...standardKeymap, ...historyKeymap]),
        EditorState.readOnly.of(props.readOnly),
        EditorView.contentAttributes.of({
          "aria-label": label,
          "aria-describedby": messageId,
          "aria-multiline": "false",
        }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged && state.sliceDoc() !== latest.current.value) latest.current.onChange(state.sliceDoc());
        }),
        fault.of([]),
      ],
    });
    view.current = editor;
    if (props.takesFocus) editor.focus();
    return () => editor.destroy();
  }, []);

  useLayoutEffect(() => {
    const editor = view.current;
    if (!editor) return;
    if (editor.state.sliceDoc() !== value)
      editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert: value } });
    const marks = [
      EditorView.decorations.of(({ state }) => underline(state.sliceDoc(), problem?.column)),
      EditorView.contentAttributes.of({ "aria-invalid": "true" }),
    ];
    editor.dispatch({ effects: fault.reconfigure(problem ? marks : []) });
  }, [value, problem]);

  return (
    <div class="field">
      <span class="muted" aria-hidden="true">
        {label}
      </span>
      <div class={problem ? "expression invalid" : "expression"} ref={host} />
      <p class="field-problem" id={messageId} aria-live="polite">
        {/* The label and the underline already say where. */}
        {problem && inFormWords(problem.message.replace(/^\S+, column \d+: /, ""))}
      </p>
    </div>
  );
}
