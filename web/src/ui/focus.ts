/**
 * When the control that has the focus is removed or disabled, a browser drops the focus to the page.
 * This hands it to the nearest part of `main` that is left, or to the heading that has appeared there.
 */
export function keepFocus() {
  let path: HTMLElement[] = [];
  const note = () => {
    path = [];
    for (let at = document.activeElement; at?.closest("main"); at = at.parentElement) path.push(at as HTMLElement);
  };
  const usable = (element: HTMLElement) => element.isConnected && !element.matches(":disabled");
  const observer = new MutationObserver(() => {
    const [focused] = path;
    if (!focused || usable(focused) || (document.activeElement !== document.body && document.activeElement !== focused))
      return;
    const around = path.find(usable);
    const heir = around?.querySelector("h1") ?? around;
    if (heir && !heir.hasAttribute("tabindex")) {
      heir.tabIndex = -1;
      // A window that is left blurs its element too, which keeps the focus.
      heir.onblur = () => document.activeElement !== heir && heir.removeAttribute("tabindex");
    }
    heir?.focus({ preventScroll: true });
  });
  addEventListener("focusin", note);
  addEventListener("pointerup", note); // a click on plain text gives the focus up
  observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ["disabled"] });
}
