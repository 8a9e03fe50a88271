// What the source view and the expression fields share. Their looks are in styles/editor.css.
import { goLanguage } from "@codemirror/lang-go";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const nonce = document.querySelector<HTMLMetaElement>("meta[name=style-nonce]")?.content ?? "";

export const editorBasics = [EditorView.cspNonce.of(nonce), EditorView.lineWrapping];

export const goSyntax = [
  goLanguage,
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.keyword, class: "go-keyword" },
      { tag: [tags.string, tags.character], class: "go-string" },
      { tag: [tags.number, tags.bool, tags.null], class: "go-number" },
      { tag: tags.comment, class: "go-comment" },
      { tag: tags.typeName, class: "go-type" },
    ]),
  ),
];
