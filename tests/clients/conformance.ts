// Runs the official conformance suite against `notefold serve --http`, and compares its results
// with the lists in docs/http.md. The suite needs Node 22 or newer.
//
// Usage: npm run conformance -- PATH_TO_NOTEFOLD

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer, request, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream";
import { type HttpServer, serveHttp } from "./http-server.js";

const SUITE = "node_modules/@modelcontextprotocol/conformance/dist/index.js";
const PROTOCOLS = ["2025-11-25", "2026-07-28"];

type Check = { id: string; status: string; errorMessage?: string };

/** The names in code spans under a heading of the docs, or in the first column of its table. */
function documented(heading: string): string[] {
  const section = readFileSync("../../docs/http.md", "utf8").split(`### ${heading}`)[1];
  const text = section?.split("\n#")[0]?.replace(/^(\|[^|]*)\|.*$/gm, "$1") ?? "";
  return [...text.matchAll(/`([^`]+)`/g)].flatMap((span) => span[1] ?? []);
}

/** Passes each request on as it is, with the token added. */
async function addingToken({ url, authorization }: HttpServer): Promise<Server> {
  const proxy = createServer((asked, reply) => {
    const headers = [...asked.rawHeaders, "authorization", authorization];
    const onward = request(url, { method: asked.method, headers }, (answer) => {
      reply.writeHead(answer.statusCode ?? 502, answer.rawHeaders).flushHeaders();
      pipeline(answer, reply, () => {});
    });
    asked.pipe(onward).on("error", () => reply.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return proxy;
}

/** The checks of each scenario. The suite's exit status would count those that do not apply. */
async function runSuite(
  proxy: Server,
  protocol: string,
  out: string,
): Promise<[string, Check[]][]> {
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
  const flags = ["--url", url, "--suite", "all", "--spec-version", protocol, "--output-dir", out];
  await once(spawn(process.execPath, [SUITE, "server", ...flags], { stdio: "ignore" }), "exit");
  return readdirSync(out).map((folder) => [
    folder.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ""),
    JSON.parse(readFileSync(join(out, folder, "checks.json"), "utf8")),
  ]);
}

const binary = process.argv[2];
assert(binary, "usage: npm run conformance -- PATH_TO_NOTEFOLD");
assert(Number.parseInt(process.versions.node, 10) >= 22, "the suite needs Node 22 or newer");

const excuses = documented("Scenarios that do not apply");
const unusedExcuses = new Set(excuses);
function isExcused(name: string): boolean {
  const excuse = excuses.find((glob) => RegExp(`^${glob.replace("*", ".*")}$`).test(name));
  if (excuse) unusedExcuses.delete(excuse);
  return excuse !== undefined;
}

const home = mkdtempSync(join(tmpdir(), "notefold-"));
const vault = join(home, "notes");
cpSync("../../example-vault", vault, { recursive: true });
const server = await serveHttp({ binary: resolve(binary), home, vault });
const proxy = await addingToken(server);
const passed = new Set<string>();
try {
  for (const protocol of PROTOCOLS) {
    for (const [scenario, checks] of await runSuite(proxy, protocol, join(home, protocol))) {
      const applies = !isExcused(scenario);
      const counted = checks.filter(({ id, status }) =>
        applies ? status !== "INFO" && !isExcused(id) : id === "wire-schema-valid",
      );
      const failed = counted.filter(({ status }) => status !== "SUCCESS");
      assert.deepEqual(failed, [], `${scenario} on ${protocol}: ${JSON.stringify(failed)}`);
      if (applies && counted.length > 0) {
        passed.add(scenario);
        console.log(`ok: conformance, ${protocol}, ${scenario} (${counted.length} checks)`);
      }
    }
  }
} finally {
  proxy.close().closeAllConnections();
  await server.stop();
  rmSync(home, { recursive: true, force: true });
}
assert.deepEqual(passed, new Set(documented("Scenarios that pass")));
assert.deepEqual(unusedExcuses, new Set(), "the docs excuse what the suite does not run");
