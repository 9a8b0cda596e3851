"""Published values, and those of peer tools, to the digits that they state."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import closed_form as cf
from closed_form import covariance

NIST = ["norris", "pontius", "noint1", "noint2", "filip", "longley"]
NIST += [f"wampler{number}" for number in range(1, 6)]


def columns(table, names):
    return np.column_stack([table[name] for name in names]).astype(float)


@pytest.mark.parametrize("version", ["friel", "han_carlin"])
def test_radiata_pine(reference, version):
    table, case = reference(f"radiata_pine_{version}")
    prior = cf.NormalGamma(*(case["prior"][key] for key in ("mu_0", "Lambda_0", "a_0", "b_0")))
    for model, column in [("model_1", "x"), ("model_2", "z")]:
        X = np.c_[np.ones(42), table[column] - table[column].mean()]
        fit, expected = cf.fit(X, table["y"], prior), case["expected"]["computed"][model]
        assert fit.log_evidence == pytest.approx(expected["log_evidence"], abs=1e-11)
        assert_allclose(fit.posterior.mean, expected["mu_n"], rtol=1e-13)
        assert_allclose(fit.posterior.precision.diagonal(), expected["Lambda_n_diagonal"], 1e-13)
        assert_allclose(fit.posterior.rate, expected["b_n"], rtol=1e-13)


@pytest.mark.parametrize("name", NIST)
@pytest.mark.parametrize("as_offset", [False, True])
def test_nist(reference, name, as_offset):
    table, case = reference(f"nist_{name}")
    if name == "longley":
        X = np.c_[np.ones(16), columns(table, table.dtype.names[1:])]
    else:
        X = table["x"].astype(float)[:, None] ** np.array(case["model"]["powers_of_x"])
    offset, expected = as_offset and case["model"]["intercept"], case["expected"]
    posterior = cf.fit(X[:, offset:], table["y"], cf.Reference(), offset=offset).joint_posterior
    tolerance = 1e-7 if name == "filip" else 1e-12
    assert_allclose(posterior.mean, expected["coefficients"], rtol=tolerance)
    if expected["residual_sd"] == 0:
        with pytest.raises(cf.ImproperError, match="exactly"):
            posterior.interval()
    else:
        assert_allclose(
            posterior.coefficients.marginal_scale, expected["standard_errors"], tolerance
        )
        assert posterior.coefficients.df == expected["df"]


def lake_huron(t):
    return t["level"], [t["year"]], covariance.AR1(len(t), 0.8, times=t["year"])


def orthodont(t):
    female = t["Sex"] == "Female"
    V = covariance.CompoundSymmetry(t["Subject"], 0.6)
    return t["distance"], [t["age"], female, t["age"] * female], V


def ovary(t):
    angle, V = 2 * np.pi * t["Time"], covariance.ARMA(len(t), 0.89, -0.35, groups=t["Mare"])
    return t["follicles"], [np.sin(angle), np.cos(angle)], V


def cars(t):
    return t["dist"], [t["speed"]], covariance.Diagonal(t["speed"])


GLS = {
    "lakehuron_ar1": lake_huron,
    "orthodont_compsymm": orthodont,
    "ovary_arma11": ovary,
    "cars_weighted": cars,
}


@pytest.mark.parametrize("name", GLS)
def test_nlme_gls(reference, name):
    table, case = reference(f"gls_{name}")
    (y, X, V), expected = GLS[name](table), case["expected"]
    posterior = cf.fit(np.column_stack(X), y, cf.Reference(), V, offset=True).joint_posterior
    assert_allclose(posterior.mean, expected["coefficients"], rtol=1e-10)
    assert_allclose(posterior.coefficients.marginal_scale, expected["standard_errors"], rtol=1e-10)
    assert_allclose(posterior.rate / posterior.shape, expected["sigma"] ** 2, rtol=1e-10)


def test_caterpillar(reference):
    table, case = reference("caterpillar")
    X, y = np.c_[np.ones(33), columns(table, table.dtype.names[:10])], np.log(table["nests"])
    flat = cf.fit(X, y, cf.Reference()).posterior.coefficients
    expected = case["expected"]["uninformative_computed"]
    assert_allclose(flat.mean, expected["mean"], rtol=1e-10)
    assert_allclose(flat.marginal_scale, expected["scale"], rtol=1e-10)
    assert_allclose(np.transpose(flat.interval()), expected["interval_95"], rtol=1e-10)

    full, expected = cf.fit(X, y, cf.GPrior(100)), case["expected"]["g_prior_published"]
    dropped = [cf.fit(np.delete(X, j, axis=1), y, cf.GPrior(100)) for j in range(11)]
    factors = np.array([cf.log_bayes_factor(full, other) for other in dropped]) / np.log(10)
    assert factors.round(3).tolist() == expected["log10_bf_full_vs_drop_one"]
    assert full.posterior.mean.round(3).tolist() == expected["mean"]
    assert full.posterior.coefficients.marginal_scale.round(3).tolist() == expected["scale"]


@pytest.mark.parametrize("form", ["scaled", "raw"])
def test_diabetes_evidence_procedure(reference, form):
    table, case = reference("diabetes")
    data, expected = columns(table, table.dtype.names), case["expected"][form]
    data -= data.mean(axis=0)
    X = data[:, :10] / (np.linalg.norm(data[:, :10], axis=0) if form == "scaled" else 1)
    best = cf.maximize_evidence(X, data[:, 10])
    for actual, key in [
        (best.noise_precision, "alpha_noise_precision"),
        (best.prior_precision, "lambda_weight_precision"),
        (best.coefficients, "coefficients"),
        (best.fit.posterior.coefficients.marginal_scale, "posterior_sd"),
        (best.log_evidence, "log_marginal_likelihood"),
    ]:
        assert_allclose(actual, expected[key], rtol=1e-9)


def test_uscrime_bayes_factors(reference):
    table, case = reference("uscrime")

    def fit(names):
        X = np.transpose([table[v] if v == "So" else np.log(table[v]) for v in names])
        return cf.fit(X.reshape(47, -1), np.log(table["y"]), cf.UnitInformation(), offset=True)

    for model_prior in ("uniform", "beta_binomial"):
        for model in case["expected"][model_prior]["top_models"]:
            factor = cf.log_bayes_factor(fit(model["variables"]), fit([]))
            assert factor == pytest.approx(model["log_bf_vs_null"], rel=1e-10)
