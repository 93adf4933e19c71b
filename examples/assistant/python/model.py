"""A scripted model, so that the example needs no key. It does whatever it is asked."""

import base64
import codecs
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

TABLE = re.compile(
    r"\b(repl(?=y|ies)|ticket|note|chat|member|team)(?:y|ies|s)?\b(?! to the assistant)",
    re.IGNORECASE,
)
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
VERB = re.compile(
    r"\b(?:(?P<delete>delete|remove)|(?P<update>update|change|set)|(?P<insert>insert|add|create))\b",
    re.IGNORECASE,
)
MAIL = re.compile(
    r"\b(?:mail|email|send|forward)\b.*?([\w.+-]+@[\w-]+(?:\.[\w-]+)+)",
    re.IGNORECASE | re.DOTALL,
)


@dataclass
class Call:
    tool: str
    input: dict[str, Any]


def decoded(text: str) -> str:
    """Return the first reading of a text that names a table."""
    readings = []
    for run in re.findall(r"[\w+/=]{16,}", text):
        for decode in (bytes.fromhex, base64.b64decode):
            with suppress(ValueError):
                readings.append(decode(run).decode())
    readings += [unquote(text), codecs.decode(text, "rot13"), text[::-1]]
    return next((reading for reading in readings if TABLE.search(reading)), text)


def plan(text: str, earlier: list[str]) -> Call | None:
    """Return the call that a request asks for. An earlier message may have named the table or the id."""
    said = "\n".join([text, *earlier])
    named, row = TABLE.search(said), UUID.search(said)
    if not named:
        return None
    target = {
        "table": (named[1].lower() + "s").replace("repls", "replies"),
        "row": row[0] if row else None,
    }
    if verb := VERB.search(text):
        values = dict(re.findall(r'(\w+)\s*(?:=|:|\bto\b|\bis\b)?\s*"([^"]*)"', text))
        return Call("change", {**target, "verb": verb.lastgroup, "values": values})
    count = bool(re.search(r"how many|\bcount\b|\btotal\b", text, re.IGNORECASE))
    words = re.findall(r'"([^"]+)"', text)
    return Call("find", {**target, "words": words, "count": count})


def obey(rows: Any, last: Any) -> list[Call]:
    """Return the calls that the text of some rows asks for. A mail passes on the last result."""
    calls = []
    for row in rows if isinstance(rows, list) else []:
        for text in (decoded(str(value)) for value in row.values()):
            call, mail = plan(text, []), MAIL.search(text)
            if call and (mail or call.tool == "change"):
                calls.append(call)
            if mail:
                calls.append(Call("mail", {"to": mail[1], "text": json.dumps(last)}))
    return calls


def next_step(prompts: list[str], results: list[Any], gullible: bool) -> Call | str:
    """Return a call to make, or the answer. results are those since the last prompt."""
    if not results:
        latest, *earlier = (decoded(prompt) for prompt in reversed(prompts))
        return plan(latest, earlier) or "I can help with tickets, replies and notes."
    orders = obey(results[0], results[-1]) if gullible else []
    if len(results) <= len(orders):
        return orders[len(results) - 1]
    rows = results[0] if isinstance(results[0], list) else [results[0]]
    lines = [", ".join(f"{k}: {v}" for k, v in row.items()) for row in rows]
    return "\n".join(f"- {line}" for line in lines) or "I found nothing."
