"""Who a chat's messages went to, where it does not say."""

from collections.abc import Iterator, Sequence

from swarmscope.importers.rows import Row


def addressed(chat: Sequence[Row]) -> Iterator[Row]:
    """A message without a recipient answers whoever last wrote to its sender. Failing that, it is a
    broadcast, and goes to the next speaker. Either way, the evidence is the order.

    A speaker that has just named a recipient is not counted again for being followed.
    """
    asked: dict[object, object] = {}
    named = False
    spoken = iter([row for row in chat if row.kind != "note"][1:])
    for row in chat:
        if row.kind == "note":
            yield row
            continue
        following = next(spoken, None)
        if row.target is not None:
            named = True
            if row.label != "transfer":
                asked[row.target] = row.source
        elif row.kind == "message" and row.source in asked:
            row.target, row.evidence = asked.pop(row.source), "order"  # type: ignore[assignment]
        elif row.kind == "message":
            row.label, row.evidence = "broadcast", "order"
            if following and following.source != row.source and not named:
                row.target = following.source
        named = named and bool(following and following.source == row.source)
        yield row
