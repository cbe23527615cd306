// The list of findings, and the buttons that narrow it to one kind.

const FIRST_FINDINGS = 25;
const FIRST_DETAILS = 10;
const OPEN_UP_TO = 3;
let chosenKind = 0;

function showFindings(found) {
  const matches = matchingFindings(found);
  showKinds(matches, () => showFindings(found));
  const shown = matches.filter(({ finding }) => !chosenKind || finding.kind === chosenKind);
  const list = byId("finding-list");
  list.replaceChildren();
  const isOpen = found.all !== 0 && shown.length <= OPEN_UP_TO;
  fillList(list, shown, (match) => findingRow(match, isOpen), FIRST_FINDINGS);
  if (!shown.length) {
    list.append(element("li", "empty", findings.length ? "No finding matches." : "None."));
  }
  byId("finding-count").textContent = countOf(shown.length, findings.length);
}

function matchingFindings({ bits, all }) {
  const matches = [];
  for (const finding of findings) {
    const { kind, target, reason, note, suggestion } = finding;
    const own = bits[kind] | bits[target] | bits[reason] | bits[note] | bits[suggestion];
    const details = own === all ? finding.details : finding.details.filter(
      ({ source, text, change }) => (own | bits[source] | bits[text] | bits[change]) === all,
    );
    if (details.length || (own | bits[finding.change]) === all) matches.push({ finding, details });
  }
  return matches;
}

const kindButtons = new Map();

function showKinds(matches, showAgain) {
  const counts = new Map();
  for (const { finding } of matches) counts.set(finding.kind, (counts.get(finding.kind) ?? 0) + 1);
  for (const { finding: { kind, tone } } of matches) {
    if (!kindButtons.has(kind)) {
      kindButtons.set(kind, byId("kinds").appendChild(element("button", `badge ${texts[tone]}`)));
    }
  }
  for (const [kind, button] of kindButtons) {
    button.textContent = `${texts[kind]} ${number(counts.get(kind) ?? 0)}`;
    button.setAttribute("aria-pressed", kind === chosenKind);
    button.onclick = () => {
      chosenKind = kind === chosenKind ? 0 : kind;
      showAgain();
    };
  }
}

function findingRow({ finding, details }, isOpen) {
  const narrowed = details.length < finding.details.length && `${number(details.length)} of `;
  const line = [
    labelled(`badge ${texts[finding.tone]}`, texts[finding.kind]),
    element(
      "span",
      "what",
      link(texts[finding.target]),
      changeMark(finding.change),
      labelled("faint", texts[finding.reason]),
      finding.suggestion && element("span", "advice", "use ", link(texts[finding.suggestion])),
    ),
    element("span", "note", narrowed, texts[finding.note]),
  ];
  const makeDetails = () => fillList(element("ul", "details"), details, detailRow, FIRST_DETAILS);
  const row = details.length ? expandable(line, makeDetails, isOpen) : element("div", "line", ...line);
  return element("li", "finding", row);
}

function detailRow({ source, position, text, change, marks }) {
  return element(
    "li",
    source ? "" : "listing",
    link(texts[source]),
    labelled("position", texts[position]),
    changeMark(change),
    text && element(source ? "q" : "code", "", ...highlighted(texts[text], marks)),
  );
}

function changeMark(change) {
  return labelled(`tag ${texts[change]}`, texts[change]);
}

function highlighted(text, marks) {
  const characters = [...text]; // Python counted code points.
  return [0, ...marks].map((start, index) => {
    const piece = characters.slice(start, marks[index]).join("");
    return index % 2 ? element("mark", "", piece) : piece;
  });
}
