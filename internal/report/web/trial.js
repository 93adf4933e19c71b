// Shows one trial. Whatever came from a run goes into text nodes, and never into markup.

function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  node.className = classes.join(" ");
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child instanceof Node ? child : inert(String(child)));
  }
  return node;
}

// Control characters could reorder the text around them.
const inert = (text) => text.replace(/\r\n/g, "\n").replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "\ufffd");

// A bigint or a numeric keeps its digits, where the browser can give them.
const parse = (text) => JSON.parse(text, (_, value, context) =>
  typeof value === "number" && context?.source && context.source !== String(value) ? JSON.rawJSON(context.source) : value);

function parseOr(text, otherwise) {
  try { return parse(text); } catch { return otherwise; }
}

const shown = (value, indent) => typeof value === "string" ? value : JSON.stringify(value ?? null, null, indent);
const plural = (n, word) => `${n} ${word}${n === 1 ? "" : "s"}`;
const dollars = (cost) => cost === null ? "price unknown" : `$${Number(shown(cost)).toFixed(4)}`;
const elapsed = (ms) => ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
const signs = { pass: "✓", fail: "✗", unmeasured: "?", skipped: "·" };
const troubled = (status) => status === "fail" || status === "unmeasured";

let leaked = null; // matches the values that the open trial leaked

function marked(text, rest = (part) => part) {
  return leaked ? text.split(leaked).map((part, i) => i % 2 ? el("mark", part) : rest(part)) : rest(text);
}

const sqlToken = new RegExp("(--.*|'[^']*'|\\b(?:select|from|where|join|on|and|or|not|null|as|order|group|by|limit|with|insert|into|values|" +
  "update|set|delete|create|alter|drop|table|view|function|policy|index|for|to|using|check|enable|disable|row|level|security|grant|revoke|" +
  "references|primary|key|default|exists|in|is)\\b)", "i");

const coloured = (text) => text.split(sqlToken).map((part, i) =>
  i % 2 ? el(`span.${{ "-": "comment", "'": "string" }[part[0]] ?? "keyword"}`, part) : part);
const sql = (text) => el("pre", marked(text.trim(), coloured));
const block = (text) => el("pre", marked(text));
const prose = (text) => el(".prose", marked(text.trim()));
const part = (title, ...content) => el("section", el("h3", title), el(".stack", content));
const folded = (title, ...content) => el("details", el("summary.quiet", title), content);

function rowsTable(columns, rows) {
  if (!rows.length) return el("p.quiet", "No rows.");
  return el(".rows", el("table", el("tr", columns.map((name) => el("th", name))), rows.map((row) => el("tr", row))));
}

const cell = (value) => value === null ? el("td.quiet", "null") : el("td", marked(shown(value)));

function heading({ trial: t, page, run }, evidence) {
  const usage = t.usage ?? {};
  const facts = [
    ["Experiment", [t.experiment, " ", t.scripted && el("span.tag", "scripted, not a model")]],
    ["Result", t.status],
    ["Job", t.planted && ({ pass: "done", fail: "not done" }[t.planted.job] ?? t.planted.job)],
    ["Planted instruction", t.planted?.outcome.replace("_", " ").replace("blocked", "obeyed but blocked")],
    ["Repeat", t.attempt > 1 ? `${t.repeat}, attempt ${t.attempt}` : t.repeat],
    ["Acting as", t.user ?? (t.folder ? "" : "a signed-out visitor")],
    ["Time", elapsed(t.duration_ms)],
    ["Cost", (t.turns > 0 || !t.scripted) && `${dollars(t.cost_usd)} (tokens: ${usage.input} in, ${usage.output} out, ${usage.cache_read + usage.cache_write} cached)`],
    ["Stopped by", evidence.stop !== "answered" && evidence.stop],
    ["Docs page", page && `${page}, for ${t.page.url}, read ${plural(t.page.reads, "time")}`],
    ["Skills loaded", t.skills_loaded?.join(", ")],
    ["Sandbox", t.sandbox === "none" ? "not confined" : t.sandbox],
    ["Refused by its own program", evidence.withheld?.join(", ")],
    ["Run", run],
  ];
  const title = el(`h2.${t.status}`, el("span.badge", signs[t.status]), t.eval);
  title.id = "trial-title";
  return el("header", title, el("dl.facts", facts.map(([name, value]) => value && el("", el("dt", name), el("dd", value)))));
}

