//! Where each client keeps its servers, and in which form.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use crate::error::{Kind, Result};

pub(super) struct App {
    pub title: &'static str,
    pub syntax: Syntax,
    /// The key that holds the servers by name.
    pub servers_key: &'static str,
    /// An entry says `"type": "stdio"`.
    pub states_type: bool,
    pub user_file: fn() -> Result<PathBuf>,
    pub project: Option<Project>,
    pub next_step: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Json,
    JsonWithComments,
    Toml,
}

pub(super) struct Project {
    pub file: &'static str,
    /// What stands for the workspace in an argument.
    pub anchor: &'static str,
}

pub(super) const CLAUDE_DESKTOP: App = App {
    title: "Claude Desktop",
    syntax: Syntax::Json,
    servers_key: "mcpServers",
    states_type: false,
    user_file: || Ok(claude_desktop_folder()?.join("claude_desktop_config.json")),
    project: None,
    next_step: "Quit Claude Desktop and start it again.",
};

pub(super) const CLAUDE_CODE: App = App {
    title: "Claude Code",
    syntax: Syntax::Json,
    servers_key: "mcpServers",
    states_type: true,
    user_file: || Ok(variable("CLAUDE_CONFIG_DIR").map_or_else(home, Ok)?.join(".claude.json")),
    project: Some(Project { file: ".mcp.json", anchor: "${CLAUDE_PROJECT_DIR:-.}" }),
    next_step: "Start Claude Code again. /mcp lists the server.",
};

pub(super) const CODEX: App = App {
    title: "Codex",
    syntax: Syntax::Toml,
    servers_key: "mcp_servers",
    states_type: false,
    user_file: || {
        Ok(variable("CODEX_HOME").map_or_else(|| home().map(|home| home.join(".codex")), Ok)?.join("config.toml"))
    },
    project: Some(Project { file: ".codex/config.toml", anchor: "." }),
    next_step: "Start Codex again. /mcp lists the server.",
};

pub(super) const CURSOR: App = App {
    title: "Cursor",
    syntax: Syntax::JsonWithComments,
    servers_key: "mcpServers",
    states_type: true,
    user_file: || Ok(home()?.join(".cursor").join("mcp.json")),
    project: Some(Project { file: ".cursor/mcp.json", anchor: "${workspaceFolder}" }),
    next_step: "Start Cursor again. Its MCP settings list the server.",
};

pub(super) const VSCODE: App = App {
    title: "VS Code",
    syntax: Syntax::JsonWithComments,
    servers_key: "servers",
    states_type: true,
    user_file: || Ok(settings_folder()?.join("Code").join("User").join("mcp.json")),
    project: Some(Project { file: ".vscode/mcp.json", anchor: "${workspaceFolder}" }),
    next_step: "In VS Code, run \"MCP: List Servers\" and start it.",
};

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn no_home() -> crate::error::Error {
    Kind::Io.because("There is no home folder, so the client's configuration cannot be found.")
}

fn home() -> Result<PathBuf> {
    std::env::home_dir().ok_or_else(no_home)
}

/// Where Electron apps keep their settings.
fn settings_folder() -> Result<PathBuf> {
    let system = etcetera::base_strategy::choose_native_strategy().map_err(|_| no_home())?;
    Ok(if cfg!(target_os = "macos") { system.data_dir() } else { system.config_dir() })
}

/// The packaged Windows app has a copy of `%APPDATA%` of its own, and reads that in preference.
fn claude_desktop_folder() -> Result<PathBuf> {
    let packages =
        variable("LOCALAPPDATA").filter(|_| cfg!(windows)).and_then(|local| local.join("Packages").read_dir().ok());
    let ours = packages
        .into_iter()
        .flatten()
        .flatten()
        .filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"));
    let mut folders = ours.map(|package| package.path().join("LocalCache").join("Roaming").join("Claude"));
    folders.find(|folder| folder.is_dir()).map_or_else(|| Ok(settings_folder()?.join("Claude")), Ok)
}
