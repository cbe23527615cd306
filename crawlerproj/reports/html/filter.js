// Connects the controls to the view, and draws the findings and the tree for the first time.

const filter = byId("filter");

function showAll(isForPrint = false) {
  const found = search(view.q);
  if (filter.value !== view.q) filter.value = view.q;
  showChoices();
  showFindings(found, isForPrint);
  if (nodes.length) showTree(found);
  for (const show of moreToShow) show();
}

const onClick = (id, changes) => byId(id).addEventListener("click", () => choose(changes()));

filter.addEventListener("input", () => choose({ q: filter.value }));
onClick("by-target", () => ({ by: "", page: "" }));
onClick("by-page", () => ({ by: "page" }));
onClick("expand", () => ({ open: view.open ? "" : "all" }));
addEventListener("popstate", () => {
  readAddress();
  showAll();
  const wanted = focusAt.get(location.hash);
  (wanted?.isConnected ? wanted : byId("findings")).focus({ preventScroll: true });
});
addEventListener("beforeprint", () => showAll(true));
addEventListener("afterprint", () => showAll());

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target.type !== "search") {
    event.preventDefault();
    filter.focus();
  }
});

for (const name of document.querySelectorAll("#first .url")) name.textContent = readable(name.textContent);
for (const each of document.querySelectorAll("[data-reason], [data-page], [data-kind]")) {
  each.addEventListener("click", () => chooseOnly({ ...each.dataset }));
}

byId("tools").append(saveButtons("findings", () => findingTable(shownLines), ""));
if (nodes.length) {
  byId("only-failures").onchange = ({ target }) => choose({ failures: target.checked ? "only" : "" }, byId("tree"));
  byId("tree").firstElementChild.append(saveButtons("urls", urlTable));
}
byId("search").hidden = byId("tools").hidden = false;
byId("views").hidden = !hasPages;
readAddress();
showAll();
if (describedView().length) byId("findings").scrollIntoView();
