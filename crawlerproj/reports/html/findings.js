// The list of findings, by target or by page. A finding is one link or line, or a target that has none.

const FIRST_FINDINGS = 25;
const FIRST_DETAILS = 10;
const OPEN_UP_TO = 3;
const MOST_LINES_OPENED = 3000;
const hasPages = "pages" in packed || findings.some(({ details }) => details[0]?.source);
let shownLines = [];
let linesToOpen = 0;

const isToMend = (finding, change) => texts[finding.tone] === "bad" && texts[change] !== "known";
const sizeOf = (entries) => entries.reduce((sum, { details }) => sum + (details.length || 1), 0);
const linesOf = ({ finding, details }) => (details.length ? details : [{}]).map((detail) => ({ finding, detail }));

// Coverage also counts URLs that are no finding, such as those beyond a limit. Their reason lists them.
function otherUrls() {
  if (!view.reason) return [];
  const hasReason = ({ reason }) => texts[reason] === view.reason;
  const listed = new Set(findings.filter(hasReason).map(({ target }) => texts[target]));
  return nodes.filter((node) => hasReason(node) && !listed.has(texts[node.url])).map(({ outcome, url, reason, detail }) => (
    { kind: outcome, tone: outcome, target: url, reason, note: detail, details: [] }
  ));
}

function showFindings(found, isForPrint) {
  const candidates = findings.concat(otherUrls());
  const matches = matchingFindings(candidates, found);
  showKinds(matches);
  const shown = matches.filter(({ finding }) => !view.kind || texts[finding.kind] === view.kind);
  const isByPage = hasPages && Boolean(view.by || view.page);
  const entries = isByPage ? byPage(shown.flatMap(linesOf)) : shown;
  shownLines = entries.flatMap(isByPage ? ({ lines }) => lines : linesOf);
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
  byId("finding-count").textContent = countOf(shownLines.length, sizeOf(candidates));
  byId("entry-count").textContent = `· ${counted(entries.length, isByPage ? "page" : "target")}`;
  byId("by-target").setAttribute("aria-pressed", !isByPage);
  byId("by-page").setAttribute("aria-pressed", isByPage);
  byId("expand").setAttribute("aria-pressed", Boolean(view.open));
}

function matchingFindings(candidates, { bits, labels, all }) {
  const isChosen = (key, index) => !view[key] || texts[index] === view[key];
  const matches = [];
  for (const finding of candidates) {
    const { kind, target, reason, note, place } = finding;
    if (!isChosen("reason", reason) || !isChosen("under", place)) continue;
    const own = labels[kind] | bits[target] | labels[reason] | bits[note];
    const isMatch = ({ source, position, text, change, suggestion }) => (
      (own | bits[source] | bits[position] | bits[text] | labels[change] | bits[suggestion]) === all
      && isChosen("page", source || target) && isChosen("change", change) && (!view.only || isToMend(finding, change))
    );
    const details = finding.details.filter(isMatch);
    if (finding.details.length ? details.length : isMatch(finding)) matches.push({ finding, details });
  }
  return matches;
}

// The pages with the most to fix come first. A finding without links is listed under its target.
function byPage(lines) {
  const pages = new Map();
  const place = ({ detail }) => (texts[detail.position ?? 0].match(/\d+/g) ?? []).reduce((sum, n) => sum * 1e7 + Number(n), 0);
  for (const line of lines) {
    const url = texts[line.detail.source || line.finding.target];
    if (!pages.has(url)) pages.set(url, { url, lines: [], bad: 0 });
    pages.get(url).lines.push(Object.assign(line, { place: place(line) }));
    pages.get(url).bad += isToMend(line.finding, line.detail.change ?? line.finding.change);
  }
  for (const page of pages.values()) page.lines.sort((a, b) => a.place - b.place);
  return [...pages.values()].sort((a, b) => b.bad - a.bad || b.lines.length - a.lines.length);
}

const kindButtons = new Map();

