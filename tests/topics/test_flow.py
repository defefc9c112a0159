"""Who read whom, and the findings about unread, echoed and dropped text."""

import html
import json
import random
import textwrap
from collections import Counter

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmscope.stats.words.shingles import hashed_words, shingles_of
from swarmscope.topics.flow import dropped
from tests.support.logs import finding
from tests.support.provider import completion
from tests.support.studies import hidden_code
from tests.support.talk import Run, audited, judged, prose

FLOW = ("unread_output", "echoed_text", "dropped_fact", "delegation_loop", "redundancy")
WRAPPINGS = {
    "JSON": lambda text: json.dumps({"said": text}),
    "JSON twice": lambda text: json.dumps(json.dumps([text])),
    "HTML": lambda text: f"<note>{html.escape(text)}</note>",
    "quoted": lambda text: textwrap.indent(textwrap.fill(text, 20), "> ").upper(),
    "cut": lambda text: text[: len(text) // 3] + "…",
}


@pytest.fixture(autouse=True)
def only_flow(ask_only):
    ask_only(*FLOW)


def reads(result):
    return {(row["source"], row["target"]): row["count"] for row in result.to_dict()["reads"]}


def pipeline(number, passed=lambda text: text, says=None):
    run = Run(number)
    notes = run.call("scout", task := run.prose(), says and says(run))
    draft = run.call("writer", f"{task}\n{passed(notes)}")
    return run.ends(run.call("editor", draft))


@given(st.lists(st.lists(st.sampled_from(["a", "b", "c7", "é"]), max_size=9), min_size=1))
def test_two_shingles_are_equal_exactly_when_their_words_are(texts):
    plain = [tuple(one[at : at + 4]) for one in texts for at in range(max(len(one) - 3, bool(one)))]
    hashed = shingles_of(hashed_words(pl.Series([", ".join(one) for one in texts]))).values
    assert len({*zip(plain, hashed, strict=True)}) == len({*plain}) == len({*hashed})


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_reads_are_those_of_a_plain_search(seed):
    rng, runs, expected = random.Random(seed), [Run(n) for n in range(4)], Counter()
    for run in runs:
        said, prompts = [], []
        for agent in rng.choices("abcd", k=12):
            shown = [text for _, text in said if rng.random() < 0.3]
            prompts.append((agent, prompt := "\n".join(["Go on.", *shown])))
            said.append((agent, run.call(agent, prompt)))
        for writer, text in said:
            readers = {agent for agent, prompt in prompts if text in prompt} - {writer}
            expected.update((writer, reader) for reader in readers)
    assert reads(audited(runs)) == expected


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("script", ["{} l'été & ü\n", "{}"])
def test_text_is_followed_through_wrapping_and_cutting(wrapping, script):
    def says(run):
        chinese = (chr(0x4E00 + run.rng.randrange(2000)) for _ in range(90))
        return "".join(map(script.format, chinese if script == "{}" else run.prose().split()))

    result = audited([pipeline(n, WRAPPINGS[wrapping], says) for n in range(6)])
    assert reads(result) == {("scout", "writer"): 6, ("writer", "editor"): 6}
    assert finding(result, "unread_output").verdict == "absent"


def test_an_agent_that_nobody_reads_is_blamed_with_its_cost():
    result = audited([pipeline(n, lambda _: "") for n in range(8)])
    found = finding(result, "unread_output")
    assert (found.verdict, found.numbers["agents"]) == ("present", ["scout"])
    assert found.numbers["tokens"] == 8 * 110
    assert found.numbers["cost_usd"] == pytest.approx(8 * (100 * 2.5 + 10 * 10) / 1e6)
    assert (found.numbers["runs_affected"], found.numbers["rate"]) == (8, 1)
    assert found.numbers["evidence"][3] == {"run": 3, "events": [0]}
    assert judged([pipeline(0, lambda _: "")], "unread_output") == ("inconclusive", [])


@pytest.mark.parametrize("says", [lambda run: run.prose(4), lambda _: prose(random.Random(0))])
def test_an_output_too_short_or_too_common_to_trace_is_not_unread(says):
    runs = [pipeline(n, lambda _: "", says) for n in range(8)]
    assert judged(runs, "unread_output") == ("absent", [])


def test_a_reply_is_not_unread_where_the_log_hides_its_reader():
    runs = [pipeline(n) for n in range(8)]
    hidden = {"source": "writer", "role": "prompt"}.items()
    runs = [[one for one in run if not hidden <= one.items()] for run in runs]
    assert judged(runs, "unread_output") == ("absent", [])
    assert judged([pipeline(n)[:-1] for n in range(8)], "unread_output") == ("absent", [])


@pytest.mark.parametrize("hint", ["next: {}", "topic {}ish", ""])
def test_a_routing_decision_that_was_acted_on_is_not_unread(hint):
    runs = [Run(n) for n in range(20)]
    for run in runs:
        desk = run.rng.choice(["billing", "tech"])
        run.call("router", task := run.prose(), f"{run.prose()} {hint.format(desk)}")
        run.ends(run.call(desk, task, tool=run.prose()))
    assert judged(runs, "unread_output") == (("absent", []) if hint else ("present", ["router"]))


def chat(number, reply, agents="abcq"):
    """Everyone is shown the whole history."""
    run, history = Run(number), []
    for agent in agents * 5:
        said = reply(run, history) if agent == "q" else None
        history.append(run.call(agent, "\n".join(["Go on.", *history]), said))
    return run.ends(history[-1])


def test_quoting_the_history_is_an_echo_and_resending_it_in_prompts_is_none():
    result = audited([chat(n, lambda run, past: "\n".join([*past, run.prose()])) for n in range(3)])
    found = finding(result, "echoed_text")
    assert (found.verdict, found.numbers["agents"]) == ("present", ["q"])
    assert found.numbers["cost_usd"] == pytest.approx(found.numbers["tokens"] * 10 / 1e6)
    assert finding(result, "delegation_loop").verdict == "absent"
    healthy = audited([chat(n, lambda run, past: run.prose(80)) for n in range(3)])
    assert {one.verdict for one in healthy.findings} == {"absent", "not_measurable"}


@pytest.mark.parametrize(("reader", "verdict"), [("someone new", "absent"), ("a", "present")])
def test_a_copy_is_an_echo_only_to_a_reader_who_had_it(reader, verdict):
    run = Run()
    for _ in range(10):
        run.send("b", reader, run.send("a", "b", run.prose(80)))
    assert judged([run], "echoed_text")[0] == verdict


@pytest.mark.parametrize("runs", [1, 5])
@pytest.mark.parametrize("repeats", [0, 0.15])
def test_preambles_and_acknowledgements_neither_make_nor_hide_repeats(runs, repeats):
    preamble, talks = prose(random.Random(0), 200), [Run(n) for n in range(runs)]
    for run in talks:
        heard = {}
        for _ in range(300 // runs):
            source, target = run.rng.sample("abcdefgh", 2)
            again = target in heard and run.rng.random() < repeats
            heard[target] = heard[target] if again else f"{preamble} {run.prose(8)}"
            run.send(source, target, heard[target])
            if run.rng.random() < 0.15:
                run.send(target, source, "OK, thanks!")
    verdicts = {one.id: one.verdict for one in audited(talks).findings}
    assert verdicts["redundancy"] == ("present" if repeats else "absent")
    assert verdicts["echoed_text"] == verdicts["delegation_loop"] == "absent"


def orders(seed, drops=0.3, matters=True, scored=True):
    runs = [Run(f"{seed} {n}") for n in range(60)]
    for run in runs:
        order, kept = run.rng.randrange(10**5, 10**6), run.rng.random() >= drops
        result = {"order_id": f"ORD-{order}", "trace": f"{run.rng.getrandbits(60):x}"}
        result |= {"at": "2026-01-02T03:04:05Z", "total": "1,204.50"}
        reply = f"{run.prose()} It cost $1204.5. " + (f"See order #{order}." if kept else "")
        said = run.call("clerk", run.prose(), reply, json.dumps(result))
        solved = (kept or not matters) and run.rng.random() < 0.8
        run.ends(run.call("writer", said), solved if scored else None)
    return runs


def test_a_dropped_id_is_present_only_where_such_runs_fail():
    found = finding(audited(runs := orders(0)), "dropped_fact")
    lost = sum("See order" not in json.dumps(run) for run in runs)
    assert (found.verdict, found.numbers["agents"]) == ("present", ["clerk"])
    assert found.numbers["fields"] == [
        {"agent": "clerk", "tool": "lookup", "key": "order_id", "runs": lost}
    ]
    listed = finding(audited(orders(0, scored=False)), "dropped_fact")
    assert (listed.verdict, listed.numbers["runs_affected"]) == ("inconclusive", lost)
    assert judged(orders(0, drops=0), "dropped_fact") == ("absent", [])
    harmless = [judged(orders(seed, matters=False), "dropped_fact")[0] for seed in range(20)]
    assert harmless.count("present") <= 2


@pytest.mark.parametrize("between", ["\n", " "])
def test_a_history_that_is_sent_again_is_stored_once_and_can_be_rebuilt(between):
    run, history, prompts = Run(), [], []
    for agent in "ab" * 100:
        prompts.append(between.join([f"You are {agent}.", *history]))
        history.append(run.call(agent, prompts[-1], run.prose(150)))
    log = audited([run]).log
    texts = dict(log.table("texts").rows())
    # Once as replies, and once in each agent's prompts if no line breaks divide them.
    assert sum(map(len, texts.values())) < 4 * sum(map(len, history)) < sum(map(len, prompts)) / 20
    stored = log.table("passages").filter(role="prompt")["pieces"]
    assert ["".join(texts[piece] for piece in own) for own in stored] == prompts


def test_a_study_with_models_shows_who_read_whom(run, provider):
    rng = random.Random(0)

    def answer(request):
        action = json.loads(request.action())
        for message in action.get("messages", []):
            message["text"] = prose(rng, 15)
        return completion(json.dumps(action))

    provider.answer = answer
    study = hidden_code(1, agents=4, epochs=1, rounds_per_epoch=4)
    result = run(study, model="openai/x", price=(1, 1), base_url=provider.url)
    found = finding(result, "unread_output")
    assert (found.verdict, found.numbers["value"]) == ("absent", 0)
    assert found.numbers["replies"] >= 10


WORDS = [
    "order",
    "Id",
    ":",
    "id=",
    '"ref":',
    "AB-4821",
    "$1,250.50",
    "2024-01-05",
    "10:30",
    "\\n",
    "7",
]


@settings(max_examples=200)
@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(["", " ", " ", "\n", "  "]))))
def test_values_are_found_near_digits_as_in_the_whole_text(words):
    text = "".join(word + gap for word, gap in words)
    whole = dropped._THOUSANDS.sub(dropped._gap, text.lower())
    assert [*dropped._values(dropped._near_digits(text))] == [*dropped._values(whole)]
