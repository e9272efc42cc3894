"""Decides whether a reply only rewords earlier research, as after "Make it shorter."

Such a reply needs no new call. We cut each text into small overlapping pieces: "tides" gives
"tide" and "ides". If most of the reply's pieces are in the earlier text, it is a rewording.
Pieces work better than words: "tide" is close to "tides", and some languages have no spaces.

A brief on Ruby can use almost the same words as a brief on Python. So a reply is not a rewording
if it takes a word such as "Ruby" from the request, and the research does not have that word.
"""

from itertools import pairwise
from textwrap import wrap

from langchain_core.messages import ToolMessage

from ..model.binding import Tools
from .results import is_research
from .thread import Messages, is_answer, results_in, unanswered_requests
from .words import topic_words_in, words_in

PIECE_BYTES = 4
MAX_SHARE_OF_NEW_PIECES = 0.5  # lower is stricter: more replies will cost a new call

# A long thread holds most of the pieces of any text in its language. So we cut the thread into
# passages, and compare the reply with only the closest few of them.
PASSAGE_LENGTH = 800  # about one paragraph
MIN_PASSAGES = 2  # a rewording often draws on one result and one brief


def only_rewords(messages: Messages, sources: Tools) -> bool:
    """Is the last message an answer that mostly repeats earlier research, or a brief from it?"""
    research = [result for result in results_in(messages, sources) if is_research(result)]
    if not research or not is_answer(messages[-1]):
        return False

    *earlier, reply = messages
    if _takes_a_new_word(reply.text, unanswered_requests(earlier), research):
        return False
    known_texts = [result.text for result in research] + _briefs_from(research, earlier)
    return _mostly_repeats(reply.text, known_texts)


def _takes_a_new_word(reply: str, request: str, research: list[ToolMessage]) -> bool:
    """Does the reply repeat a topic word of the request that no research has?"""
    new_words = topic_words_in(request) & words_in(reply)
    for result in research:
        new_words -= words_in(result.text)
    return bool(new_words)


def _briefs_from(research: list[ToolMessage], thread: Messages) -> list[str]:
    """The answers that came straight after research. Any other answer may be from memory."""
    call_ids = {result.tool_call_id for result in research}
    briefs: list[str] = []
    for before, message in pairwise(thread):
        follows_research = isinstance(before, ToolMessage) and before.tool_call_id in call_ids
        if follows_research and message.type == "ai":
            briefs.append(message.text)
    return briefs


def _mostly_repeats(reply: str, known_texts: list[str]) -> bool:
    reply_pieces = _pieces(reply)

    # For each passage, the pieces that it shares with the reply. The closest passage comes first.
    shared = []
    for text in known_texts:
        for passage in wrap(text, PASSAGE_LENGTH):
            shared.append(_pieces(passage) & reply_pieces)
    shared.sort(key=len, reverse=True)

    how_many = MIN_PASSAGES + len(reply) // PASSAGE_LENGTH  # a longer reply needs more passages
    known_pieces = set().union(*shared[:how_many])
    new_pieces = reply_pieces - known_pieces
    return len(new_pieces) <= len(reply_pieces) * MAX_SHARE_OF_NEW_PIECES


def _pieces(text: str) -> set[bytes]:
    padded = f"  {text.lower()}  "  # so that even "No" has some pieces
    data = padded.encode(errors="replace")
    last_start = len(data) - PIECE_BYTES
    return {data[start : start + PIECE_BYTES] for start in range(last_start + 1)}
