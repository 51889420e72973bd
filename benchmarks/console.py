"""The console's pages for a whole bank against the demo, and twenty people at once: python benchmarks/console.py

Give `pages`, `sqlite` or `postgresql` to run one part, and `--profile` to see where the time of a missed page goes.
"""

import cProfile
import multiprocessing
import pstats
import random
import re
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from html import unescape
from statistics import median, quantiles
from urllib.parse import urlsplit

import requests
from bank import A_DAY, COLUMNS, CUTOFF, HOUR, MODELS, bank_ledger
from timing import FAIRPOLICY, WORK, report

from fairpolicy import Project
from fairpolicy.web import server
from fairpolicy.web.app import create_app
from fairpolicy.web.sessions import Sessions

sys.path.insert(0, str(WORK.parents[1] / "tests" / "support"))
from consoles import Browser, Screen

PEOPLE, SECONDS, ROUNDS = 20, 30, 7
LINK = re.compile(r'<a [^>]*href="(/[^"#]*)')
CHANGE = "/policies/change?name=credit-fairness"


def person(folder, name, ledger=None, **more):
    return Project(folder, ledger=ledger, key="ledger.pem", person_key=f"{name}.pem", environment={}, **more)


def working_copy(name):
    """As in the demo, a promotion and a stricter policy wait for an approver."""
    folder = WORK / f"console-{name}"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(bank_ledger(), folder)
    modeller = person(folder, "modeller")
    modeller.promote("model-2", "3", override="modeller", reason="To compare it with the live version.")
    stricter = b"policy: our-fairness\nextends: credit-fairness\nrules: [{id: four-fifths, at_least: 0.90}]"
    modeller.submit_draft(modeller.save_draft(file=("our-fairness.yaml", stricter)).draft)
    return folder


def signed_in(make_project):
    console = server.personal_console("http://localhost", make_project)
    browser = Browser(console.app)
    browser.client.get(*console.links.values())
    return browser


def pages_of(browser, project, most=3):
    """By view, the first few addresses that links lead to, downloads aside. Each kind of record counts apart."""
    routes, found, seen, waiting = browser.app.url_map.bind("localhost"), defaultdict(list), set(), ["/"]
    for path in waiting:
        view, arguments = routes.match(urlsplit(path).path)
        if view.startswith("audit.") and "number" in arguments:
            view += f", {project.record(arguments['number']).kind}"
        if path in seen or len(found[view]) >= most or "download" in path:
            continue
        seen.add(path)
        response = browser.client.get(path)
        assert response.status_code == 200, (path, response.status_code)
        found[view].append(path)
        waiting += map(unescape, LINK.findall(response.text))
    return {view: paths for view, paths in found.items() if paths}


def processor_seconds(browser, path):
    browser.client.get(path)  # a console has one ledger, and the last request was for the other
    started = time.process_time()
    browser.client.get(path)
    return time.process_time() - started


def time_pages(folder):
    """The slowest address of each view, on each ledger. Processor time, since the server does not wait on SQLite."""
    demo = WORK / "console-demo"
    shutil.rmtree(demo, ignore_errors=True)
    subprocess.run([FAIRPOLICY, "demo", demo], check=True, capture_output=True)
    in_demo = partial(Project, demo, ledger="team.db", key="demo.key", person_key="keys/approver.pem", environment={})
    makers = partial(person, folder, "approver"), in_demo
    browsers = [*map(signed_in, makers)]
    of_bank, of_demo = (pages_of(browser, make()) for browser, make in zip(browsers, makers, strict=True))
    print("Only one of the two ledgers leads to:", "; ".join(sorted(of_bank.keys() ^ of_demo.keys())))
    for view in filter(of_demo.__contains__, of_bank):
        runs = defaultdict(list)
        for _ in range(ROUNDS):
            for browser, paths in zip(browsers, (of_bank[view], of_demo[view]), strict=True):
                for path in paths:
                    runs[browser, path].append(processor_seconds(browser, path))
        (bank, slowest), (small, _) = (
            max((median(times), path) for (whose, path), times in runs.items() if whose is each) for each in browsers
        )
        compare(view, bank, small)
        if bank / small > 2 and "--profile" in sys.argv:
            browsers[0].client.get(slowest)
            with cProfile.Profile() as profile:
                browsers[0].client.get(slowest)
            pstats.Stats(profile).sort_stats("cumtime").print_stats("fairpolicy", 25)
    time_first_look(browsers)


def time_first_look(browsers):
    """A console remembers what a draft does to each verdict, so a limit that nobody has tried yet takes longer."""
    runs = defaultdict(list)
    for number in range(ROUNDS):
        for browser in browsers:
            fields = browser.open(CHANGE).fields | {"rules/four-fifths/at_least": f"0.90{number + 1}", "look": ""}
            started = time.process_time()
            assert "recorded verdicts would change" in browser.client.post(CHANGE, data=fields).text
            runs[browser].append(time.process_time() - started)
    compare("the first look at a change of policy", *(median(runs[each]) for each in browsers))


def compare(page, bank, demo):
    work = f"{page}: the bank ({bank * 1000:.0f} ms), the demo ({demo * 1000:.0f} ms)"
    report(work, f"{bank / demo:.2f}x", "at most 2x", bank / demo <= 2)


def serve(folder, ledger, names, pipe):
    """The console's own server, with a session for each person."""
    listener, url = server.listen("127.0.0.1", 0, has_provider=False)
    sessions = Sessions({})
    pipe.send((url, [sessions.new_link(partial(person, folder, each, ledger)) for each in names]))
    server.serve(create_app(url, sessions), listener, url)


