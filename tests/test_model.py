"""The classifier by itself."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
from sklearn.metrics import roc_auc_score
from support import learners_table
from torch.backends import python_native

from threshold_core.domain.examples import Examples
from threshold_core.domain.model import Parameters
from threshold_core.scorers.model import classifier, devices, training
from threshold_core.scorers.model.encoding import KNOTS, encode, interpolated

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def simulated(size, seed):
    """Examples, and each one's true chance of being at risk."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, size))
    mode = rng.choice(["day", "evening", "online"], size)
    missing = rng.random(size) < 0.1
    chance = 1 / (1 + np.exp(1.5 - np.where(missing, 1, a) - np.abs(b) - (mode == "online")))
    rows = pd.DataFrame({"peer_group": 0, "learner_hash": rng.random(size), "label": (rng.random(size) < chance) * 1.0})
    features = pd.DataFrame({"a": np.where(missing, np.nan, a), "b": b, "mode": mode})
    return Examples(rows, features, features[[]], features[[]]), chance


@pytest.mark.parametrize(("size", "error"), [(300, 0.12), (20_000, 0.025)])
def test_scores_are_close_to_the_true_chances(size, error):
    model = training.train(simulated(size, 0)[0], seed=0, device="cpu").model
    fresh, chance = simulated(5_000, 1)
    assert np.abs(classifier.score(model, fresh) - chance).mean() < error


def test_calibration_undoes_a_known_distortion_and_never_turns_scores_upside_down():
    rng = np.random.default_rng(0)
    true = torch.tensor(rng.normal(-0.5, 1.5, 50_000))
    labels = torch.tensor(rng.random(len(true))).lt(true.sigmoid()).float()
    assert [*map(float, training.calibration(2 * true + 1, labels))] == pytest.approx([0.5, -0.5], abs=0.02)
    slope, intercept = training.calibration(-true, labels)
    assert slope > 0
    assert abs((slope * -true + intercept).sigmoid().mean() - labels.mean()) < 0.005


def test_unseen_categories_missing_columns_and_wild_values_are_scored():
    examples, _ = simulated(300, 0)
    model = training.train(examples, seed=0).model
    odd = replace(examples, features=examples.features.assign(mode="by post", b=1e30).drop(columns="a"))
    scores = classifier.score(model, odd)
    assert ((scores > 0) & (scores < 1)).all()


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("how_many", [1, 2, KNOTS])
def test_interpolation_equals_numpys(precision, how_many):
    rng = np.random.default_rng(how_many)
    knots = np.sort(rng.normal(size=how_many)).astype(precision)
    beside = [np.nextafter(knots, precision(end)) for end in (-np.inf, np.inf)]
    values = np.concatenate([knots, *beside, rng.normal(size=1_000), [-np.inf, np.inf]]).astype(precision)
    knots, scores = knots.astype(float), rng.normal(size=how_many)
    assert interpolated(values, knots, scores) == pytest.approx(np.interp(values, knots, scores), abs=1e-14)


def test_log_odds_of_17_and_18_stay_distinct_and_in_order():
    examples, _ = simulated(100, 0)
    model = training.train(examples, seed=0).model
    silent = {name: 0 * tensor for name, tensor in safetensors.torch.load(model.weights).items()}
    fixed = (
        Parameters(model.encoding, safetensors.torch.save(silent | {"intercept": torch.tensor(odds)}))
        for odds in (17.0, 18.0)
    )
    low, high = (classifier.score(each, examples)[0] for each in fixed)
    assert low < high < 1


def test_scores_and_attributions_equal_those_of_torch():
    examples, _ = simulated(3_000, 0)
    model = training.train(examples, seed=0).model
    weights = {name: tensor.double() for name, tensor in safetensors.torch.load(model.weights).items()}
    inputs = torch.tensor(encode(examples.features, model.encoding)).double()
    assert classifier.score(model, examples) == pytest.approx(
        classifier.log_odds(weights, inputs).sigmoid().numpy(), abs=1e-5
    )
    gap = inputs - inputs.mean(dim=0)
    path = torch.stack([inputs.mean(dim=0) + step * gap for step in classifier.STEPS]).requires_grad_()
    sum(classifier.log_odds(weights, point).sum() for point in path).backward()
    found = classifier.attributions(model, examples, np.ones(len(examples), bool))
    assert np.median(np.abs(found.sum(axis=1) - (path.grad.mean(dim=0) * gap).sum(dim=1).numpy())) < 1e-5


def test_a_score_does_not_depend_on_its_rows_place_among_the_others():
    examples, _ = simulated(2_500, 0)
    model = training.train(examples, seed=0).model
    scores = classifier.score(model, examples)
    for step in (3, 7, 2_499):
        some = np.arange(len(examples)) % step == 1
        assert (classifier.score(model, examples.where(some)) == scores[some]).all()


@pytest.mark.parametrize("failing", ["init", "training"])
def test_under_auto_any_failure_of_cuda_falls_back_to_the_cpu_and_says_so(monkeypatch, caplog, failing):
    networks = training._networks

    def start():
        if failing == "init":
            raise RuntimeError("The driver is too old.\nMore words.")

    def on_cpu_only(*arguments):
        if arguments[-1] != "cpu":
            raise torch.OutOfMemoryError("Out of memory")
        return networks(*arguments)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "init", start)
    monkeypatch.setattr(training, "_networks", on_cpu_only)
    examples, _ = simulated(100, 0)
    on_cpu = training.train(examples, seed=0, device="cpu")
    assert "CUDA" not in caplog.text
    assert training.train(examples, seed=0) == on_cpu
    assert f"on the CPU: {'The driver is too old' if failing == 'init' else 'Out of memory'}." in caplog.text


@pytest.mark.skipif(torch.cuda.device_count(), reason="there is a CUDA device")
def test_a_machine_with_no_gpu_trains_on_the_cpu_without_a_warning(caplog):
    assert training.train(simulated(100, 0)[0], seed=0).device == "cpu"
    assert not caplog.text


def test_the_gpu_is_given_no_kernel_that_needs_a_compiler(monkeypatch):
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    assert devices.run_on("cuda", lambda _: python_native.triton.enabled) == ("cuda", False)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_a_night_that_insists_on_cuda_fails_without_it(threshold):
    threshold.configure("device = 'cuda'")
    threshold.load_table(learners_table())
    assert "CUDA cannot be used" in threshold("train", code=1).err


@needs_cuda
def test_the_gpu_gives_the_same_scores_in_two_fresh_homes(fresh):
    first, second = fresh(), fresh()
    for home in (first, second):
        home.configure("device = 'cuda'")
        home.load_table(learners_table(20_000))
    assert first.scores_on().equals(second.scores_on())


@needs_cuda
def test_a_model_trained_on_the_gpu_is_repeatable_and_scores_as_well_on_the_cpu():
    examples, fresh = simulated(200_000, 0)[0], simulated(20_000, 1)[0]
    trained = training.train(examples, seed=0)
    on_gpu = trained.model
    assert trained.device == "cuda"
    torch.use_deterministic_algorithms(True)  # which refuses any step that could differ between runs
    try:
        assert training.train(examples, seed=0).model == on_gpu
    finally:
        torch.use_deterministic_algorithms(False)
    on_cpu = training.train(examples, seed=0, device="cpu").model
    gpu, cpu = (roc_auc_score(fresh.rows["label"], classifier.score(model, fresh)) for model in (on_gpu, on_cpu))
    assert gpu == pytest.approx(cpu, abs=0.003)
