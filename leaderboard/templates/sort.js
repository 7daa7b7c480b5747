for (const table of document.querySelectorAll(".sortable")) {
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => header.addEventListener("click", () => {
    const order = header.getAttribute("aria-sort");
    const ascending = order ? order === "descending" : header.classList.contains("words");
    const compare = (a, b) => {
      if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent; // Gaps go last.
      const gap = a.dataset.value ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
      return ascending ? gap : -gap;
    };
    const body = table.tBodies[0];
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    table.classList.toggle("reordered", column !== 0 || !ascending);
  }));
}
