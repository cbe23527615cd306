// The list of findings, by target or by page, and the buttons that narrow it to one kind.

const FIRST_FINDINGS = 25;
const FIRST_DETAILS = 10;
const OPEN_UP_TO = 3;
const MOST_LINES_OPENED = 3000;
const hasPages = "pages" in packed || findings.some(({ details }) => details[0]?.source);
let shownMatches = [];
let linesToOpen = 0;

function showFindings(found, isForPrint) {
  const matches = matchingFindings(found);
  showKinds(matches);
  shownMatches = matches.filter(({ finding }) => !view.kind || texts[finding.kind] === view.kind);
  const isByPage = hasPages && Boolean(view.by || view.page);
  const entries = isByPage ? byPage(shownMatches) : shownMatches;
  const opensAll = isForPrint || Boolean(view.open || view.page);
  const isOpen = opensAll || (found.all !== 0 && entries.length <= OPEN_UP_TO);
  linesToOpen = opensAll ? MOST_LINES_OPENED : 0;
  const list = byId("finding-list");
  list.replaceChildren();
  const makeRow = (entry) => (isByPage ? pageRow : findingRow)(entry, isOpen);
  fillList(list, entries, makeRow, opensAll ? MORE_AT_A_TIME : FIRST_FINDINGS);
  if (!entries.length) {
    list.append(element("li", "empty", findings.length ? "No finding matches." : "None."));
  }
  byId("finding-count").textContent = countOf(shownMatches.length, findings.length);
  byId("by-target").setAttribute("aria-pressed", !isByPage);
  byId("by-page").setAttribute("aria-pressed", isByPage);
  byId("expand").setAttribute("aria-pressed", Boolean(view.open));
}

function matchingFindings({ bits, labels, all }) {
  const isChosen = (key, index) => !view[key] || texts[index] === view[key];
  const matches = [];
  for (const finding of findings) {
    const { kind, target, reason, note, suggestion } = finding;
    if (!isChosen("reason", reason) || !texts[target].startsWith(view.under)) continue;
    const own = labels[kind] | bits[target] | labels[reason] | bits[note] | bits[suggestion];
    const details = finding.details.filter(({ source, position, text, change }) => (
      (own | bits[source] | bits[position] | bits[text] | labels[change]) === all
      && isChosen("page", source) && isChosen("change", change)
    ));
    const matchesAlone = !finding.details.length && (own | labels[finding.change]) === all
      && isChosen("page", target) && isChosen("change", finding.change);
    if (details.length || matchesAlone) matches.push({ finding, details });
  }
  return matches;
}

// The pages with the most to fix come first. A finding without links is listed under its target.
function byPage(matches) {
  const pages = new Map();
  for (const { finding, details } of matches) {
    for (const detail of details.length ? details : [{ source: finding.target, change: finding.change }]) {
      if (!pages.has(detail.source)) pages.set(detail.source, { source: detail.source, lines: [], bad: 0 });
      const page = pages.get(detail.source);
      page.lines.push({ finding, detail });
      page.bad += texts[finding.tone] === "bad" && texts[detail.change] !== "known";
    }
  }
  return [...pages.values()].sort((a, b) => b.bad - a.bad || b.lines.length - a.lines.length);
}

const kindButtons = new Map();

function showKinds(matches) {
  const counts = new Map();
  for (const { finding: { kind, tone } } of matches) {
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    if (!kindButtons.has(kind)) {
      kindButtons.set(kind, byId("kinds").appendChild(element("button", `badge ${texts[tone]}`)));
    }
  }
  for (const [kind, button] of kindButtons) {
    button.textContent = `${texts[kind]} ${number(counts.get(kind) ?? 0)}`;
    button.setAttribute("aria-pressed", texts[kind] === view.kind);
    button.onclick = () => choose({ kind: texts[kind] === view.kind ? "" : texts[kind] });
  }
}

function detailList(items, makeRow) {
  const size = Math.max(FIRST_DETAILS, Math.min(items.length, linesToOpen));
  linesToOpen -= Math.min(items.length, size);
  return fillList(element("ul", "details"), items, makeRow, size);
}

function aboutTarget(finding, change) {
  return [
    link(texts[finding.target]),
    changeMark(change),
    chooser("term", texts[finding.reason], "reason"),
    finding.suggestion && element("span", "advice", "use ", link(texts[finding.suggestion])),
  ];
}

const kindBadge = ({ kind, tone }) => chooser(`badge ${texts[tone]}`, texts[kind], "kind");

function findingRow({ finding, details }, isOpen) {
  const narrowed = details.length < finding.details.length && `${number(details.length)} of `;
  const line = [
    kindBadge(finding),
    element("span", "what", ...aboutTarget(finding, finding.change)),
    element("span", "note", narrowed, texts[finding.note]),
  ];
  const makeDetails = () => detailList(details, detailRow);
  const row = details.length ? expandable(line, makeDetails, isOpen) : element("div", "line", ...line);
  return element("li", "finding", row);
}

function detailRow({ source, position, text, change, marks }) {
  return element(
    "li",
    source ? "" : "listing",
    source && pageName(texts[source]),
    labelled("position", texts[position]),
    changeMark(change),
    text && element(source ? "q" : "code", "", ...highlighted(texts[text], marks)),
  );
}

function pageRow({ source, lines, bad }, isOpen) {
  const total = `${number(lines.length)} ${lines.length === 1 ? "finding" : "findings"}`;
  const line = [
    element("span", "what", pageName(texts[source])),
    element("span", "note", bad && labelled("failures", `${number(bad)} to mend `), total),
  ];
  const place = ({ detail }) => (texts[detail.position ?? 0].match(/\d+/g) ?? []).reduce((sum, n) => sum * 1e7 + Number(n), 0);
  const makeLines = () => detailList(lines.sort((a, b) => place(a) - place(b)), ({ finding, detail }) => element(
    "li",
    "",
    labelled("position", texts[detail.position]),
    kindBadge(finding),
    ...aboutTarget(finding, detail.change),
    detail.text && element("q", "", texts[detail.text]),
  ));
  return element("li", "finding page", expandable(line, makeLines, isOpen));
}

// A click narrows the report to the page. The arrow beside it opens the page itself.
function pageName(url) {
  const name = link(url);
  const button = chooser("url", name.textContent, "page", url);
  if (!name.href) return button;
  name.replaceChildren();
  name.setAttribute("aria-label", "Open this page");
  return element("span", "", button, Object.assign(name, { className: "out" }));
}

function changeMark(change) {
  return chooser(`tag ${texts[change]}`, texts[change], "change");
}

function highlighted(text, marks) {
  const characters = [...text]; // Python counted code points.
  return [0, ...marks].map((start, index) => {
    const piece = characters.slice(start, marks[index]).join("");
    return index % 2 ? element("mark", "", piece) : piece;
  });
}
