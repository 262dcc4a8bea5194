//! `notefold serve --http` on a free loopback port, until it is dropped.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Stdio};
use std::thread;

use anyhow::{Context, Result};
use ureq::Agent;

use crate::scratch::Scratch;
use crate::server::Server;

pub struct HttpServer {
    child: Child,
    /// Of the MCP endpoint.
    pub url: String,
    pub tokens: Vec<String>,
}

impl HttpServer {
    pub fn start(server: &Server, scratch: &Scratch, tokens: u32) -> Result<Self> {
        let add =
            |number| Ok(server.run_command(&["token", "add", &format!("token-{number}")], scratch)?.0.trim().into());
        let tokens = (0..tokens).map(add).collect::<Result<_>>()?;
        let child = server.command(&["serve", "--http", "0"], scratch).stderr(Stdio::piped()).spawn()?;
        let mut running = HttpServer { child, url: String::new(), tokens };
        let mut log = BufReader::new(running.child.stderr.take().context("no stderr")?);
        let url_in = |line: String| line.split(' ').find(|word| word.ends_with("/mcp")).map(String::from);
        running.url = (&mut log).lines().map_while(Result::ok).find_map(url_in).context("the server did not start")?;
        thread::spawn(move || io::copy(&mut log, &mut io::stderr()));
        Ok(running)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// `address` is what follows `/ui/`.
    pub fn page(&self, address: &str) -> Result<String> {
        let agent: Agent = Agent::config_builder().proxy(None).build().into();
        let request = agent.get(self.url.replace("/mcp", "/ui/") + address);
        Ok(request.header("authorization", format!("Bearer {}", self.tokens[0])).call()?.body_mut().read_to_string()?)
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
