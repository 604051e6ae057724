// Asking first, cards and menus, filters, and copying.

import { refresh } from "./live.js";

const byId = (id) => document.getElementById(id);
const on = (type, handler) => document.addEventListener(type, handler, true);

// The dialog takes a copy of the fields, so what is confirmed is what was on the page at the click.
function askFirst(form, button) {
  const { confirm, detail = "", ask = "" } = button.dataset;
  const dialog = byId("confirm");
  const address = button.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  dialog.querySelector("form").setAttribute("action", address);
  const fields = [...new FormData(form, button)].map(([name, value]) =>
    Object.assign(document.createElement("input"), { type: "hidden", name, value }),
  );
  byId("confirm-fields").replaceChildren(...fields);
  byId("confirm-question").textContent = confirm;
  byId("confirm-detail").textContent = detail;
  byId("confirm-ask").hidden = !ask;
  const required = "insist" in button.dataset;
  byId("confirm-ask").querySelector("label").textContent = required ? ask : `${ask} (optional)`;
  Object.assign(byId("confirm-text"), { name: ask, value: "", disabled: !ask, required });
  byId("confirm-yes").textContent = button.textContent;
  byId("confirm-yes").className = `button ${button.matches(".danger") ? "destroy" : "primary"}`;
  dialog.showModal();
}

on("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.matches("[data-filters]")) {
    event.preventDefault();
    applyFilters(form);
  } else if (submitter?.dataset.confirm) {
    event.preventDefault();
    askFirst(form, submitter);
  }
});

function applyFilters(form) {
  const chosen = [...new FormData(form)].filter(
    ([name, value]) => value !== (form.elements[name].dataset?.default ?? ""),
  );
  const address = location.pathname + (chosen.length ? `?${new URLSearchParams(chosen)}` : "");
  if (!document.querySelector("[data-live]")) return location.assign(address);
  history.replaceState(null, "", address);
  form.querySelector("[data-ignored]")?.remove();
  refresh();
}

let typing;
on("input", ({ target }) => {
  if (!target.form?.matches("[data-filters]")) return;
  const isTyped = target.type === "search";
  if (isTyped && !document.querySelector("[data-live]")) return;
  clearTimeout(typing);
  typing = setTimeout(() => applyFilters(target.form), isTyped ? 200 : 0);
});

// A card or menu opens under its button, or above it where there is no room.
function place(card) {
  const button = document.querySelector(`[popovertarget="${card.id}"]`).getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const fitsBelow = button.bottom + card.offsetHeight + 12 <= clientHeight;
  const fitsRight = button.left + card.offsetWidth + 8 <= clientWidth;
  const top = fitsBelow ? button.bottom + 4 : button.top - card.offsetHeight - 4;
  card.style.top = `${Math.max(top, 8)}px`;
  card.style.left = `${Math.max(fitsRight ? button.left : button.right - card.offsetWidth, 8)}px`;
}

const placeOpenCards = () => document.querySelectorAll(":popover-open").forEach(place);
on("beforetoggle", () => requestAnimationFrame(placeOpenCards));
on("scroll", placeOpenCards);
on("live:refreshed", placeOpenCards);
addEventListener("resize", placeOpenCards);

async function copy(button) {
  const source = byId(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // The clipboard API needs HTTPS or localhost, and a team's server may have neither.
  if (navigator.clipboard) await navigator.clipboard.writeText(source.textContent);
  else document.execCommand("copy");
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
}

on("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.open) byId(button.dataset.open).showModal();
  if (button?.dataset.copy) copy(button);
  if (button?.matches("[data-close]")) button.closest("dialog").close();
});

document.querySelector("[aria-invalid=true]")?.focus();
for (const current of document.querySelectorAll(":is(.sidebar, .tabs) [aria-current=page]")) {
  current.scrollIntoView({ block: "nearest" });
}
