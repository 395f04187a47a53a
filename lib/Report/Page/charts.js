// The error along the model, a tensor's histogram, the budget's curve, and memory over time.

/** Maps `from` to `to` in a straight line; both are [first, last]. */
function makeScale([a, b], [low, high]) {
  return (value) => low + (a === b ? 0.5 : (value - a) / (b - a)) * (high - low);
}

/** Round numbers that span `low` to `high` in about `count` steps. */
function findTicks(low, high, count) {
  const rough = (high - low || Math.abs(high) / 10 || 1) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough * 0.999);
  const first = Math.floor(low / step);
  return sequence(first, Math.max(Math.ceil(high / step), first + 1) + 1).map((index) => index * step);
}

const getEnds = (values) => [values[0], values.at(-1)];
const tracePoints = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}`;
const traceBar = (x, width, top, bottom) =>
  `M${x.toFixed(2)},${bottom}V${top.toFixed(1)}h${width.toFixed(2)}V${bottom}Z`;

function drawGrid(ticks, y, [left, right], format) {
  return ticks.map((tick) => [
    svg("line.grid", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
    svg("text.end", { x: left - 8, y: y(tick) + 4 }, format(tick)),
  ]);
}

function drawErrors(width, caption) {
  const [left, right, height] = [48, width - 4, 216];
  const pitch = (right - left) / tensors.length;
  const x = (index) => left + (index + 0.5) * pitch;

  // Tensors without error would flatten the rest, so they sit at the top.
  const noisy = tensors.map((tensor) => tensor.sqnr_db).filter((sqnr) => sqnr < 110);
  const levels = noisy.length ? findTicks(least(noisy), most(noisy), 4) : [100, 150];
  const y = makeScale(getEnds(levels), [132, 8]);
  const points = tensors.map((tensor, index) => [x(index), Math.max(y(tensor.sqnr_db), 8)]);

  const shares = getEnds(findTicks(0, most(tensors.map((tensor) => tensor.share)), 4));
  const top = makeScale(shares, [height - 6, 156]);
  const barWidth = clamp(pitch * 0.7, 1.5, 18);
  const bars = tensors.map((tensor, index) => traceBar(x(index) - barWidth / 2, barWidth, top(tensor.share), top(0)));

  const cursor = svg("line.cursor", { y1: 4, y2: top(0) });
  const dot = svg("circle.dot", { r: 4 });
  const point = (index) => {
    const tensor = tensors[index];
    for (const node of [cursor, dot]) node.style.display = tensor ? "" : "none";
    if (!tensor) return replace(caption, "Point at a tensor; click to select its op.");
    fill(cursor, { x1: x(index), x2: x(index) }, []);
    fill(dot, { cx: x(index), cy: points[index][1] }, []);
    const figures = `${formatDecibels(tensor.sqnr_db)}, ${formatShare(tensor)} of the error`;
    replace(caption, html("b", tensor.layer), ` · ${figures} · ${tensor.name}`);
  };
  // Where many tensors share a pixel, the one that matters most stands for them.
  const find = (event) => {
    const at = (offset) => clamp(Math.floor((event.offsetX + offset - left) / pitch), 0, tensors.length - 1);
    return sequence(at(-2), at(2) + 1).reduce((a, b) => (tensors[b].share > tensors[a].share ? b : a));
  };
  const pointAtSelection = () => point(tensors.indexOf(selection.op?.result));

  const chart = svg(
    "svg",
    {
      width,
      height,
      role: "img",
      "aria-label": "Each tensor's SQNR and share of the error, in the model's order",
      onpointermove: (event) => point(find(event)),
      onpointerleave: pointAtSelection,
      onclick: (event) => selection.reveal(ops[tensors[find(event)].op]),
    },
    drawGrid(levels, y, [left, right], (level) => `${formatNumber(level)} dB`),
    drawGrid(shares, top, [left, right], (share) => `${formatNumber(share)}%`),
    svg("path.area", { d: tracePoints([[x(0), 132], ...points, [points.at(-1)[0], 132]]) }),
    svg("path.line", { d: tracePoints(points) }),
    svg("path.shares", { d: bars.join("") }),
    cursor,
    dot,
  );
  pointAtSelection();
  return { chart, pointAtSelection };
}

function makeErrorChart() {
  const caption = html("p.caption.name");
  let drawing;
  const frame = onWidth(html("div.errors"), (width) => {
    drawing = drawErrors(width, caption);
    replace(frame, drawing.chart);
  });
  selection.listeners.push(() => drawing?.pointAtSelection());
  const legend = html(
    "p.legend",
    tag("--tone: var(--accent)", "SQNR so far"),
    tag("--tone: var(--share)", "share of the outputs' error"),
  );
  return card("errors", "Error along the model", legend, frame, caption);
}

function makeRanking() {
  const row = (tensor) =>
    html(
      "button.rank",
      { onclick: () => selection.reveal(ops[tensor.op]), title: tensor.name },
      html("b", formatShare(tensor)),
      html("span.name", tensor.layer, html("span.muted", ` ${tensor.name}`)),
      html("i", { style: `width: ${(100 * tensor.share) / (ranking[0].share || 1)}%` }),
    );
  return card(
    "ranking",
    "Where it enters",
    html("p.muted", `on ${formatCount(report.tensor_samples, "sample")}`),
    ranking.length ? ranking.slice(0, 7).map(row) : html("p.muted", "No layer adds error."),
  );
}

function makeErrorViews() {
  if (tensors.length) return html("div.split", makeErrorChart(), makeRanking());
  return isComparison && makeMessage("note", "the models have no tensor in common, so only outputs are compared");
}

/** Heights are logarithms, as it is the rare values that decide a range. */
function drawHistogram({ histogram: { min, max, counts }, range }, width, height) {
  const x = makeScale([Math.min(min, range?.[0] ?? min), Math.max(max, range?.[1] ?? max)], [1, width - 1]);
  const y = makeScale([0, Math.log1p(most(counts)) || 1], [height, 2]);
  const step = (max - min) / counts.length;
  const pitch = x(min + step) - x(min);
  const [kept, clipped] = [[], []];
  counts.forEach((count, bin) => {
    const low = min + bin * step;
    const isBeyond = range && (low + step / 2 < range[0] || low + step / 2 > range[1]);
    const bar = traceBar(x(low), Math.max(pitch > 4 ? pitch - 1 : pitch, 1), y(Math.log1p(count)), height);
    if (count) (isBeyond ? clipped : kept).push(bar);
  });
  const marks = [
    range && svg("rect.range", { x: x(range[0]), width: x(range[1]) - x(range[0]), height }),
    svg("path.kept", { d: kept.join("") }),
    svg("path.clipped", { d: clipped.join("") }),
  ];
  return { marks, x };
}

function makeSparkline(tensor) {
  return svg("svg", { width: 96, height: 20 }, drawHistogram(tensor, 96, 20).marks);
}

function makeHistogram(tensor) {
  const { min, max, counts, zeros, clipped } = tensor.histogram;
  const formatPart = (count) => `${formatNumber((100 * count) / (sum(counts) + zeros))}%`;
  const frame = onWidth(html("div.histogram"), (width) => {
    const { marks, x } = drawHistogram(tensor, width, 84);
    const label = (value) => {
      const side = x(value) < 30 ? "start" : x(value) > width - 30 ? "end" : "middle";
      return [
        tensor.range && svg("line.limit", { x1: x(value), x2: x(value), y2: 88 }),
        svg(`text.${side}`, { x: x(value), y: 101 }, formatNumber(value)),
      ];
    };
    replace(frame, svg("svg", { width, height: 104 }, marks, (tensor.range ?? [min, max]).map(label)));
  });
  const facts = [
    `Values from ${formatNumber(min)} to ${formatNumber(max)}`,
    zeros && `${formatPart(zeros)} zero`,
    tensor.range && (clipped ? `${formatPart(clipped)} clipped` : "none clipped"),
  ];
  const legend = html(
    "p.legend",
    tag("--tone: var(--accent)", "values, log scale"),
    tensor.range && tag("--tone: var(--range-edge)", "chosen range"),
  );
  return html("figure", frame, html("figcaption", html("p.muted", facts.filter(Boolean).join(", ")), legend));
}

/** By rising SQNR, and numbered so. */
function getCandidates() {
  const sorted = [...report.budget.candidates].sort((a, b) => a.sqnr_db - b.sqnr_db);
  return sorted.map((point, index) => ({ ...point, number: index + 1 }));
}

function drawCurve(width, field, format) {
  const { min_sqnr_db: floor, [`max_${field}`]: limit } = report.budget;
  const curve = getCandidates();
  const findAxis = (values, count) => {
    const known = values.filter((value) => value != null);
    return findTicks(least(known), most(known), count);
  };
  const costs = findAxis([...curve.map((point) => point[field]), limit], Math.max(width / 150, 1));
  const levels = findAxis([...curve.map((point) => point.sqnr_db), floor], 4);
  const [left, right, top, bottom] = [52, width - 32, 22, 168];
  const x = makeScale(getEnds(costs), [left, right]);
  const y = makeScale(getEnds(levels), [bottom, top]);
  const mark = (point) => {
    const at = { cx: x(point[field]), cy: y(point.sqnr_db) };
    const title = svg("title", `${formatDecibels(point.sqnr_db)}, ${format(point[field])}: ${point.flags}`);
    return [
      svg(point.chosen ? "circle.chosen" : "circle.dot", { ...at, r: point.chosen ? 6 : 4 }, title),
      svg("text.start", { x: at.cx + 9, y: at.cy + 13 }, String(point.number)),
    ];
  };
  return svg(
    "svg",
    { width, height: 192 },
    drawGrid(levels, y, [left, right], (level) => `${formatNumber(level)} dB`),
    costs.map((cost) => svg("text.middle", { x: x(cost), y: 188 }, format(cost))),
    svg("text.start", { x: left, y: 11 }, field === "bytes" ? "SQNR by size" : "SQNR by predicted time"),
    floor != null && svg("line.budget", { x1: left, x2: right, y1: y(floor), y2: y(floor) }),
    limit != null && svg("line.budget", { x1: x(limit), x2: x(limit), y1: top, y2: bottom }),
    svg("path.line", { d: tracePoints(curve.map((point) => [x(point[field]), y(point.sqnr_db)])) }),
    curve.map(mark),
  );
}

function makeBudget() {
  const { budget } = report;
  if (!budget?.candidates) return null;
  const makeCurve = (field, format) => {
    const frame = onWidth(html("div.curve"), (width) => replace(frame, drawCurve(width, field, format)));
    return frame;
  };
  const legend = html(
    "p.legend",
    tag("--tone: var(--share)", "chosen"),
    tag("--tone: var(--accent)", "measured for other budgets"),
    (budget.min_sqnr_db ?? budget.max_bytes ?? budget.max_microseconds) != null && tag("--tone: var(--muted)", "limit"),
  );
  const drop = budget.drop != null ? ` and a drop of ${budget.drop.toFixed(1)} points` : "";
  const samples = formatCount(budget.held_out_samples, "held-out sample");
  const list = (point) =>
    html(
      point.chosen ? "li.chosen" : "li",
      html("code", point.flags),
      ` ${formatDecibels(point.sqnr_db)}, ${formatBytes(point.bytes)}, ${formatTime(point.microseconds)}`,
    );
  return card(
    "budget",
    "Budget",
    legend,
    html("div.halves", makeCurve("bytes", formatBytes), makeCurve("microseconds", formatTime)),
    html("ol.candidates", getCandidates().map(list)),
    html("p.caption", `Met with ${formatDecibels(budget.sqnr_db)}${drop} on ${samples}.`),
  );
}


function drawMemory(width, caption) {
  const { live_bytes: live, persistent_bytes: persistent, arena_bytes: arena } = report.placement;
  const limit = report.budget?.max_ram_bytes;
  const levels = findTicks(0, Math.max(arena, Math.min(limit ?? 0, 2 * arena)), 4);
  const [left, right, top, bottom] = [64, width - 4, 8, 168];
  const x = makeScale([0, live.length], [left, right]);
  const y = makeScale(getEnds(levels), [bottom, top]);
  const steps = live.flatMap((bytes, index) => [index, index + 1].map((at) => [x(at), y(persistent + bytes)]));
  const drawLevel = (selector, bytes) => svg(selector, { x1: left, x2: right, y1: y(bytes), y2: y(bytes) });

  const find = (event) => clamp(Math.floor(((event.offsetX - left) / (right - left)) * live.length), 0, live.length - 1);
  const point = (index) =>
    replace(caption, html("b", ops[index].name), ` · ${formatBytes(persistent + live[index])} in use · ${ops[index].tensor}`);
  const pointAtPeak = () => point(live.indexOf(most(live)));
  pointAtPeak();
  return svg(
    "svg",
    {
      width,
      height: 176,
      role: "img",
      "aria-label": "The bytes in use while each op runs",
      onpointermove: (event) => point(find(event)),
      onpointerleave: pointAtPeak,
      onclick: (event) => selection.reveal(ops[find(event)]),
    },
    drawGrid(levels, y, [left, right], formatBytes),
    svg("path.area", { d: tracePoints([[left, y(persistent)], ...steps, [right, y(persistent)]]) }),
    svg("path.persistent", { d: traceBar(left, right - left, y(persistent), bottom) }),
    svg("path.line", { d: tracePoints(steps) }),
    drawLevel("line.arena", arena),
    limit != null && limit <= levels.at(-1) && drawLevel("line.budget", limit),
  );
}

function makeMemory() {
  if (!report.placement?.live_bytes?.length) return null;
  const caption = html("p.caption.name");
  const frame = onWidth(html("div.memory"), (width) => replace(frame, drawMemory(width, caption)));
  const legend = html(
    "p.legend",
    tag("--tone: var(--accent)", "activations and scratch"),
    tag("--tone: var(--cpu)", "persistent"),
    tag("--tone: var(--share)", `arena, ${formatBytes(report.placement.arena_bytes)}`),
    report.budget?.max_ram_bytes != null && tag("--tone: var(--muted)", "limit"),
  );
  return card("memory", "Memory over time", legend, frame, caption);
}
