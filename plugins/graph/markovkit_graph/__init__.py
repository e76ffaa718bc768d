"""Graph analysis: PageRank."""

import markovkit as mk
lazy from markovkit_graph.pagerank import PageRank

__all__ = ["PageRank"]


@mk.hookimpl
def markovkit_solvers() -> dict[str, type]:
    return {"pagerank": PageRank}
