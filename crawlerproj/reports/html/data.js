// Unpacks what payload.py wrote. A field that holds text is an index into `texts`; 0 is empty.

const packed = JSON.parse(document.getElementById("data").textContent);
const { texts, home } = packed;

const findings = packed.findings.map(
  ([kind, tone, target, reason, note, suggestion, change, details]) => ({
    kind, tone, target, reason, note, suggestion, change,
    details: details.map(
      ([source, position, text, change, ...marks]) => ({ source, position, text, change, marks }),
    ),
  }),
);

// A parent comes before its children.
const nodes = packed.nodes.map(([parent, url, finalUrl, side, outcome, reason, detail]) => ({
  parent, url, finalUrl, side, outcome, reason, detail,
}));

const MOST_WORDS = 30; // One bit each.
let lowerTexts;

// A record matches when the bits of its texts, taken together, equal `all`.
function search(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean).slice(0, MOST_WORDS);
  const bits = new Int32Array(texts.length);
  words.forEach((word, place) => {
    lowerTexts ??= texts.map((text) => text.toLowerCase());
    for (let index = 0; index < bits.length; index++) {
      if (lowerTexts[index].includes(word)) bits[index] |= 1 << place;
    }
  });
  return { bits, all: (1 << words.length) - 1 };
}
