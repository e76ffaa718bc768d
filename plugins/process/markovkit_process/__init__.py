"""Process mining and marketing attribution."""

import markovkit as mk
lazy from markovkit_process.attribution import Attribution
lazy from markovkit_process.conversion_paths import JourneyReader, Journeys
lazy from markovkit_process.pattern import Pattern
lazy from markovkit_process.process_map import ProcessMap
lazy from markovkit_process.rare_cases import RareCases
lazy from markovkit_process.remaining_time import RemainingTime
lazy from markovkit_process.suffix_prediction import Continuations
lazy from markovkit_process.variants import Variants
lazy from markovkit_process.view import ContinuationsView, ProcessMapView, VariantsView
lazy from markovkit_process.xes import XesReader

__all__ = [
    "Attribution",
    "Continuations",
    "JourneyReader",
    "Journeys",
    "Pattern",
    "ProcessMap",
    "RareCases",
    "RemainingTime",
    "Variants",
    "XesReader",
]


@mk.hookimpl
def markovkit_readers() -> dict[str, type]:
    return {"xes": XesReader, "paths": JourneyReader}


@mk.hookimpl
def markovkit_solvers() -> dict[str, type]:
    return {
        "process_map": ProcessMap,
        "pattern": Pattern,
        "continuations": Continuations,
        "remaining_time": RemainingTime,
        "variants": Variants,
        "rare_cases": RareCases,
        "attribution": Attribution,
    }


@mk.hookimpl
def markovkit_views() -> dict[str, type]:
    return {
        "process_map": ProcessMapView,
        "variants": VariantsView,
        "continuations": ContinuationsView,
    }
