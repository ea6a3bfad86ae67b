// Opens every plant and zooms every chart, as a reader would. It gives "done", or what went wrong.
(async () => {
  const faults = [], frame = () => new Promise(requestAnimationFrame);
  addEventListener("error", ({ message }) => faults.push(message));
  const point = (target, type, share) => {
    const box = target.getBoundingClientRect();
    const at = { clientX: box.left + share * box.width, clientY: box.top + box.height / 2, movementX: 1 };
    target.dispatchEvent(new MouseEvent(type, { bubbles: true, ...at }));
  };
  const toured = new Set();
  for (const article of document.querySelectorAll("#plant article")) {
    await new Promise(done => {
      addEventListener("hashchange", done, { once: true });
      location.hash = article.id;
    });
    if (article.hidden) faults.push(article.id + " is not shown");
    for (const details of document.querySelectorAll("article:not([hidden]) details")) details.open = true;
    await frame();
    await frame();
    for (const figure of document.querySelectorAll("figure")) {
      if (!figure.checkVisibility() || toured.has(figure)) continue;
      toured.add(figure);
      const over = figure.querySelector(".u-over"), plot = plots.get(figure), name = `${article.id}: ${figure.innerText}`;
      if (!over) {
        faults.push(name + " is blank");
        continue;
      }
      if (!plot.cursor.drag.x) continue;
      const width = () => plot.scales.x.max - plot.scales.x.min, whole = width();
      for (const [type, share] of [["mouseenter", 0.3], ["mousemove", 0.3], ["mousedown", 0.3], ["mousemove", 0.6], ["mouseup", 0.6]]) {
        point(over, type, share);
      }
      await Promise.resolve();
      if (!(width() < whole)) faults.push(name + " does not zoom");
      point(over, "dblclick", 0.5);
    }
  }
  return faults.slice(0, 5).join("\n") || (toured.size > 20 ? "done" : "too few charts");
})()
