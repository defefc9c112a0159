"""Idle agents, unused edges, repeated messages, and where the tokens go."""

from collections import Counter, defaultdict, deque
from typing import Any

import numpy as np
import polars as pl
from scipy.special import bdtr, bdtrc

from swarmscope.document import phrases
from swarmscope.document.finding import ALPHA, Finding, Verdict, verdict_of
from swarmscope.log import Log
from swarmscope.stats.arrays import Bools
from swarmscope.stats.monte_carlo import monte_carlo_p
from swarmscope.stats.text import corpus_of, max_cosines, workspace
from swarmscope.topics.traffic.graph import LEAST_MESSAGES, TrafficGraph, named

ALIKE, WINDOW, TOLERATED = 0.9, 20, 0.05
_MOST_COMPARED, _CHARACTERS_COMPARED = 20_000, 4_000


def idle_agents(flows: TrafficGraph) -> Finding:
    """Agents that the log or the topology names, and that never act in any run."""
    question, agents = "Are some agents idle?", flows.agents
    quiet = (pl.col("acted") + pl.col("sent") == 0) & pl.col("input_tokens").is_null()
    idle = agents.filter(quiet).sort("received", descending=True, maintain_order=True)
    numbers = {"value": len(idle), "agents": idle["name"][:1000].to_list()}
    if agents.is_empty():
        return Finding("idle_agents", "not_measurable", question, "The log names no agent.")
    text = f"All {phrases.counted(len(agents), 'agent')} that the log names acted."
    if len(idle):
        text = (
            f"{len(idle):,} of {phrases.counted(len(agents), 'agent')} never acted, and "
            f"{phrases.counted(int(idle['received'].sum()), 'message')} went to them: "
            f"{phrases.names(idle['name'].to_list())}."
        )
    if max(flows.events, flows.messages) < LEAST_MESSAGES:
        text += " The log is too small for a verdict."
        return Finding("idle_agents", "inconclusive", question, text, numbers)
    if len(idle):
        text += " Unless they only take results or are not traced, try removing them."
    return Finding("idle_agents", "present" if len(idle) else "absent", question, text, numbers)


def unused_edges(flows: TrafficGraph, draws: int) -> Finding:
    """Configured edges that no run used, against as many messages on edges drawn evenly."""
    question = "Do configured edges go unused?"
    configured, pair = flows.configured, ["source", "target"]
    if configured.is_empty():
        text = "That takes the configured edges. Give --topology FILE."
        return Finding("unused_edges", "not_measurable", question, text)
    edges = len(configured)
    unused = configured.join(flows.edges, on=pair, how="anti", maintain_order="left")
    messages = int(flows.edges.join(configured, on=pair)["count"].sum())
    rng, even = np.random.default_rng(0), np.full(edges, 1 / edges)
    null = np.array([(rng.multinomial(messages, even) == 0).sum() for _ in range(draws)])
    expected = edges * (1 - 1 / edges) ** messages
    p = monte_carlo_p(null, len(unused)) if draws else np.nan
    numbers = {
        "value": 1 - len(unused) / edges,
        "null": 1 - expected / edges,
        "p": p,
        "edges": unused[:1000].rows(),
    }
    verdict = verdict_of(p, unused.is_empty()) if draws or unused.is_empty() else "not_measurable"
    if unused.is_empty():
        text = f"All {phrases.counted(edges, 'configured edge')} carried traffic."
    else:
        listed = ", ".join(f"{phrases.name(a)} → {phrases.name(b)}" for a, b in unused[:4].rows())
        text = (
            f"{len(unused):,} of {phrases.counted(edges, 'configured edge')} carried nothing, "
            f"where {phrases.counted(messages, 'message')} sent at random would leave "
            f"{expected:.1f} (p = {phrases.p_value(p)}): "
            f"{listed}{', and more' if len(unused) > 4 else ''}."
        )
    if verdict == "present":
        text += " Try removing them, or find out why agents do not use them."
    if stray := len(flows.edges.join(configured, on=pair, how="anti")):
        text += f" Traffic also took {phrases.counted(stray, 'edge')} that the topology lacks."
    return Finding("unused_edges", verdict, question, text, numbers)


