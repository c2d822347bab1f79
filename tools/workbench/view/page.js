// Builds the page from the data that page.c writes. Text only ever goes into text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const ROW_HEIGHT = 17, CHUNK_ROWS = 128, FILE_STRIDE = 2 ** 32;
const byId = (id) => document.getElementById(id);

function element(tag, className, text) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  if (text !== undefined) made.textContent = text;
  return made;
}

const linesOf = (text) => text.replace(/^\uFEFF/, "").replace(/\r?\n$/, "").split(/\r?\n/);
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

// ---- Colouring: the name of a group is the class of what it matches ----

const STRING = String.raw`"(?:[^"\\]|\\.)*"`, NUMBER = String.raw`(?<![\w.])-?\d[\w.]*`;
const IR_TOKENS = new RegExp(
  String.raw`(?<value>[%^](?:${STRING}|[\w.]+)'?)|(?<symbol>[@$](?:${STRING}|[\w.]+))|(?<string>${STRING})` +
  String.raw`|(?<flags>\[[a-z_, ]+\])|(?<number>${NUMBER})` +
  String.raw`|(?<keyword>(?<=^\s*|= |\} |: )(?!ptr|array|[fiu]\d|bool)[a-z_][a-z_\d]*(?= |$))`, "g");
const CODE_TOKENS = new RegExp(
  String.raw`(?<comment>//.*|^;.*)|(?<string>${STRING})|(?<value>%\w+)|(?<number>${NUMBER})` +
  String.raw`|(?<keyword>\b(?:Op[A-Z]\w+|if|else|for|while|do|loop|switch|case|break|continue|return|struct|fn|let|var` +
  String.raw`|const|static|void|(?:bool|u?int|half|float|double)(?:\d(?:x\d)?)?|[fb]wd_diff|no_diff)\b)`, "g");

function appendColoured(parent, text, tokens) {
  let end = 0;
  for (const match of text.matchAll(tokens)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parent.append(text.slice(end, match.index), element("span", kind, match[0]));
    end = match.index + match[0].length;
  }
  parent.append(text.slice(end));
}

// ---- Rows: {text, number, place, kind}, where a place is a source line ----

// The lines that a pass added, and for each line those that it removed just before.
function readDiff(diff) {
  const added = new Set(), removed = new Map();
  let line = 0, removedCount = 0;
  for (const text of diff ? linesOf(diff).slice(2) : []) {
    const hunk = /^@@ -\S+ \+(\d+)/.exec(text);
    if (hunk) {
      line = Number(hunk[1]) || Infinity;
    } else if (text[0] === "+") {
      added.add(line++);
    } else if (text[0] === "-") {
      if (!removed.has(line)) removed.set(line, []);
      removed.get(line).push({ text: text.slice(1), kind: "removed" });
      removedCount++;
    }
  }
  return { added, removed, removedCount };
}

function stageRows(stage) {
  const { added, removed } = byId("changes").checked ? stage.changes : readDiff(null);
  const rows = linesOf(stage.text).flatMap((text, i) => [
    ...removed.get(i + 1) ?? [],
    { text, number: i + 1, place: stage.origins[i], kind: added.has(i + 1) ? "added" : "" },
  ]);
  return rows.concat(removed.get(Infinity) ?? []);
}

function sourceRows() {
  const remarks = new Map();
  for (const { place, text } of data.remarks) remarks.set(place, (remarks.get(place) ?? new Set()).add(text));
  return data.sources.flatMap((source, file) => {
    const rows = data.sources.length > 1 || source.text === null ? [{ text: source.path, kind: "file" }] : [];
    if (source.text === null) return [...rows, { text: "This file's text is not at hand.", kind: "remark" }];
    linesOf(source.text).forEach((text, i) => {
      const place = file * FILE_STRIDE + i + 1;
      rows.push({ text, number: i + 1, place });
      for (const remark of remarks.get(place) ?? []) rows.push({ text: remark, place, kind: "remark" });
    });
    return rows;
  });
}

// ---- Columns ----

