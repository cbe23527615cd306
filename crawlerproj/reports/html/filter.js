// Connects the filter box to the findings and the tree, and draws both for the first time.

const filter = byId("filter");
const hasTree = nodes.length > 0;

function showAll() {
  const found = search(filter.value);
  showFindings(found);
  if (hasTree) showTree(found);
}

filter.addEventListener("input", showAll);

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  }
});

for (const term of document.querySelectorAll("[data-filter]")) {
  term.addEventListener("click", () => {
    filter.value = term.dataset.filter;
    chosenKind = 0;
    showAll();
    filter.focus();
  });
}

if (hasTree) {
  byId("tree").hidden = false;
  byId("only-failures").addEventListener("change", () => showTree(search(filter.value)));
}
byId("search").hidden = false;
showAll();
