"""A new topic is researched, and a rewording is not, in languages with no spaces too."""

import pytest
from langchain_core.messages import AIMessage, ToolMessage

# The first request, its research, a request to shorten it, and a true rewording.
CHINESE = (
    "写一份关于Python的简报",
    "Python是一种高级编程语言，以语法清晰易读而闻名，广泛用于数据分析和网站开发。",
    "再短一点",
    "简短一点的版本：Python是一种高级编程语言，以语法清晰易读而闻名。",
)
JAPANESE = (
    "Pythonについて概要を書いて",
    "Pythonは高水準のプログラミング言語で、読みやすい文法で知られ、データ分析に広く使われています。",
    "もっと短くしてください",
    "短くしました。Pythonは高水準のプログラミング言語で、読みやすい文法で知られています。",
)
KOREAN = (
    "Python에 대한 요약을 써 줘",
    "Python은 읽기 쉬운 문법으로 유명한 고급 프로그래밍 언어이며 데이터 분석에 널리 쓰입니다.",
    "더 짧게",
    "Python은 읽기 쉬운 문법으로 유명한 고급 언어입니다.",
)
THAI = (
    "เขียนสรุปเกี่ยวกับPython",
    "Pythonเป็นภาษาโปรแกรมระดับสูงที่มีไวยากรณ์อ่านง่ายและใช้กันอย่างแพร่หลายในการวิเคราะห์ข้อมูล",
    "สั้นลงอีก",
    "Pythonเป็นภาษาโปรแกรมระดับสูงที่มีไวยากรณ์อ่านง่าย",
)


@pytest.fixture
def questions_after(model, peer, tool, make_writer):
    """Gives a thread one more request and the model's reply, and returns the calls made."""

    def go_on(first_request, research, request, reply):
        asked = AIMessage("", tool_calls=[{"name": tool.name, "args": {}, "id": "1"}])
        thread = [
            first_request,
            asked,
            ToolMessage(research, tool_call_id="1"),
            AIMessage(research),
        ]
        model.script(reply)
        make_writer([tool]).invoke({"messages": [*thread, request]})
        return [sent["message"] for sent in peer.requests]

    return go_on


@pytest.mark.parametrize(
    ("language", "topic"),
    [
        (CHINESE, "Ruby"),
        (CHINESE, "仓颉"),
        (CHINESE, "猫"),
        (JAPANESE, "Ruby"),
        (JAPANESE, "ルビー"),
        (KOREAN, "Ruby"),
        (KOREAN, "루비"),
        (THAI, "Ruby"),
        (THAI, "รูบี้"),
    ],
)
def test_a_new_topic_in_the_same_words_is_researched(questions_after, language, topic):
    first_request, research, *_ = language
    request, reply = (text.replace("Python", topic) for text in (first_request, research))
    assert questions_after(first_request, research, request, reply) == [request]


@pytest.mark.parametrize("language", [CHINESE, JAPANESE, KOREAN, THAI])
def test_a_true_rewording_costs_no_call(questions_after, language):
    assert questions_after(*language) == []
