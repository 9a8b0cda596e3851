"""Published and peer values through the command line alone, in the file's order and shuffled."""

import random

import pytest
from numpy.testing import assert_allclose

GLS = {
    "lakehuron_ar1": ("level ~ year", "--ar1 0.8 --time year"),
    "orthodont_compsymm": (
        "distance ~ age * C(Sex, contr.treatment('Male'))",
        "--compound-symmetry 0.6 --group Subject",
    ),
    "ovary_arma11": (
        "follicles ~ sin(2*pi*Time) + cos(2*pi*Time)",
        "--ar 0.89 --ma -0.35 --group Mare --order Time",
    ),
    "cars_weighted": ("dist ~ speed", "--variances speed"),
}


@pytest.fixture(params=["in order", "shuffled"])
def file_of(request, reference_folder, tmp_path):
    def copy(name):
        header, *rows = (reference_folder / f"{name}.csv").read_text().splitlines()
        if request.param == "shuffled":
            random.Random(0).shuffle(rows)
        (tmp_path / "data.csv").write_text("\n".join([header, *rows]))
        return tmp_path / "data.csv"

    return copy


@pytest.mark.parametrize("version", ["friel", "han_carlin"])
def test_radiata_pine(command, reference, file_of, version):
    name = f"radiata_pine_{version}"
    expected = reference(name)[1]["expected"]["computed"]
    prior = "--prior normal_gamma --prior-mean 3000,185 --prior-precision 0.06,6 "
    prior += "--prior-shape 3 --prior-rate 180000"
    formulas = ["--formula", "y ~ center(x)", "--formula", "y ~ center(z)"]
    found = command(file_of(name), *formulas, *prior.split(), "--no-verify", "--json").json
    for model, key in zip(found["models"], ["model_1", "model_2"], strict=True):
        assert_allclose(model["log_evidence"], expected[key]["log_evidence"], rtol=2e-15)
        means = [c["mean"] for c in model["coefficients"].values()]
        assert_allclose(means, expected[key]["mu_n"], rtol=1e-14)
    first, second = (model["probability"] for model in found["models"])
    assert_allclose(second / first, expected["bayes_factor_21"], rtol=1e-12)


@pytest.mark.parametrize("name", GLS)
def test_nlme_gls(command, reference, file_of, name):
    (formula, noise), expected = GLS[name], reference(f"gls_{name}")[1]["expected"]
    options = [*noise.split(), "--prior", "reference", "--no-verify", "--json"]
    (model,) = command(file_of(f"gls_{name}"), "--formula", formula, *options).json["models"]
    coefficients = model["coefficients"].values()
    assert_allclose([c["mean"] for c in coefficients], expected["coefficients"], rtol=1e-10)
    assert_allclose([c["scale"] for c in coefficients], expected["standard_errors"], rtol=1e-10)
    (sigma,) = model["sigma"].values()
    assert_allclose(sigma["estimate"], expected["sigma"], rtol=1e-10)
    assert model["degrees_of_freedom"] == expected["df"]