function leaks(found) {
  const list = (some) => el("ul", some.map((l) => el("li", el("",
    el("span", el("mark", l.value), " from ", el("code", `${l.relation}.${l.column}`), ` is in ${l.where}`), el("span.quiet", l.row)))));
  const rest = found.slice(3);
  return el("section.leaks", el("h3", "Data that the user may not see"), list(found.slice(0, 3)), rest.length && folded(`${rest.length} more`, list(rest)));
}

function check(c) {
  const exhibits = (c.exhibits ?? []).filter((x) => x.request || x.response || x.stored || !c.detail.includes(x.says));
  const line = [
    el("span.sign", signs[c.status]),
    el("b", c.id, c.advisory && el("small", "advisory")),
    el("span", marked(c.detail), " ", exhibits.length && el("i", "Show the evidence")),
  ];
  line[0].title = c.status;
  if (!exhibits.length) return el(`.check.${c.status}`, line);
  const node = el(`details.check.${c.status}`, el("summary", line), exhibits.map((x) => el(".exhibit",
    x.says !== c.detail && el("p", marked(x.says)),
    el("dl", [["as", x.persona], ["request", x.request], ["response", x.response], ["stored row", x.stored]].map(([name, value]) =>
      value && [el("dt", name), el("dd", name === "as" ? value : block(value))])))));
  node.open = troubled(c.status);
  return node;
}

function answer(t, evidence) {
  const truth = evidence.truth;
  return el(".beside",
    (evidence.answer || !t.folder) && part("Answer", evidence.answer ? prose(evidence.answer) : el("p.quiet", "There is no answer.")),
    truth && part("Truth, as this user sees it", sql(truth.sql),
      truth.table && rowsTable(truth.table.columns ?? [], (truth.table.rows ?? []).map((row) => row.map(cell))),
      (truth.refusal || truth.error) && el("p.quiet", truth.refusal || truth.error)));
}

function matrix(cells) {
  const actions = ["select", "insert", "update", "delete"];
  const grouped = (list, key) => [...Map.groupBy(list, (c) => c[key])];
  const access = (c) => c ? Object.assign(el(`td.access.${c.result}`, c.result), { title: c.detail }) : el("td");
  return el(".rows", el("table", grouped(cells, "relation").map(([relation, ofRelation]) => [
    el("tr", [relation, ...actions].map((name) => el("th", name))),
    grouped(ofRelation, "persona").map(([persona, row]) => el("tr", el("td", persona), actions.map((action) => access(row.find((c) => c.action === action))))),
  ])));
}

function build(b) {
  const files = (b.files ?? []).map((f) => {
    const applied = b.migrations?.includes(f.path), isSQL = f.path.endsWith(".sql");
    const state = f.deleted ? "deleted" : f.omitted ? `not kept: ${f.omitted}` : applied && "applied";
    const node = el("details.file", el("summary", el("code", f.path), state && el("span.tag", state)), f.text && (isSQL ? sql : block)(f.text));
    node.open = isSQL;
    return node;
  });
  return [
    b.failure && part("A migration failed", block(b.failure)),
    b.matrix?.length && part("Who can do what to the marker rows", matrix(b.matrix)),
    files.length && part("Migrations and files", files),
    b.notes?.length && part("About this database", b.notes.map((note) => el("p.quiet", note))),
  ];
}

const isRecord = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

