"""The rows of `select`'s tables. Each reads as an object and as a dict: `row.p` is `row["p"]`."""

from typing import Literal

from regsel.core.arrays import Floats, Ints
from regsel.core.record import Record


class Coefficient(Record):
    """A row of a model's table.

    Attributes:
        term: The column's name, such as `age` or `town=west`. The intercept's is `const`.
        coefficient: Its estimate; NaN if it is not estimable.
        se: Least squares' usual standard error, or HC3's if `robust`. It and `t` ignore the selection.
        t: Least squares' estimate over that standard error.
        p: The two-sided p-value, which allows for the selection. None where there is no valid one.
        low: The lower end of the 95% interval, likewise.
        high: The upper end.
        naive_p: The usual p-value, which ignores the selection. `inference="naive"` puts it in `p` too.
        naive_low: Likewise.
        naive_high: Likewise.
        least_squares: Only where `coefficient` is a method's own, as the lasso's is: the unshrunken estimate
            in the same model. The standard error, the tests and the intervals belong to this.
        estimable: False if the model's other columns span this one. It has a key only in such a model.

    Where least squares fits exactly, `se`, `t` and the `naive_` fields are None too, and have no key.
    """

    term: str
    coefficient: float
    se: float | None = None
    t: float | None = None
    p: float | None = None
    low: float | None = None
    high: float | None = None
    naive_p: float | None = None
    naive_low: float | None = None
    naive_high: float | None = None
    least_squares: float | None = None
    estimable: bool = True


class TermTest(Record):
    """The partial F test of one term, against a selected model.

    Attributes:
        term: The term's name.
        df: The rank that it adds: its columns, less those that the other terms span.
        F: The F to remove it if it is selected, or else to enter it. NaN if it cannot move alone.
        p: That test's p-value, which takes no account of selection.
        selected: Whether it is in the model.
    """

    term: str
    df: int
    F: float
    p: float
    selected: bool


class Move(Record):
    """One step of a stepping method.

    Attributes:
        action: "add" or "drop".
        term: The term that moved.
        df: The rank that it adds to the smaller model.
        F: Its partial F; NaN if it adds none.
        p: That test's p-value.
        rss: The RSS after the step.
    """

    action: Literal["add", "drop"]
    term: str
    df: int
    F: float
    p: float
    rss: float


class Subset(Record):
    """A subset of the terms, with its criteria. The criterion that ranks subsets is always among them.

    Attributes:
        size: The number of terms.
        selected: Their names.
        rss: The weighted residual sum of squares.
        r2: R². Without an intercept it is taken about zero, as in R.
        adjr2: Adjusted R².
        Cp: Mallows' Cp, if the rows allow the full model.
        AIC: As statsmodels gives it.
        BIC: Likewise.
        AICc: Only where it ranks the subsets.
        EBIC: Likewise.
        proven: False if the search ran out of its budget. Among `sizes`, each has its own proof.
        gap: Only for a subset that is not proven, where there is a useful bound: no rival's RSS, or among
            the best few its score, is lower by more than this share.
        difference: Only in `best`: how much worse the ranking criterion is than the first subset's.
        weight: Only there: exp(−difference / 2), as a share of its sum over the subsets listed. Adjusted R²
            has none.
    """

    size: int
    selected: list[str]
    rss: float
    r2: float
    adjr2: float
    Cp: float | None = None
    AIC: float
    BIC: float
    AICc: float | None = None
    EBIC: float | None = None
    proven: bool
    gap: float | None = None
    difference: float | None = None
    weight: float | None = None


class TuningCurve(Record):
    """The score of each fit on a path. Each array has an entry for each step, the simplest fit first.

    Attributes:
        along: What `grid` holds: "penalty" or "size".
        grid: Each step's penalty or size. The relaxed lasso repeats a penalty for each blend.
        sizes: Each step's number of terms.
        chosen: The step that was chosen, from 0.
        title: What the scores are, such as "BIC".
        scores: The least is best, and an infinite one was not eligible. None if the fit was fixed.
        errors: The scores' standard errors, where cross-validation gives them.
    """

    along: str
    grid: Floats
    sizes: Ints
    chosen: int
    title: str
    scores: Floats | None
    errors: Floats | None


class Predictions(Record):
    """Predictions for new rows. Each array has a value for each row, and NaN where none can be made.

    Attributes:
        id: Each row's name, if `select` was given `id`. Otherwise None, and no key.
        prediction: The model's value.
        low: The lower end of the 95% interval for a new row of average weight. None, and no key, where the
            coefficients are a method's own.
        high: The upper end.
    """

    id: list[object] | None = None
    prediction: Floats
    low: Floats | None = None
    high: Floats | None = None


class ModelFrequency(Record):
    """A model that was selected in resamples.

    Attributes:
        selected: The names of its terms.
        frequency: Its share of the resamples that did not fail.
    """

    selected: list[str]
    frequency: float


class Percentiles(Record):
    """One coefficient over the resamples. It counts as 0 in those where its term is not selected.

    Attributes:
        term: The column's name, as in a model's table.
        low: The 2.5th percentile. Like the others, it is NaN if no resample can estimate the coefficient.
        median: The 50th.
        high: The 97.5th.
    """

    term: str
    low: float
    median: float
    high: float


class Bootstrap(Record):
    """What a method selects when the rows are resampled.

    Attributes:
        resamples: The number drawn.
        subsample: The rows in each, if they were drawn without replacement; otherwise None.
        frequencies: Each term's share of the resamples in which it could be selected.
        eligible: The number of those resamples. A term that is constant in one cannot be selected there.
        coefficients: The percentiles of the intercept and of every candidate column.
        models: The ten commonest models, commonest first.
        unproven: The number of searches that ran out of their budget.
        failed: The number in which the method raised, or the response was constant. They count nowhere.
        cautions: Each caution that the method gave, and in how many resamples.
    """

    resamples: int
    subsample: int | None
    frequencies: dict[str, float]
    eligible: dict[str, int]
    coefficients: list[Percentiles]
    models: list[ModelFrequency]
    unproven: int
    failed: int
    cautions: dict[str, int]
