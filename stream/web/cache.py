"""Answers are kept until the store changes, so that a second visitor or a reload costs nothing."""

from collections.abc import Callable, Hashable
from functools import wraps
from threading import Lock
from typing import TypeVar

from ..database.connection import DATABASE
from ..store.reader import Store

Answer = TypeVar("Answer")
KEPT = 8


def until_changed(view: Callable[..., Answer]) -> Callable[..., Answer]:
    """Wrap a function of a store and hashable arguments."""
    answers: dict[Hashable, Answer] = {}
    lock = Lock()

    @wraps(view)
    def remembered(store: Store, *arguments: Hashable) -> Answer:
        # The file's time tells a store from an earlier one in the same folder.
        written = (store.directory / DATABASE).stat().st_mtime_ns
        key = (store.directory, written, store.revision(), arguments)
        with lock:
            answers[key] = answers.pop(key) if key in answers else view(store, *arguments)
            if len(answers) > KEPT:
                del answers[next(iter(answers))]
            return answers[key]

    return remembered