class Column {
  constructor(title, summary, tokens, makeRows) {
    Object.assign(this, { tokens, makeRows, isOpen: false, lit: [] });
    this.section = element("section");
    this.matches = element("span", "matches");
    this.scroller = element("div", "scroller");
    this.scroller.tabIndex = 0;
    this.ticks = element("canvas", "ticks");
    const heading = element("h2", "", title), pane = element("div", "pane");
    this.summary = element("span", "", summary);
    heading.append(this.summary, this.matches);
    pane.append(this.scroller, this.ticks);
    this.section.append(heading, pane);
    this.section.hidden = true;
    this.scroller.addEventListener("mouseover", (event) => point(this, event.target));
    this.scroller.addEventListener("click", (event) => pin(this, event.target));
    byId("columns").append(this.section);
  }

  render() {
    this.rows = this.makeRows();
    this.byPlace = new Map();
    this.scroller.replaceChildren();
    let chunk;
    this.rows.forEach((row, index) => {
      if (index % CHUNK_ROWS === 0) {
        chunk = this.scroller.appendChild(element("div", "chunk"));
        chunk.style.containIntrinsicHeight = `${Math.min(CHUNK_ROWS, this.rows.length - index) * ROW_HEIGHT}px`;
      }
      row.index = index;
      row.node = chunk.appendChild(this.renderRow(row));
      if (!row.place || row.kind === "remark") return;
      if (!this.byPlace.has(row.place)) this.byPlace.set(row.place, []);
      this.byPlace.get(row.place).push(row);
    });
  }

  renderRow(row) {
    const node = element("div", `row ${row.kind ?? ""} ${row.place ? "placed" : ""}`);
    node.row = row;
    node.dataset.number = row.number ?? "";
    if (this === sourceColumn && data.profiles.length) row.cost = node.appendChild(element("span", "cost"));
    if (row.kind === "remark" || row.kind === "file") node.append(node.title = row.text);
    else appendColoured(node, row.text, this.tokens);
    return node;
  }

  setOpen(isOpen) {
    this.isOpen = isOpen;
    this.section.hidden = !isOpen;
    this.button.setAttribute("aria-pressed", isOpen);
    if (isOpen && !this.rows) this.render();
  }

  light(place) {
    for (const row of this.lit) row.node.classList.remove("lit");
    this.lit = this.byPlace.get(place) ?? [];
    for (const row of this.lit) row.node.classList.add("lit");
    const count = this.lit.length;
    this.matches.textContent = place && this !== sourceColumn ? `${count} line${count === 1 ? "" : "s"}` : "";
    const height = this.ticks.height = this.ticks.clientHeight, pen = this.ticks.getContext("2d");
    pen.fillStyle = getComputedStyle(this.ticks).getPropertyValue("--tick");
    for (const row of this.lit) pen.fillRect(0, row.index / this.rows.length * height, this.ticks.width, 2);
  }

  // Brings a lit row into sight: with `onward`, the first below those that can be seen now.
  reveal(onward) {
    const top = this.scroller.scrollTop / ROW_HEIGHT, count = this.scroller.clientHeight / ROW_HEIGHT - 1;
    if (!onward && this.lit.some((row) => row.index >= top && row.index < top + count)) return;
    const target = onward && this.lit.find((row) => row.index >= top + count) || this.lit[0];
    if (target) this.scroller.scrollTop = (target.index - count / 4) * ROW_HEIGHT;
  }
}

// ---- Pointing ----

let shown = 0, pinned = 0, marked = [];
const openColumns = () => columns.filter((column) => column.isOpen);

function show(place, from, onward) {
  shown = place;
  for (const column of openColumns()) {
    column.light(place);
    if (column !== from) column.reveal(onward);
  }
}

// Outlines the other mentions of a value in its function.
function markValue(column, token, row) {
  for (const other of marked) other.classList.remove("same");
  marked = [];
  if (!token.classList.contains("value")) return;
  const startsFunction = (other) => /^func |= OpFunction /.test(other.text);
  let index = row.index;
  while (index > 0 && !startsFunction(column.rows[index])) index--;
  do {
    const { text, node } = column.rows[index];
    if (text.includes(token.textContent))
      marked.push(...[...node.children].filter((other) => other.textContent === token.textContent));
  } while (++index < column.rows.length && !startsFunction(column.rows[index]));
  for (const other of marked) other.classList.add("same");
}

function point(column, target) {
  const row = target.closest(".row")?.row;
  if (!row) return;
  markValue(column, target, row);
  if (!pinned && row.place && row.place !== shown) show(row.place, column, false);
}

function pin(column, target) {
  const place = target.closest(".row")?.row.place ?? 0;
  if (!getSelection().isCollapsed) return;
  show(place, column, place === pinned);
  pinned = place;
  saveState();
}

