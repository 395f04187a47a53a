"""The JSON report, and the page as Chromium shows it."""

import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import Model, count_ops, litefit, operators
from test_tiling import bottleneck

MARKUP = "</script><script>document.title = 'run'</script><img src=x><!--{{report}}"

# Runs before the page's own script, and `steps` after it.
PROBE = """<script>
const errors = [];
for (const kind of ["error", "securitypolicyviolation"])
  addEventListener(kind, (event) => errors.push(event.message ?? kind));
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const click = (selector, text) => all(selector).find((node) => node.textContent.includes(text)).click();
function search(text) {
  all("input")[0].value = text;
  all("input")[0].dispatchEvent(new Event("input"));
}
function scrollToEnd(selector) {
  all(selector)[0].scrollTo(1e9, 1e9);
  all(selector)[0].dispatchEvent(new Event("scroll"));
}
// Virtual time can outrun the first frame, which is when these are called.
const resizes = [];
window.ResizeObserver = class extends ResizeObserver {
  constructor(callback) { super(callback); resizes.push(callback); }
};
addEventListener("load", () => setTimeout(() => {
  for (const resize of resizes) resize();
  const seen = {};
  try { STEPS } catch (error) { errors.push(error.stack); }
  document.body.textContent = JSON.stringify({ errors, seen });
}, 500));
</script>"""


@pytest.fixture
def browse(tmp_path):
    """browse(page, steps) runs JavaScript in the page, and returns what it put in `seen`."""
    if not shutil.which("chromium"):
        pytest.skip("no chromium")

    def run(page, steps, *flags):
        probe = PROBE.replace("STEPS", steps)
        copy = tmp_path / "probed.html"
        copy.write_text(page.read_text().replace("<body>", "<body>" + probe, 1))
        command = [
            "chromium",
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={tmp_path / 'profile'}",
            "--window-size=1240,900",
            "--virtual-time-budget=5000",
            "--dump-dom",
            *flags,
            copy.as_uri(),
        ]
        done = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=300
        )
        result = json.loads(
            html.unescape(re.search("<body>(.*)</body>", done.stdout)[1])
        )
        assert result["errors"] == []
        return result["seen"]

    return run


@pytest.fixture
def model(rng, model_path):
    """Two layers around an op that has no integer kernel, and a sum that skips them."""
    m = Model()
    x = m.input([1, 16], name="x")
    first = m.op(
        "FULLY_CONNECTED", [x, rng.normal(size=(16, 16)) / 4, None], name=MARKUP
    )
    y = m.op("SIN", [first], name="sine")
    y = m.op("FULLY_CONNECTED", [y, rng.normal(size=(16, 16)), None], name="second")
    m.output(m.op("ADD", [first, y], name="sum"))
    return model_path(m)


@pytest.fixture
def data(rng):
    return rng.standard_normal((40, 16), np.float32)


@pytest.fixture
def compile_with_reports(compile_model, new_path):
    def run(model, *flags, data=None):
        page, report = new_path(".HTML"), new_path(".json")
        reports = "--report", page, "--report", report
        done = compile_model(model, "--effort", "fast", *reports, *flags, data=data)
        return done.output, page, json.loads(report.read_text())

    return run


def test_the_report_describes_the_file(compile_with_reports, model, data):
    output, _, report = compile_with_reports(model, "--target", "ethos-u55", data=data)
    ops = report["ops"]
    assert [op["name"] for op in ops] == [name for name, *_ in operators(output)]
    (sine,) = (op for op in ops if op["name"] == "SIN")
    assert (sine["precision"], sine["device"]) == ("float32", "cpu")
    assert sine["fallback_reason"] and sine["reason"]
    (add,) = (op for op in ops if op["name"] == "ADD")
    assert [ops[source]["tensor"] for source in add["sources"]] == [MARKUP, "second"]

    tensors = report["tensors"]
    assert [t["name"] for t in tensors] == ["x", MARKUP, "sine", "second", "sum"]
    assert all(ops[t["op"]]["tensor"] == t["name"] for t in tensors[1:])
    assert sum(t["share"] for t in tensors) == pytest.approx(100)
    # The samples that are set aside set no range.
    assert tensors[0]["range"] == pytest.approx([data.min(), data.max()], rel=0.15)


def test_a_page_changes_nothing(
    compile_with_reports, compile_model, model, data, new_path
):
    with_page, _, _ = compile_with_reports(model, data=data)
    report = new_path(".json")
    done = compile_model(model, "--effort", "fast", "--report", report, data=data)
    assert done.output.read_bytes() == with_page.read_bytes()
    assert "tensors" not in json.loads(report.read_text())


