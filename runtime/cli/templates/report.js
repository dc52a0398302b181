"use strict";
// Draws the functions that report/page.rs lists. Text from the input only ever becomes text nodes.

const ROW = 19;
const GUTTER = 46;
const FUNCTIONS_AT_ONCE = 100;
const ROWS_AT_ONCE = 400;
const TREATMENTS = { block: "block by block", untouched: "untouched" };
const DEPENDENCES = ["flow", "anti", "output", "memory"];

const byId = (id) => document.getElementById(id);
const lines = byId("data").textContent.split("\n");
const functions = JSON.parse(lines[0]).map((each, index) => ({ ...each, index, gain: each.from - each.to }));
const strings = JSON.parse(lines[1]);
const isMeasured = functions.some((each) => each.profile);
const gainInAllCalls = (each) => each.gain * (each.heat?.calls ?? 0);
const share = (each) => each.heat?.share ?? 0;
const ranked = [...functions].sort((a, b) => gainInAllCalls(b) - gainInAllCalls(a) || share(b) - share(a) || b.gain - a.gain || b.from - a.from);
const isComparison = document.body.classList.contains("comparison");
let current;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const faint = (...children) => html("span", { class: "faint" }, children);
const code = (text) => html("code", {}, text);
const grouped = new Intl.NumberFormat("en").format;
const rounded = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const short = (number) => (Math.abs(number) < 1e5 ? grouped(number) : rounded(number));
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (part) => `${(100 * part).toFixed(1)}%`;
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);

// Reads a function's sides, before and after, field by field as report/pack.rs wrote them.
function unpack(packed) {
  let position = 0;
  const number = () => {
    const digit = packed.charCodeAt(position++) - 63;
    return digit >= 32 ? digit - 32 + 32 * number() : digit;
  };
  const string = () => strings[number()];
  const list = (read) => Array.from({ length: number() }, read);
  const optional = (read) => list(read)[0] ?? null;
  const stalls = (first) => list(() => ({ at: first + number(), by: first + number(), start: number(), length: number(), reason: string() }));
  const link = () => {
    const [from, to, strength] = [number(), number(), number()];
    return { from, to, latency: strength >> 2, kind: DEPENDENCES[strength & 3] };
  };
  const block = (all) => {
    const first = all.length;
    const read = { name: string(), line: number(), weight: number() / 1e4, cycles: number(), bound: number(), boundBy: string(), runs: optional(number) };
    let line = read.line;
    read.steps = list(() => ({
      text: string(), comment: optional(string), line: (line += number()),
      issue: number(), parts: number(), underWay: number(), penalty: number(), stalls: [],
    }));
    for (const step of read.steps) all.push(step);
    read.stalls = stalls(first);
    for (const stall of read.stalls) all[stall.at].stalls.push(stall);
    return Object.assign(read, {
      links: list(link),
      pathCycles: number(),
      path: list(number),
      pressure: list(() => `${string()} ${number()}%`),
      exits: list(() => ({ to: optional(number), percent: number(), penalty: number(), stall: stalls(0)[0] })),
    });
  };
  const side = (steps) => ({
    cycles: number(), bound: number(), instructions: number(), bytes: number(), steps,
    blocks: list(() => block(steps)),
    loops: list(() => ({ path: list(number), cycles: number() / 100, stalls: stalls(0) })),
  });
  return list(() => optional(() => side([])));
}

// Draws items until their sizes reach `budget`, and offers the rest with a button.
function showSome(parent, buttonPlace, items, { budget, size, draw, noun }) {
  let shown = 0;
  const more = () => {
    for (let spent = 0; shown < items.length && spent < budget; shown++) {
      parent.append(draw(items[shown]));
      spent += size(items[shown]);
    }
    const button = html("button", { type: "button" }, `Show more (${counted(items.length - shown, noun)} left)`);
    button.onclick = more;
    buttonPlace.replaceChildren(shown < items.length ? button : "");
  };
  parent.replaceChildren();
  more();
}

function showRanking() {
  const wanted = byId("filter").value.toLowerCase();
  const matches = (each) => each.name.toLowerCase().includes(wanted) && (each.reason || !byId("restricted").checked);
  const draw = (each) => html("tr", {},
    html("td", { title: each.name },
      html("a", { href: `#${each.index}` }, each.name),
      each.reason && html("small", { class: "faint", title: each.reason }, TREATMENTS[each.treatment])),
    isMeasured && html("td", { class: "number heat", style: `--share:${percent(share(each))}` }, each.heat ? percent(each.heat.share) : faint(each.profile)),
    html("td", { class: "number" }, short(each.from)),
    html("td", { class: `number ${each.gain > 0 ? "good" : each.gain < 0 ? "bad" : "faint"}` }, short(each.gain)));
  const found = ranked.filter(matches);
  showSome(byId("ranking"), byId("more-functions"), found, { budget: FUNCTIONS_AT_ONCE, size: () => 1, draw, noun: "function" });
  if (!found.length) byId("more-functions").append(faint("No function matches."));
  markCurrent();
}

