// Building the page. Text from outside only ever reaches it as textContent.

export const $ = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function fill(element, attributes, children) {
  element.append(...children);
  return set(element, attributes ?? {});
}

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** Sets text only when it changed, so that it stays selectable while the page refreshes. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Keeps one child of `parent` for each item, by its `id`, so focus and drags survive a refresh. */
export function sync(parent, items, create, update) {
  const old = new Map([...parent.children].map((child) => [child.dataset.id, child]));
  const children = items.map((item) => {
    const child = old.get(item.id) ?? set(create(item), { "data-id": item.id });
    old.delete(item.id);
    update(child, item);
    return child;
  });
  for (const child of old.values()) child.remove();
  children.forEach((child, index) => {
    const there = parent.children[index];
    if (there !== child) parent.insertBefore(child, there ?? null);
  });
}

/** A list of {id, title, detail}, each with a button that calls `action` with its id. */
export function showList(list, items, label, action) {
  const create = ({ id }) => {
    const button = html("button", { class: "quiet", "aria-label": `${label} ${id}` }, label);
    button.onclick = () => action(id);
    return html("li", {}, html("b"), html("span"), button);
  };
  sync(list, items, create, (row, item) => {
    write(row.children[0], item.title);
    write(row.children[1], item.detail);
    row.classList.toggle("stale", Boolean(item.stale));
  });
}

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const minutes = (seconds) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
