"""The memory limit, diagnostics and errors of linear solves."""

import attrs

from markovkit.numerics.arrays import ProgressCallback

UNIT_ROUNDOFF = 2.0**-53


class SolveError(ArithmeticError):
    """No method produced a reliable solution. `message` and `hint` are shown to the user."""

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message


class FloatOverflowError(SolveError):
    """The solution exceeds the floating-point range."""

    def __init__(self) -> None:
        super().__init__("the result is finite, but too large to compute in floating point")


@attrs.define
class SolveMonitor:
    """The resource limit and the accumulated diagnostics of the solves for one result.

    Attributes:
        memory_limit: The number of bytes that a solve may allocate.
        progress: The callback for progress reports.
        methods: The names of the methods used.
        norms: The norms of the recorded errors: "max" for a solve with A (totals), and "L1"
            for a solve with its transpose (visits and stationary distributions).
        error_bound: The largest error, relative to the norm of its solution.
        is_proved: Whether every recorded error is a proved bound, not an estimate.
        tolerance: The target accuracy of the iterative methods, as an absolute amount.
    """

    memory_limit: int
    progress: ProgressCallback
    methods: list[str] = attrs.Factory(list)
    norms: list[str] = attrs.Factory(list)
    error_bound: float = 0.0
    is_proved: bool = True
    tolerance: float = 0.0

    def record_method(self, method: str) -> None:
        if method not in self.methods:
            self.methods.append(method)

    def record_error(self, error: float, transpose: bool, *, proved: bool) -> None:
        """Record a relative `error`, in the L1 norm if `transpose`, else in the maximum norm."""
        norm = "L1" if transpose else "max"
        if norm not in self.norms:
            self.norms.append(norm)
        self.error_bound = max(self.error_bound, error)
        self.is_proved = self.is_proved and proved

    def require_memory(self, byte_count: int, description: str) -> None:
        """Raise a `SolveError` that starts with `description` if `byte_count` exceeds the limit."""
        if byte_count > self.memory_limit:
            raise SolveError(
                f"{description} would need {byte_count / 2**30:,.1f} GiB of memory, and "
                f"the limit is {self.memory_limit / 2**30:.1f} GiB"
            )
