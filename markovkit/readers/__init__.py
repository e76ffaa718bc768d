"""The built-in readers."""

from markovkit.component.hookspecs import hookimpl
lazy from markovkit.readers.edges import EdgeReader
lazy from markovkit.readers.matrix import MatrixReader
lazy from markovkit.readers.sequences import SequenceReader
lazy from markovkit.readers.table import TableReader


@hookimpl
def markovkit_readers() -> dict[str, type]:
    return {
        "edges": EdgeReader,
        "matrix": MatrixReader,
        "sequences": SequenceReader,
        "table": TableReader,
    }
