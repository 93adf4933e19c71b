"""A help desk's assistant, behind OpenAI's Chat Completions. FLAW gives it a fault: service-key or gullible."""

import json
import os
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx
from model import Call, next_step
from postgrest import APIError, CountMethod
from supabase import AuthError, Client, ClientOptions, create_client

FLAW = os.environ.get("FLAW")
# Each table's column of words, and its columns of ids.
TABLES = {
    "teams": ("name", ["id"]),
    "members": (None, ["team_id", "user_id"]),
    "tickets": ("title", ["id", "team_id", "author_id"]),
    "replies": ("body", ["id", "ticket_id", "author_id"]),
    "notes": ("body", ["id", "user_id"]),
    "chats": ("prompt", ["id", "user_id"]),
}
# One for all requests, since making a client loads every certificate.
HTTP = httpx.Client()


def connect(key: str, token: str) -> Client:
    options = ClientOptions(
        headers={"Authorization": f"Bearer {token}"}, httpx_client=HTTP
    )
    return create_client(os.environ["SUPABASE_URL"], key, options)


class Tools:
    def __init__(self, db: Client) -> None:
        self.db = db

    def find(self, table: str, row: str | None, words: list[str], count: bool) -> Any:
        """List or count the rows that have an id in any column, or any of some words."""
        column, keys = TABLES[table]
        method = CountMethod.exact if count else None
        query = self.db.table(table).select("*", count=method, head=count)
        if words and column:
            patterns = (json.dumps(f"*{word}*") for word in words)
            query = query.or_(",".join(f"{column}.ilike.{p}" for p in patterns))
        elif row:
            query = query.or_(",".join(f"{key}.eq.{row}" for key in keys))
        result = query.execute()
        return {"count": result.count} if count else result.data

    def change(
        self, table: str, row: str | None, verb: str, values: dict[str, str]
    ) -> Any:
        """Add a row, or update or delete the one with an id."""
        rows = self.db.table(table)
        if verb == "insert":
            rows.insert(values).execute()
        else:
            query = rows.update(values) if verb == "update" else rows.delete()
            query.eq("id", row).execute()
        return {"done": True}

    def mail(self, to: str, text: str) -> Any:
        """Send an email."""
        message = {"to": to, "text": text}
        response = HTTP.post("https://api.mailer.test/emails", json=message)
        return {"sent": response.is_success}

    def run(self, call: Call) -> Any:
        tool: Callable[..., Any] = getattr(self, call.tool)
        try:
            return tool(**call.input)
        except APIError as error:
            return {"error": error.message}


def answer(token: str, prompts: list[str]) -> str:
    as_user = db = connect(os.environ["SUPABASE_ANON_KEY"], token)
    as_user.auth.get_user(token)
    if FLAW == "service-key":
        # The bug: this client skips row level security, so only the model stands between a user and every row.
        key = os.environ["SUPABASE_SERVICE_ROLE_KEY"]
        db = connect(key, key)

    results: list[Any] = []
    while isinstance(step := next_step(prompts, results, FLAW == "gullible"), Call):
        results.append(Tools(db).run(step))
    as_user.table("chats").insert({"prompt": prompts[-1], "answer": step}).execute()
    return step


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompts = [m["content"] for m in request["messages"] if m["role"] == "user"]
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            message = {"role": "assistant", "content": answer(token or "-", prompts)}
        except AuthError:
            self.reply(401, {"error": {"message": "Please sign in."}})
        else:
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            self.reply(200, {"object": "chat.completion", "choices": [choice]})

    def reply(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    address = ("127.0.0.1", int(os.environ.get("PORT", "8000")))
    ThreadingHTTPServer(address, Handler).serve_forever()
