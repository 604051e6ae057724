// A press acts once, and on what the reader saw.

import { refresh } from "./live.js";
import { sending } from "./steady.js";

const dialog = document.getElementById("confirm");
const byId = (id) => document.getElementById(id);
const MESSAGES = ".page-body > :is(.toast, [role=alert]:not([hidden]), .given-back)";
const READING_MS = 1000;
// The reader may have stopped the load, which no event tells of.
const LONGEST_SEND_MS = 30_000;
let sentAt = new WeakMap();
let asking;

addEventListener("pageshow", () => (sentAt = new WeakMap()));

// The second click of a double one may find another page, or another button, in the first's place.
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (event.detail > 1 && button?.form && button.type === "submit") event.preventDefault();
});

// This runs after the listener that asks first, which leaves the event prevented.
addEventListener("submit", (event) => {
  const { target: form, submitter, timeStamp } = event;
  if (submitter?.dataset.confirm) asking = submitter;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (timeStamp - sentAt.get(form) < LONGEST_SEND_MS) return event.preventDefault();
  sentAt.set(form, timeStamp);
  const row = (dialog.contains(form) ? asking : form).closest("[data-steady]");
  if (!row?.isConnected) return;
  event.preventDefault();
  sending.add(row);
  sendInPlace(form, row).finally(() => {
    sending.delete(row);
    sentAt.delete(form);
    refresh();
  });
});

// Loading a page would move the next row under the pointer, and empty the other rows' boxes.
async function sendInPlace(form, row) {
  const body = new URLSearchParams(new FormData(form));
  let response, page;
  try {
    response = await fetch(form.getAttribute("action"), { method: "POST", body });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return; // The form keeps its words, and the poll says that the server is away.
  }
  // Turned away, as when the sign-in has ended: the page that says so must be shown.
  if (!response.redirected || !page.getElementById("poller")) return form.submit();
  dialog.close();
  const messages = [...page.querySelectorAll(MESSAGES)];
  if (messages.some((message) => message.matches(".toast"))) {
    for (const sent of row.querySelectorAll("form")) sent.reset();
    for (const button of row.querySelectorAll("form button")) button.disabled = true;
    row.tabIndex = -1;
    row.focus({ preventScroll: true });
  }
  say(messages);
}

function say(messages) {
  for (const old of document.querySelectorAll("#said, .toast")) old.remove();
  const box = Object.assign(document.createElement("div"), { id: "said", className: "stack tight" });
  byId("main").append(box);
  box.append(...messages);
  if (!box.querySelector("[role=alert]")) return;
  const close = { className: "button small", textContent: "Close", onclick: () => box.remove() };
  box.append(Object.assign(document.createElement("button"), close));
}

// An open dialog follows its button's warning, and only then the state that the warning is about.
document.addEventListener("live:refreshed", () => {
  if (!dialog.open || !asking?.isConnected || !asking.dataset.confirm) return;
  const [question, detail, yes] = ["question", "detail", "yes"].map((id) => byId(`confirm-${id}`));
  const { confirm, detail: warning = "" } = asking.dataset;
  const isItsAction =
    asking.textContent === yes.textContent &&
    asking.form.getAttribute("action") === yes.form.getAttribute("action");
  if (!isItsAction || (question.textContent === confirm && detail.textContent === warning)) return;
  [question.textContent, detail.textContent] = [confirm, warning];
  const seen = yes.form.elements.seen;
  if (seen) seen.value = asking.form.elements.seen.value;
  detail.className = "notice amber";
  yes.disabled = true;
  setTimeout(() => (yes.disabled = false), READING_MS);
});

dialog.addEventListener("close", () => (byId("confirm-detail").className = "muted"));
