"""Model files. Format 1 is a NumPy archive of numeric arrays, one of which is a JSON `header`."""

import json
import zipfile
from pathlib import Path
from typing import get_args

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, Sparse, replacing
from markovkit_text.corpus_encoding import SplitMode
from markovkit_text.markovify_import import read_markovify_json
from markovkit_text.model_data import ModelData
from markovkit_text.sentence_batch import SentenceBatch
from markovkit_text.tokenizer import TOKENIZERS
from markovkit_text.vocabulary import Vocabulary

FORMAT_VERSION = 1
_ZIP_SIGNATURE = "PK"


def save_model(model: ModelData, path: Path) -> None:
    """Write `model` to `path` atomically."""
    header = {
        "format": FORMAT_VERSION,
        "split": model.split,
        "tokens": model.vocabulary.unit,
        "vocabulary": model.vocabulary.tokens,
    }
    weights = model.transition_weights
    arrays: dict[str, Array] = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "contexts": model.contexts,
        "rows": weights.indptr,
        "targets": weights.indices,
        "counts": model.counts,
    }
    if weights.data is not model.counts:
        arrays["weights"] = weights.data
    # A required array is last, so that corruption cannot drop the optional weights undetected.
    arrays["sentences"] = model.sentences.tokens
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def load_model(path: Path) -> ModelData:
    """Read and validate an archive from `save_model`, or markovify's JSON."""
    try:
        model = _read_archive(path) if _is_archive(path) else _read_json(path)
        _validate_model(model)
    except mk.InputError:
        raise
    except Exception as error:  # On a corrupt file, zipfile and NumPy raise many exception types.
        has_readable_message = type(error) in (ValueError, json.JSONDecodeError)
        reason = error if has_readable_message else "an entry is unreadable"
        raise mk.InputError(
            f"{path.name} is damaged, or is not a saved n-gram model ({reason})",
            hint="restore the file, or save the model again",
        ) from None
    return model


def _is_archive(path: Path) -> bool:
    """Return whether `path` is a NumPy archive, and not JSON that may be zipped."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith(".npy") for name in archive.namelist())


def _read_json(path: Path) -> ModelData:
    with mk.open_text(path, "latin-1") as file:
        if file.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE:
            raise ValueError("the archive is truncated")
    with mk.open_text(path) as file:
        return read_markovify_json(file)


def _read_archive(path: Path) -> ModelData:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        # NumPy does not reach an array's checksum if the corruption reduces its declared size.
        if archive.zip is None or archive.zip.testzip():
            raise ValueError("checksum mismatch")
        header = json.loads(archive["header"].tobytes())
        if header["format"] > FORMAT_VERSION:
            raise mk.InputError(
                f"{path.name} is in format {header['format']}", hint="upgrade markovkit to read it"
            )
        if not (
            header["format"] == FORMAT_VERSION
            and header["tokens"] in TOKENIZERS
            and header["split"] in get_args(SplitMode)
            and isinstance(header["vocabulary"], list)
            and header["vocabulary"][0] == ""
        ):
            raise ValueError("invalid header")

        def read_integers(name: str, dtype: type[np.integer]) -> Array:
            return archive[name].astype(dtype, casting="safe", copy=False)

        contexts = read_integers("contexts", np.int32)
        counts = archive["counts"]
        transition_weights = Sparse(
            read_integers("rows", np.int64),
            read_integers("targets", np.int32),
            archive.get("weights", counts),
            len(contexts),
        )
        sentences = SentenceBatch.from_tokens(read_integers("sentences", np.int32))
    vocabulary = Vocabulary(header["vocabulary"], header["tokens"])
    return ModelData(vocabulary, header["split"], contexts, transition_weights, counts, sentences)


def _validate_model(model: ModelData) -> None:
    if not (
        _has_valid_contexts(model)
        and _has_valid_transitions(model)
        and _has_valid_sentences(model)
        and "\n" not in "".join(model.vocabulary.tokens)
    ):
        raise ValueError("its arrays are inconsistent")


def _has_valid_contexts(model: ModelData) -> bool:
    contexts = model.contexts
    return (
        _is_in_range(contexts, len(model.vocabulary))
        and contexts.ndim == 2
        and contexts.shape[1] > 0
        and not contexts[0].any()
    )


def _has_valid_transitions(model: ModelData) -> bool:
    """Return whether the weights are a CSR matrix of positive entries with no empty row."""
    weights = model.transition_weights
    return bool(
        _is_in_range(weights.indices, weights.column_count)
        and weights.indptr.shape == (weights.column_count + 1,)
        and weights.indptr[0] == 0
        and np.diff(weights.indptr).min() > 0
        and weights.indices.shape == weights.data.shape == (weights.indptr[-1],)
        and model.counts.shape == weights.data.shape
        and _is_positive_and_finite(weights.data)
        and _is_positive_and_finite(model.counts)
    )


def _has_valid_sentences(model: ModelData) -> bool:
    tokens = model.sentences.tokens
    return (
        _is_in_range(tokens, len(model.vocabulary)) and tokens.ndim == 1 and not tokens[-1:].any()
    )


def _is_in_range(indices: Array, size: int) -> bool:
    return bool(indices.min(initial=0) >= 0 and indices.max(initial=0) < size)


def _is_positive_and_finite(values: Array) -> bool:
    return bool(values.dtype.kind in "iuf" and 0 < values.min() <= values.max() < np.inf)
