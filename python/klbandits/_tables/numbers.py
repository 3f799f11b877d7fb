"""From the cells of a shape's columns to its rewards, or to an error that names the cell."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from klbandits._util.hints import Bools, Floats
from klbandits._util.spelling import LOW_HIGH, X, option

from .blocks import Column
from .decimal_mark import DecimalMark
from .labels import words_of
from .notation import NEVER_CALCULATED, PERCENT, UNCALCULATED, ParsedColumn, read_column
from .options import MARKS, TableOptions
from .records import MAX_COUNT, Rows
from .remarks import Remark
from .shapes import Kind
from .sums.rewards import Rewards

_COUNTS = (Kind.COUNT, Kind.SUCCESSES)


class NumberReader:
    def __init__(self, options: TableOptions) -> None:
        self.shape, self._options = options.shape(), options
        self.symbol = ""  # The currency or the percent sign of the columns that hold no counts.
        self.most_successes = 0.0  # Of any one row.
        # A power of ten that divides every rate, and the least standard error of one.
        self.rate_step, self.least_error = 1.0, math.inf
        usual = (0.0, 1.0) if options.rate is not None else (-math.inf, math.inf)
        self._low, self._high = options.limits() or usual
        self._cap = math.inf if options.cap is None else float(options.cap)

    def start_sheet(self) -> None:
        given = MARKS.get(self._options.decimal or "")
        self._mark = DecimalMark(self.shape, given, self._are_valid)

    def rewards(self, rows: Rows, columns: Sequence[Column]) -> Rewards:
        """Of every row, before any cap. Those that are not live hold no meaning."""
        parsed = list(map(read_column, columns))
        self._zero_the_untried(parsed)
        each_column = list(zip(self.shape.columns, self.shape.kinds, strict=True))
        for (name, _), column, each in zip(each_column, columns, parsed, strict=True):
            _reject_text(rows, name, column, each)
        self._settle_blanks(rows, columns, parsed)
        for (name, kind), column, each in zip(each_column, columns, parsed, strict=True):
            self._check_symbols(rows, name, kind, column, each)
        numbers = self._mark.numbers(rows, columns, parsed)
        for (name, kind), values in zip(each_column, numbers, strict=True):
            self._check_range(rows, name, kind, values, numbers[0])
        if Kind.SPREAD in self.shape.kinds:
            self._check_spread(rows, *numbers[1:])
        values, weights, squares = self.shape.atoms([np.where(rows.is_live, n, 0) for n in numbers])
        rows.remark(weights.min(axis=0) < -1e-9, Remark.OVERFULL)
        squares = None if squares is None else squares * rows.repeats
        return Rewards(rows.record_numbers, values, weights * rows.repeats, squares)

    def within_bounds(self, rows: Rows, rewards: Rewards) -> Rewards:
        """With the cap applied."""
        rows.remark(
            ((rewards.values > self._cap) & (rewards.weights != 0)).any(axis=0), Remark.CAPPED
        )
        values = np.minimum(rewards.values, self._cap)
        for name, paid, weights in zip(self.shape.columns, values, rewards.weights, strict=False):
            self._reject_outside(rows, name, paid, weights != 0)
        return rewards._replace(values=values)

    def outside(self, value: float, noun: str = "reward") -> str:
        advice = ""
        if self._options.bounds is None and self._options.rate is not None:
            advice = f"; if it is in percent, give {option('bounds', (0, 100))}"
        elif self._options.bounds is None:
            advice = f"; with a cap they start at 0 unless you give {option('bounds', LOW_HIGH)}"
        elif value > self._high and self._options.trials is None:
            advice = f"; widen them, or clip large rewards with {option('cap', X)}"
        return (
            f"the {noun} {value:.15g} is outside the bounds {self._low:.15g} to "
            f"{self._high:.15g}{advice}"
        )

    def _reject_outside(
        self, rows: Rows, name: str, values: Floats, is_meant: Bools, noun: str = "reward"
    ) -> None:
        is_outside = is_meant & ((values < self._low) | (values > self._high))
        rows.reject(is_outside, name, lambda row: self.outside(values[row], noun))

    def _zero_the_untried(self, parsed: list[ParsedColumn]) -> None:
        """No trials have no mean, however a sheet spells that, and a blank beside them is 0."""
        if self._options.trials is not None:
            is_untried = parsed[0].point == 0
            for kind, each in zip(self.shape.kinds[1:], parsed[1:], strict=True):
                _zero(each, is_untried & (each.is_blank | (kind in (Kind.MEAN, Kind.SPREAD))))

    def _settle_blanks(
        self, rows: Rows, columns: Sequence[Column], parsed: Sequence[ParsedColumn]
    ) -> None:
        """A blank spread stays unknown."""
        kinds, choice = self.shape.kinds, self._options.blank
        needed = [at for at, kind in enumerate(kinds) if kind != Kind.SPREAD]
        blanks = np.array([parsed[at].is_blank for at in needed])
        if not blanks.any():
            return
        if counts := [at for at in needed if kinds[at] == Kind.COUNT]:
            are_blank = blanks[needed if choice == "zero" else counts]
            rows.skip(are_blank.min(axis=0), Remark.BLANK_COUNTS)
        if choice == "skip":
            rows.skip(blanks.max(axis=0), Remark.BLANK)
        for at in needed:
            if choice is None:
                problem = _blank_problem(kinds[at])
                rows.reject_cells(blanks[at], self.shape.columns[at], columns[at], problem)
            _zero(parsed[at], blanks[at])

    def _check_symbols(
        self, rows: Rows, name: str, kind: Kind, column: Column, parsed: ParsedColumn
    ) -> None:
        for symbol, has_it in parsed.units.items():
            if kind in _COUNTS and symbol == PERCENT:
                problem = "is a percentage, not a count"
                problem += f"; a rate needs {option('rate')}" * (kind == Kind.SUCCESSES)
            elif kind in _COUNTS:
                problem = "is money, not a count"
            elif kind == Kind.MEAN and symbol == PERCENT and self._high == 100:
                problem = f"is a share of 1, not of 100; leave out {option('bounds')}"
            elif self.symbol not in ("", symbol):
                both = "two units" if PERCENT in (self.symbol, symbol) else "two currencies"
                problem = f"is not in {self.symbol}, as earlier cells are: {both} do not add up"
            else:
                self.symbol = symbol if (has_it & rows.is_live).any() else self.symbol
                continue
            rows.reject_cells(has_it, name, column, problem)
        if name == self._options.rate and self._options.bounds is None and _says_percent(name):
            is_bare = (parsed.point != 0) & ~np.asarray(parsed.units.get(PERCENT, False))
            problem = (
                "may be in percent, as the column's name says. If so, give "
                f"{option('bounds', (0, 100))}, and if not, {option('bounds', (0, 1))}"
            )
            rows.reject_cells(is_bare, name, column, problem)

    def _check_range(
        self, rows: Rows, name: str, kind: Kind, values: Floats, tried: Floats
    ) -> None:
        if kind in _COUNTS:
            is_count = _are_counts(values, is_whole=kind == Kind.COUNT)
            rule = f"a count is a {'whole ' * (kind == Kind.COUNT)}number from 0 to 2^53"
            rows.reject(~is_count, name, lambda row: f"{rule}, not {values[row]:.15g}")
        if kind == Kind.SUCCESSES:
            rows.remark(values != np.floor(values), Remark.FRACTION)
            self.most_successes = values[rows.is_live].max(initial=self.most_successes)
        elif kind == Kind.MEAN:
            noun = "mean" if self._options.rate is None else "rate"
            self._reject_outside(rows, name, values, rows.is_live & (tried > 0), noun)
            self._note_rounding(values[rows.is_live], tried[rows.is_live])
        elif kind == Kind.SPREAD:
            rows.reject(values < 0, name, lambda row: f"a spread of {values[row]:.15g} is below 0")

    def _note_rounding(self, means: Floats, tried: Floats) -> None:
        if self._options.rate is None:
            return
        while (
            self.rate_step > 1e-9
            and abs((steps := means / self.rate_step) - steps.round()).max(initial=0) > 1e-6
        ):
            self.rate_step /= 10
        variances = (means - self._low) * (self._high - means) / np.maximum(tried, 1)
        self.least_error = math.sqrt(variances[variances > 0].min(initial=self.least_error**2))

    def _check_spread(self, rows: Rows, means: Floats, spreads: Floats) -> None:
        """A sample's variance is at most twice that of its values. The rest allows for rounding."""
        most = (means - self._low) * (self._high - means)
        variances = spreads if self._options.sd is None else spreads**2

        def problem(row: int) -> str:
            return (
                f"rewards from {self._low:.15g} to {self._high:.15g} with the mean "
                f"{means[row]:.15g} cannot vary by {spreads[row]:.15g}; check {option('bounds')}, "
                f"and whether the column is for {option('variance')} or {option('sd')}"
            )

        rows.reject((variances > 2.5 * most) & (most > 0), self.shape.columns[2], problem)

    def _are_valid(self, numbers: Sequence[Floats], has_whole_successes: Bools) -> Bools:
        values, weights, _ = self.shape.atoms(numbers)
        is_valid = (weights >= 0).all(axis=0)
        for kind, each in zip(self.shape.kinds, numbers, strict=True):
            if kind in _COUNTS:
                is_valid &= _are_counts(each, is_whole=has_whole_successes | (kind == Kind.COUNT))
            elif kind == Kind.REWARD:
                paid = np.minimum(values[0], self._cap)
                is_valid &= (self._low <= paid) & (paid <= self._high)
        return np.asarray(is_valid)


