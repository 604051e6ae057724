// Typed text outlasts the sign-in, the workspace and the work that its page was drawn for.

const byId = (id) => document.getElementById(id);
const { member } = byId("main").dataset;
const typedIn = new Set();
let warnedOf;

document.addEventListener("input", ({ target }) => {
  const isText = target.matches("textarea, input:is([type=text], [type=url], :not([type]))");
  if (isText) typedIn.add(target);
});

export const hasTypedText = () =>
  [...typedIn].some((field) => field.checkVisibility() && field.value !== field.defaultValue);

// Says why the page is out of date and stays. With no reason, it is current again.
export function warn(reason) {
  if (reason === warnedOf) return;
  warnedOf = reason;
  byId("stays")?.remove();
  if (reason) byId("main").prepend(byId(`stays-${reason}`).content.cloneNode(true));
}

// The server hands back a form that has come from another person's or workspace's page.
document.addEventListener(
  "formdata",
  ({ target, formData }) => target.getAttribute("method") === "post" && formData.set("sent_as", member),
  true,
);

// HTMX would follow the server to the sign-in page.
document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (!event.detail.xhr.getResponseHeader("HX-Redirect") || !hasTypedText()) return;
  event.preventDefault();
  warn("signed-out");
  document.dispatchEvent(new Event("unsent:stayed"));
});
