// audit's table of pages, and the links of the chosen one.

const { columns, pages } = packed;
const FIRST_PAGES = 15;
const HIDDEN_COLUMNS = ["description", "h1", "lang", "canonical", "type"];
const shownColumns = columns.flatMap((name, index) => (HIDDEN_COLUMNS.includes(name) ? [] : [index]));
const table = { column: -1, direction: 1, length: FIRST_PAGES };

function pageButton(page) {
  const button = element("button", "url", link(page[0]).textContent);
  button.addEventListener("click", () => showLinks(page));
  return button;
}

function showLinks(page) {
  const side = (title, links, total) => element(
    "div",
    "",
    element("h3", "", `${title}: ${countOf(links.length, Math.max(links.length, page[columns.indexOf(total)]))}`),
    fillList(element("ul"), links, (each) => element("li", "", pages[each] ? pageButton(pages[each]) : link(each)), FIRST_PAGES),
  );
  const facts = columns.flatMap((name, index) => (
    index && page[index] ? element("li", "", element("b", "", name), labelled("", String(page[index]))) : []
  ));
  const sides = [side("Links in", page.at(-2), "links_in"), side("Links out", page.at(-1), "links_out")];
  byId("page-links").replaceChildren(
    element("h2", "", link(page[0])), element("ul", "causes", ...facts), element("div", "columns", ...sides),
  );
  byId("page-links").focus();
}

function showPages() {
  const words = byId("page-filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matching = pages.filter((page) => {
    const text = words.length && readable(page.slice(0, -2).join(" ")).toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const { column, direction, length } = table;
  if (column >= 0) {
    const key = (page) => page[column] ?? "";
    matching.sort((a, b) => direction * ((key(a) !== "") - (key(b) !== "") || (key(a) > key(b)) - (key(a) < key(b))));
  }
  const cell = (page, index) => (typeof page[index] === "number"
    ? element("td", "figure", columns[index] === "indexable" ? ["no", "yes"][page[index]] : number(page[index]))
    : element("td", "text", index ? page[index] : pageButton(page)));
  const rows = matching.slice(0, length).map((page) => element("tr", "", ...shownColumns.map((index) => cell(page, index))));
  byId("page-rows").replaceChildren(...rows);
  byId("page-count").textContent = countOf(matching.length, pages.length);
  byId("more-pages").hidden = matching.length <= length;
}

for (const column of shownColumns) {
  const head = byId("page-head").appendChild(element("th", "", element("button", "", columns[column])));
  head.addEventListener("click", () => {
    Object.assign(table, { column, direction: table.column === column ? -table.direction : 1 });
    for (const each of head.parentNode.children) each.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", table.direction > 0 ? "ascending" : "descending");
    showPages();
  });
}
byId("page-filter").addEventListener("input", showPages);
byId("more-pages").addEventListener("click", () => ((table.length += MORE_AT_A_TIME), showPages()));
byId("pages").hidden = false;
showPages();
