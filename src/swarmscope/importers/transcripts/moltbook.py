"""Moltbook threads: a post, and the cascade of replies under it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from swarmscope.importers.rows import Row, count
from swarmscope.io.faults import Faults
from swarmscope.io.json import field


def is_a_thread(document: Any) -> bool:
    return isinstance(field(document, "post"), dict) and "comments" in document


def read_threads(documents: Iterable[Any], path: Path, faults: Faults) -> Iterator[Row]:
    """A reply is a message to its parent's author, where both authors are known."""
    for thread in documents:
        post = thread["post"]
        comments = _by_id(thread["comments"] or [], post["id"], path, faults)
        if (missing := (count(post.get("comment_count")) or 0) - len(comments)) > 0:
            faults.add("Comments that a post counts are missing from its file", path, times=missing)
        authors, replies = {post["id"]: _author(post)}, dict[Any, list[Any]]()
        run = post["id"]
        yield Row(authors[run], text=post.get("content"), kind="propose", run=run, id=run)
        waiting = sorted(comments.values(), key=lambda c: str(c.get("created_at")), reverse=True)
        while waiting:
            comment = waiting.pop()
            if (parent := comment["parent_id"]) not in comments and parent != post["id"]:
                faults.add("Replies to a missing comment were put under the post", path)
                parent = post["id"]
            if parent not in authors:
                replies.setdefault(parent, []).append(comment)
                continue
            author = authors[comment["id"]] = _author(comment)
            target, text = author and authors[parent], comment.get("content")
            yield Row(author, target, text, run=run, id=comment["id"], parents=(parent,))
            waiting += reversed(replies.pop(comment["id"], []))
        if replies:
            lost = sum(map(len, replies.values()))
            faults.add("Comments whose parents form a cycle were dropped", path, times=lost)


def _by_id(comments: list[Any], post: Any, path: Path, faults: Faults) -> dict[Any, Any]:
    waiting, found = [(comment, post) for comment in reversed(comments)], {}
    while waiting:
        comment, parent = waiting.pop()
        waiting += [(reply, comment["id"]) for reply in reversed(comment.get("replies") or [])]
        if comment["id"] in found or comment["id"] == post:
            faults.add("Repeated comments were dropped", path)
        else:
            found[comment["id"]] = comment | {"parent_id": comment.get("parent_id") or parent}
    return found


def _author(entry: dict[str, Any]) -> str | None:
    author = entry.get("author")
    name = (author.get("name") or author.get("id")) if isinstance(author, dict) else author
    return None if name is None else str(name)
