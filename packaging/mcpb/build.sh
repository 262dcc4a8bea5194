#!/usr/bin/env bash
# Packs a notefold binary as a bundle for Claude Desktop on this system, and validates its manifest.
#
# Usage: packaging/mcpb/build.sh [BINARY [BUNDLE]]
# Without BINARY it makes a release build. Needs Node 20+; on Windows, run it in Git Bash.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
suffix=$(node -p "process.platform === 'win32' ? '.exe' : ''")
binary=${1:-$target/release/notefold$suffix}
(($#)) || cargo build --release --locked --manifest-path "$root/Cargo.toml"

version=$("$binary" --version)
version=${version#notefold }
bundle=${2:-$target/mcpb/notefold-$version-$(node -p "process.platform + '-' + process.arch").mcpb}

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage/server" "$(dirname "$bundle")"
cp "$binary" "$stage/server/notefold$suffix"
cp "$root/LICENSE" "$stage"
node - "$here/manifest.json" "$version" "$suffix" >"$stage/manifest.json" <<'JS'
const [template, version, suffix] = process.argv.slice(2);
const manifest = JSON.parse(require("node:fs").readFileSync(template, "utf8"));
manifest.version = version;
manifest.compatibility = { platforms: [process.platform] };
manifest.server.entry_point += suffix;
manifest.server.mcp_config.command += suffix;
console.log(JSON.stringify(manifest, null, 2));
JS

mcpb() { npx --yes @anthropic-ai/mcpb@2.1.2 "$@"; }
mcpb validate "$stage/manifest.json"
mcpb pack "$stage" "$bundle"
