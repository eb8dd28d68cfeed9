// The replies, by length and answer, and the models' accuracy on one chart. replies.py makes the data.
// Whatever a model or a user wrote enters the page through `make`, as a text node.

const { sets, texts, z } = JSON.parse(document.getElementById("reply-data").textContent);
const NO_INTEGER = -1, AT_ONCE = 26;

function make(tag, attributes, ...children) {
  const made = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const total = (cells) => cells.reduce((sum, cell) => sum + cell.count, 0);
const sorted = (cells, key) => [...new Set(cells.map((cell) => cell[key]))].sort((a, b) => a - b);
const answerName = (answer, set) => (answer === NO_INTEGER ? "none" : answer === set.top ? `≥${answer}` : `${answer}`);

function cellsOf(set, chosen = "all") {
  return set.cells
    .map(([at, length, answer, count, ...samples]) => ({ condition: set.conditions[at], length, answer, count, samples }))
    .filter((cell) => chosen === "all" || cell.condition[0] === chosen);
}

// Fills a menu from [value, words] pairs, and returns its value: the wanted one if that is there, or else the first.
function offer(menu, pairs, wanted) {
  const options = new Map(pairs);
  menu.replaceChildren(...[...options].map(([value, words]) => make("option", { value }, words)));
  return (menu.value = options.has(wanted) ? wanted : pairs[0][0]);
}

// A reply from each length in turn, the commonest answers first, so that the first few are typical of them all.
function samplesOf(set, cells) {
  const found = cells.flatMap((cell) =>
    Array.from({ length: cell.samples.length / 2 }, (_, at) => ({ set, cell, at, weight: cell.count / (at + 0.5) })));
  const turns = {};
  for (const sample of found.sort((a, b) => b.weight - a.weight)) {
    sample.turn = turns[sample.cell.length] = (turns[sample.cell.length] ?? 0) + 1;
  }
  return found.sort((a, b) => a.turn - b.turn || a.cell.length - b.cell.length);
}

function replyItem({ set, cell, at }) {
  const [prompt, reply] = cell.samples.slice(2 * at), right = cell.answer === cell.length;
  const read = reply < 0 ? "cut off" : cell.answer === NO_INTEGER ? "no integer" : `read as ${answerName(cell.answer, set)}`;
  return make("li", {},
    make("span", { class: `verdict ${right ? "holds" : "wrong"}` }, `${right ? "✓" : "✗"} ${cell.length} items, ${read}`),
    make("small", {}, ` ${set.model[1]}, ${cell.condition[1]}`),
    make("p", { class: "why" }, texts[prompt]),
    make("pre", {}, texts[reply < 0 ? ~reply : reply]));
}

// Under a claim's evidence: for each model, a few replies from the first set that it links to.
function showSamples(panel) {
  const links = [...panel.querySelectorAll(".to-replies:first-of-type")], each = Math.ceil(4 / links.length);
  panel.querySelector(".replies")?.replaceChildren(...links.flatMap((link) => {
    const set = sets.find((its) => link.getAttribute("href") === `#replies/${its.model[0]}/${its.ask[0]}`);
    const typical = samplesOf(set, cellsOf(set)).filter((sample) => sample.turn === 1);
    const step = Math.ceil(typical.length / each) | 1; // odd, so that both parities are seen
    return typical.filter((_, at) => (typical.length - 1 - at) % step === 0).map(replyItem);
  }));
}

function drawMap(table, set, cells, address) {
  const lengths = sorted(cells, "length"), given = sorted(cells, "answer");
  const row = (answer) => make("tr", {}, make("th", { scope: "row" }, answerName(answer, set)), ...lengths.map((length) => {
    const column = cells.filter((cell) => cell.length === length);
    const count = total(column.filter((cell) => cell.answer === answer)), share = count / total(column);
    const label = `${length} items, answer ${answerName(answer, set)}: ${count} of ${total(column)} lists`;
    const link = { href: `${address}/${length}/${answer}`, title: label, "aria-label": label, style: `--share:${share}` };
    return make("td", { class: answer === length ? "right" : "" }, count ? make("a", link, count) : "");
  }));
  table.replaceChildren(
    make("caption", {}, "Lists by their number of items (across) and the answer (up). Right answers are outlined. A cell opens its replies."),
    ...[...new Set([...given, ...lengths])].sort((a, b) => b - a).map(row),
    make("tr", {}, make("th", {}, "items"), ...lengths.map((length) => make("th", { scope: "col" }, length))));
}

function showReplies(panel, model, ask, condition, length, answer) {
  if (!sets.length) return;
  const form = panel.querySelector("form"), menu = (name) => form.querySelector(`[name=${name}]`);
  model = offer(menu("model"), sets.map((set) => set.model), model);
  ask = offer(menu("ask"), sets.filter((set) => set.model[0] === model).map((set) => set.ask), ask);
  const set = sets.find((its) => its.model[0] === model && its.ask[0] === ask);
  condition = offer(menu("condition"), [["all", "all kinds"], ...set.conditions], condition);
  const all = cellsOf(set, condition);
  length = offer(menu("length"), [["all", "all"], ...sorted(all, "length").map((n) => [`${n}`, n])], length);
  const given = sorted(cellsOf(set), "answer").map((n) => [`${n}`, answerName(n, set)]);
  answer = offer(menu("answer"), [["all", "all"], ["wrong", "wrong"], ["right", "right"], ...given], answer);
  form.onchange = () => location.replace(`#replies/${[...new FormData(form).values()].join("/")}`);

  const map = panel.querySelector(".map"), address = `#replies/${model}/${ask}/${condition}`;
  if (map.dataset.address !== address) drawMap(map, set, all, (map.dataset.address = address)); // or a cell would lose the focus
  for (const link of map.querySelectorAll("a")) link.ariaCurrent = link.getAttribute("href") === `${address}/${length}/${answer}`;

  const cells = all.filter((cell) => ["all", `${cell.length}`].includes(length)
    && ["all", `${cell.answer}`, cell.answer === cell.length ? "right" : "wrong"].includes(answer));
  const samples = samplesOf(set, cells), list = panel.querySelector(".replies"), more = panel.querySelector(".more");
  const left = samples.length < total(cells) ? ` This page holds ${samples.length} of them, and answers.jsonl has all.` : "";
  const right = total(cells.filter((cell) => cell.answer === cell.length));
  panel.querySelector("[role=status]").textContent = `${total(cells)} ${total(cells) === 1 ? "reply" : "replies"}, ${right} right.${left}`;
  more.onclick = () => {
    list.append(...samples.splice(0, AT_ONCE).map(replyItem));
    more.hidden = !samples.length;
  };
  list.replaceChildren();
  more.onclick();
}

function wilson(right, count) {
  const centre = right + (z * z) / 2, reach = z * Math.sqrt((right * (count - right)) / count + (z * z) / 4);
  return [centre - reach, centre + reach].map((end) => end / (count + z * z));
}

function showComparison(panel, ask, condition, models) {
  if (!sets.length) return;
  const form = panel.querySelector("form"), legend = form.querySelector("fieldset"), chart = panel.querySelector(".chart");
  ask = offer(form.elements.ask, sets.map((set) => set.ask), ask);
  const asked = sets.filter((set) => set.ask[0] === ask);
  condition = offer(form.elements.condition, [["all", "all kinds"], ...asked.flatMap((set) => set.conditions)], condition);
  const lines = asked.map((set) => ({ set, cells: cellsOf(set, condition) })).filter((line) => line.cells.length);
  const chosen = models?.split("+") ?? lines.slice(0, 4).map((line) => line.set.model[0]);
  const shown = lines.filter((line) => chosen.includes(line.set.model[0]));
  const look = (line) => ({ class: `series s${shown.indexOf(line) % 8}${shown.indexOf(line) > 7 ? " dashed" : ""}` });

  const focused = legend.querySelector(":focus")?.value;
  legend.replaceChildren(legend.firstElementChild, ...lines.map((line) => {
    const box = make("input", { type: "checkbox", name: "model", value: line.set.model[0], ...(shown.includes(line) && { checked: "" }) });
    const fewer = condition === "all" && line.set.conditions.length < form.elements.condition.length - 1;
    const only = fewer ? `${line.set.conditions.map(([, words]) => words).join(", ")} only, ` : "";
    const counts = sorted(line.cells, "length").map((length) => total(line.cells.filter((cell) => cell.length === length)));
    const n = [...new Set([Math.min(...counts), Math.max(...counts)])].join(" to ");
    return make("label", look(line), box, `${line.set.model[1]} (${only}n = ${n})`);
  }));
  legend.querySelector(`[value="${focused}"]`)?.focus();
  form.onchange = () => {
    const data = new FormData(form);
    location.replace(`#compare/${data.get("ask")}/${data.get("condition")}/${data.getAll("model").join("+")}`);
  };

  const width = chart.clientWidth, lengths = sorted(lines.flatMap((line) => line.cells), "length");
  const step = (width - 54) / (lengths.at(-1) - lengths[0] + 1);
  const x = (length) => 50 + step * (length - lengths[0] + 0.5), y = (share) => 310 - 300 * share;
  const text = (at, words) => make("svg:text", at, words);
  chart.setAttribute("viewBox", `0 0 ${width} 355`);
  chart.replaceChildren(
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
      make("svg:path", { class: "rule", d: `M50 ${y(share)}H${width}` }), text({ x: 34, y: y(share) + 4 }, `${100 * share}%`)]),
    ...lengths.map((length) => text({ x: x(length), y: 328 }, length)),
    text({ x: 25 + width / 2, y: 348 }, "number of items in the list"),
    text({ transform: "translate(11 160) rotate(-90)" }, "accuracy"),
    ...shown.map((line, place) => {
      const shift = (place - (shown.length - 1) / 2) * Math.min(5, (0.6 * step) / shown.length);
      const points = sorted(line.cells, "length").map((length) => {
        const column = line.cells.filter((cell) => cell.length === length), count = total(column);
        return { length, count, right: total(column.filter((cell) => cell.answer === length)), at: x(length) + shift };
      });
      return make("svg:g", look(line),
        make("svg:polyline", { points: points.map(({ at, right, count }) => `${at},${y(right / count)}`).join(" ") }),
        ...points.map(({ length, at, right, count }) => make("svg:a", { href: `#replies/${line.set.model[0]}/${ask}/${condition}/${length}` },
          make("svg:title", {}, `${line.set.model[1]}, ${length} items: ${right} of ${count} right`),
          make("svg:path", { d: `M${at} ${wilson(right, count).map(y).join("V")}` }),
          make("svg:circle", { cx: at, cy: y(right / count), r: 3.5 }))));
    }));
}
