// The reader's current filters. They are kept in the URL, so Back undoes one and a view can be shared.

const CHOICES = { page: "page", under: "place", kind: "kind", reason: "reason", change: "mark", only: "only" };
const VIEW_KEYS = ["q", "by", "open", "failures", "find", "sort", ...Object.keys(CHOICES)];
const view = {};
const focusAt = new Map(); // What had the focus when each address was left.
const moreToShow = []; // A spider's own script adds the functions that draw its parts.

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const key of VIEW_KEYS) view[key] = given.get(key) ?? "";
}

// All that is typed into one box is one step of the history.
function choose(changes, section = byId("findings")) {
  const given = new URLSearchParams(Object.entries(Object.assign(view, changes)).filter(([, value]) => value));
  const hadFocus = document.activeElement;
  const box = hadFocus.type === "search" ? hadFocus.id : null;
  const isSameStep = (box && history.state === box) || `${given}` === location.hash.slice(1);
  focusAt.set(location.hash, hadFocus);
  try {
    history[isSameStep ? "replaceState" : "pushState"](box, "", `#${given}`);
  } catch {
    // A sandboxed preview has no address to change.
  }
  showAll();
  // The button is in another card, or it is gone because its list was drawn again.
  if (!box && !section.contains(hadFocus)) section.focus({ preventScroll: true });
  const { top } = section.getBoundingClientRect();
  const barHeight = byId("search").offsetHeight;
  if (top < barHeight || top > innerHeight * 0.6) scrollBy(0, top - barHeight);
}

function chooseOnly(changes) {
  choose({ ...Object.fromEntries(VIEW_KEYS.map((key) => [key, ""])), ...changes });
}

function chooser(className, text, key, value = text) {
  return text && button(className, text, () => choose({ [key]: value }), `Show only this ${CHOICES[key]}`);
}

function describedView() {
  const parts = Object.keys(CHOICES).filter((key) => view[key]).map((key) => [key, `${CHOICES[key]} ${readable(view[key])}`]);
  return view.q ? [["q", `filter “${view.q}”`], ...parts] : parts;
}

function showChoices() {
  const chips = describedView().map(([key, text]) => button("chip", text, () => choose({ [key]: "" }), "Remove this filter"));
  byId("choices").replaceChildren(...(chips.length ? ["Narrowed to ", ...chips] : []));
}
