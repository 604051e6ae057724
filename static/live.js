// Keeps every [data-live] region current: HTMX fetches the page again, and the regions are morphed.

import { morph } from "./morph.js";
import { hasTypedText, warn } from "./unsent.js";

const EVERY_MS = 2000;
const AT_LEAST_EVERY_MS = 6000;
const TOKEN = "[name=csrfmiddlewaretoken]";
const poller = document.getElementById("poller");
const offline = document.getElementById("offline");
let timer;
let askedAt = performance.now();
let heard = { server: Date.parse(document.body.dataset.now), at: Date.now() };

export function refresh() {
  clearTimeout(timer);
  if (!document.hidden && document.querySelector("[data-live]")) htmx.trigger(poller, "refresh");
}

// A page that is slow to make, or a server under load, is asked less often.
function refreshSoon() {
  clearTimeout(timer);
  const took = performance.now() - askedAt;
  timer = setTimeout(refresh, Math.min(Math.max(EVERY_MS, took * 5), AT_LEAST_EVERY_MS));
}

function leave(address, reason) {
  if (hasTypedText()) warn(reason);
  else location.replace(address);
}

function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  // Another tab has switched workspace or person, so this one's frame is wrong too.
  const memberOf = (page) => page.getElementById("main")?.dataset.member;
  if (memberOf(fresh) !== memberOf(document)) return leave("/board", "switched");
  warn();
  heard = { server: Date.parse(fresh.body.dataset.now) || heard.server, at: Date.now() };
  for (const region of document.querySelectorAll("[data-live]")) {
    const copy = fresh.getElementById(region.id);
    if (copy) morph(region, copy);
  }
  // Signing in again, in any tab, changes the token that forms must carry.
  const token = fresh.querySelector(TOKEN)?.value;
  if (token) for (const input of document.querySelectorAll(TOKEN)) input.value = token;
  document.title = fresh.title;
  document.dispatchEvent(new Event("live:refreshed"));
}

function setLost(lost) {
  document.getElementById("offline-since").textContent = new Date(heard.at).toLocaleTimeString();
  offline.hidden = !lost;
}

// Filters rewrite the address without loading a page.
poller.addEventListener("htmx:configRequest", ({ detail }) => {
  askedAt = performance.now();
  detail.path = location.pathname + location.search;
});

poller.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  if (xhr.getResponseHeader("HX-Redirect")) return;
  // What the page shows was deleted, or is no longer the reader's to see.
  const isGone = xhr.status === 403 || xhr.status === 404;
  if (isGone) leave(location.pathname, "gone");
  if (xhr.status === 200) show(xhr.responseText);
  if (xhr.status) setLost(xhr.status !== 200 && !isGone);
  refreshSoon();
});

for (const failure of ["htmx:sendError", "htmx:timeout"]) {
  poller.addEventListener(failure, () => setLost(true));
}

// Countdowns follow the server's clock, so a wrong clock here does not matter.
function tick() {
  const now = heard.server + (Date.now() - heard.at);
  const twoDigits = (number) => String(number).padStart(2, "0");
  for (const time of document.querySelectorAll("time.countdown")) {
    const left = Math.max(Math.floor((Date.parse(time.dateTime) - now) / 1000), 0);
    const [hours, minutes] = [Math.floor(left / 3600), Math.floor(left / 60) % 60];
    const start = hours ? `${hours}:${twoDigits(minutes)}` : minutes;
    const text = `${start}:${twoDigits(left % 60)}`;
    if (time.textContent !== text) time.firstChild.nodeValue = text;
  }
}

document.addEventListener("unsent:stayed", refreshSoon);
document.addEventListener("visibilitychange", refresh);
addEventListener("online", refresh);
setInterval(tick, 250);
refreshSoon();
