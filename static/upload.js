// Sends the upload form in the background, so that the file stays chosen after its preview.

import { morph } from "./morph.js";
import { warn } from "./unsent.js";

const POLL_MS = 400;
const byId = (id) => document.getElementById(id);
const form = byId("upload");
const file = form.elements.file;
let sending;

function showProgress(text, done, total) {
  byId("meter").hidden = false;
  byId("meter-text").textContent = text;
  const bar = byId("meter-bar");
  if (total) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
}

function showTrouble(text) {
  byId("meter").hidden = true;
  const notice = Object.assign(document.createElement("p"), { className: "notice red" });
  notice.textContent = text;
  byId("outcome").replaceChildren(notice);
}

async function follow(request, name) {
  while (sending === request) {
    const state = await fetch(`${location.pathname}/progress/${name}`)
      .then((reply) => reply.json())
      .catch(() => null);
    if (state && sending === request) {
      const [done, total] = [state.done, state.total].map((count) => count?.toLocaleString());
      showProgress(total ? `Stored ${done} of ${total}` : `Checked ${done}`, state.done, state.total);
    }
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
}

function showAnswer(request) {
  const fresh = request.response;
  const isSignedOut = request.responseURL.includes("/login");
  warn(isSignedOut ? "signed-out" : undefined);
  if (isSignedOut) return showTrouble("Nothing was stored. Sign in, then send the file again.");
  if (fresh?.getElementById("unsent")) return sendAgain(request, fresh);
  if (!fresh?.getElementById("outcome")) {
    return showTrouble("The server gave no answer. Sending the file again stores nothing twice.");
  }
  for (const id of ["upload", "outcome", "reports"]) morph(byId(id), fresh.getElementById(id));
}

// The form's token had gone stale. The answer has a new one, if it may be sent from here.
function sendAgain(request, answer) {
  const token = answer.querySelector("#send-again [name=csrfmiddlewaretoken]")?.value;
  if (!token) return showTrouble("Nothing was stored: another tab has switched workspace or person.");
  form.elements.csrfmiddlewaretoken.value = token;
  request.addEventListener("loadend", () => send(request.stores));
}

// A browser will not read a file that was saved again after it was chosen.
async function explainFailure(request) {
  const isReadable = await file.files[0].slice(0, 1).arrayBuffer().then(Boolean, () => false);
  if (isReadable) return showAnswer(request);
  file.value = "";
  showTrouble("The file has changed or moved since you chose it, so nothing was sent. Choose it again.");
}

function send(store) {
  if (sending?.stores) return;
  sending?.abort();
  if (file.files[0].size > file.dataset.mostBytes) return showTrouble(file.dataset.tooLarge);
  const request = (sending = Object.assign(new XMLHttpRequest(), { stores: store }));
  const name = crypto.getRandomValues(new Uint32Array(3)).join("-");
  const fields = new FormData(form);
  fields.set("progress", name);
  if (store) fields.set("store", "1");
  request.upload.onprogress = ({ loaded, total }) => showProgress("Sending", loaded, total);
  request.upload.onload = () => follow(request, name);
  request.onload = () => showAnswer(request);
  request.onerror = () => explainFailure(request);
  request.onloadend = () => (sending = undefined);
  request.open("POST", location.href);
  request.responseType = "document";
  byId("outcome").replaceChildren();
  showProgress("Sending");
  request.send(fields);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.submitter?.name === "store");
});
form.addEventListener("change", ({ target }) => {
  if (["file", "encoding"].includes(target.name) && file.files.length) send(false);
});
addEventListener("beforeunload", (event) => sending?.stores && event.preventDefault());
