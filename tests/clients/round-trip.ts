// Takes a note through its life with the official TypeScript SDK client.
//
// Usage: npm test -- PATH_TO_NOTEFOLD

import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import {
  Client,
  StreamableHTTPClientTransport,
  type VersionNegotiationMode,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { type Setup, scratchEnvironment, serveHttp } from "./http-server.js";

const MODES: Record<string, VersionNegotiationMode> = {
  "2025-11-25": "legacy",
  "2026-07-28": { pin: "2026-07-28" },
};
const TAGS = { category: "work", type: "reference", priority: "active", topics: ["coding"] };
const TOOLS = ["create_note", "find_notes_by_tags", "read_note", "update_note", "delete_note"];

type Fields = Record<string, unknown>;

/** Starts a new server process, connects the client, and returns what stops both. */
type Connect = (client: Client, setup: Setup) => Promise<() => Promise<void>>;
type Session = <T>(steps: (client: Client) => Promise<T>) => Promise<T>;

const TRANSPORTS: Record<string, Connect> = {
  async stdio(client, { binary, home, vault }) {
    const env = scratchEnvironment(home);
    const args = ["serve", "--vault", vault];
    await client.connect(new StdioClientTransport({ command: binary, args, env, cwd: home }));
    return () => client.close();
  },
  async http(client, setup) {
    const { url, authorization, stop } = await serveHttp(setup);
    const requestInit = { headers: { authorization } };
    await client.connect(new StreamableHTTPClientTransport(url, { requestInit }));
    return () => client.close().finally(stop);
  },
};

function sessions(connect: Connect, setup: Setup, protocol: string): Session {
  return async (steps) => {
    const versionNegotiation = { mode: MODES[protocol] };
    const client = new Client({ name: "round-trip", version: "1" }, { versionNegotiation });
    const stop = await connect(client, setup);
    try {
      assert.equal(client.getNegotiatedProtocolVersion(), protocol);
      return await steps(client);
    } finally {
      await stop();
    }
  };
}

async function call(client: Client, name: string, args: Fields, refused = false): Promise<Fields> {
  const result = await client.callTool({ name, arguments: args });
  assert.equal(result.isError ?? false, refused, `${name}: ${JSON.stringify(result)}`);
  const [block, ...others] = result.content;
  assert(block?.type === "text" && others.length === 0, JSON.stringify(result));
  return JSON.parse(block.text);
}

function expect(actual: Fields, fields: Fields): void {
  assert.deepEqual(actual, { ...actual, ...fields });
}

async function roundTrip(session: Session, vault: string): Promise<void> {
  const title = "Docker tips";
  const path = `${title}.md`;
  const [first, second] = ["Use multi-stage builds.", "Pin the base image.\n\nRésumé: 数据库 🌱"];
  const newTags = { ...TAGS, priority: "soon" };

  const { id, revision } = await session(async (client) => {
    const offered = (await client.listTools()).tools.map((tool) => tool.name);
    for (const tool of TOOLS) assert(offered.includes(tool), `${tool} is not offered`);

    const note = await call(client, "create_note", { title, content: first, ...TAGS });
    expect(note, { title, content: first, tags: TAGS, path });
    const { id } = note;
    assert(typeof id === "string" && readFileSync(join(vault, path), "utf8").includes(id));

    const found = await call(client, "find_notes_by_tags", { category: ["work"] });
    const foundIds = (found.notes as Fields[]).map((hit) => hit.id);
    assert.deepEqual(foundIds, [id]);
    const other = await call(client, "find_notes_by_tags", { category: ["personal"] });
    expect(other, { notes: [], total: 0 });

    const read = await call(client, "read_note", { id });
    expect(read, { id, content: first, tags: TAGS, revision: note.revision });

    const change = { id, content: second, priority: "soon", expected_revision: read.revision };
    const updated = await call(client, "update_note", change);
    expect(updated, { id, content: second, tags: newTags });
    assert.notEqual(updated.revision, read.revision);
    return updated;
  });

  await session(async (client) => {
    expect(await call(client, "read_note", { id }), { content: second, tags: newTags, revision });

    expect(await call(client, "delete_note", { id }), { deleted: true, id, path });
    assert(!existsSync(join(vault, path)));
    expect(await call(client, "find_notes_by_tags", {}), { notes: [], total: 0 });
    const refusal = await call(client, "read_note", { id }, true);
    expect(refusal.error as Fields, { kind: "not_found" });
  });
}

const binary = process.argv[2];
assert(binary, "usage: npm test -- PATH_TO_NOTEFOLD");
for (const [name, connect] of Object.entries(TRANSPORTS)) {
  for (const protocol of Object.keys(MODES)) {
    const home = mkdtempSync(join(tmpdir(), "notefold-"));
    const setup = { binary: resolve(binary), home, vault: join(home, "notes") };
    try {
      await roundTrip(sessions(connect, setup, protocol), setup.vault);
    } finally {
      rmSync(home, { recursive: true, force: true });
    }
    console.log(`ok: TypeScript SDK, ${name}, ${protocol}`);
  }
}
