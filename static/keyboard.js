// Shortcuts. An element names its own in data-keys; j, k and x work on rows.

const ROWS = "main .table tbody tr, main .items > li";
let leader = "";

function moveBy(step) {
  const rows = [...document.querySelectorAll(ROWS)];
  const at = rows.indexOf(document.activeElement.closest(ROWS));
  const row = rows[at < 0 ? 0 : at + step];
  (row?.querySelector("a.title") ?? row?.querySelector("a, button"))?.focus();
}

function run(keys) {
  const named = document.querySelector(`[data-keys="${CSS.escape(keys)}"]`);
  if (named?.matches("input")) named.select();
  else if (named) named.click();
  else if (keys === "j" || keys === "k") moveBy(keys === "j" ? 1 : -1);
  else if (keys === "x") document.activeElement.closest(ROWS)?.querySelector("[name=selected]")?.click();
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  // On a row's tick box, Enter would press whichever bulk action happens to come first.
  if (key === "Enter" && target.matches("[name=selected]")) return event.preventDefault();
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea, input")) {
    target.form?.requestSubmit(target.form.querySelector("button:not([type=button])"));
    return;
  }
  const isTyping = target.matches("textarea, select, input:not([type=checkbox])");
  if (isTyping || ctrlKey || metaKey || altKey || document.querySelector("dialog[open]")) return;
  if (run(leader + key)) event.preventDefault();
  leader = !leader && key === "g" ? "g " : "";
});
