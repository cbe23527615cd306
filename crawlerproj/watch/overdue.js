// A watch that no longer runs cannot rewrite this page, so the page itself looks at the clock.
const late = [...document.querySelectorAll("[data-due]")].filter((card) => Date.parse(card.dataset.due) < Date.now());
for (const card of late) card.querySelector(".overdue").hidden = false;
if (late.length) {
  document.querySelector("main").prepend(...late);
  document.querySelector("header").className = "card bad";
  document.querySelector("h1").textContent = `${late.length} overdue`;
}
