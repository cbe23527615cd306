// Saves what a card shows as CSV or Markdown. A table is a list of rows, and the first one is its header.

const COLUMNS = ["kind", "target", "reason", "source", "position", "text", "suggestion", "change", "note"];

function findingTable(lines) {
  return [COLUMNS, ...lines.map(({ finding, detail }) => COLUMNS.map((name) => texts[detail[name] ?? finding[name] ?? 0]))];
}

function urlTable() {
  const row = (node) => [node.url, node.finalUrl, node.outcome, node.reason, node.detail, nodes[node.parent]?.url ?? 0];
  return [["url", "final_url", "outcome", "reason", "detail", "found_on"], ...shownNodes.map((node) => row(node).map((index) => texts[index]))];
}

function asCsv(table) {
  // A spreadsheet would run a cell that starts like a formula.
  const cell = (text) => `"${text.replace(/^(?=\s*[=+\-@]|\t)/, "'").replaceAll('"', '""')}"`;
  return `\ufeff${table.map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
}

function asMarkdown([header, ...rows], filters) {
  // Each cell is a code span. In a table, only a "|" needs escaping there.
  const code = (text) => {
    const fence = "`".repeat(1 + (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0));
    return text && `${fence} ${text} ${fence}`;
  };
  const lines = [header, header.map(() => "---"), ...rows.map((row) => row.map((text) => code(text).replaceAll("|", "\\|")))];
  const narrowed = filters.map(([, text]) => code(text.replace(/\s/g, " "))).join(", ");
  return (narrowed && `Narrowed to ${narrowed}\n\n`) + lines.map((row) => `| ${row.join(" | ")} |\n`).join("");
}

function save(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(element("a"), { href, download: name }).click();
}

function saveButtons(name, makeTable, idPrefix = `${name}-`, filters = describedView) {
  const csv = button("", "CSV", () => save(`${name}.csv`, "text/csv", asCsv(makeTable())));
  const markdown = button("", "Markdown", () => save(`${name}.md`, "text/markdown", asMarkdown(makeTable(), filters())));
  [csv.id, markdown.id] = [`${idPrefix}save-csv`, `${idPrefix}save-markdown`];
  return element("div", "tools", "Save as ", csv, " ", markdown);
}
