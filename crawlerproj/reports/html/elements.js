// Text from a crawl enters the page only through these functions, and only as text nodes.

const byId = (id) => document.getElementById(id);
const number = new Intl.NumberFormat("en").format;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

const labelled = (className, text) => text && element("span", className, text);

function link(url) {
  const isBelowHome = home && url.startsWith(`${home}/`) && url !== `${home}/`;
  const shown = readable(isBelowHome ? url.slice(home.length) : url);
  if (!/^https?:\/\//i.test(url) || url.includes("•••")) return labelled("url", shown);
  const anchor = element("a", "url", shown);
  return Object.assign(anchor, { href: url, target: "_blank", rel: "noopener noreferrer" });
}

function button(className, content, onclick, title = "") {
  return Object.assign(element("button", className, content), { onclick, title });
}

const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const countOf = (shown, total) => (shown === total ? number(total) : `${number(shown)} of ${number(total)}`);

// Its content is made when it is first opened, so a closed one costs a single line.
function expandable(line, makeContent, isOpen) {
  const box = element("details", "", element("summary", "line", ...line));
  const fill = () => box.children.length === 1 && box.append(makeContent());
  box.addEventListener("toggle", fill);
  if (isOpen) {
    fill();
    box.open = true;
  }
  return box;
}

const MORE_AT_A_TIME = 500;

function fillList(list, items, makeRow, size, start = 0) {
  const end = start + size;
  list.append(...items.slice(start, end).map((item) => makeRow(item)));
  if (end < items.length) {
    const more = button("", `Show more (${number(items.length - end)} left)`, () => {
      fillList(list, items, makeRow, MORE_AT_A_TIME, end);
      const first = last.nextElementSibling;
      last.remove();
      (first.querySelector("summary") ?? Object.assign(first, { tabIndex: -1 })).focus();
    });
    const last = list.appendChild(element("li", "more", more));
  }
  return list;
}
