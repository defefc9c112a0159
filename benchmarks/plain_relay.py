"""The relay's rules as a plain Python loop: the tests' oracle and the benchmark's baseline.

It shares no code with swarmscope. It tokenises each fact once, and keeps no log.
"""

import math
import random
import re
from collections import Counter, defaultdict
from functools import cache

FUNCTION_WORDS = {"the", "was", "were", "are", "and", "for", "with", "from", "that", "this"}
FUNCTION_WORDS |= {"has", "had", "have", "not", "but", "which", "when"}


@cache
def counts(text):
    return Counter(re.findall("[a-z0-9]+", text.lower()))


@cache
def keywords(text):
    return {word for word in counts(text) if len(word) >= 3} - FUNCTION_WORDS


def closest(candidates, others, documents):
    """Each candidate's greatest TF-IDF cosine to the others."""
    frequency = Counter(word for text in documents for word in counts(text))
    idf = {w: math.log((1 + len(documents)) / (1 + df)) + 1 for w, df in frequency.items()}

    def vector(text):
        weights = {word: count * idf[word] for word, count in counts(text).items()}
        return weights, math.hypot(*weights.values())

    def cosine(one, other):
        dot = sum(one[0][word] * other[0][word] for word in one[0].keys() & other[0].keys())
        return dot and dot / (one[1] * other[1])

    theirs = [vector(text) for text in others]
    return [max((cosine(v, o) for o in theirs), default=0) for v in map(vector, candidates)]


def choose(known, heard):
    fresh = [fact for fact in known if fact not in heard]
    options = fresh or known
    if len(options) < 2:
        return options[0] if options else None
    if fresh:
        scores = closest(fresh, heard, heard + fresh)
    else:
        scores = [-score for score in closest(known, heard[-1:], heard + known)]
    return next(fact for fact, s in zip(options, scores, strict=True) if s <= min(scores) + 1e-12)


def recovery(expected, facts):
    words = set().union(*map(keywords, facts))
    found = [100 * len(keywords(f) & words) >= 85 * len(keywords(f)) for f in expected]
    return sum(found) / len(found)


def strongly_connected(agents, edges):
    for pairs in (edges, [(b, a) for a, b in edges]):
        onward, seen, stack = defaultdict(list), {0}, [0]
        for a, b in pairs:
            onward[a].append(b)
        while stack:
            fresh = set(onward[stack.pop()]) - seen
            seen |= fresh
            stack += fresh
        if len(seen) < agents:
            return False
    return True


def random_graph(agents, density, rng):
    pairs = [(a, b) for a in range(agents) for b in range(agents) if a != b]
    while True:
        edges = rng.sample(pairs, round(density * len(pairs)))
        if strongly_connected(agents, edges):
            return edges


def random_walk(edges, messages, rng):
    onward, walk, speaker = defaultdict(list), [], 0
    for a, b in edges:
        onward[a].append(b)
    for _ in range(messages):
        walk.append((speaker, rng.choice(onward[speaker])))
        speaker = walk[-1][1]
    return walk


def play(hands, expected, edges, walk, local=False):
    """The facts stated along a walk, and every metric of the run."""
    known, heard = [list(hand) for hand in hands], defaultdict(list)
    pools = known if local else [[]]
    recovered = [recovery(expected, pool) for pool in pools]
    said, novel, reached = [], [], 0 if sum(recovered) / len(pools) >= 0.7 - 1e-12 else None
    for number, (speaker, recipient) in enumerate(walk, 1):
        conversation = heard[frozenset((speaker, recipient)) if local else None]
        fact = choose(known[speaker], conversation)
        said.append(fact)
        if fact and fact not in conversation:
            conversation.append(fact)
        pool = pools[at := recipient if local else 0]
        if fact and fact not in pool:
            novel += closest([fact], pool, [*pool, fact])
            pool.append(fact)
            recovered[at] = recovery(expected, pool)
        if reached is None and sum(recovered) / len(pools) >= 0.7 - 1e-12:
            reached = number
    stated, agents = sum(map(bool, said)), len(hands)
    shares = [count / len(walk) for count in Counter(walk).values()]
    entropy = -sum(share * math.log(share) for share in shares)
    return said, {
        "recovery": sum(recovered) / len(pools),
        "efficiency": len(novel) / len(walk),
        "information_gain": len(novel) / stated if stated else None,
        "redundancy": sum(novel) / len(novel) if novel else None,
        "redundancy_all": (sum(novel) + stated - len(novel)) / stated if stated else None,
        "edge_utilization": len(shares) / len(edges),
        "effective_density": math.exp(entropy) / (agents * (agents - 1)),
        "depth": len(walk),
        "messages_to_threshold": reached,
        "reached_threshold": float(reached is not None),
    }


def sweep(scenarios, densities, runs, seed=0):
    """Every run's metrics, by density. A scenario is (hands, expected facts)."""
    rng, results = random.Random(seed), defaultdict(list)
    for density in densities:
        for run in range(runs):
            hands, expected = scenarios[run % len(scenarios)]
            edges = random_graph(len(hands), density, rng)
            results[density].append(play(hands, expected, edges, random_walk(edges, 35, rng))[1])
    return results
