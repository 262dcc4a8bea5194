//! How to start and call a server. Notefold is described as data, just as its peers are.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::client::{Answer, Client};
use crate::scratch::Scratch;

#[derive(Deserialize)]
pub struct Server {
    #[serde(skip)]
    pub name: String,
    /// Notefold's first answer must be right, and is checked in more detail.
    #[serde(skip)]
    pub ours: bool,
    #[serde(default)]
    before: Vec<String>,
    command: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    calls: BTreeMap<String, Call>,
}

#[derive(Deserialize)]
struct Call {
    tool: String,
    arguments: Value,
    /// A JSON pointer to the part of the result that answers the question.
    #[serde(default)]
    within: String,
}

impl Server {
    pub fn notefold(binary: &Path) -> Result<Self> {
        let mut server: Self = serde_json::from_str(include_str!("notefold.json"))?;
        let binary = binary.canonicalize().with_context(|| binary.display().to_string())?;
        server.command[0] = binary.to_string_lossy().into_owned();
        Ok(Self { name: "Notefold".into(), ours: true, ..server })
    }

    /// The peers in `file` whose programs are installed.
    pub fn peers(file: &Path) -> Result<Vec<Self>> {
        let text = fs::read_to_string(file).with_context(|| file.display().to_string())?;
        let mut peers = Vec::new();
        for (name, peer) in serde_json::from_str::<IndexMap<String, Self>>(&text)? {
            if peer.command.first().is_some_and(|program| is_installed(program)) {
                peers.push(Self { name, ..peer });
            } else {
                eprintln!("{name} is not on PATH and is left out");
            }
        }
        Ok(peers)
    }

    pub fn offers(&self, call: &str) -> bool {
        self.calls.contains_key(call)
    }

    /// Runs the set-up command that some servers need before their first start.
    pub fn prepare(&self, scratch: &Scratch) -> Result<()> {
        if !self.before.is_empty() {
            let status = self.process(&self.before, scratch).stdout(Stdio::null()).status()?;
            ensure!(status.success(), "set-up ended with {status}");
        }
        Ok(())
    }

    pub fn start(&self, scratch: &Scratch) -> Result<Client> {
        Ok(Client::start(self.process(&self.command, scratch))?)
    }

    /// Makes the named call with each `{placeholder}` filled in.
    pub fn call(&self, client: &mut Client, name: &str, values: &[(&str, &str)]) -> Result<Answer> {
        let call = self.calls.get(name).with_context(|| format!("no {name} call"))?;
        let mut arguments = call.arguments.clone();
        fill(&mut arguments, values);
        let mut answer = client.call(&call.tool, &arguments)?;
        let part = answer.value.pointer_mut(&call.within).map(Value::take);
        answer.value = part.with_context(|| format!("the result has no {}", call.within))?;
        Ok(answer)
    }

    /// One of Notefold's commands, on the scratch vault.
    pub fn command(&self, words: &[&str], scratch: &Scratch) -> Command {
        let mut command = self.process(&self.command[..1], scratch);
        command.args(words).env("NOTEFOLD_VAULT", &scratch.vault);
        command
    }

    /// What it printed, and the time of the whole process.
    pub fn run_command(&self, words: &[&str], scratch: &Scratch) -> Result<(String, Duration)> {
        run_timed(self.command(words, scratch))
    }

    /// The environment is emptied so that no setting of the user's reaches the server.
    fn process(&self, words: &[String], scratch: &Scratch) -> Command {
        let vault = scratch.vault.to_string_lossy();
        let mut command = Command::new(&words[0]);
        command
            .args(words[1..].iter().map(|word| word.replace("{vault}", &vault)))
            .env_clear()
            .envs(["PATH", "SystemRoot"].iter().filter_map(|key| Some((key, env::var_os(key)?))))
            .envs(["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|key| (key, &scratch.home)))
            .envs(&self.env)
            .current_dir(&scratch.home)
            .stderr(if self.ours { Stdio::inherit() } else { Stdio::null() });
        command
    }
}

pub fn run_timed(mut command: Command) -> Result<(String, Duration)> {
    let started = Instant::now();
    let output = command.stderr(Stdio::piped()).output().with_context(|| format!("{:?}", command.get_program()))?;
    let elapsed = started.elapsed();
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok((String::from_utf8(output.stdout)?, elapsed))
}

pub fn is_installed(program: &str) -> bool {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(&file).is_file())
}

fn fill(template: &mut Value, values: &[(&str, &str)]) {
    match template {
        Value::String(text) => {
            for (name, value) in values {
                *text = text.replace(&format!("{{{name}}}"), value);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, values)),
        Value::Object(map) => map.values_mut().for_each(|item| fill(item, values)),
        _ => {}
    }
}
