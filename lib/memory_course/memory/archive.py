"""Every message of one thread, with an index of its words. Positions count from 0."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
from langchain_core.embeddings import Embeddings
from langchain_core.messages import BaseMessage
from numpy.typing import NDArray

from memory_course.text.turns import role_of
from memory_course.text.words import search_terms

Vectors = NDArray[np.float32]

# A search reads no more than this, so that its cost does not grow with the thread.
MAX_POSTINGS = 400  # the newest messages that hold any one word
MAX_VECTORS = 4000  # the newest messages compared by meaning
MAX_INDEXED_CHARS = 100_000

_K1, _B, _USUAL_LENGTH = 1.2, 0.75, 20  # BM25's constants, and the keywords in a usual message


class Archive(Protocol):
    """What a memory reads. `ListArchive` keeps it in RAM, and the `Assistant` in a database."""

    def __len__(self) -> int: ...

    def fetch(self, positions: Sequence[int]) -> list[BaseMessage]:
        """The messages at `positions`, in that order."""

    def postings(self, terms: Sequence[str]) -> list[list[tuple[int, float]]]:
        """For each term that occurs, the `(position, weight)` of the newest messages with it."""

    def vectors(self) -> dict[int, Vectors]:
        """The embeddings of the newest messages, by position."""


def searchable_text(message: BaseMessage) -> str:
    """What a message is found by. Instructions in an imported chat are never searched."""
    if role_of(message) == "system":
        return ""
    text = message.text[:MAX_INDEXED_CHARS]
    return f"{message.name}: {text}" if message.name and text else text


def term_weights(message: BaseMessage) -> dict[str, float]:
    """BM25's weight for each term: repeats add less and less, and long messages count for less."""
    terms = search_terms(searchable_text(message))
    damping = _K1 * (1 - _B + _B * len(terms) / _USUAL_LENGTH)
    return {term: n * (_K1 + 1) / (n + damping) for term, n in Counter(terms).items()}


def rarity(count: float, size: int) -> float:
    """BM25's weight for a term that is in `count` of `size` messages."""
    return math.log(1 + (size - count + 0.5) / (count + 0.5))


def embed(embeddings: Embeddings | None, messages: Sequence[BaseMessage]) -> dict[int, Vectors]:
    """A unit vector for each of the newest messages that has text, by its index in `messages`."""
    if embeddings is None:
        return {}
    newest = list(enumerate(messages))[-MAX_VECTORS:]
    texts = {i: text[:2000] for i, m in newest if (text := searchable_text(m)).strip()}
    rows = np.array(embeddings.embed_documents(list(texts.values())) if texts else [], np.float32)
    return {i: row / (np.linalg.norm(row) or 1) for i, row in zip(texts, rows, strict=True)}


class ListArchive:
    """An archive that lives as long as the process."""

    def __init__(
        self, messages: Iterable[BaseMessage] = (), embeddings: Embeddings | None = None
    ) -> None:
        self.messages: list[BaseMessage] = []
        self._embeddings = embeddings
        self._index: dict[str, list[tuple[int, float]]] = defaultdict(list)
        self._vectors: dict[int, Vectors] = {}
        self.extend(list(messages))

    def extend(self, messages: Sequence[BaseMessage]) -> None:
        """Append and index `messages`."""
        self._vectors |= {len(self) + i: v for i, v in embed(self._embeddings, messages).items()}
        for message in messages:
            for term, weight in term_weights(message).items():
                self._index[term].append((len(self), weight))
            self.messages.append(message)

    def __len__(self) -> int:
        return len(self.messages)

    def fetch(self, positions: Sequence[int]) -> list[BaseMessage]:
        return [self.messages[position] for position in positions]

    def postings(self, terms: Sequence[str]) -> list[list[tuple[int, float]]]:
        return [self._index[term][-MAX_POSTINGS:] for term in terms if term in self._index]

    def vectors(self) -> dict[int, Vectors]:
        return {p: v for p, v in self._vectors.items() if p >= len(self) - MAX_VECTORS}