def redundancy(log: Log) -> Finding:
    """Messages whose recipient already had them in that run: word for word, or with a TF-IDF cosine
    of 0.9 to one of its last 20. The tests take messages as independent."""
    question = "Are messages repeated?"
    worded, senders, first = 0, Counter[str](), dict[str, int]()
    for piece in log.parts():
        heard = pl.col("target").is_not_null() | (pl.col("label") == "broadcast")
        sent = piece.with_text().filter(heard, pl.col("content").str.strip_chars() != "")
        repeats = named(sent.filter(_repeated(sent, max(0, _MOST_COMPARED - worded))), piece)
        worded += len(sent)
        if len(repeats) and not first:
            first = repeats.select("run", "event").row(0, named=True)
        senders.update(repeats["source"].fill_null("an unnamed agent").to_list())
    if not worded:
        return Finding("redundancy", "not_measurable", question, "The log has no message's text.")
    count, p = senders.total(), float(bdtrc(senders.total() - 1, worded, TOLERATED))
    text = (
        f"{count:,} of {phrases.counted(worded, 'message')} ({count / worded:.1%}) told their "
        f"recipient what it had already been told, where {TOLERATED:.0%} is tolerated (p = "
        f"{phrases.p_value(p)})."
    )
    verdict: Verdict = verdict_of(p, bdtr(count, worded, 2 * TOLERATED) <= ALPHA)
    if worded < LEAST_MESSAGES:
        verdict, text = "inconclusive", f"{text} The log is too small for a verdict."
    elif verdict == "present":
        text += (
            f" {phrases.name(senders.most_common(1)[0][0])} repeats most. Try showing agents what "
            "they have sent, or ending a chat that adds nothing."
        )
    return Finding(
        "redundancy",
        verdict,
        question,
        text,
        {"value": count / worded, "p": p, "messages": worded, **first},
    )


def _repeated(sent: pl.DataFrame, compared: int) -> Bools:
    audience = pl.when(pl.col("label").ne_missing("broadcast")).then("target")
    sent = sent.select("run", "content", "text", audience=audience)
    repeated = (
        sent.select(~pl.struct("run", "audience", "text").is_first_distinct())
        .to_series()
        .to_numpy(writable=True)
    )
    corpus = corpus_of(sent["content"][:compared].str.head(_CHARACTERS_COMPARED))
    space = workspace(corpus, WINDOW + 1)
    recent = defaultdict[Any, deque[int]](lambda: deque(maxlen=WINDOW))
    for at, key in enumerate(sent[:compared].select("run", "audience").rows()):
        if recent[key] and not repeated[at]:
            repeated[at] = (
                max_cosines(corpus, np.array(recent[key]), np.array([at]), 0, space)[0] >= ALIKE
            )
        recent[key].append(at)
    return repeated


def token_use(flows: TrafficGraph) -> Finding:
    """Whether one of three or more agents uses over half of the tokens. It has no null."""
    question, spend = "Does one agent use most of the tokens?", flows.spend
    tokens = pl.sum_horizontal("input_tokens", "output_tokens").alias("tokens")
    if not (total := int((spend["input_tokens"] or 0) + (spend["output_tokens"] or 0))):
        return Finding("token_use", "not_measurable", question, "The log counts no tokens.")
    cost = "an unknown cost" if spend["cost_usd"] is None else phrases.dollars(spend["cost_usd"])
    if spend["cost_usd"] is not None and spend["priced"] != spend["calls"]:
        cost += f" for the {spend['priced']:,} whose price is known"
    calls = phrases.counted(int(spend["calls"] or 0), "model call")
    text = f"{calls} used {total:,} tokens, at {cost}."
    agents, edges = (
        t.with_columns(tokens)
        .filter(pl.col("tokens") > 0)
        .sort("tokens", descending=True, maintain_order=True)
        for t in (flows.agents, flows.edges)
    )
    if agents.is_empty():
        return Finding("token_use", "not_measurable", question, f"{text} None is an agent's.")
    agent, share = agents["name"][0], agents["tokens"][0] / total
    text += f" {phrases.name(agent)} used {share:.0%} of them."
    for source, target, used in edges[:1].select("source", "target", "tokens").rows():
        text += (
            f" The dearest edge is {phrases.name(source)} → {phrases.name(target)}, with "
            f"{used / total:.0%}."
        )
    verdict: Verdict = "absent"
    if len(agents) < 3:
        verdict = "inconclusive"
        text += " A verdict takes three agents that use any."
    elif share > 0.5:
        verdict = "present"
        text += " Try a shorter context or a smaller model for it."
    return Finding(
        "token_use",
        verdict,
        question,
        text,
        {"agent": agent, "value": share, "tokens": total, "cost_usd": spend["cost_usd"]},
    )
