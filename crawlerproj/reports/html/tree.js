// The crawl tree. Nothing recurses over the data, because a crawler trap can be 100,000 levels deep.

const FIRST_CHILDREN = 50;
const MOST_ROWS_OPENED = 300;
const LEVELS_BEFORE_SHORTCUTS = 6;
const MOST_LEVELS_OPENED = 20;
const LEVELS_INDENTED = 6;
const SMALL_TREE = 20;
let shownNodes = [];

const hasFailed = (node) => texts[node.outcome] === "failed";

function showTree({ bits, labels, all }) {
  byId("tree").hidden = Object.keys(CHOICES).some((key) => key !== "reason" && view[key]); // They pick findings.
  const onlyFailures = (byId("only-failures").checked = Boolean(view.failures));
  const kept = prune((node) => {
    const { url, finalUrl, side, outcome, reason, detail } = node;
    const own = bits[url] | bits[finalUrl] | labels[side] | labels[outcome] | labels[reason] | bits[detail];
    const isChosen = !view.reason || texts[reason] === view.reason;
    return own === all && isChosen && (!onlyFailures || hasFailed(node));
  });
  shownNodes = nodes.filter((_, index) => kept.matches[index]);
  const opensFully = all !== 0 || view.reason || onlyFailures || nodes.length <= SMALL_TREE;
  let rowsToOpen = MOST_ROWS_OPENED;

  function row(wanted, level) {
    let index = wanted;
    let skipped = 0;
    while (level >= LEVELS_BEFORE_SHORTCUTS && kept.isMereLink(index)) {
      [index] = kept.children(index);
      skipped++;
    }
    rowsToOpen--;
    const line = nodeLine(nodes[index], kept.below[index], kept.failedBelow[index], skipped);
    if (level > LEVELS_INDENTED) line[0].dataset.level = level;
    const className = `node ${texts[nodes[index].side]}${kept.matches[index] ? "" : " on-the-way"}`;
    if (!kept.below[index]) return element("li", className, element("div", "line", ...line));
    const children = () => fillList(
      element("ul", level < LEVELS_INDENTED ? "" : "deep"), kept.children(index), (child) => row(child, level + 1), FIRST_CHILDREN,
    );
    const leadsOn = level < (kept.matches[index] ? LEVELS_BEFORE_SHORTCUTS : MOST_LEVELS_OPENED);
    const isOpen = rowsToOpen > 0 && (opensFully ? leadsOn : level === 0);
    return element("li", className, expandable(line, children, isOpen));
  }

  const list = byId("node-list");
  list.replaceChildren();
  fillList(list, kept.children(-1), (root) => row(root, 0), FIRST_CHILDREN);
  if (!shownNodes.length) list.append(element("li", "empty", "No URL matches."));
  byId("node-count").textContent = countOf(shownNodes.length, nodes.length);
}

// Keeps the nodes that match and those on the way to them.
function prune(isMatch) {
  const column = () => new Int32Array(nodes.length);
  const [matches, below, failedBelow, nextSibling] = [column(), column(), column(), column()];
  const firstChild = new Int32Array(nodes.length + 1).fill(-1); // Shifted by one, for the roots.
  for (let index = nodes.length - 1; index >= 0; index--) {
    const node = nodes[index];
    matches[index] = Number(isMatch(node));
    if (!matches[index] && !below[index]) continue;
    nextSibling[index] = firstChild[node.parent + 1];
    firstChild[node.parent + 1] = index;
    if (node.parent < 0) continue;
    below[node.parent] += below[index] + matches[index];
    failedBelow[node.parent] += failedBelow[index] + (matches[index] && hasFailed(node));
  }

  function children(parent) {
    const found = [];
    for (let child = firstChild[parent + 1]; child >= 0; child = nextSibling[child]) found.push(child);
    return found;
  }

  const isMereLink = (index) => !matches[index] && nextSibling[firstChild[index + 1]] < 0;
  return { matches, below, failedBelow, children, isMereLink };
}

function nodeLine(node, below, failedBelow, skipped) {
  const what = element(
    "span",
    "what",
    skipped && labelled("faint", `… ${number(skipped)} more down:`),
    link(texts[node.url]),
    node.finalUrl && element("span", "faint", "→ ", link(texts[node.finalUrl])),
    texts[node.side] === "remote" && labelled("tag", "remote"),
    node.reason && (hasFailed(node)
      ? labelled("badge bad", texts[node.reason])
      : labelled("faint", `skipped: ${texts[node.reason]}`)),
    labelled("faint", texts[node.detail]),
  );
  const failures = failedBelow && labelled("failures", `${number(failedBelow)} failed `);
  return [what, below && element("span", "note", failures, `${number(below)} below`)];
}
