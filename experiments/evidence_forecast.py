"""Day-ahead errors of `forecast` on two real series, beside naive forecasts and ridge regression."""

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits
from timing import SHARED, print_table

import regsel

WINDOW, REFIT = 182, 14
# The forecaster's settings were chosen on the days before each series' last year.
SPANS = {
    "Victoria 2013": ("vic_elec_hourly", "2013-01-01", "2013-12-31"),
    "Bike, late 2011": ("bike_hourly", "2011-07-03", "2011-12-31"),
    "Victoria 2014": ("vic_elec_hourly", "2014-01-01", "2014-12-31"),
    "Bike 2012": ("bike_hourly", "2012-01-01", "2012-12-31"),
}


def main():
    if not (SHARED / "data/series").is_dir():
        raise SystemExit("The series are absent.")
    with threadpool_limits(1):
        columns = [score(*span) for span in SPANS.values()]
    print_table(
        "Mean absolute error, a day ahead",
        ["", *SPANS],
        [[key, *(c[key] for c in columns)] for key in columns[0]],
    )


def score(name, start, end):
    series = pd.read_csv(SHARED / f"data/series/{name}.csv", index_col=0, parse_dates=True).value[:end]
    days = series.to_numpy(float).reshape(-1, 24)
    count = len(series[start:]) // 24
    ours, single = (regsel.forecast(series, 24, backtest=count, models=models).backtest for models in (2, 1))
    origins = range(len(days) - count, len(days), REFIT)
    holidays = pd.to_datetime(pd.read_csv(SHARED / "data/series/holidays.csv").query("series == @name").date)
    matches = []
    for origin in origins:
        found = regsel.forecast(series.iloc[: 24 * origin], 24, backtest=0)
        dates = pd.to_datetime(found.period_starts)
        matches.append(np.mean((found.labels == 2) == ((dates.day_of_week > 4) | dates.isin(holidays))))
    errors = {
        "regsel": ours["regsel"],
        "regsel, --models 1": single["regsel"],
        "Ridge on the day before and weekday dummies": np.vstack(
            [ridge_errors(days, o) for o in origins]
        ).mean(),
        "The day before": ours["naive_period"],
        "The week before": ours["naive_cycle"],
    }
    return {key: f"{error:.1f}" for key, error in errors.items()} | {
        "Values inside the 90% intervals": f"{ours['coverage']:.1f}%",
        "Regimes that match workdays and days off": f"{100 * np.mean(matches):.1f}%",
    }


def ridge_errors(days, origin):
    """Each hour has its own penalty, chosen by leave-one-out."""
    standard = (days - np.median(days[origin - WINDOW : origin])) / days[origin - WINDOW : origin].std()
    X = np.hstack([np.roll(standard, 1, axis=0), np.eye(7)[np.arange(len(days)) % 7]])
    train, test = slice(origin - WINDOW + 1, origin), slice(origin, origin + REFIT)
    ridge = RidgeCV(np.logspace(-3, 3, 19), alpha_per_target=True).fit(X[train], days[train])
    return np.abs(ridge.predict(X[test]) - days[test])


if __name__ == "__main__":
    main()
