"""The cheapest team that a probe found, judged on the tasks that it was not chosen on."""

from collections.abc import Iterator
from functools import partial

from swarmscope.analysis.contracts import Analysis, Detector, Judgement, Scope, Topic, shared
from swarmscope.document import Row, Verdict, phrases
from swarmscope.document.headline import in_plain_words
from swarmscope.stats.bounded import tasks_to_rule_out
from swarmscope.topics.experiments.evidence import beside_their_twins
from swarmscope.topics.experiments.pairs import Contrast, contrasts, margin_of, was_asked
from swarmscope.topics.experiments.worth import TOO_LITTLE, has_room_to_lose


@shared
def _held_out(analysis: Analysis) -> Contrast | None:
    pruning = analysis.log.manifest.pruning
    own = (one for one in contrasts(analysis) if pruning and one.cell == pruning.cell)
    return next((one.without(pruning.chosen_on) for one in own if pruning), None)


def pruned_row(analysis: Analysis) -> Row | None:
    """It is `confirmed` if it saves tokens, and the 95% interval rules out a loss of the margin."""
    if not (team := _held_out(analysis)) or not len(team.success.values):
        return None
    targets = [change.partition(":") for change in team.changes]
    holds, saved = team.success.interval.low > -margin_of(analysis), team.tokens_saved or 0
    return {
        "muted": [name for kind, _, name in targets if kind == "mute"],
        "cut": [name.split(">") for kind, _, name in targets if kind == "cut"],
        "success": team.success.to_dict() | {"p_adjusted": team.success.p_fall},
        "tokens_saved": saved,
        "confirmed": holds and saved > 0,
    }


def _judge(scope: Scope) -> Iterator[Judgement]:
    analysis = scope.analysis
    if not was_asked(scope, "prune"):
        return
    row, team, pruning = pruned_row(analysis), _held_out(analysis), analysis.log.manifest.pruning
    if not has_room_to_lose(analysis) or analysis.log.runs["replicate"].n_unique() < 2:
        why = "Choosing a team and then confirming it takes at least two tasks."
        yield Judgement("not_measurable", why if has_room_to_lose(analysis) else TOO_LITTLE)
        return
    if not (row and team and pruning):
        text = "Every mute or cut that was tried lost tasks, or saved almost no tokens."
        yield Judgement("inconclusive", text)
        return
    steps = [f"without {phrases.names(row['muted'])}"] if row["muted"] else []
    steps += [f"with {' hidden from '.join(map(phrases.name, edge))}" for edge in row["cut"]]
    scale, margin, saved = team.scale, margin_of(analysis), row["tokens_saved"]
    text = (
        f"The team {' and '.join(steps)} uses {abs(saved):.0%} {'fewer' if saved > 0 else 'more'} "
        f"tokens. It was chosen on {phrases.counted(len(pruning.chosen_on), 'task')}. On the "
        f"others, {scale.noun} changes by {team.success.in_words(scale.metric)}."
    )
    loss = phrases.change(scale.metric, margin)
    verdict: Verdict = "present" if row["confirmed"] else "inconclusive"
    if not row["confirmed"] and saved > 0:
        least = tasks_to_rule_out(margin / team.success.width)
        text += f" That does not rule out a loss of {loss}."
        text += (
            f" That takes at least {least} tasks besides those that it is chosen on."
            if len(team.success.values) < least
            else ""
        )
    headline = f"{in_plain_words(text)[:-1]}, and did as well on held-out tasks."
    advice = f"That rules out a loss of {loss}. Nothing in your code was changed."
    numbers = {"agents": row["muted"] if row["confirmed"] else [], "tokens_saved": saved}
    yield Judgement(
        verdict,
        text,
        numbers,
        partial(beside_their_twins, scope.analysis, team),
        advice=advice,
        headline=headline,
    )


TOPIC = Topic(detectors=(Detector("smaller_team", "Does a cheaper team do as well?", _judge),))
