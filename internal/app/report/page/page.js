const articles = [...document.querySelectorAll("#plant article")];

// The address names the plant that is shown, so that a link, Back and a reload all agree with the list.
function addressed() {
  try {
    return articles.findIndex(article => "#" + article.id == decodeURIComponent(location.hash));
  } catch {
    return -1;
  }
}

function follow({ scroll }) {
  choose(Math.max(addressed(), 0));
  if (scroll && addressed() >= 0) document.getElementById("plant").scrollIntoView();
}

function choose(index) {
  for (const section of document.querySelectorAll("section")) {
    section.querySelectorAll("article").forEach((article, i) => article.hidden = i != index);
  }
  const choice = document.getElementById("choice");
  if (choice) choice.selectedIndex = index;
  drawShown();
  markWideTables();
}

function markWideTables() {
  for (const holder of document.querySelectorAll("article:not([hidden]) .scroll, section > .scroll")) {
    holder.classList.toggle("overflowing", holder.scrollWidth > holder.clientWidth + 1);
  }
}

// sortKey is a number where the cell has one, and else its text.
function sortKey(cell) {
  const badge = cell.querySelector(".badge"), text = cell.textContent.trim();
  if (cell.cellIndex == 0) return text;
  if (badge) return ["good", "not_checked", "take_care", "not_good"].indexOf(badge.classList[1]);
  if (text == "diverged") return Infinity;
  if (text == "-") return -Infinity;
  const number = parseFloat(text.replace(/^[<>]/, ""));
  return Number.isNaN(number) ? text : number;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0], first = heading.cellIndex == 0 ? "ascending" : "descending";
  const order = heading.ariaSort == first ? (first == "ascending" ? "descending" : "ascending") : first;
  for (const other of heading.parentElement.cells) other.ariaSort = other == heading ? order : null;
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) => typeof a != typeof b ? (typeof a == "string" ? 1 : -1) : typeof a == "string" ? collator.compare(a, b) : (a > b) - (a < b);
  const rows = [...body.rows].map(row => ({ row, key: sortKey(row.cells[heading.cellIndex]) }));
  rows.sort((a, b) => order == "ascending" ? compare(a.key, b.key) : compare(b.key, a.key));
  body.append(...rows.map(({ row }) => row));
}

document.body.classList.add("scripted");
document.addEventListener("click", event => {
  if (event.target.matches("th button")) sortBy(event.target.parentElement);
  if (event.target.matches("nav a")) {
    // Moving to a section keeps the plant in the address.
    event.preventDefault();
    document.querySelector(event.target.hash).scrollIntoView();
  }
});
document.getElementById("choice")?.addEventListener("change", ({ target }) => {
  history.pushState(null, "", "#plant=" + encodeURIComponent(articles[target.selectedIndex].id.replace("plant=", "")));
  follow({ scroll: false });
});
addEventListener("hashchange", () => follow({ scroll: true }));
addEventListener("pageshow", () => follow({ scroll: false }));

let printing = false, drawnWidth = innerWidth;
document.addEventListener("toggle", () => drawShown({ printing }), true);
addEventListener("beforeprint", () => drawShown({ again: true, printing: printing = true }));
addEventListener("afterprint", () => drawShown({ again: true, printing: printing = false }));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawShown({ again: true, printing }));
addEventListener("resize", () => {
  if (!printing && drawnWidth != innerWidth) drawShown({ again: true });
  drawnWidth = innerWidth;
  markWideTables();
});
follow({ scroll: true });
