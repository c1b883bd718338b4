"""Every test gets a fresh home and a fresh database, on one real PostgreSQL server per worker."""

import itertools
import os
import shutil
import tarfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import psycopg2
import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright
from psycopg2.extensions import parse_dsn
from support import CAMPUS, TODAY, Threshold, export_on, learners_table

from threshold_core.demo.campus import campus_before, simulate_campus
from threshold_core.demo.simulate import TERM_EVERY, simulate, write_folder
from threshold_core.runtime import server
from threshold_core.runtime.databases import connect

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck), database=None
)
settings.load_profile("seeded")
numbers = itertools.count()


@pytest.fixture(scope="session")
def new_database(tmp_path_factory):
    home = tmp_path_factory.mktemp("pg")
    server.ensure_database(home, "migrated")
    with connect(server.url(home, "migrated")):
        pass
    admin = psycopg2.connect(server.url(home))
    admin.autocommit = True
    for setting in ("fsync = off", "full_page_writes = off", "max_wal_size = '200MB'"):  # nothing outlives the run
        admin.cursor().execute(f"alter system set {setting}")
    admin.cursor().execute("select pg_reload_conf()")

    def create(template="migrated"):
        name = f"test_{next(numbers)}"
        admin.cursor().execute(f"create database {name} template {template}")
        return server.url(home, name)

    yield create
    admin.close()
    server.stop(home)
    shutil.rmtree(home)


@pytest.fixture(scope="session")
def fresh(new_database, tmp_path_factory):
    """Makes the product's command line in a new home with an empty database."""
    return lambda: Threshold(tmp_path_factory.mktemp("home"), new_database())


def for_one_test(threshold):
    """Its database goes with the test: hundreds of them would take half a minute to delete at the end."""
    server_of = parse_dsn(threshold.url)
    yield threshold
    with closing(psycopg2.connect(**server_of | {"dbname": "postgres"})) as admin:
        admin.autocommit = True
        admin.cursor().execute(f"drop database {server_of['dbname']} with (force)")


@pytest.fixture
def threshold(fresh):
    yield from for_one_test(fresh())


@pytest.fixture
def private(tmp_path):
    """A home with a private server of its own."""
    product = Threshold(tmp_path / "home", None)
    yield product
    product("down")


@pytest.fixture
def flagged(threshold):
    """A small table, taken as far as its first flags."""
    threshold.load_table(learners_table())
    threshold.decide()
    threshold("run")
    return threshold


@pytest.fixture(scope="session")
def simulated():
    """Three whole terms, the last of which is on day 35 on TODAY. Copy a table before changing it."""
    return simulate(TODAY, learners=120, terms=3)


@pytest.fixture(scope="session")
def copy_of(fresh, new_database, simulated, tmp_path_factory):
    export = write_folder(export_on(simulated, TODAY), tmp_path_factory.mktemp("export"))

    def copy(first):
        threshold = fresh()
        url = new_database(parse_dsn(first.url)["dbname"])
        threshold.url = threshold.env["THRESHOLD_DATABASE_URL"] = url
        threshold.files = first.files
        shutil.copytree(export, threshold.write_folder({}), copy_function=shutil.copy, dirs_exist_ok=True)
        return threshold

    return copy


@pytest.fixture(scope="session")
def healthy(fresh, copy_of, simulated):
    """Makes copies of a home that has loaded this morning's export and published the night of TODAY."""
    first = fresh()
    first.load_folder(export_on(simulated, TODAY))
    first.scores_on(TODAY)
    return lambda: copy_of(first)


@pytest.fixture
def college(healthy):
    yield from for_one_test(healthy())


@pytest.fixture(scope="session")
def staffed(healthy, copy_of):
    """Likewise, with a threshold so low that many have several flags, and a team. MAT120 reaches nobody."""
    first = healthy()
    first.approve(chosen_threshold=0.2)
    first("run", "--as-of", TODAY)
    first.hire("ravi", "reviewer", reviewers=["Tutor of BIO101"])
    first.hire("mei", "reviewer", reviewers=["Tutor of HIS110"])
    first.hire("dana", "approver")
    first.hire("tara", "tutor", courses=["BIO101"])
    return lambda: copy_of(first)


@pytest.fixture
def desk(staffed):
    yield from for_one_test(staffed())


@pytest.fixture(scope="session")
def campus_tables():
    """Seven whole terms, the last but one of which is on day 35 on TODAY. Copy a table before changing it."""
    return simulate_campus(TODAY + timedelta(TERM_EVERY), terms=7)


@pytest.fixture(scope="session")
def campuses(fresh, new_database, campus_tables):
    """Makes copies of a home that asks both questions, and has swept both for TODAY. Nothing is decided."""
    first = fresh()
    first("load", first.write_folder(campus_before(campus_tables, TODAY)), *CAMPUS)
    first("run", "--as-of", TODAY, code=3)

    def copy():
        threshold = fresh()
        threshold.url = threshold.env["THRESHOLD_DATABASE_URL"] = new_database(parse_dsn(first.url)["dbname"])
        threshold.files = first.files
        threshold.write_folder(campus_before(campus_tables, TODAY))
        return threshold

    return copy


@pytest.fixture
def campus(campuses):
    yield from for_one_test(campuses())


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("THRESHOLD_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data in {folder}: set THRESHOLD_TEST_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def uci(real_data):
    return real_data / "uci-dropout" / "data.csv"


@pytest.fixture(scope="session")
def oulad(real_data, tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with FileLock(shared / "oulad.lock"):
        if not (shared / "oulad").exists():
            with tarfile.open(real_data / "oulad.tar.xz") as archive:
                archive.extractall(shared, filter="data")
    return shared / "oulad"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    with browser.new_context(ignore_https_errors=True) as context:
        yield context.new_page()
