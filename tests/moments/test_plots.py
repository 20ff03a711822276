import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import sos
from sos import InputError, PseudoExpectation, plots

TRIANGLE = sos.Problem(constraints=["x^2 == 1", "y^2 == 1", "z^2 == 1"])


def correlated(value):
    return PseudoExpectation.from_moments(TRIANGLE, 2, {"1": 1, "x*y": value, "y*z": value, "x*z": value})


def test_convergence_skips_what_was_not_known_yet(tmp_path):
    rows = [(0.1, None, 2.0, None), (0.2, 3.0, 2.4, 0.2), (0.3, 2.5, 2.5, 0.0)]
    history = [SimpleNamespace(seconds=s, bound=b, estimate=e, gap=g) for s, b, e, g in rows]
    figure = plots.convergence(SimpleNamespace(history=history))
    drawn = {line.get_label(): line.get_xydata().tolist() for axes in figure.axes for line in axes.lines}
    assert drawn["bound"] == [[0.2, 3.0], [0.3, 2.5]]
    assert (len(drawn["estimate"]), len(drawn["gap"])) == (3, 2)
    plots.convergence([]).savefig(tmp_path / "empty.png")


def test_the_heat_map_shows_the_matrix_with_its_monomials():
    E = correlated(-0.5)
    axes = plots.moment_matrix(SimpleNamespace(pseudo_expectation=E)).axes[0]
    assert np.array_equal(axes.images[0].get_array(), E.moment_matrix())
    assert [label.get_text() for label in axes.get_yticklabels()] == ["1", "x", "y", "z"]


def test_the_spectrum_marks_negative_eigenvalues():
    drawn = {line.get_label(): line.get_ydata() for line in plots.spectrum(correlated(-0.6)).axes[0].lines}
    assert drawn["positive"] == pytest.approx([1.6, 1.6, 1])
    assert drawn["negative"] == pytest.approx([0.2])


def test_other_arguments_are_refused():
    with pytest.raises(InputError, match="no pseudo-expectation"):
        plots.spectrum(SimpleNamespace(pseudo_expectation=None))
    for plot in (plots.convergence, plots.moment_matrix):
        with pytest.raises(InputError, match="Expected the result"):
            plot(TRIANGLE)


def test_pyplot_stays_unloaded():
    code = "import sys, sos; sos.plots.convergence([]); sys.exit('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
