"""What is said beside an answer: warnings, progress, and pages in a notebook."""

import html
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

# Work that is over sooner than this many seconds shows nothing.
DELAY = 1.0


class Warning(UserWarning):
    """A doubt about the input, because of which an answer may be wrong."""


class Note(Warning):
    """Something that adds to an answer, such as what was assumed."""


def warn_of(notices: Iterable[tuple[str, bool]]) -> None:
    """Blames the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
        frame, level = frame.f_back, level + 1
    for text, is_warning in notices:
        warnings.warn(text, Warning if is_warning else Note, stacklevel=level)


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """Gives the function that is told of progress. A bar shows only on a terminal or in a notebook."""
    start = time.monotonic()
    is_seen = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    bars: list[Any] = []
    with ExitStack() as stack:

        def show(what: str, share_done: float) -> None:
            if not is_seen or time.monotonic() - start < DELAY:
                return
            if not bars:
                from tqdm import tqdm

                bars.append(stack.enter_context(tqdm(total=1.0, leave=False, bar_format="{l_bar}{bar}| {elapsed}")))
            bars[0].n = min(share_done, 1.0)
            bars[0].set_description(what)

        yield show


def framed(page: str) -> str:
    """A page has styles of its own, which a frame keeps from the notebook's."""
    fit = "this.style.height = this.contentDocument.documentElement.scrollHeight + 'px'"
    style = "width: 100%; height: 36em; border: 0; background: white"
    return f'<div><iframe srcdoc="{html.escape(page)}" style="{style}" onload="{fit}"></iframe></div>'