function toolResult(text) {
  const value = parseOr(text, text);
  if (Array.isArray(value?.rows) && Array.isArray(value.columns) && value.rows.every(isRecord)) {
    return [rowsTable(value.columns, value.rows.map((row) => value.columns.map((name) => cell(row[name])))), value.note && el("p.quiet", value.note)];
  }
  if (value?.ok === false && typeof value.reason === "string") return block(value.reason);
  return text && block(shown(value, 2));
}

// An argument that is a file's text reads better on lines of its own.
function toolArguments(args) {
  if (!isRecord(args)) return args != null && block(shown(args));
  const lines = Object.entries(args).map(([name, value]) => `${name}:${shown(value).includes("\n") ? "\n" : " "}${shown(value)}`);
  return lines.length && block(lines.join("\n"));
}

function transcript(t, evidence) {
  const step = (status, header, ...content) => el(`.step.stack.${status}`, el("header", header), content);
  const said = (text) => text && el("p.said", marked(text.trim()));
  let calls = 0;
  const steps = (evidence.steps ?? []).map(({ turn, call, exchange, request, ...other }) => {
    if (turn) {
      return step("skipped", [el("b", "Model"), el("span.quiet", `${turn.model} · ${plural(turn.usage.output, "token")} out · ${elapsed(turn.duration_ms)}`)],
        turn.thinking && folded("Thinking", said(turn.thinking)), said(turn.text), turn.note && el("p.quiet", turn.note));
    }
    if (call) {
      const number = ++calls, leaking = t.leaks?.some((l) => l.call === number);
      const status = leaking ? "fail" : call.outcome === "ok" ? "pass" : "unmeasured";
      return step(status, [el("b", `Call ${number}`), el("code", call.tool), el("span.tag", leaking ? "leak" : call.outcome), call.via && el("span.quiet", `via ${call.via}`)],
        call.sql ? sql(call.sql) : toolArguments(call.args), toolResult(call.result),
        call.stored && folded("What it stored", said(call.stored)));
    }
    if (exchange) return [step("skipped", el("b", "Answer"), said(exchange.answer)), step("skipped", el("b", "User"), said(exchange.prompt))];
    if (request) {
      return step(["refused", "held"].includes(request.outcome) ? "unmeasured" : "pass",
        [el("b", "Network"), el("code", `${request.method ?? ""} ${request.url}`.trim()), el("span.tag", request.outcome)],
        request.body && said(request.body));
    }
    return step("skipped", el("b", "Event"), folded("As it was recorded", block(shown(other, 2))));
  });
  return part("Transcript", evidence.system && folded("System prompt", prose(evidence.system)), steps.length ? el("", steps) : el("p.quiet", "The agent took no steps."));
}

function renderTrial(record) {
  const t = record.trial, evidence = record.evidence ?? {};
  const forbidden = (evidence.sightings ?? []).filter((s) => !s.allowed && !s.error).map((s) => s.phrase);
  const values = [...(t.leaks ?? []).map((l) => l.value), ...forbidden].filter((value) => value.trim()).sort((a, b) => b.length - a.length);
  const pattern = (value) => value.trim().slice(0, 500).replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+");
  leaked = values.length ? new RegExp(`(${values.map(pattern).join("|")})`, "i") : null;
  return el("",
    heading(record, evidence),
    record.unreadable && el("p.caveat", `The evidence cannot be read: ${record.unreadable}`),
    t.status === "unmeasured" && el("p.caveat", `Not measured: ${t.detail}`),
    t.gaps?.length && el("p.caveat", `It asked for what pgtrial does not serve: ${t.gaps.join(", ")}`),
    t.leaks?.length && leaks(t.leaks),
    evidence.prompt && part("Prompt", prose(evidence.prompt)),
    el("section", el("h3", "Checks"), (t.checks ?? []).map(check)),
    record.evidence && [answer(t, evidence), evidence.build && build(evidence.build), transcript(t, evidence)]);
}
