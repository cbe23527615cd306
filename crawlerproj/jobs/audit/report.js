// audit's table of pages, and the links of the chosen one.

const { columns, pages } = packed;
const FIRST_PAGES = 15;
const FIRST_COLUMNS = ["url", "status", "title", "problems"];
const HIDDEN_COLUMNS = ["description", "h1", "lang", "canonical", "type", "redirects to"];
const valueOf = (page, name) => page[columns.indexOf(name)] ?? "";
const shownColumns = [...new Set([...FIRST_COLUMNS, ...columns])]
  .filter((name) => !HIDDEN_COLUMNS.includes(name) && pages.some((page) => valueOf(page, name) !== ""));
const isFigure = new Set(columns.filter((name) => pages.some((page) => typeof valueOf(page, name) === "number")));
const linkBox = byId("findings").appendChild(Object.assign(element("div"), { id: "page-links" }));
let table = {};

function textOf(page, name, format = String) {
  const value = valueOf(page, name);
  return name === "indexable" ? ["no", "yes"][value] : typeof value === "number" ? format(value) : value;
}

function showLinks() {
  const page = view.page && pages.find(([url]) => url === view.page);
  if ((linkBox.hidden = !page)) return;
  const urlOf = (each) => pages[each]?.[0] ?? each;
  const [sources, targets] = page.slice(-2);
  const side = (title, links, total) => element(
    "div",
    "",
    element("h3", "", `${title}: ${countOf(links.length, Math.max(links.length, valueOf(page, total)))}`),
    fillList(element("ul"), links, (each) => element("li", "", (pages[each] ? pageName : link)(urlOf(each))), FIRST_PAGES),
  );
  const facts = columns.slice(1).filter((name) => textOf(page, name) && !name.startsWith("links_"))
    .map((name) => element("li", "", element("b", "", name), labelled("", readable(textOf(page, name, number)))));
  const rows = [["source", "target"], ...sources.map((each) => [urlOf(each), page[0]]), ...targets.map((each) => [page[0], urlOf(each)])];
  linkBox.replaceChildren(
    element("div", "heading", element("h2", "", link(page[0])), saveButtons("links", () => rows)),
    element("div", "columns", element("div", "", element("ul", "causes", ...facts)), side("Links in", sources, "links_in"), side("Links out", targets, "links_out")),
  );
}

// Empty cells come last, so an unsorted table has its pages, which have words, before its files.
function chosenPages() {
  const words = view.find.toLowerCase().match(/\S+/g) ?? [];
  const matching = pages.filter((page) => {
    const text = words.length && `${page[0]} ${readable(page.slice(0, -2).join(" "))}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const key = (page) => valueOf(page, view.sort.replace(/^-/, "") || "words");
  const direction = view.sort.startsWith("-") ? -1 : Number(Boolean(view.sort));
  return matching.sort((a, b) => (key(a) === "") - (key(b) === "") || direction * ((key(a) > key(b)) - (key(a) < key(b))));
}

function showPages(length = FIRST_PAGES) {
  table = { find: view.find, sort: view.sort, rows: chosenPages() };
  const cell = (page, name) => (name === "url"
    ? element("td", "page-url", pageName(page[0]))
    : element("td", isFigure.has(name) ? "figure" : FIRST_COLUMNS.includes(name) ? name : "", textOf(page, name, number)));
  const rows = table.rows.slice(0, length).map((page) => element("tr", "", ...shownColumns.map((name) => cell(page, name))));
  byId("page-rows").replaceChildren(...rows);
  byId("page-count").textContent = countOf(table.rows.length, pages.length);
  if (byId("page-filter").value !== view.find) byId("page-filter").value = view.find;
  Object.assign(byId("more-pages"), { hidden: table.rows.length <= length, onclick: () => showPages(length + MORE_AT_A_TIME) });
  for (const head of byId("page-head").children) {
    head.ariaSort = { [head.textContent]: "ascending", [`-${head.textContent}`]: "descending" }[view.sort] ?? null;
  }
}

for (const name of shownColumns) {
  const sorter = button("", name, () => choose({ sort: view.sort === name ? `-${name}` : name }, byId("pages")));
  byId("page-head").append(element("th", isFigure.has(name) && "figure", sorter));
}
const pageTable = () => [shownColumns, ...table.rows.map((page) => shownColumns.map((name) => textOf(page, name)))];
byId("page-filter").after(saveButtons("pages", pageTable, "pages-", () => (view.find ? [["find", `filter “${view.find}”`]] : [])));
byId("page-filter").oninput = ({ target }) => choose({ find: target.value }, byId("pages"));
byId("pages").hidden = false;
moreToShow.push(showLinks, () => (table.find === view.find && table.sort === view.sort) || showPages());
