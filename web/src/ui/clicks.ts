/**
 * The first click of a double click acts, and the page may then change under the pointer. The second would
 * repeat the action, undo it, or land on something else, so it is dropped. What only opens and shuts still takes both.
 */
export function ignoreSecondClicks() {
  const acting = "button:not([aria-expanded], .sort), a, [role=option], .cm-gutters";
  addEventListener(
    "click",
    (event) => {
      if (event.detail < 2 || !(event.target as Element).closest(acting)) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    },
    true,
  );
}