def test_the_page_of_a_compile(compile_with_reports, browse, model, data):
    flags = "--target", "ethos-u55", "--min-sqnr", 20
    _, page, report = compile_with_reports(model, *flags, data=data[:16])
    seen = browse(
        page,
        """
        seen.tiles = texts(".tile strong");
        seen.cures = texts(".warning .cure");
        seen.reasons = texts(".reason");
        seen.charts = [".errors .line", "#details .range", "#budget circle.chosen"].map((s) => all(s).length);
        seen.flags = texts("#budget li code");
        click(".head button", "Share");
        seen.worst = texts(".rows .row > :nth-child(3)")[0];
        search("<SCRIPT> fully");
        seen.found = texts(".rows .row > :nth-child(3)");
        click(".rows .row", "");
        seen.details = texts("#details h3, #details > p");
        seen.markup = [document.title, all("img").length, all("main script").length];
        seen.background = getComputedStyle(document.body).backgroundColor;
        """,
    )
    assert seen["tiles"][0] == f"{report['output']['bytes'] / 1000:.1f} KB"
    assert seen["tiles"][1] == f"{report['outputs'][0]['sqnr_db']:.1f} dB"
    assert "give 100 or more" in seen["cures"]
    (sine,) = (op for op in report["ops"] if op["name"] == "SIN")
    assert any(sine["reason"] in reason for reason in seen["reasons"])
    assert seen["charts"] == [1, 1, 2]
    assert set(seen["flags"]) == {c["flags"] for c in report["budget"]["candidates"]}
    worst = report["tensors"][report["ranking"][0]]
    assert seen["worst"] == report["ops"][worst["op"]]["tensor"]
    assert seen["found"] == [MARKUP]
    assert seen["details"] == ["FULLY_CONNECTED", MARKUP]
    assert seen["markup"][0].endswith("litefit") and seen["markup"][1:] == [0, 0]
    assert seen["background"] == "rgb(245, 246, 248)"


def test_the_page_of_a_comparison_in_the_dark(
    compile_model, browse, model, data, new_path
):
    np.save(samples := new_path(".npy"), data)
    page, candidate = new_path(".html"), compile_model(model, data=data).output
    flags = "--data", samples, "--report", page, "--min-sqnr", 90
    litefit("compare", model, candidate, *flags, status=1)
    seen = browse(
        page,
        """
        seen.verdict = texts("#error .bad");
        seen.ranked = all(".rank").length;
        seen.background = getComputedStyle(document.body).backgroundColor;
        """,
        "--blink-settings=preferredColorScheme=0",
    )
    assert seen == {
        "verdict": ["below 90 dB"],
        "ranked": 5,
        "background": "rgb(14, 17, 22)",
    }


def test_a_page_without_samples_or_ops(compile_with_reports, browse):
    m = Model()
    m.output(m.input([1, 4]))
    _, page, _ = compile_with_reports(m, "--scheme", "w8")
    seen = browse(
        page, 'seen.error = texts("#error div"); seen.cards = all(".card").length'
    )
    assert seen == {"error": ["not measured", "give --data"], "cards": 4}


def test_a_page_of_5000_ops_holds_only_those_in_view(
    compile_with_reports, browse, data
):
    m = Model()
    x = y = m.input([1, 16])
    for index in range(2500):
        y = m.op("TANH", [m.op("ADD", [x, y], x.shape)], x.shape, name=f"tanh{index}")
    m.output(y)
    _, page, _ = compile_with_reports(m, data=data[:4])
    seen = browse(
        page,
        """
        scrollToEnd(".table");
        scrollToEnd(".scroller");
        seen.last = [texts(".rows .row > :first-child").at(-1), texts(".node b").at(-1)];
        seen.elements = all("*").length;
        search("tanh2499");
        seen.found = texts("#found")[0];
        """,
    )
    assert seen["last"] == ["5001", "DEQUANTIZE"]
    assert seen["elements"] < 1500
    assert seen["found"] == "2 of 5,002 ops"


def test_memory_over_time(compile_model, browse, tmp_path):
    page = tmp_path / "report.html"
    flags = "--target", "tflite-micro", "--scheme", "keep", "--max-ram", "150KB"
    done = compile_model(bottleneck(), *flags, "--report", page)
    seen = browse(
        page,
        """seen.corners = all("#memory path.line")[0].getAttribute("d").split("L").length;
        seen.limits = all("#memory line.budget").length;
        seen.caption = texts("#memory .caption")[0];""",
    )
    assert seen["corners"] == 2 * count_ops(done.output).total()
    assert seen["limits"] == 1
    assert "KB in use" in seen["caption"]
