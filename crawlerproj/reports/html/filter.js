// Connects the controls to the view, and draws the findings and the tree for the first time.

const filter = byId("filter");
const hasTree = nodes.length > 0;

function showAll(isForPrint = false) {
  const found = search(view.q);
  if (filter.value !== view.q) filter.value = view.q;
  showChoices();
  showFindings(found, isForPrint);
  if (hasTree) showTree(found);
}

const onClick = (id, changes) => byId(id).addEventListener("click", () => choose(changes()));

filter.addEventListener("input", () => choose({ q: filter.value }));
onClick("by-target", () => ({ by: "", page: "" }));
onClick("by-page", () => ({ by: "page" }));
onClick("expand", () => ({ open: view.open ? "" : "all" }));
addEventListener("hashchange", () => (readAddress(), showAll()));
addEventListener("beforeprint", () => showAll(true));
addEventListener("afterprint", () => showAll());

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  }
});

for (const button of document.querySelectorAll("[data-reason], [data-page], [data-kind]")) {
  button.addEventListener("click", () => chooseOnly({ ...button.dataset }));
}

if (hasTree) {
  byId("tree").hidden = false;
  onClick("only-failures", () => ({ failures: byId("only-failures").checked ? "only" : "" }));
}
byId("search").hidden = byId("tools").hidden = false;
byId("views").hidden = !hasPages;
readAddress();
showAll();
if (describedView().length) byId("findings").scrollIntoView();
