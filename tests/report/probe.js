// Appended to a page by toolchain_report.rs: visits each function as a reader would, and writes down what it sees.
(async () => {
  const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
  const errors = [];
  addEventListener("error", (event) => errors.push(event.message));
  const [visits, profiles] = [[], []];
  for (const link of [...document.querySelectorAll("#ranking a")].slice(0, 5)) {
    await new Promise((shown) => {
      addEventListener("hashchange", shown, { once: true });
      link.click();
    });
    profiles.push(...texts(".profile"));
    visits.push({
      name: link.textContent,
      heading: texts("#function h2")[0],
      reasons: texts(".reason"),
      blocks: texts("#blocks h3"),
      rows: texts(".row .text"),
      critical: texts(".row.critical .text"),
      arcs: document.querySelectorAll("path.critical").length,
      stalls: [...document.querySelectorAll(".track .stall")].map((cell) => cell.title),
      injected: document.querySelectorAll("#injected, img").length,
    });
  }
  const shares = texts("#ranking .heat");
  const listed = texts("#ranking a").length;
  document.querySelector("#more-functions button")?.click();
  const listedAfterMore = texts("#ranking a").length;
  const filter = document.getElementById("filter");
  filter.value = "PLAIN";
  filter.dispatchEvent(new Event("input"));
  const seen = { errors, visits, listed, listedAfterMore, shares, profiles, filtered: texts("#ranking a"), title: texts("h1")[0], attacked: "attacked" in window };
  document.documentElement.textContent = `@@${encodeURIComponent(JSON.stringify(seen))}@@`;
})();
