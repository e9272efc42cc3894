"""Cuts a text into words, and finds the words of a request that may name a topic."""

import re
from itertools import pairwise

# Any word of a request may name a topic, even "Go" or "C", unless it is in these lists. A model
# often repeats these words, as in "Here is a shorter version". If a word is missing from the lists,
# that only costs one needless call.
FORM_WORDS = """
    short shorter shorten longer simple simpler simplify brief briefer concise clearer plain formal
    casual friendly friendlier rewrite reword rephrase version summary sentence sentences paragraph
    words bullet points list make more less cut use try one two
"""
COMMON_WORDS = """
    a an the this that it its s t i me my we you is are was be do can not and but or so too now
    as at by for in into of on to up with please
"""  # "s" and "t" are the ends of "it's" and "don't"
# The same two kinds of word, in Chinese and in Japanese.
CHINESE_WORDS = """
    再短一点 更短一些 简短一点 简单一点 简洁一点 改写一下 版本 一句话 请 把 它 的 得 了
    再短一點 簡短一點 簡單一點 簡潔一點 改寫一下 一句話 請
"""
JAPANESE_WORDS = "もっと もう少し 短くして 簡単に 簡潔に 要約 ください"

_WORD = re.compile(r"\w+")
_HAN = r"\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Chinese characters
# In these scripts, spaces do not show where a word ends.
_PHRASE = re.compile(
    rf"""(?:
          [{_HAN}]
        | [\u3040-\u30ff\uff66-\uff9f]   # Japanese kana
        | [\uac00-\ud7af]                # Korean, which joins an ending to each word
        | [\u0e00-\u109f\u1780-\u17ff]   # Thai, Lao, Tibetan, Burmese and Khmer
    )+""",
    re.VERBOSE,
)


def topic_words_in(request: str) -> set[str]:
    not_topics = " ".join([FORM_WORDS, COMMON_WORDS, CHINESE_WORDS, JAPANESE_WORDS])
    return words_in(request) - words_in(not_topics)


def words_in(text: str) -> set[str]:
    """The words of a text. In a phrase with no spaces, each pair of characters counts as one."""
    without_phrases = _PHRASE.sub(" ", text)
    words = set(_WORD.findall(without_phrases.lower()))

    for phrase in _PHRASE.findall(text):
        pairs = [first + second for first, second in pairwise(phrase)]
        words.update(pairs or [phrase])
        words.update(re.findall(f"[{_HAN}]", phrase))  # one of these can be a whole word: 猫, cat
    return words
