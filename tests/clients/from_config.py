"""Starts the official Python SDK client from what `notefold setup` wrote, and from a bundle.

Usage: python from_config.py PATH_TO_NOTEFOLD PATH_TO_BUNDLE
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import anyio
from mcp import Client, StdioServerParameters

from round_trip import TAGS, call


def environment(home: Path) -> dict[str, str]:
    return dict.fromkeys(["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"], str(home))


def after_setup(binary: Path, home: Path) -> Any:
    def run(*words: str) -> bytes:
        return subprocess.check_output([binary, *words], env=environment(home), cwd=home)

    run("init", "notefold")
    file = Path(json.loads(run("setup", "claude-desktop", "--json"))["file"])
    return json.loads(file.read_bytes())["mcpServers"]["notefold"]


def from_bundle(bundle: Path, home: Path, read_only: bool) -> Any:
    """Unpacks the bundle and fills in its settings, as Claude Desktop does."""
    folder = home / "extension"
    with ZipFile(bundle) as archive:
        for member in archive.infolist():
            os.chmod(archive.extract(member, folder), member.external_attr >> 16 or 0o644)
    text = (folder / "manifest.json").read_text(encoding="utf-8")
    for name, value in {
        "__dirname": folder.as_posix(),
        "user_config.vault": (home / "notefold").as_posix(),
        "user_config.read_only": json.dumps(read_only),
    }.items():
        text = text.replace("${" + name + "}", value)
    return json.loads(text)["server"]["mcp_config"]


async def check(entry: Any, home: Path, title: str, *, may_write: bool) -> None:
    env = environment(home) | entry.get("env", {})
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=env)
    async with Client(server) as client:
        offered = {tool.name for tool in (await client.list_tools()).tools}
        assert ("create_note" in offered) == may_write, offered
        if may_write:
            await call(client, "create_note", title=title, content="Hello", **TAGS)
        assert (await call(client, "read_note", id=title))["content"] == "Hello"
    assert (home / "notefold" / f"{title}.md").is_file()
    print(f"ok: {title}, {'writing' if may_write else 'read-only'}")


async def main(binary: Path, bundle: Path) -> None:
    with TemporaryDirectory() as folder:
        home = Path(folder)
        await check(after_setup(binary, home), home, "Setup", may_write=True)
        for read_only in (False, True):
            entry = from_bundle(bundle, home, read_only)
            await check(entry, home, "Bundle", may_write=not read_only)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    anyio.run(main, Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
