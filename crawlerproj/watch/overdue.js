// A watch that no longer runs cannot rewrite this page, so the page itself looks at the clock.
const late = [...document.querySelectorAll("[data-due]")].filter((card) => Date.parse(card.dataset.due) < Date.now());
for (const card of late) {
  card.querySelector(".overdue").hidden = false;
  card.className = "card job bad";
}
if (late.length) {
  const [count, all] = [".job.bad, .job.warn", ".job"].map((each) => document.querySelectorAll(each).length);
  const headline = `${count} of ${all} ${count > 1 ? "need" : "needs"} attention`;
  document.querySelector("main").prepend(...late);
  document.querySelector("header").className = "card bad";
  document.querySelector("h1").textContent = headline;
  document.title = `${headline} · crawlerproj watch`;
}
// A tab that stays open must show the later nights too, but a reader is not interrupted.
let timer;
(onscroll = onclick = () => { clearTimeout(timer); timer = setTimeout(() => location.reload(), 300_000); })();