function markCurrent() {
  for (const link of byId("ranking").querySelectorAll("a")) link.ariaCurrent = link.hash === `#${current?.index}` ? "true" : null;
}

function explain(side, stall) {
  const [at, by] = [side.steps[stall.at], side.steps[stall.by]];
  return html("span", {}, `line ${at.line} `, code(at.text), " ", html("b", { class: "bad" }, `waits ${stall.length}`), ` ${stall.reason} line ${by.line} `, code(by.text));
}

function drawGraph(block) {
  const next = new Map(block.path.slice(1).map((to, at) => [block.path[at], to]));
  const isCritical = (link) => next.get(link.from) === link.to;
  const arc = (link) => {
    const [top, bottom, x] = [(link.from + 0.6) * ROW, (link.to + 0.4) * ROW, GUTTER - 1];
    const left = x - Math.min(GUTTER * 1.25, 4 + 10 * Math.sqrt(link.to - link.from));
    return svg("path", {
      d: `M${x} ${top}C${left} ${top} ${left} ${bottom} ${x} ${bottom}m-3 -3l3 3l-4 2`,
      class: `${link.kind === "flow" ? "" : "ordering"} ${isCritical(link) ? "critical" : ""} end-${link.from} end-${link.to}`,
    }, svg("title", {}, `${link.kind} dependence of line ${block.steps[link.to].line} on line ${block.steps[link.from].line}, latency ${link.latency}`));
  };
  const links = block.links.filter((link) => !isCritical(link)).concat(block.links.filter(isCritical));
  return svg("svg", { width: GUTTER, height: block.steps.length * ROW, role: "img", "aria-label": "Dependence graph" }, links.map(arc));
}

function drawRow(side, step, isCritical) {
  const cell = (kind, start, length, title) => length > 0 && html("span", { class: kind, style: `--start:${start};--length:${length}`, title });
  const issued = step.issue + step.parts;
  return html("div", { class: isCritical ? "row critical" : "row" },
    faint(`${step.line}`),
    html("span", { class: "text", title: `${step.text} ${step.comment ?? ""}` }, step.text, step.comment && faint(` ${step.comment}`)),
    html("div", { class: "track" },
      !step.parts && html("i", { class: "faint" }, "not timed"),
      cell("latency", issued, step.underWay, `its result is ready in cycle ${issued + step.underWay}`),
      cell("penalty", issued, step.penalty, `the call loses ${counted(step.penalty, "cycle")}`),
      step.stalls.map((stall) => cell("stall", stall.start, stall.length, explain(side, stall).textContent)),
      cell("issue", step.issue, step.parts, `issues in cycle ${step.issue}`)));
}

function drawBlock(side, block, span, width) {
  if (!block) return html("div", {});
  const [graph, path] = [drawGraph(block), new Set(block.path)];
  const rows = block.steps.map((step, at) => {
    const row = drawRow(side, step, path.has(at));
    const light = (isOn) => () => graph.querySelectorAll(`.end-${at}`).forEach((arc) => arc.classList.toggle("lit", isOn));
    [row.onmouseenter, row.onmouseleave] = [light(true), light(false)];
    return row;
  });
  const style = `--span:${span};--text:${Math.max(24, width + 1)};--digits:${`${side.steps.at(-1)?.line}`.length}`;
  const exit = ({ to, percent, penalty, stall }) => (penalty > 0 || stall) && html("li", {},
    faint(to === null ? "leaving" : `going to ${side.blocks[to].name} (${percent}%)`, penalty > 0 && ` loses ${counted(penalty, "cycle")}`, stall && ": "),
    stall && explain(side, stall));
  const facts = [block.path.length && `critical path ${counted(block.pathCycles, "cycle")}`, block.pressure.join(", ")];
  return html("section", {},
    html("h3", {}, `${block.name}: ${counted(block.cycles, "cycle")} `, faint(`× ${rounded(block.weight)}, at least ${block.bound} by ${block.boundBy}`, block.runs !== null && `, ${counted(block.runs, "run")}`)),
    html("div", { class: "listing", style }, graph, html("div", { class: "rows" }, rows)),
    html("ul", { class: "notes" },
      block.stalls.map((stall) => html("li", {}, explain(side, stall))),
      block.exits.map(exit),
      html("li", { class: "faint" }, facts.filter(Boolean).join("; "))));
}

// Blocks of the same name stand side by side. One that is new follows the block before it.
function pairBlocks([before, after]) {
  const pairs = (before?.blocks ?? []).map((block) => ({ blocks: [block, null], added: [] }));
  const named = Map.groupBy(pairs, (pair) => pair.blocks[0].name);
  const start = { added: [] };
  let last = start;
  for (const block of after?.blocks ?? []) {
    const pair = named.get(block.name)?.shift();
    if (pair) (last = pair).blocks[1] = block;
    else last.added.push([null, block]);
  }
  return start.added.concat(pairs.flatMap((pair) => [pair.blocks, ...pair.added]));
}

