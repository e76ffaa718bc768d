"""Markov cohort models and cost-effectiveness analysis."""

import markovkit as mk
lazy from markovkit_cohort.acceptability_curve import Acceptability
lazy from markovkit_cohort.cohort import Cohort
lazy from markovkit_cohort.icer import Icer
lazy from markovkit_cohort.life_table import LifeTable, LifeTableReader

__all__ = ["Acceptability", "Cohort", "Icer", "LifeTable", "LifeTableReader"]


@mk.hookimpl
def markovkit_readers() -> dict[str, type]:
    return {"life_table": LifeTableReader}


@mk.hookimpl
def markovkit_solvers() -> dict[str, type]:
    return {"cohort": Cohort, "icer": Icer, "acceptability": Acceptability}