function showKinds(matches) {
  const counts = new Map();
  for (const { finding: { kind, tone }, details } of matches) {
    counts.set(kind, (counts.get(kind) ?? 0) + (details.length || 1));
    if (!kindButtons.has(kind)) {
      kindButtons.set(kind, byId("kinds").appendChild(element("button", `badge ${texts[tone]}`)));
    }
  }
  for (const [kind, badge] of kindButtons) {
    badge.textContent = `${texts[kind]} ${number(counts.get(kind) ?? 0)}`;
    badge.hidden = !counts.has(kind) && texts[kind] !== view.kind;
    badge.setAttribute("aria-pressed", texts[kind] === view.kind);
    badge.onclick = () => choose({ kind: texts[kind] === view.kind ? "" : texts[kind] });
  }
}

function detailList(items, makeRow) {
  const size = Math.max(FIRST_DETAILS, Math.min(items.length, linesToOpen));
  linesToOpen -= Math.min(items.length, size);
  return fillList(element("ul", "details"), items, makeRow, size);
}

const advice = (suggestion) => suggestion && element("span", "advice", "use ", link(texts[suggestion]));

function aboutTarget(finding, { change, suggestion }, name) {
  return [name, changeMark(change), chooser("term", texts[finding.reason], "reason"), advice(suggestion)];
}

const kindBadge = ({ kind, tone }) => chooser(`badge ${texts[tone]}`, texts[kind], "kind");

function findingRow({ finding, details }, isOpen) {
  const narrowed = details.length < finding.details.length && `${number(details.length)} of `;
  // The line tells of the links that are shown, where they agree.
  const common = (key) => (details.length && details.every((each) => each[key] === details[0][key]) ? details[0] : finding)[key];
  const about = { change: common("change"), suggestion: common("suggestion") };
  const line = [
    kindBadge(finding),
    element("span", "what", ...aboutTarget(finding, about, ("pages" in packed ? pageName : link)(texts[finding.target]))),
    element("span", "note", narrowed, readable(texts[finding.note])),
  ];
  const makeDetails = () => detailList(details, (detail) => detailRow(detail, about.suggestion));
  const row = details.length ? expandable(line, makeDetails, isOpen) : element("div", "line", ...line);
  return element("li", "finding", row);
}

function detailRow({ source, position, text, change, suggestion, marks }, advised) {
  return element(
    "li",
    source ? "" : "listing",
    source && pageName(texts[source]),
    labelled("position", texts[position]),
    changeMark(change),
    quoted({ source, text, marks }),
    suggestion !== advised && advice(suggestion),
  );
}

const quoted = ({ source, text, marks }) => text && element(source ? "q" : "code", "", ...highlighted(texts[text], marks));

function pageRow({ url, lines, bad }, isOpen) {
  const line = [
    element("span", "what", pageName(url)),
    element("span", "note", bad && labelled("failures", `${number(bad)} to mend `), counted(lines.length, "finding")),
  ];
  const makeLines = () => detailList(lines, ({ finding, detail }) => element(
    "li",
    "",
    labelled("position", texts[detail.position]),
    kindBadge(finding),
    ...aboutTarget(finding, { ...finding, ...detail }, detail.source && link(texts[finding.target])),
    finding.details.length ? quoted(detail) : labelled("faint", readable(texts[finding.note])),
  ));
  return element("li", "finding page", expandable(line, makeLines, isOpen));
}

// A click narrows the report to the page. The arrow beside it opens the page itself.
function pageName(url) {
  const name = link(url);
  const narrower = chooser("url", name.textContent, "page", url);
  if (!name.href) return narrower;
  name.replaceChildren();
  name.setAttribute("aria-label", "Open this page");
  return element("span", "name", narrower, Object.assign(name, { className: "out" }));
}

const changeMark = (change) => chooser(`tag ${texts[change]}`, texts[change], "change");

function highlighted(text, marks) {
  const characters = [...text]; // Python counted code points.
  return [0, ...marks].map((start, index) => {
    const piece = characters.slice(start, marks[index]).join("");
    return index % 2 ? element("mark", "", piece) : piece;
  });
}
