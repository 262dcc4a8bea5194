// Starts `notefold serve --http` on a free loopback port, with a new token.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";

export type Setup = { binary: string; home: string; vault: string };
export type HttpServer = { url: URL; authorization: string; stop: () => Promise<void> };

export function scratchEnvironment(home: string): Record<string, string> {
  return { HOME: home, USERPROFILE: home, APPDATA: home, LOCALAPPDATA: home };
}

export async function serveHttp({ binary, home, vault }: Setup): Promise<HttpServer> {
  const options = { env: scratchEnvironment(home), cwd: home };
  const token = execFileSync(binary, ["token", "add", randomUUID()], { ...options, stdio: "pipe" });
  const server = spawn(binary, ["serve", "--vault", vault, "--http", "0"], options);
  const exited = once(server, "exit");
  process.once("exit", () => server.kill());
  const stop = async () => {
    server.kill();
    const [status] = await exited;
    assert(status === 0 || process.platform === "win32", `the server exited with ${status}`);
  };
  for await (const line of createInterface(server.stderr)) {
    const url = line.match(/http:\S+\/mcp$/)?.[0];
    if (url) return { url: new URL(url), authorization: `Bearer ${String(token).trim()}`, stop };
  }
  throw new Error("the server did not say where it listens");
}
