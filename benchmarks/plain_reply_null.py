"""The reply null as a plain Python loop: the tests' oracle and the benchmark's baseline."""

from collections import Counter, defaultdict


def turns_by_round(messages):
    """From (epoch, round, sender, recipient) rows: each round's epoch and recipients by sender."""
    rounds = {}
    for epoch, number, sender, recipient in messages:
        rounds.setdefault(number, (epoch, defaultdict(list)))[1][sender].append(recipient)
    return dict(sorted(rounds.items()))


def draw(rounds, allowed, probability, rng, one_way=False):
    """One simulated history, as rows. `allowed[a]` lists those whom a may write to, and where edges
    are `one_way` it may lack those who wrote to a."""
    messages, inbox, last = [], {}, None
    for number, (epoch, turns) in rounds.items():
        writers, inbox, last = inbox if last == number - 1 else {}, defaultdict(list), number
        for sender, real in turns.items():
            chosen = {}
            for recipient in real:
                if recipient not in chosen:
                    taken = chosen.values()
                    open_writers = [w for w in writers.get(sender, ()) if w not in taken]
                    if one_way:
                        open_writers = [w for w in open_writers if w in allowed[sender]]
                    if open_writers and rng.random() < probability:
                        to = rng.choice(open_writers)
                    else:
                        while (to := rng.choice(allowed[sender])) in taken:
                            pass
                    chosen[recipient] = to
                    inbox[to].append(sender)
                messages.append((epoch, number, sender, chosen[recipient]))
    return messages


def top_share(messages):
    epochs = defaultdict(Counter)
    for epoch, _, _, recipient in messages:
        epochs[epoch][recipient] += 1
    return sum(max(got.values()) / got.total() for got in epochs.values()) / len(epochs)


def reply_rate(messages):
    writers = defaultdict(set)
    for _, number, sender, recipient in messages:
        writers[number + 1, recipient].add(sender)
    asked = [to in writers[n, sender] for _, n, sender, to in messages if writers[n, sender]]
    return sum(asked) / len(asked)
