// Makes an element match a fresh copy by changing only what differs. Nodes that stay keep their
// focus, selection, scroll position, typed text, open card and running animation.

import { steadied } from "./steady.js";

// The reader sets these, by opening a <details> or a card.
const READERS_OWN = new Set(["open", "style"]);

export function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
  } else {
    morphAttributes(node, fresh);
    morphChildren(node, fresh);
  }
}

function morphAttributes(element, fresh) {
  for (const name of element.getAttributeNames()) {
    if (!READERS_OWN.has(name) && !fresh.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (!READERS_OWN.has(name) && element.getAttribute(name) !== value) {
      element.setAttribute(name, value);
    }
  }
}

// Children pair up by id, and those without one by kind, in order.
function keyOf(node) {
  return `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
}

function morphChildren(parent, fresh) {
  const spare = new Map();
  for (const child of parent.childNodes) {
    const key = keyOf(child);
    if (!spare.has(key)) spare.set(key, []);
    spare.get(key).push(child);
  }
  const paired = [...fresh.childNodes].map((child) => {
    const kept = spare.get(keyOf(child))?.shift();
    if (kept) morph(kept, child);
    return kept ?? document.importNode(child, true);
  });
  const wanted = steadied(parent, paired);
  for (const child of [...spare.values()].flat()) if (!wanted.includes(child)) child.remove();
  arrange(parent, wanted);
}

// Moving a node can reset it, so the others move around the one that the reader is using.
function arrange(parent, wanted) {
  let place = parent.firstChild;
  for (const child of wanted) {
    if (child === place || (child.parentNode === parent && isInUse(child, parent))) {
      place = child.nextSibling;
    } else if (child.parentNode === parent && parent.moveBefore) {
      parent.moveBefore(child, place);
    } else {
      parent.insertBefore(child, place);
    }
  }
}

function isInUse(child, parent) {
  const inUse = parent.querySelector(":popover-open") ?? parent.querySelector(":focus");
  return child.contains(inUse ?? getSelection().anchorNode);
}
