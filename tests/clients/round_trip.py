"""Takes a note through its life with the official Python SDK client.

Usage: python round_trip.py PATH_TO_NOTEFOLD
"""

import json
import re
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

# Naming 2026-07-28 as the mode would adopt it without asking the server, so that the check of the
# negotiated revision could not fail. "auto" sends server/discover.
MODES = {"2025-11-25": "legacy", "2026-07-28": "auto"}
TAGS: dict[str, Any] = {
    "category": "work",
    "type": "reference",
    "priority": "active",
    "topics": ["coding"],
}
TOOLS = {"create_note", "find_notes_by_tags", "read_note", "update_note", "delete_note"}
MCP_URL = r"http:\S+/mcp$"

Session = AbstractAsyncContextManager[Client]


def scratch_environment(home: Path) -> dict[str, str]:
    return dict.fromkeys(["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"], str(home))


@asynccontextmanager
async def stdio(binary: Path, home: Path, vault: Path, mode: str) -> AsyncIterator[Client]:
    """Runs a new server process for as long as the client is connected."""
    server = StdioServerParameters(
        command=str(binary),
        args=["serve", "--vault", str(vault)],
        env=scratch_environment(home),
        cwd=home,
    )
    async with Client(server, mode=mode) as client:
        yield client


@contextmanager
def listening(binary: Path, home: Path, vault: Path) -> Iterator[str]:
    """Runs a new server process on a free loopback port, and gives its URL."""
    command = [str(binary), "serve", "--vault", str(vault), "--http", "0"]
    env = scratch_environment(home)
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield next(found[0] for line in server.stderr if (found := re.search(MCP_URL, line)))
        finally:
            server.terminate()
    assert server.returncode == 0 or sys.platform == "win32", server.returncode


@asynccontextmanager
async def http(binary: Path, home: Path, vault: Path, mode: str) -> AsyncIterator[Client]:
    """Connects to a new server with a new token."""
    env = scratch_environment(home)
    added = await anyio.run_process([binary, "token", "add", str(uuid4())], env=env)
    headers = {"Authorization": f"Bearer {added.stdout.decode().strip()}"}
    with listening(binary, home, vault) as url:
        async with (
            httpx2.AsyncClient(headers=headers, timeout=30, trust_env=False) as web,
            Client(streamable_http_client(url, http_client=web), mode=mode) as client,
        ):
            yield client


TRANSPORTS = {"stdio": stdio, "http": http}


async def call(client: Client, tool: str, *, refused: bool = False, **arguments: Any) -> Any:
    result = await client.call_tool(tool, arguments)
    assert result.is_error == refused, (tool, result)
    [block] = result.content
    assert isinstance(block, TextContent), block
    return json.loads(block.text)


def expect(actual: dict[str, Any], **fields: object) -> None:
    assert {key: actual.get(key) for key in fields} == fields, (actual, fields)


async def round_trip(start: Callable[[], Session], vault: Path, protocol: str) -> None:
    file = vault / "Docker tips.md"
    first, second = "Use multi-stage builds.", "Pin the base image.\n\nRésumé: 数据库 🌱"
    new_tags = TAGS | {"priority": "soon"}

    async with start() as client:
        assert client.protocol_version == protocol, client.protocol_version
        offered = {tool.name for tool in (await client.list_tools()).tools}
        assert offered >= TOOLS, offered

        note = await call(client, "create_note", title=file.stem, content=first, **TAGS)
        expect(note, title=file.stem, content=first, tags=TAGS, path=file.name)
        note_id = note["id"]
        assert note_id in file.read_text(encoding="utf-8")

        found = await call(client, "find_notes_by_tags", category=["work"])
        assert [hit["id"] for hit in found["notes"]] == [note_id], found
        expect(await call(client, "find_notes_by_tags", category=["personal"]), notes=[], total=0)

        read = await call(client, "read_note", id=note_id)
        expect(read, id=note_id, content=first, tags=TAGS, revision=note["revision"])

        updated = await call(
            client,
            "update_note",
            id=note_id,
            content=second,
            priority="soon",
            expected_revision=read["revision"],
        )
        expect(updated, id=note_id, content=second, tags=new_tags)
        assert updated["revision"] != read["revision"], updated

    async with start() as client:
        assert client.protocol_version == protocol, client.protocol_version
        read = await call(client, "read_note", id=note_id)
        expect(read, content=second, tags=new_tags, revision=updated["revision"])

        deleted = await call(client, "delete_note", id=note_id)
        expect(deleted, deleted=True, id=note_id, path=file.name)
        assert not file.exists()
        expect(await call(client, "find_notes_by_tags"), notes=[], total=0)
        refusal = await call(client, "read_note", refused=True, id=note_id)
        expect(refusal["error"], kind="not_found")


async def main(binary: Path) -> None:
    for name, transport in TRANSPORTS.items():
        for protocol, mode in MODES.items():
            with TemporaryDirectory() as scratch, anyio.fail_after(60):
                home = Path(scratch)
                vault = home / "notes"
                await round_trip(partial(transport, binary, home, vault, mode), vault, protocol)
            print(f"ok: Python SDK, {name}, {protocol}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    anyio.run(main, Path(sys.argv[1]).resolve())
