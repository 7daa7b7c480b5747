const PAGE = 50;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const choosers = [byId("first"), byId("second")];
let waiting = [];

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className, dir: "auto" });
  node.append(...children); // Strings become text nodes, never markup.
  return node;
}

function marked(text, other) {
  const spare = new Map();
  for (const word of other.split(/\s+/)) spare.set(word, (spare.get(word) ?? 0) + 1);
  return text.split(/(\s+)/).map((word) => {
    if (!word.trim()) return word;
    spare.set(word, (spare.get(word) ?? 0) - 1);
    return spare.get(word) < 0 ? element("mark", "", word) : word;
  });
}

const outputs = (index) => choosers.map((chooser) => data.outputs[chooser.selectedIndex][index]);

function showMore() {
  for (const index of waiting.splice(0, PAGE)) {
    const [first, second] = outputs(index);
    byId("segments").append(element(
      "div", "segment pair",
      element("div", "wide text", `${index + 1}. ${data.sources[index]}`),
      ...data.references.map((lines) => element("div", "wide text", `Reference: ${lines[index]}`)),
      element("div", "first text", ...marked(first, second)),
      element("div", "second text", ...marked(second, first)),
    ));
  }
  byId("more").hidden = !waiting.length;
}

function show() {
  const plain = (text) => text.normalize().toLowerCase();
  const wanted = plain(byId("search").value);
  const matches = (index) => [data.sources[index], ...outputs(index)].some((text) => plain(text).includes(wanted));
  waiting = [...data.sources.keys()].filter(matches);
  byId("segments").replaceChildren();
  showMore();
}

choosers.forEach((chooser, side) => {
  chooser.append(...data.names.map((name) => new Option(name)));
  chooser.selectedIndex = Math.min(side, data.names.length - 1);
  chooser.addEventListener("change", show);
});
byId("search").addEventListener("input", show);
byId("more").addEventListener("click", showMore);
show();
