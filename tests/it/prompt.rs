//! Runs commands as a person does at a prompt, and writes down what they print.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use regex::Regex;
use serde_json::Value;

use crate::sandbox::{BINARY, Sandbox};

pub struct Prompt<'a> {
    sandbox: &'a Sandbox,
    folder: PathBuf,
    variables: Vec<(&'static str, String)>,
}

impl Sandbox {
    /// In a folder of the vault, or with `..` beside it.
    pub fn prompt(&self, folder: &str) -> Prompt<'_> {
        Prompt { sandbox: self, folder: self.path(folder), variables: vec![("USER", "owner".into())] }
    }
}

impl Prompt<'_> {
    pub fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.variables.push((variable, value.into()));
        self
    }

    /// `line` is quoted as for a shell.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.isolated(BINARY);
        for variable in ["VISUAL", "EDITOR", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE"] {
            command.env_remove(variable);
        }
        command.args(shlex::split(line).unwrap()).envs(self.variables.clone()).current_dir(&self.folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// What follows ` <<< ` is standard input.
    pub fn run(&self, line: &str) -> Output {
        let (line, input) = line.split_once(" <<< ").unwrap_or((line, ""));
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("--json {line}"))).unwrap()
    }

    /// Expects a failure that changes no file, and returns its message.
    #[track_caller]
    pub fn refused(&self, line: &str) -> String {
        let (before, output) = (self.sandbox.files(), self.run(line));
        assert!(matches!(output.status.code(), Some(1 | 2)) && self.sandbox.files() == before, "{line}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// Each line with its output, its standard error after `!`, and its status unless that is 0. Whatever differs
    /// from run to run is masked.
    pub fn transcript(&self, lines: &[&str]) -> String {
        let mut text = String::new();
        for line in lines {
            let Output { status, stdout, stderr } = self.run(line);
            text += &format!("$ notefold {line}\n{}", String::from_utf8(stdout).unwrap());
            text.extend(String::from_utf8(stderr).unwrap().lines().map(|line| format!("! {line}\n")));
            text.extend(status.code().filter(|code| *code != 0).map(|code| format!("[exit {code}]\n")));
            text.push('\n');
        }
        let root = &self.sandbox.root;
        for root in root.canonicalize().iter().chain([root]) {
            text = text.replace(root.to_str().unwrap(), "VAULT");
        }
        let masks = [
            (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "ID"),
            (r"\b[0-9a-f]{12}\b", "REVISION"),
            (r"2\d{3}-\d\d-\d\d([ T][\d:.]+Z?)?", "TIME"),
            (&regex::escape(std::path::MAIN_SEPARATOR_STR), "/"),
            ("\x1b", "^["),
        ];
        masks.iter().fold(text, |text, (pattern, mask)| Regex::new(pattern).unwrap().replace_all(&text, *mask).into())
    }
}
