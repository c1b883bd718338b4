"""What the layout promises, beside the imports that import-linter checks."""

import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

from support import later

from threshold_core.domain import inputs
from threshold_core.features import examples
from threshold_core.sources.parse.protected import topic_of

ROOT = Path(__file__).parents[1]


def test_untyped_rows_stay_inside_the_store():
    sources = [path for folder in ("threshold_core", "dags", "plugins") for path in (ROOT / folder).rglob("*.py")]
    assert [path.name for path in sources if "dict[str, Any]" in path.read_text()] == ["database.py"]
    outside = [path.read_text() for path in sources if "store" not in path.parts]
    assert not [text for text in outside if "db.rows(" in text or "db.run(" in text or "db.value(" in text]


def test_only_airflows_public_modules_are_imported():
    sources = "".join(path.read_text() for folder in ("dags", "plugins") for path in (ROOT / folder).rglob("*.py"))
    modules = set(re.findall(r"(?:from|import) (airflow[\w.]*)", sources))
    others = {name for name in modules if not name.startswith("airflow.providers.")}
    assert others == {"airflow.sdk", "airflow.sdk.exceptions", "airflow.plugins_manager"}


def test_declared_input_columns_can_be_stored_and_none_is_protected():
    """The columns of courses and enrolments share a frame with each other, and with those that the product adds."""
    added = "run row place gone erased at_risk has_left intake peer_group subject_key partition_key is_result"
    added += " run_starts_on closes_on last_night back_on awarded_on undone_from undone_until given_score"
    keys = "enrolment_key learner_key run_key learner_hash posted_on"
    names = [*inputs.COURSES.required, *inputs.COURSES.optional, *inputs.CONTACT]
    names += [column.key for column in inputs.ENROLMENTS.columns if not column.required]
    names += [*added.split(), *keys.split(), "learner_id", "outcome"]
    assert [name for name in names if names.count(name) > 1] == []
    assert [name for name in inputs.ACTIVITY.optional if name not in inputs.AMOUNTS] == ["kind"]
    declared = [column.name for table in inputs.DATED_TABLES for column in table.columns]
    assert [name for name in declared if topic_of(name, name)] == []


def test_importing_and_training_leave_the_callers_threads_as_they_were():
    script = """
import numpy as np, pandas as pd, scipy.linalg, threadpoolctl, torch

def threads():
    blas = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
    return {torch.get_num_threads(), *(library["num_threads"] for library in blas)}

torch.set_num_threads(2)
threadpoolctl.threadpool_limits(2, "blas")
from threshold_core.domain.examples import Examples
from threshold_core.scorers.model import classifier, training
rows = pd.DataFrame({"learner_hash": np.linspace(0, 1, 99), "label": np.arange(99) % 2.0})
some = Examples(rows, rows[["learner_hash"]], rows[[]], rows[[]])
classifier.score(training.train(some, 0).model, some)
assert threads() == {2}
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_night_builds_its_features_once_even_if_it_is_first_refused(college):
    college("revoke", "--by", "Dana", "--why", "To decide again")
    with mock.patch.object(examples, "to_score", wraps=examples.to_score) as building:
        college("run", "--as-of", later(1), code=3)
        college.approve()
        assert college.json("run", "--as-of", later(1))["kept"] > 0
    assert building.call_count == 1
