"""Measure the report of TREE in Chromium, or with --screenshot take its picture."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
from playwright.sync_api import Browser

from bench.browser import find_chromium, launched

MAX_MEGABYTES, MAX_SECONDS = 15, 2.0
_RUNS = 5
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000))))"
_SEARCH = """() => {
  const start = performance.now(), box = document.querySelector("#search");
  box.value = "test";
  box.dispatchEvent(new Event("input", { bubbles: true }));
  return new Promise(done => requestAnimationFrame(() => setTimeout(() => done((performance.now() - start) / 1000))));
}"""


def timings(browser: Browser, page_file: Path) -> tuple[float, float, float]:
    """Seconds until the page is loaded, wired and painted; its main thread's CPU in that time; the first search."""
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        tools = context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(page_file.as_uri())
        usable, metrics = page.evaluate(_PAINTED), tools.send("Performance.getMetrics")["metrics"]
        return usable, next(each["value"] for each in metrics if each["name"] == "TaskDuration"), page.evaluate(_SEARCH)


def photograph(browser: Browser, page_file: Path, picture: Path) -> None:
    page = browser.new_page(viewport={"width": 1200, "height": 991}, color_scheme="light")
    page.goto(page_file.as_uri())
    page.screenshot(path=picture)


@click.command(help=__doc__)
@click.argument("tree", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--screenshot", type=click.Path(dir_okay=False, path_type=Path))
def main(tree: Path, screenshot: Path | None) -> None:
    if not (program := find_chromium()):
        raise click.ClickException("Chromium is not on the PATH")
    with tempfile.TemporaryDirectory() as scratch, launched(program) as browser:
        page_file, start, spent = Path(scratch, "report.html"), time.perf_counter(), os.times()
        subprocess.run([sys.executable, "-m", "skillyard", "report", tree], cwd=scratch, check=True)
        if screenshot:
            photograph(browser, page_file, screenshot)
            return
        cpu = sum(os.times()[2:4]) - sum(spent[2:4])
        print(f"Written in {time.perf_counter() - start:.1f} s, with {cpu:.1f} s of CPU")
        runs = [timings(browser, page_file) for _ in range(_RUNS)]
        usable, busy, search = map(statistics.median, zip(*runs, strict=True))
        megabytes = page_file.stat().st_size / 1e6
    print(f"{megabytes:.1f} MB, usable after {usable:.2f} s ({busy:.2f} s of CPU), first search {search:.2f} s")
    sys.exit(megabytes >= MAX_MEGABYTES or usable > MAX_SECONDS)


if __name__ == "__main__":
    main()
