// Uses the web view in headless Chromium, as a person would.
//
// Usage: npm run browser -- PATH_TO_NOTEFOLD
// CHROMIUM names the browser if it is not `chromium` on the PATH.

import assert from "node:assert/strict";
import { appendFileSync, cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { chromium } from "playwright-core";
import { serveHttp } from "./http-server.js";

const binary = process.argv[2];
assert(binary, "usage: npm run browser -- PATH_TO_NOTEFOLD");
const onPath = process.env.PATH?.split(delimiter).map((folder) => join(folder, "chromium"));
const executablePath = process.env.CHROMIUM ?? onPath?.find(existsSync);
assert(executablePath, "install chromium, or name it in CHROMIUM");

const home = mkdtempSync(join(tmpdir(), "notefold-"));
const vault = join(home, "notes");
cpSync("../../example-vault", vault, { recursive: true });
const note = (title: string, category: string, text: string) =>
  writeFileSync(join(vault, `${title}.md`), `---\ncategory: ${category}\n---\n${text}\n`);
note("Hive", "personal", "The quince is by the [[Shed]]. ![](https://example.com/a.png)");
note("Orders", "work", "Ten quinces. <script>document.title = 'ran'</script>");
note("Shed", "personal", "Tools.");

const server = await serveHttp({ binary: resolve(binary), home, vault });
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
try {
  const page = await browser.newPage({ baseURL: server.url.origin });
  const trouble: string[] = [];
  page.on("request", (request) => {
    if (!request.url().startsWith(server.url.origin)) trouble.push(request.url());
  });
  page.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) trouble.push(message.text());
  });
  const results = page.getByRole("region", { name: "Results" });

  assert.equal((await page.goto("/ui/"))?.status(), 401);
  await page.getByLabel("Token").fill(server.authorization.replace("Bearer ", ""));
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Recently changed" }).waitFor();

  await page.getByRole("searchbox").fill("quince");
  await page.keyboard.press("Enter");
  await results.getByText("2 notes").waitFor();
  assert.deepEqual((await page.locator("mark").allTextContents()).sort(), ["quince", "quinces"]);

  await page.getByLabel("Filters").getByRole("link", { name: "personal" }).click();
  await results.getByText("1 note").waitFor();
  await results.getByRole("link", { name: "Hive" }).click();
  await page.getByRole("article").getByRole("link", { name: "Shed" }).focus();
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Linked from 1 note" }).waitFor();

  appendFileSync(join(vault, "Shed.md"), "\nA new ladder.\n");
  await page.reload();
  assert.match(await page.getByRole("article").innerText(), /A new ladder/);

  await page.setViewportSize({ width: 360, height: 740 });
  for (const path of ["", "search?query=notes", "folder/", "board", "problems", "note/Orders.md"]) {
    await page.goto(`/ui/${path}`);
    const width = await page.evaluate("document.documentElement.scrollWidth");
    assert.equal(width, 360, `/ui/${path} is wider than a phone`);
  }
  assert.equal(await page.title(), "Orders · Notefold");
  assert.deepEqual(trouble, []);
  console.log("ok: the web view in Chromium");
} finally {
  await browser.close();
  await server.stop();
  rmSync(home, { recursive: true, force: true });
}
