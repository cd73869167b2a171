"""Asking about many prompts, paying for each answer once, and stopping when no more can come."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing

from tqdm.auto import tqdm

from hf_lld.errors import InputError
from hf_lld.io.chat.address import Address
from hf_lld.io.chat.cache import AnswerCache
from hf_lld.io.chat.connection import Connection
from hf_lld.io.chat.failures import Cause, NoAnswer
from hf_lld.io.chat.replies import Reply, counted_tokens, finished_reply
from hf_lld.io.chat.settings import MAX_TOKENS, RequestSettings
from hf_lld.io.chat.threads import for_each
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

CONCURRENCY = 8
TIMEOUT_SECONDS = 120.0
RETRIES = 5
# If a request without the user's texts also fails, the fault is not theirs.
PROBE = "Say OK."
FAILURES_BEFORE_PROBE = 10
# A cut reply costs the most tokens, so a run ends if it has had so many and no answer.
MOST_CUT_REPLIES = 20


class Chat:
    """A model on a server, for one call of `answers`. The arguments are those of [`label_texts`].

    Bad arguments are refused here, and nothing is sent yet.
    """

    def __init__(
        self,
        llm: str,
        address: Address,
        *,
        max_tokens: int = MAX_TOKENS,
        reasoning_effort: str | None = None,
        concurrency: int = CONCURRENCY,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        for flag, value in {"--max-tokens": max_tokens, "--concurrency": concurrency, "--timeout": timeout}.items():
            if not 0 < value < float("inf"):
                raise InputError(f"{flag} must be a number above 0; got {value}.")
        self._llm = llm
        self._address = address
        self._max_tokens = max_tokens
        self._reasoning_effort = reasoning_effort or None
        self._concurrency = concurrency
        self._stopped = threading.Event()
        self._connection = Connection(address, timeout, self._stopped)

        self._lock = threading.Lock()
        self._is_reached = False
        self._has_answers = False
        self._failures: dict[str, NoAnswer] = {}
        self._failures_in_a_row = 0
        self._cut_replies = 0
        self._tokens = 0

    def answers(
        self, prompts: Sequence[str], classes: Sequence[str], names_class: Callable[[str], bool]
    ) -> list[Reply | None]:
        """The finished reply to each prompt, or `None`. If there is none at all, an `InputError` says why.

        Args:
            prompts: What to ask. Copies are asked once.
            classes: The answers that a server should allow, if it can limit them.
            names_class: Tells whether a text names one of them.
        """
        self._settings = RequestSettings(self._llm, classes, self._max_tokens, self._reasoning_effort)
        self._cache = AnswerCache(self._address.url, self._llm, self._reasoning_effort, names_class)
        distinct = dict.fromkeys(prompts)
        new = [prompt for prompt in distinct if self._cache.get(prompt) is None]
        cached = len(distinct) - len(new)
        self._has_answers = cached > 0

        notice = f"Sending {counted(len(new), 'text')} to {self._address.host}, for {self._llm}."
        if cached:
            notice += f" The answers for {cached:,} more are cached."
        logger.warning(notice)
        with closing(self._connection):
            if new:
                self._ask_all(new)
        self._report_failures(prompts)
        return [self._cache.get(prompt) for prompt in prompts]

    def _ask_all(self, prompts: Sequence[str]) -> None:
        self._cache.create_folder()
        self._progress = tqdm(total=len(prompts), desc="Asking", unit="text", leave=False)
        with self._progress:
            # The first goes alone, so that a wrong address or setting costs one text.
            for_each(self._ask_first, prompts[:1], 1, self._stopped)
            for_each(self._ask, prompts[1:], self._concurrency, self._stopped)
        if self._tokens:
            logger.info(f"The server counted {counted(self._tokens, 'token')}.")

    def _ask_first(self, prompt: str) -> None:
        """Ask, and give up settings until the server takes the request or the text proves to be at fault."""
        while not self._stopped.is_set():
            outcome = self._send(prompt)
            failure = _server_failure(outcome)
            if failure and self._settings.give_up_named(failure):
                continue
            if failure and self._gave_up_after_probe():
                continue
            self._record(prompt, outcome)
            return

    def _gave_up_after_probe(self) -> bool:
        """Whether a setting was given up because the probe failed too. If none can help, the run ends."""
        failure = _server_failure(self._send(PROBE))
        if failure is None:
            return False
        if self._settings.give_up_named(failure):
            return True
        if failure.cause in (Cause.REJECTED, Cause.CRASHED) and self._settings.give_up_extra(failure):
            return True
        raise _final_error(failure)

    def _ask(self, prompt: str) -> None:
        failures_in_a_row = self._record(prompt, self._send(prompt))
        if failures_in_a_row > 0 and failures_in_a_row % FAILURES_BEFORE_PROBE == 0:
            failure = _server_failure(self._send(PROBE))
            if failure:
                raise _final_error(failure)

    def _send(self, prompt: str) -> Reply | NoAnswer:
        """The answer, or a failure that may be this prompt's own. Any other failure ends the run."""
        try:
            response = self._post(prompt)
            with self._lock:
                self._tokens += counted_tokens(response)
            return finished_reply(response, self._address.host, self._max_tokens)
        except NoAnswer as failure:
            if failure.cause is Cause.HOPELESS:
                raise _final_error(failure) from None
            return failure

    def _post(self, prompt: str) -> object:
        request = self._settings.request(prompt)
        if self._is_reached:
            return self._connection.post(request, RETRIES)
        # A wrong address should fail at once, so the very first request is repeated only if a server got it.
        self._is_reached = True
        try:
            return self._connection.post(request, retries=0)
        except NoAnswer as failure:
            if failure.cause is Cause.UNREACHABLE:
                raise _final_error(failure) from None
            if failure.cause not in (Cause.BUSY, Cause.CRASHED):
                raise
        return self._connection.post(request, RETRIES - 1)

    def _record(self, prompt: str, outcome: Reply | NoAnswer) -> int:
        """Keep an answer or note a failure. Returns how many requests in a row the server has failed."""
        with self._lock:
            self._progress.set_postfix(tokens=f"{self._tokens:,}", refresh=False)
            self._progress.update()
            if isinstance(outcome, Reply):
                self._cache.add(prompt, outcome)
                self._has_answers = True
            else:
                self._note_failure(prompt, outcome)
            if _server_failure(outcome):
                self._failures_in_a_row += 1
            else:
                self._failures_in_a_row = 0
            return self._failures_in_a_row

    def _note_failure(self, prompt: str, failure: NoAnswer) -> None:
        self._failures[prompt] = failure
        if failure.cause is Cause.CUT:
            self._cut_replies += 1
        if self._cut_replies >= MOST_CUT_REPLIES and not self._has_answers:
            raise InputError(f"None of the first {len(self._failures):,} texts was answered. {failure}")

    def _report_failures(self, prompts: Sequence[str]) -> None:
        """Count the rows of each kind of failure, and give an example of it."""
        failures = [self._failures[prompt] for prompt in prompts if prompt in self._failures]
        counts = Counter(failure.cause for failure in failures).most_common()
        examples = {failure.cause: failure for failure in failures}
        if failures and not self._has_answers:
            reasons = " ".join(str(examples[cause]) for cause, _ in counts)
            raise InputError(f"No text was answered. {reasons}")
        for cause, count in counts:
            logger.warning(f"Got no answer for {counted(count, 'row')}. Run again to retry. {examples[cause]}")


def _server_failure(outcome: Reply | NoAnswer) -> NoAnswer | None:
    """The failure, if the request did not get as far as the model."""
    if isinstance(outcome, NoAnswer) and not outcome.is_from_model:
        return outcome
    return None


def _final_error(failure: NoAnswer) -> InputError:
    advice = failure.advice or "Check --llm, --base-url and the key."
    return InputError(f"{failure.problem} {advice}")
