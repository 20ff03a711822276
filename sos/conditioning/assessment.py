"""The procedure: validity, completeness, richness, projection, sizes, and the verdict."""

from fractions import Fraction
from typing import Any

from sos.algebra import to_fraction, to_rational
from sos.certificate import Certificate, Identity, Moments, Points, Vectors
from sos.check import verify
from sos.check.products import with_products
from sos.check.rules import Rules
from sos.conditioning.distributions import (
    NoDistribution,
    listed_points,
    named_family,
    read_distribution,
)
from sos.conditioning.families import Distribution, equalities
from sos.conditioning.plain import identity_of, to_plain
from sos.conditioning.projection import project, remainder
from sos.conditioning.report import Conditioning
from sos.conditioning.sizes import margin, measure_identity, measure_moments, unit
from sos.conditioning.spectrum import Spectrum
from sos.errors import InputError, LimitError
from sos.files import PathLike


def assess(
    certificate: Certificate | PathLike | dict[str, Any],
    budget: Any = None,
    distribution: Any = None,
    max_bits: int | None = None,
) -> Conditioning:
    """The conditioning of a valid certificate. The arguments are those of `sos.verify`."""
    given = Certificate.read(certificate)
    if not (verdict := verify(given)):
        raise InputError(f"Only a valid certificate has a conditioning. {verdict.reason}")
    if max_bits is not None and (type(max_bits) is not int or max_bits < 1):
        raise InputError(f"max_bits must be a positive integer, not {max_bits!r}.")
    report = Conditioning(_budget(budget, given), max_bits)
    points = None if distribution is None else read_distribution(distribution, given.problem)
    try:
        obstacle = _examine(given, points, report)
    except NoDistribution as error:
        obstacle = str(error)
    except LimitError as error:
        obstacle = f"the work passes a limit ({str(error).split(', so')[0].split('limit of ')[-1]})"
    except MemoryError:
        obstacle = "there is not enough memory to go further"
    if report.complete is False:
        obstacle = "the base is not complete for this distribution"

    if report.within_budget is False:
        report.verdict = "ill_conditioned"
        forms = "both as given and as projected" if report.projected else "as given"
        report.reason = f"Its numbers are over budget {forms}; a smaller certificate may still exist."
        report.reason += f" Note that {obstacle}." if obstacle else ""
    elif obstacle:
        report.reason = f"It is {'within budget' if report.within_budget else 'valid'}, but {obstacle}."
    else:
        report.verdict = "well_conditioned"
        report.reason = "The base is complete and rich, the projection is valid, and the budget is met."
    return report


def _budget(budget: Any, certificate: Certificate) -> Fraction:
    if budget is None:
        return Fraction(max(len(certificate.problem.variables), 10) ** (2 * int(certificate.degree)))
    if (value := to_rational(budget)) <= 0:
        raise InputError(f"The budget must be positive, not {value}. Leave it out for the default.")
    return to_fraction(value)


def _examine(certificate: Certificate, points: Points | None, report: Conditioning) -> str | None:
    """Fill in the report step by step, and return any obstacle to `well_conditioned` but incompleteness."""
    proof, problem = certificate.proof, certificate.problem
    if isinstance(proof, Moments | Vectors | Points):
        report.given = measure_moments(proof, certificate.degree)
    if not isinstance(proof, Identity):
        return "completeness, richness and projection apply only to bounds and refutations"
    if not problem.is_plain:
        return "the size of a proof is not defined with a quotient, a mean or a matrix inequality"
    plain = to_plain(certificate := with_products(certificate))
    problem = certificate.problem
    report.given = measure_identity(plain)
    base = equalities(problem)
    try:
        source = named_family(problem, plain.degree) if points is None else listed_points(points, plain)
        report.distribution, base = source.name, source.base
        report.left_out = len(problem.constraints) - len(base)
    finally:  # the margin needs no distribution
        if certificate.claim.kind == "infeasible":
            gap = margin(remainder(identity_of(plain), set(base)))
            report.margin = None if gap is None else to_fraction(gap)

    spectrum = _spectrum(certificate, source)
    report.rank, report.ideal_dimension = spectrum.rank, len(spectrum.ideal.sources)
    report.basis, report.matrix_size = "reduced" if spectrum.reduced else "full", len(spectrum.span)
    report.witness, report.complete = spectrum.witness, spectrum.witness is None
    report.richness = to_fraction(spectrum.richness)
    if projection := project(plain, spectrum):
        if projection.trace * spectrum.richness > projection.mean:
            raise RuntimeError("The projected trace passes its proved bound. This is a bug in sos.")
        report.projected_certificate = projection.certificate
        report.projected = measure_identity(to_plain(projection.certificate))
        report.projected_trace = to_fraction(projection.trace / unit(plain))
        report.trace_bound = to_fraction(projection.mean / spectrum.richness / unit(plain))
    return None if report.rich else "the distribution's proved richness is below 1 / budget"


def _spectrum(certificate: Certificate, source: Distribution) -> Spectrum:
    """On the reduced basis if the certificate is reduced, unless a claim changes the base's own rules."""
    problem = certificate.problem
    rules = Rules(problem, identity_of(certificate).reduced).used
    spectrum = Spectrum(problem, int(certificate.degree), source, not rules.keys().isdisjoint(source.base))
    if spectrum.rule_numbers <= rules.keys():
        return spectrum
    return Spectrum(problem, int(certificate.degree), source, False)
