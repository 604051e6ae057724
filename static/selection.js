// Ticked rows. They stay ticked through polls, reloads, sorting and paging, until they are sent.

const BOXES = "[name=selected][form=bulk]";
const STORED = "dibs-selection";
const bar = document.getElementById("bulk");
const boxesIn = (page) => [...page.querySelectorAll(BOXES)];
const valuesIn = (page) => boxesIn(page).map((box) => box.value);
const part = (name) => bar.querySelector(`[data-selection=${name}]`);
const on = (type, handler) => document.addEventListener(type, handler, true);
let [list, shown, ticked] = [thisList(), valuesIn(document), new Set()];
// How each row stood when it was last shown. The server leaves one alone that has changed since.
let seen = {};

function look(page) {
  for (const box of boxesIn(page)) if (box.dataset.seen) seen[box.value] = box.dataset.seen;
}

// The same rows make the same list, whatever its order and page.
function thisList() {
  const query = new URLSearchParams(location.search);
  query.delete("page");
  query.delete("sort");
  query.sort();
  return `${document.getElementById("main").dataset.member} ${location.pathname}?${query}`;
}

function save(isSent) {
  const ofTicked = Object.fromEntries([...ticked].map((value) => [value, seen[value]]));
  sessionStorage.setItem(STORED, JSON.stringify([list, [...ticked], isSent, ofTicked]));
}

function restore() {
  const [itsList, values, isSent, wasSeen] = JSON.parse(sessionStorage.getItem(STORED)) ?? [];
  seen = wasSeen ?? {};
  const isDone = isSent && !document.querySelector(".notice.red[role=alert]");
  ticked = new Set(itsList === list && !isDone ? values : []);
  if (!otherPages()) keepOnly(shown);
  show();
}

const otherPages = () => document.querySelector("nav[data-total]");

function keepOnly(values) {
  const kept = new Set(values);
  ticked = new Set([...ticked].filter((value) => kept.has(value)));
}

function show() {
  const boxes = boxesIn(document);
  for (const box of boxes) box.checked = ticked.has(box.value);
  const here = boxes.filter((box) => box.checked).length;
  for (const all of document.querySelectorAll("[data-select-all]")) {
    all.checked = here > 0 && here === boxes.length;
    all.indeterminate = here > 0 && here < boxes.length;
  }
  const elsewhere = [...ticked].filter((value) => !shown.includes(value));
  const field = (name, value) =>
    Object.assign(document.createElement("input"), { type: "hidden", name, value });
  look(document);
  part("elsewhere").replaceChildren(
    field("seen", [...ticked].flatMap((value) => seen[value] ?? []).join("\n")),
    ...elsewhere.map((value) => field("selected", value)),
  );
  const more = elsewhere.length ? `, ${elsewhere.length.toLocaleString("en")} on other pages` : "";
  bar.querySelector("output").value = `${ticked.size.toLocaleString("en")} selected${more}`;
  bar.hidden = !ticked.size;
  offerAll();
  save(false);
}

function offerAll() {
  const [total, most] = [Number(otherPages()?.dataset.total ?? 0), Number(bar.dataset.most)];
  const count = Math.min(total, most);
  const which = total > most ? "the first" : "all";
  part("all").textContent = `Select ${which} ${count.toLocaleString("en")} that match`;
  part("all").hidden = ticked.size >= count;
}

// The server draws the list as one page, so only the rows that the reader may tick come back.
async function wholeList() {
  const headers = { "HX-Request": "true", "Dibs-Whole-List": "true" };
  const reply = await fetch(location.href, { headers }).catch(() => null);
  const page = reply?.ok && new DOMParser().parseFromString(await reply.text(), "text/html");
  return page && page.getElementById("bulk") ? page : null;
}

async function selectAll() {
  const asked = list;
  part("all").textContent = "Selecting…";
  const whole = await wholeList();
  if (whole && asked === list) {
    ticked = new Set(valuesIn(whole));
    look(whole);
  }
  show();
  if (whole) part("clear").focus();
  else part("all").textContent = "That failed. Select them again";
}

async function followTheList() {
  const [before, asked] = [shown, thisList()];
  shown = valuesIn(document);
  if (asked !== list || !otherPages()) keepOnly(shown);
  list = asked;
  show();
  // A ticked row that went has either moved to another page, or no longer matches.
  const gone = before.filter((value) => ticked.has(value) && !shown.includes(value));
  const whole = gone.length && (await wholeList());
  if (!whole) return;
  const matching = valuesIn(whole);
  for (const value of gone) if (!matching.includes(value)) ticked.delete(value);
  show();
}

function tick({ target }) {
  if (!target.matches(`${BOXES}, [data-select-all]`)) return;
  const isAll = target.matches("[data-select-all]");
  if (isAll && !target.checked) ticked.clear();
  for (const value of isAll ? shown : [target.value]) {
    if (target.checked) ticked.add(value);
    else ticked.delete(value);
  }
  show();
}

if (bar) {
  let sent = false;
  on("change", tick);
  on("live:refreshed", followTheList);
  document.addEventListener("submit", (event) => {
    sent = !event.defaultPrevented && new FormData(event.target).has("selected");
    if (sent) bar.querySelector("output").value = `Working on ${ticked.size}…`;
  });
  addEventListener("pagehide", () => save(sent));
  addEventListener("pageshow", ({ persisted }) => persisted && restore());
  part("all").addEventListener("click", selectAll);
  part("clear").addEventListener("click", () => {
    ticked.clear();
    show();
    document.querySelector("[data-select-all]")?.focus();
  });
  restore();
}