def _reject_text(rows: Rows, name: str, column: Column, parsed: ParsedColumn) -> None:
    is_text = np.isnan(parsed.point) & np.isnan(parsed.comma) & ~parsed.is_blank
    if is_text.any():
        is_formula = column.rows_that(lambda cell: cell == UNCALCULATED)
        rows.reject(is_formula, name, lambda _: NEVER_CALCULATED)
    problem = "is not a finite number, such as 12, 0.5, 0,5, 7% or $5"
    rows.reject_cells(is_text, name, column, problem)


def _zero(parsed: ParsedColumn, is_meant: Bools) -> None:
    parsed.point[is_meant] = parsed.comma[is_meant] = 0
    parsed.is_blank[is_meant] = False


def _blank_problem(kind: Kind) -> str:
    example = "for a visitor who bought nothing" if kind == Kind.REWARD else "in some exports"
    return (
        f"is not a number. If that means 0, as {example}, add {option('blank', 'zero')}; if it "
        f"means not measured, {option('blank', 'skip')}"
    )


def _are_counts(values: Floats, *, is_whole: bool | Bools) -> Bools:
    is_fraction = values != np.floor(values)
    return np.asarray((values >= 0) & (values <= MAX_COUNT) & ~(is_fraction & is_whole))


def _says_percent(name: str) -> bool:
    return not {"%", "pct", "percent", "percentage"}.isdisjoint(words_of(name))
