// A refresh never pulls a [data-steady] row from under its reader.
//
// While they point at its list or have the focus in it, a row that has gone keeps its place, and
// new rows come last. One with words or a tick in it stays, beside what it asked, until discarded.

const ROW = "[data-steady]";
const TYPED = "input:not([type]), textarea";
const ATTENTION_MS = 10_000;
let lastStirred = -Infinity;

// Rows whose form is on its way, so that nobody knows yet why they have gone.
export const sending = new WeakSet();

for (const type of ["pointermove", "pointerdown", "keydown"]) {
  addEventListener(type, () => (lastStirred = performance.now()), { capture: true, passive: true });
}

const rowsIn = (node) => (node.matches(ROW) ? [node] : [...node.querySelectorAll(ROW)]);
const hasWords = (row) => [...row.querySelectorAll(TYPED)].some((field) => field.value.trim());
const hasInput = (row) => hasWords(row) || Boolean(row.querySelector(":checked"));

// The children that `parent` should have, given those that the fresh page wants.
export function steadied(parent, wanted) {
  const shown = [...parent.children];
  const isWatched =
    shown.some((child) => child.matches(ROW)) &&
    parent.matches(":is(ul, ol):is(:hover, :focus-within)") &&
    performance.now() - lastStirred < ATTENTION_MS;
  const staying = shown.filter(
    (child) => !wanted.includes(child) && (isWatched || rowsIn(child).some(hasInput)),
  );
  staying.flatMap(rowsIn).forEach(markGone);
  if (isWatched) return [...new Set([...parent.childNodes, ...wanted])];
  const children = [...wanted];
  for (const child of staying) {
    children.splice(children.indexOf(child.previousElementSibling) + 1, 0, child);
  }
  return children;
}

function markGone(row) {
  if (sending.has(row) || row.matches(".gone, .unanswered")) return;
  const note = document.createElement("output");
  if (hasInput(row)) {
    const discard = Object.assign(document.createElement("button"), {
      className: "button small",
      textContent: "Discard",
      onclick: () => row.remove(),
    });
    const unsent = "This is no longer asked here, and your answer was not sent. ";
    note.append(hasWords(row) ? unsent : "No longer waiting. ", discard);
  } else {
    note.append("No longer waiting");
    for (const part of row.children) part.inert = true;
  }
  row.classList.add(hasInput(row) ? "unanswered" : "gone");
  for (const button of row.querySelectorAll("form button")) button.disabled = true;
  row.append(note);
}