// ---- Costs ----

function showCosts() {
  const profile = data.profiles[byId("kernel").value], measure = Number(byId("measure").value) + 1;
  if (!profile || !sourceColumn.rows) return;
  const counts = new Map(profile.rows.map((row) => [row[0], row]));
  const most = profile.rows.reduce((largest, row) => Math.max(largest, row[measure]), 1);
  const total = profile.rows.reduce((sum, row) => sum + row[measure], 0);
  for (const row of sourceColumn.rows) {
    const own = row.number && counts.get(row.place), count = own ? own[measure] : 0;
    row.cost.textContent = count ? compact.format(count) : "";
    row.cost.style.setProperty("--share", `${100 * count / most}%`);
    row.cost.title = own ? measures.map((name, i) => `${name}: ${own[i + 1].toLocaleString("en")}`).join("\n") : "";
  }
  sourceColumn.summary.textContent = profile.failure ? `no profile: ${profile.failure}`
    : `${measures[measure - 1]} in ${profile.kernel}: ${total.toLocaleString("en")}`;
}

// ---- The address keeps the view, so that a reload or a link shows the same ----

function saveState() {
  const open = columns.flatMap((column, i) => (column.isOpen ? [i] : []));
  history.replaceState(null, "", `#open=${open}&line=${pinned}${byId("changes").checked ? "&changes" : ""}`);
}

function defaultColumns() {
  const ir = columns.filter((column) => column.stage && !column.stage.isCode);
  const named = (name) => ir.find((column) => column.stage.name === name);
  const optimized = ir.findLast((column) => column.stage.group === "opt") ?? ir.at(-1);
  return [sourceColumn, named("bwd") ?? named("fwd") ?? ir[0], optimized, columns.at(-1)];
}

// ---- Starting ----

const measures = data.measures.map((key) => key.replaceAll("_", " "));
const columns = [];

function addButton(name, detail, column) {
  const button = byId("passes").appendChild(element("button", "", name));
  button.append(element("small", "", detail));
  button.disabled = !column;
  if (!column) return button;
  columns.push(column);
  column.button = button;
  button.addEventListener("click", () => {
    column.setOpen(!column.isOpen);
    showCosts();
    show(shown, null, false);
    saveState();
  });
  return button;
}

function addStage(stage) {
  if (stage.text === null) return addButton(stage.name, "no change");
  stage.changes = readDiff(stage.diff);
  const size = stage.isCode ? `${stage.origins.length} lines` : `${stage.instructions} instructions`;
  const changes = stage.diff && `+${stage.changes.added.size} \u2212${stage.changes.removedCount}`;
  const title = stage.group ? `${stage.group}/${stage.name}` : stage.name;
  const column = new Column(title, size, stage.isCode ? CODE_TOKENS : IR_TOKENS, () => stageRows(stage));
  column.stage = stage;
  return addButton(stage.name, changes || size, column);
}

document.title = `${data.title} \u2013 sd-view`;
byId("title").textContent = data.title;
byId("failure").textContent = data.failure ?? "";
byId("failure").hidden = !data.failure;
const sourceColumn = new Column("source", "", CODE_TOKENS, sourceRows);
sourceColumn.section.className = "source";
addButton("source", "Slang", sourceColumn);
for (const stage of data.stages) addStage(stage).classList.toggle("step", stage.group !== null);

const work = (profile) => profile.rows.reduce((sum, row) => sum + row[1], 0);
data.profiles.sort((a, b) => work(b) - work(a));
data.profiles.forEach((profile, i) => byId("kernel").add(new Option(profile.kernel, i)));
measures.forEach((name, i) => byId("measure").add(new Option(name, i)));
byId("costs").hidden = !data.profiles.length;
byId("costs").addEventListener("change", showCosts);
byId("changes").addEventListener("change", () => {
  for (const column of columns.filter((other) => other.stage)) column.rows = null;
  for (const column of openColumns()) column.setOpen(true);
  show(shown, null, false);
  saveState();
});
document.addEventListener("keydown", (event) => event.key === "Escape" && pin(null, document.body));

const state = new URLSearchParams(location.hash.slice(1));
byId("changes").checked = state.has("changes");
for (const column of state.get("open")?.split(",").map((i) => columns[i]) ?? defaultColumns()) column?.setOpen(true);
showCosts();
show(pinned = Number(state.get("line")), null, false);
