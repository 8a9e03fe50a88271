import { Notice } from "../ui/Notice";
import { type Draft, type Edits, type Field, without } from "./draft";
import { labelOf } from "./words";

interface Props {
  field: Field;
  edits: Edits;
  current: Draft;
  onSettle: (edits: Edits) => void;
}

function spelled(value: Draft[Field]): string {
  if (Array.isArray(value)) return value.join(", ");
  if (typeof value !== "object") return value ?? "";
  const parts = Object.entries(value).filter(([, part]) => part !== "");
  return parts.map((part) => part.join(": ")).join(", ");
}

/** A field that the user and someone else have both changed. */
export function Conflict({ field, edits, current, onSettle }: Props) {
  const theirs = spelled(current[field]);
  return (
    <Notice tone="bad">
      <p>
        While you were editing, “{labelOf(field)}” was {theirs ? "changed to " : "cleared"}
        <code>{theirs}</code>.
      </p>
      <div class="form-actions">
        <button type="button" onClick={() => onSettle({ ...edits, base: { ...edits.base, [field]: current[field] } })}>
          Keep mine
        </button>
        <button type="button" onClick={() => onSettle(without(edits, [field]))}>
          Take theirs
        </button>
      </div>
    </Notice>
  );
}
