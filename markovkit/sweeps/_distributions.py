"""The probability distributions of `sweep: draws`, with their alternative parameterizations."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Annotated, ClassVar

import attrs
import numpy as np

from markovkit.component.option_types import Bounds
from markovkit.component.vectorization import Vectors
from markovkit.data.states import Label
from markovkit.errors import InputError, blame, listed
from markovkit.numerics.arrays import Array
from markovkit.numerics.random import variates
from markovkit.numerics.random.splitmix64 import Stream

FiniteFloat = Annotated[float, Bounds(-1e150, 1e150)]
NonNegativeFloat = Annotated[float, Bounds(0, 1e150)]

# At or below this ratio of sd to mean, every sample would round to the mean.
_NEGLIGIBLE_RELATIVE_SD = 1e-17


@attrs.frozen(kw_only=True)
class _ScalarDistribution(ABC):
    """A univariate distribution.

    Options:
        mean: The mean of the sampled values.
        sd: Their standard deviation. With 0, every draw equals the mean.
    """

    # The pairs of options that specify the distribution, besides "mean" and "sd".
    parameterizations: ClassVar[tuple[tuple[str, str], ...]] = ()
    positive_options: ClassVar[tuple[str, ...]] = ()

    mean: FiniteFloat | None = None
    sd: NonNegativeFloat | None = None

    def check(self) -> None:
        options = self._get_specified_options()
        valid_pairs = (*self.parameterizations, ("mean", "sd"))
        if not any(options.keys() == set(pair) for pair in valid_pairs):
            choices = ", or ".join(f'"{first}" and "{second}"' for first, second in valid_pairs)
            raise InputError(f"expected {choices}")
        if self.sd == 0:
            return
        for name in self.positive_options:
            if name in options and options[name] <= 0:
                raise InputError(f'"{name}" must be greater than 0, not {options[name]:g}', name)

    def draw_samples(self, stream: Stream, count: int) -> Array:
        options = self._get_specified_options()
        if self.sd is not None and self.sd <= _NEGLIGIBLE_RELATIVE_SD * abs(options["mean"]):
            return np.full(count, self.mean)
        # NumPy scalars, unlike Python floats, obey `errstate`.
        parameters = {name: np.float64(value) for name, value in options.items()}
        try:
            with np.errstate(all="raise", under="ignore"):
                return self._draw_variates(stream, count, parameters)
        except FloatingPointError:
            raise InputError("the samples overflow: the largest float is about 1e308") from None

    def _get_specified_options(self) -> dict[str, float]:
        return {name: value for name, value in attrs.asdict(self).items() if value is not None}

    @abstractmethod
    def _draw_variates(self, stream: Stream, count: int, parameters: Mapping[str, float]) -> Array:
        """Return `count` samples. `parameters` holds the two options of one parameterization."""


@attrs.frozen(kw_only=True)
class Normal(_ScalarDistribution):
    """The normal (Gaussian) distribution."""

    def _draw_variates(self, stream: Stream, count: int, parameters: Mapping[str, float]) -> Array:
        return parameters["mean"] + parameters["sd"] * variates.sample_normal(stream, count)


@attrs.frozen(kw_only=True)
class Lognormal(_ScalarDistribution):
    """The lognormal distribution, for a positive ratio such as a relative risk.

    Options:
        meanlog: The mean of the logarithm.
        sdlog: The standard deviation of the logarithm.
    """

    parameterizations = (("meanlog", "sdlog"),)
    positive_options = ("mean",)

    meanlog: FiniteFloat | None = None
    sdlog: NonNegativeFloat | None = None

    def _draw_variates(self, stream: Stream, count: int, parameters: Mapping[str, float]) -> Array:
        if "mean" in parameters:
            log_variance = math.log1p((parameters["sd"] / parameters["mean"]) ** 2)
            log_mean = math.log(parameters["mean"]) - log_variance / 2
            log_sd = log_variance**0.5
        else:
            log_mean = parameters["meanlog"]
            log_sd = parameters["sdlog"]
        samples: Array = np.exp(log_mean + log_sd * variates.sample_normal(stream, count))
        return samples


@attrs.frozen(kw_only=True)
class Gamma(_ScalarDistribution):
    """The gamma distribution, for a positive quantity such as a cost or a rate.

    Options:
        shape: The shape parameter. The mean is shape / rate.
        rate: The rate parameter, 1 / scale.
        scale: The scale parameter, 1 / rate.
    """

    parameterizations = (("shape", "rate"), ("shape", "scale"))
    positive_options = ("mean", "shape", "rate", "scale")

    shape: FiniteFloat | None = None
    rate: FiniteFloat | None = None
    scale: FiniteFloat | None = None

    def _draw_variates(self, stream: Stream, count: int, parameters: Mapping[str, float]) -> Array:
        if "mean" in parameters:
            mean_to_sd_ratio = parameters["mean"] / parameters["sd"]
            shape = mean_to_sd_ratio**2
            scale = parameters["sd"] / mean_to_sd_ratio
        else:
            shape = parameters["shape"]
            scale = parameters["scale"] if "scale" in parameters else 1 / parameters["rate"]
        return scale * variates.sample_gamma(stream, np.full(count, shape))


@attrs.frozen(kw_only=True)
class Beta(_ScalarDistribution):
    """The beta distribution, for a value between 0 and 1 such as a probability or a utility.

    Options:
        alpha: The first shape parameter, often the number of observed events. The mean is
            alpha / (alpha + beta).
        beta: The second shape parameter, often the number of trials without the event.
    """

    parameterizations = (("alpha", "beta"),)
    positive_options = ("alpha", "beta")

    alpha: FiniteFloat | None = None
    beta: FiniteFloat | None = None

    def check(self) -> None:
        super().check()
        if self.mean is None:
            return
        if not 0 <= self.mean <= 1:
            raise InputError(f"expected a mean between 0 and 1, not {self.mean:g}", "mean")
        max_variance = self.mean * (1 - self.mean)
        if self.sd and self.sd**2 >= max_variance:
            max_sd = math.sqrt(max_variance)
            raise InputError(
                f'with a mean of {self.mean:g}, "sd" must be below {max_sd:.6g}, not {self.sd:g}',
                "sd",
            )

    def _draw_variates(self, stream: Stream, count: int, parameters: Mapping[str, float]) -> Array:
        if "mean" in parameters:
            mean = parameters["mean"]
            concentration = mean * (1 - mean) / parameters["sd"] ** 2 - 1
            alpha = mean * concentration
            beta = (1 - mean) * concentration
        else:
            alpha = parameters["alpha"]
            beta = parameters["beta"]
        return variates.sample_beta(stream, np.full(count, alpha), beta)


@attrs.frozen(kw_only=True)
class Uniform(_ScalarDistribution):
    """The continuous uniform distribution on an interval.

    Options:
        min: The lower bound.
        max: The upper bound.
    """

    parameterizations = (("min", "max"),)

    min: FiniteFloat | None = None
    max: FiniteFloat | None = None

    def check(self) -> None:
        super().check()
        if self.min is not None and self.max is not None and self.max < self.min:
            raise InputError(f'"max" ({self.max:g}) must not be below "min" ({self.min:g})', "max")

    def _draw_variates(self, stream: Stream, count: int, parameters: Mapping[str, float]) -> Array:
        if "mean" in parameters:
            half_width = math.sqrt(3) * parameters["sd"]
            lower_bound = parameters["mean"] - half_width
            upper_bound = parameters["mean"] + half_width
        else:
            lower_bound = parameters["min"]
            upper_bound = parameters["max"]
        return lower_bound + (upper_bound - lower_bound) * stream.uniform(count)


@attrs.frozen(kw_only=True)
class ParamDistribution:
    """The distribution of one parameter. Exactly one option must be set.

    Options:
        dirichlet: The concentration parameters {label: count}, for a vector parameter. The
            entries of each draw sum to 1.
    """

    beta: Beta | None = None
    gamma: Gamma | None = None
    lognormal: Lognormal | None = None
    normal: Normal | None = None
    uniform: Uniform | None = None
    dirichlet: Mapping[Label, NonNegativeFloat] | None = None

    def check(self) -> None:
        options = attrs.asdict(self, recurse=False)
        if sum(value is not None for value in options.values()) != 1:
            raise InputError(f"expected exactly one distribution: {listed(options)}")
        if self.dirichlet is not None:
            counts = self.dirichlet.values()
            if not (any(counts) and min(counts) >= 0):
                raise InputError("expected counts of 0 or more, at least one above 0", "dirichlet")

    def draw_samples(self, stream: Stream, count: int) -> Array | Vectors:
        if self.dirichlet is not None:
            concentrations = np.array(list(self.dirichlet.values()), np.float64)
            samples = variates.sample_dirichlet(stream, np.tile(concentrations, (count, 1)))
            return Vectors(self.dirichlet, np.ascontiguousarray(samples.T))
        name, distribution = next(
            (name, value)
            for name, value in attrs.asdict(self, recurse=False).items()
            if isinstance(value, _ScalarDistribution)
        )
        with blame(name):
            return distribution.draw_samples(stream, count)
