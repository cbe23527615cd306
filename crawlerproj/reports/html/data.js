// Unpacks the JSON that page.py wrote. A field that holds text is an index into `texts`; 0 is empty.

const packed = JSON.parse(document.getElementById("data").textContent);
const { texts, home, meanings } = packed;

const findings = packed.findings.map(
  ([kind, tone, target, reason, note, suggestion, change, place, details]) => ({
    kind, tone, target, reason, note, suggestion, change, place,
    details: details.map(
      ([source, position, text, change, suggestion, ...marks]) => ({ source, position, text, change, suggestion, marks }),
    ),
  }),
);

// A parent comes before its children.
const nodes = packed.nodes.map(([parent, url, finalUrl, side, outcome, reason, detail]) => ({
  parent, url, finalUrl, side, outcome, reason, detail,
}));

// Decodes percent-encoded letters of other scripts. Invisible characters stay encoded.
function readable(url) {
  return url.replace(/(?:%[89a-f][0-9a-f])+/gi, (escapes) => {
    try {
      const letters = decodeURIComponent(escapes);
      return /[\p{C}\p{Z}]/u.test(letters) ? escapes : letters;
    } catch {
      return escapes;
    }
  });
}
