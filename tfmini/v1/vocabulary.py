"""`tf.contrib.learn.preprocessing`: texts as rows of word numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|[\w'-]+")  # which also splits CamelCase


class Vocabulary:
    """Words by number, where 0 stands for padding and for unknown words."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self._reverse_mapping = ["<UNK>", *words]
        self._mapping = {word: number for number, word in enumerate(self._reverse_mapping)}

    def __len__(self) -> int:
        return len(self._mapping)

    def get(self, category: str) -> int:
        """A word's number."""
        return self._mapping.get(category, 0)

    def reverse(self, class_id: int) -> str:
        """A number's word."""
        return self._reverse_mapping[class_id]


class VocabularyProcessor:
    """Turns each text into `max_document_length` numbers, for the words seen more than `min_frequency` times."""

    def __init__(self, max_document_length: int, min_frequency: int = 0, *, tokenizer_fn: Any = None) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self._split = tokenizer_fn or (lambda texts: map(_WORD.findall, texts))
        self.vocabulary_ = Vocabulary()

    def fit(self, raw_documents: Iterable[str]) -> Self:
        """Number the words: as they come, or with a `min_frequency` the commonest first. Only the first fit counts."""
        if len(self.vocabulary_) == 1:
            counts = Counter(word for words in self._split(raw_documents) for word in words)
            kept = [word for word in counts if counts[word] > self.min_frequency]
            self.vocabulary_ = Vocabulary(sorted(kept, key=lambda w: (-counts[w], w)) if self.min_frequency else kept)
        return self

    def transform(self, raw_documents: Iterable[str]) -> Iterator[np.ndarray]:
        """For each text, its words' numbers, cut or padded with zeros."""
        for words in self._split(raw_documents):
            numbers = [*map(self.vocabulary_.get, words), *[0] * self.max_document_length]
            yield np.array(numbers[: self.max_document_length], np.int64)

    def fit_transform(self, raw_documents: Iterable[str]) -> Iterator[np.ndarray]:
        """`fit`, and then `transform`."""
        texts = list(raw_documents)
        return self.fit(texts).transform(texts)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        """Each row of numbers as words again."""
        return (" ".join(map(self.vocabulary_.reverse, row)) for row in documents)
