//! A synchronous MCP client over stdio that adds as little as it can to the time of a call.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const ANSWER_LIMIT: Duration = Duration::from_secs(600);
const EXIT_LIMIT: Duration = Duration::from_secs(10);

pub struct Client {
    pub pid: u32,
    /// From starting the process to the answer to `initialize`.
    pub handshake: Duration,
    last_id: u64,
    line: Vec<u8>,
    // Fields drop in order: the closed pipe asks the server to exit, then the watchdog waits.
    input: ChildStdin,
    watchdog: Watchdog,
    output: BufReader<ChildStdout>,
}

pub struct Answer {
    /// The tool's result, with JSON text parsed.
    pub value: Value,
    /// When the last byte arrived, before any parsing.
    pub received: Instant,
    pub elapsed: Duration,
}

impl Client {
    pub fn start(mut command: Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let started = Instant::now();
        let mut child = command.spawn()?;
        let (input, output) = (child.stdin.take(), child.stdout.take());
        let (input, output) = input.zip(output).ok_or(io::ErrorKind::BrokenPipe)?;
        let mut client = Self {
            pid: child.id(),
            handshake: Duration::ZERO,
            last_id: 0,
            line: Vec::new(),
            input,
            watchdog: Watchdog::new(child),
            output: BufReader::with_capacity(1 << 17, output),
        };
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "benchmark", "version": "1"},
        });
        let answer = client.request("initialize", &hello)?;
        if !answer.value["protocolVersion"].is_string() {
            return Err(failure("not a handshake", &answer.value));
        }
        client.handshake = answer.received - started;
        let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        client.input.write_all(format!("{ready}\n").as_bytes())?;
        Ok(client)
    }

    /// A refusal is an error of kind `InvalidData`, after which the client is still usable.
    pub fn call(&mut self, tool: &str, arguments: &Value) -> io::Result<Answer> {
        let answer = self.request("tools/call", &json!({"name": tool, "arguments": arguments}))?;
        let result = &answer.value;
        if result["isError"] == true {
            return Err(failure("refused", &result["content"]));
        }
        let value = result["content"][0]["text"]
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_else(|| result.clone());
        Ok(Answer { value, ..answer })
    }

    fn request(&mut self, method: &str, params: &Value) -> io::Result<Answer> {
        self.last_id += 1;
        let id = self.last_id;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let request = format!("{request}\n");
        self.watchdog.feed();
        let sent = Instant::now();
        self.input.write_all(request.as_bytes())?;
        loop {
            self.line.clear();
            if self.output.read_until(b'\n', &mut self.line)? == 0 {
                return Err(io::Error::other("the server exited or never answered"));
            }
            let received = Instant::now();
            let mut message: Value = serde_json::from_slice(&self.line)?;
            if message["id"] != id || message.get("method").is_some() {
                continue;
            }
            let Some(result) = message.get_mut("result") else {
                return Err(failure("protocol error", &message["error"]));
            };
            return Ok(Answer { value: result.take(), received, elapsed: received - sent });
        }
    }
}

fn failure(what: &str, detail: &Value) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("{what}: {detail}"))
}

/// Ends a server that hangs. Reading with a timeout instead would add to every timed call.
struct Watchdog {
    fed: Arc<Mutex<Instant>>,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Watchdog {
    fn new(mut child: Child) -> Self {
        let fed = Arc::new(Mutex::new(Instant::now()));
        let last_fed = Arc::clone(&fed);
        let (alive, dropped) = mpsc::channel();
        let thread = thread::spawn(move || {
            while dropped.recv_timeout(Duration::from_secs(5)) == Err(RecvTimeoutError::Timeout)
                && last_fed.lock().is_ok_and(|at| at.elapsed() < ANSWER_LIMIT)
            {}
            let asked = Instant::now();
            while matches!(child.try_wait(), Ok(None)) && asked.elapsed() < EXIT_LIMIT {
                thread::sleep(Duration::from_millis(5));
            }
            let _ = child.kill();
            let _ = child.wait();
        });
        Self { fed, running: Some((alive, thread)) }
    }

    fn feed(&self) {
        if let Ok(mut at) = self.fed.lock() {
            *at = Instant::now();
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some((alive, thread)) = self.running.take() {
            drop(alive);
            let _ = thread.join();
        }
    }
}
