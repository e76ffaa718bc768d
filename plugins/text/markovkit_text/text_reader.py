"""`read: text`, and the options that other text components share with it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import attrs

import markovkit as mk
from markovkit.toolkit import matching_files
from markovkit_text.corpus import Corpus
from markovkit_text.corpus_encoding import SplitMode
from markovkit_text.gutenberg import strip_gutenberg_boilerplate

_MEMORY_PER_CHARACTER = 25
_MAX_STRAY_NULLS = 1  # UTF-16 has a null byte in every space.
_READ_LENGTH = 1 << 24  # characters


def expand_patterns(patterns: Sequence[Path]) -> Iterator[Path]:
    """Yield the files that match the glob `patterns`. Each pattern must match at least one."""
    for pattern in patterns:
        if not (paths := matching_files(pattern)):
            raise mk.InputError(f"no file matches {pattern}", "path")
        yield from paths


def _read_file(path: Path, encoding: str) -> str:
    """Check the memory after each block, because a compressed file's size does not bound it."""
    blocks = []
    with mk.open_text(path, encoding) as file:
        while block := file.read(_READ_LENGTH):
            blocks.append(block)
            length = sum(map(len, blocks))
            mk.require_memory(_MEMORY_PER_CHARACTER * length, f"the text in {path.name}")
    return "".join(blocks)


@attrs.frozen(kw_only=True, slots=False)
class TextSourceOptions:
    """The options that select an input text.

    Options:
        path: A text file, a glob pattern such as books/*.txt, or a list of them.
        text: The text itself, or a list of texts.
        encoding: The character encoding of the files.
    """

    path: tuple[Path, ...] = ()
    text: tuple[str, ...] | None = None
    encoding: str = "utf-8"

    def iterate_texts(self) -> Iterator[str]:
        if bool(self.path) == (self.text is not None):
            raise mk.InputError('expected exactly one of "path" and "text"')
        yield from self.text or ()
        for path in expand_patterns(self.path):
            text = _read_file(path, self.encoding)
            if text.count("\0", 0, 1000) > _MAX_STRAY_NULLS:
                raise mk.InputError(
                    f"{path.name} is not text: it contains null bytes",
                    "path",
                    hint='if it is UTF-16, set "encoding"',
                )
            yield strip_gutenberg_boilerplate(text)

    def build_empty_text_error(self) -> mk.InputError:
        source_name = ", ".join(path.name for path in self.path) or "the text"
        option = "path" if self.path else "text"
        return mk.InputError(f"{source_name} is empty: it has no words", option)


@attrs.frozen(kw_only=True, slots=False)
class TokenizationOptions:
    """The options that control segmentation and tokenization.

    Options:
        split: The unit of segmentation, which a model learns to generate from start to end. The
            default is sentences, with one per line in a text that lacks sentence punctuation.
        tokens: The unit of tokenization; each transition generates one token. Punctuation is a
            token, but is not counted as a word.
    """

    split: SplitMode | None = None
    tokens: Literal["words", "characters"] = "words"


@attrs.frozen(kw_only=True)
class TextReader(TokenizationOptions, TextSourceOptions, mk.Reader[Corpus]):
    """A tokenized corpus from prose, in any language that separates words with spaces.

    User handles, e-mail addresses, URLs, and phone and card numbers are removed, as are HTML tags
    and the boilerplate around the book in a Project Gutenberg file.
    """

    def read(self, context: mk.Context) -> Corpus:
        corpus = Corpus.from_texts(self.iterate_texts(), self.split, self.tokens)
        if not corpus.sentences.size:
            raise self.build_empty_text_error()
        return corpus