def monitor(folder, ledger, ticks):
    """Without a pause, each model's next hour in turn. A real monitor would rest for most of that hour."""
    import pandas as pd

    from fairpolicy.evidence.portfolio import generate_portfolio, with_times

    models = [f"model-{number + 1}" for number in range(MODELS)]
    now = max(each.tick for each in person(folder, "monitor", ledger).monitor_status().models)
    for number, model in enumerate(models):
        rows = generate_portfolio(5 * A_DAY, number, cutoff=CUTOFF, first_id=now.toordinal() * A_DAY)
        pd.DataFrame(with_times(rows, now.replace(tzinfo=None), 5 * 24)).to_parquet(folder / model / "next.parquet")
    columns = {"approved": "decision=approved", "groups": COLUMNS["groups"]}
    while True:
        now += HOUR
        project = person(folder, "monitor", ledger, clock=lambda now=now: max(now, datetime.now(UTC)))
        for model in models:
            project.monitor(model, model=model, time="time", until=now, **columns)
            ticks.value += 1


@contextmanager
def running(target, *arguments):
    process = multiprocessing.get_context("spawn").Process(target=target, args=arguments)
    process.start()
    try:
        yield process
    finally:
        process.terminate()
        process.join()


class Visitor:
    """Reads pages with no pause. Every fourth time they save a draft, and submit it."""

    def __init__(self, number, url, link, pages):
        self.number, self.url, self.pages, self.session = number, url, pages, requests.Session()
        self.session.trust_env, self.seconds, self.errors, self.drafts = False, [], Counter(), 0
        self.ask(link)

    def ask(self, path, fields=None):
        started = time.perf_counter()
        response = self.session.request("POST" if fields else "GET", self.url + path, data=fields, timeout=300)
        self.seconds.append(time.perf_counter() - started)
        if response.status_code != 200:
            self.errors[response.status_code, path] += 1
        response.request.full_path = response.request.path_url
        return Screen(response)

    def visit(self, until):
        draw = random.Random(self.number)
        while time.monotonic() < until:
            if draw.random() < 0.75:
                self.ask(draw.choice(self.pages))
                continue
            self.drafts += 1
            limit = {"rules/four-fifths/at_least": f"0.8{self.number:02}{self.drafts:03}"}
            draft = self.ask(CHANGE, self.ask(CHANGE).fields | limit)
            self.ask(draft.path, draft.fields | {"submit": ""})
        return self


def crowd(folder, database, ledger=None):
    names, admin = [f"officer-{number + 1}" for number in range(PEOPLE)], person(folder, "admin", ledger)
    for name in names:
        admin.add_person(name, role="modeller", key=person(folder, name).person_key())
    pages = [each[0] for each in pages_of(signed_in(partial(person, folder, "approver", ledger)), admin, 1).values()]
    spawn, before = multiprocessing.get_context("spawn"), len(admin.drafts())
    (ours, theirs), ticks = spawn.Pipe(), spawn.Value("i", 0)
    with running(monitor, folder, ledger, ticks) as watching, running(serve, folder, ledger, names, theirs):
        url, links = ours.recv()
        visitors = [Visitor(number, url, link, pages) for number, link in enumerate(links)]
        while not ticks.value and watching.is_alive():
            time.sleep(0.1)
        first, until = ticks.value, time.monotonic() + SECONDS
        with ThreadPoolExecutor(PEOPLE) as pool:
            list(pool.map(lambda each: each.visit(until), visitors))
        ticked, is_watching = ticks.value - first, watching.is_alive()

    errors, seconds = (
        sum((each.errors for each in visitors), Counter()),
        [it for each in visitors for it in each.seconds],
    )
    saved = sum(each.drafts for each in visitors)
    errors["drafts lost or doubled"] = abs(sum(each.state == "waiting" for each in admin.drafts()) - before - saved)
    errors["the monitor stopped"] = not (is_watching and ticked)
    admin.public_key(output="key.txt")
    errors["the ledger does not verify"] = admin.verify(keys="key.txt").outcome != "pass"
    work = f"{PEOPLE} people on {database}: {len(seconds):,} requests, {saved} drafts, {ticked} ticks"
    report(work, f"{errors.total()} errors", "none", not errors.total())
    print(
        f"  half took under {median(seconds):.1f} s, and 19 of 20 under {quantiles(seconds, n=20)[-1]:.1f} s", *+errors
    )


def copy_ledger(folder, url):
    from fairpolicy.ledger.log.store import Store

    with (
        person(folder, "admin").ledger.read() as source,
        closing(Store(person(folder, "admin", url).ledger.location)) as target,
    ):
        hashes = list({each for record in source.records(with_void=True) for each in record.files.values()})
        with target.locked():
            target.migrate()
            target.insert(list(source.store.rows(range(source.size))), dict(source.store.files(hashes)))
    # Away from its project's folder, a ledger knows each log by its whole path.
    for model in person(folder, "monitor", url).monitor_status().models:
        request = person(folder, "modeller", url).set_log(model.model, model=model.model, reason="The ledger moved.")
        person(folder, "approver", url).approve(request.index)


def main():
    parts = [each for each in sys.argv[1:] if each != "--profile"] or ["pages", "sqlite", "postgresql"]
    if "pages" in parts:
        time_pages(working_copy("pages"))
    if "sqlite" in parts:
        crowd(working_copy("sqlite"), "SQLite")
    if "postgresql" in parts:
        from postgres import running_server

        with running_server() as postgres:
            folder, url = working_copy("postgresql"), postgres.new_database()
            copy_ledger(folder, url)
            crowd(folder, "PostgreSQL", url)


if __name__ == "__main__":
    main()