function showBlocks() {
  const { sides } = current;
  const pairs = pairBlocks(sides);
  // A block that only the output has was not measured, so it is as hot as the one before it.
  const measured = new Map();
  pairs.reduce((last, pair) => measured.set(pair, pair[0] ? pair[0].runs * pair[0].cycles : last).get(pair), 0);
  const heat = (pair) => (current.heat?.calls ? measured.get(pair) : largest(pair.map((block) => (block ? block.weight * block.cycles : 0))));
  if (byId("order").value === "heat") pairs.sort((a, b) => heat(b) - heat(a));
  const end = (block) => largest(block?.steps.map((step) => step.issue + step.parts + step.underWay) ?? []);
  const draw = (pair) => {
    const span = largest(pair.flatMap((block) => [1, end(block), block?.cycles ?? 0]));
    const width = largest(pair.flatMap((block) => block?.steps ?? []).map((step) => step.text.length + 1 + (step.comment?.length ?? 0)));
    return html("div", { class: "pair" }, sides.map((side, at) => drawBlock(side, pair[at], span, width)));
  };
  const size = (pair) => 4 + largest(pair.map((block) => block?.steps.length ?? 0));
  byId("controls").hidden = !pairs.length;
  showSome(byId("blocks"), byId("more-blocks"), pairs, { budget: ROWS_AT_ONCE, size, draw, noun: "block" });
}

function drawSummary(side, at) {
  const heading = isComparison && html("b", {}, at ? "After: " : "Before: ");
  if (!side) return html("p", {}, heading, at ? "it is gone." : "it did not exist.");
  const loop = ({ path, cycles, stalls }) => html("li", { title: path.map((block) => side.blocks[block].name).join(" → ") },
    `Loop ${side.blocks[path[0]].name} settles at `, html("b", {}, counted(cycles, "cycle")), " an iteration",
    stalls.length > 0 && html("details", {}, html("summary", { class: "faint" }, counted(stalls.length, "stall")), stalls.map((stall) => html("p", {}, explain(side, stall)))));
  const loops = html("ul", { class: "notes" }, side.loops.map(loop));
  return html("div", {},
    html("p", {}, heading, counted(side.cycles, "cycle"), faint(` (at least ${grouped(side.bound)}), ${counted(side.instructions, "instruction")}, ${counted(side.bytes, "byte")}`)),
    side.loops.length > 2 ? html("details", {}, html("summary", {}, counted(side.loops.length, "innermost loop")), loops) : loops);
}

function drawReason(chosen, [before, after]) {
  const say = (text) => html("p", { class: "reason" }, text);
  const isSame = before && after && before.steps.length === after.steps.length && before.steps.every((step, at) => step.text === after.steps[at].text);
  return [
    chosen.treatment === "untouched" && say(`${isComparison ? "Left untouched" : "Not analyzed"}, as ${chosen.reason}.`),
    chosen.treatment === "block" && say(`${isComparison ? "Optimized" : "It can be optimized"} only block by block, as ${chosen.reason}.`),
    isSame && chosen.treatment !== "untouched" && say("Left as it was: none of the passes that ran on it found anything better."),
    chosen.profile && html("p", { class: "profile" }, `Profile: ${chosen.profile}, `,
      chosen.heat ? `${counted(chosen.heat.calls, "call")}, ${percent(chosen.heat.share)} of the program's work.` : "so its weights are guesses."),
    chosen.verdict && html("p", {}, `Verification: ${chosen.verdict}.`),
    before && after && after.cycles !== chosen.to && html("p", { class: "faint" },
      `The ranking counts ${counted(chosen.to, "cycle")} after, with the input's ${chosen.heat ? "measured" : "block"} weights. Below, weights are estimated afresh from ${chosen.heat ? "each side's code" : "the output"}.`),
  ];
}

function showFunction() {
  const chosen = (/^#\d+$/.test(location.hash) && functions[+location.hash.slice(1)]) || ranked[0];
  if (!chosen) return byId("function").replaceChildren(html("p", {}, "The file has no code."));
  const sides = unpack(lines[2 + chosen.index]).slice(0, isComparison ? 2 : 1);
  current = { ...chosen, sides };
  byId("function").replaceChildren(html("div", {},
    html("h2", {}, chosen.name, faint(` line ${chosen.line}`)),
    drawReason(chosen, sides),
    html("div", { class: "pair" }, sides.map(drawSummary))));
  showBlocks();
  markCurrent();
}

byId("filter").oninput = byId("restricted").onchange = showRanking;
byId("order").onchange = showBlocks;
byId("every-link").onchange = (event) => document.body.classList.toggle("every-link", event.target.checked);
onhashchange = () => {
  showFunction();
  if (byId("function").getBoundingClientRect().top < 0) byId("function").scrollIntoView();
};
showRanking();
showFunction();
