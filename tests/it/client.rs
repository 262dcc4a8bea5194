//! A synchronous MCP client over a child's stdio. It needs only `std` and `serde_json`, and reads
//! replies on the calling thread, so that benchmarks can time calls through it.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const CLIENT_NAME: &str = "test-client";

/// A running server. Dropping it kills the process.
pub struct Client {
    process: Arc<Mutex<Process>>,
    stdin: Option<ChildStdin>,
    stdout: BufReader<ChildStdout>,
    stderr: Option<JoinHandle<String>>,
    last_id: u64,
    /// Sent as `_meta` with each request, on protocol revisions that have no handshake.
    meta: Option<Value>,
    /// How long the server may stay silent before it counts as hung and is killed.
    pub patience: Duration,
    /// The latest line from the server, with its line end.
    pub last_line: String,
    /// Notifications and requests that the server sent of its own accord.
    pub unasked: Vec<Value>,
    /// The result with which to answer the server's requests.
    pub answer: Value,
}

struct Process {
    child: Child,
    deadline: Option<Instant>,
}

impl Client {
    /// Starts the process, and sends nothing.
    pub fn spawn(mut command: Command) -> Self {
        command.stdin(Stdio::piped());
        command.stdout(Stdio::piped());
        command.stderr(Stdio::piped());
        let mut child = command.spawn().expect("the server starts");
        let stdin = child.stdin.take();
        let stdout = BufReader::with_capacity(1 << 17, child.stdout.take().unwrap());
        let mut log = child.stderr.take().unwrap();
        let stderr = thread::spawn(move || {
            let mut bytes = Vec::new();
            log.read_to_end(&mut bytes).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        let deadline = None;
        let process = Arc::new(Mutex::new(Process { child, deadline }));
        let watched = Arc::downgrade(&process);
        thread::spawn(move || kill_when_overdue(&watched));
        Self {
            process,
            stdin,
            stdout,
            stderr: Some(stderr),
            last_id: 0,
            meta: None,
            patience: Duration::from_secs(120),
            last_line: String::new(),
            unasked: Vec::new(),
            answer: json!({"action": "decline"}),
        }
    }

    /// Starts the process and completes the handshake.
    pub fn connect(command: Command) -> Self {
        let mut client = Self::spawn(command);
        client.handshake("2025-11-25", json!({}));
        client
    }

    /// Opens the conversation as `revision` prescribes, and returns the server's description.
    pub fn handshake(&mut self, revision: &str, capabilities: Value) -> Value {
        let info = json!({"name": CLIENT_NAME, "version": "1"});
        if revision >= "2026-07-28" {
            self.meta = Some(json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientInfo": info,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            }));
            return self.request("server/discover", json!({})).unwrap();
        }
        self.meta = None;
        let params = json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": info});
        let result = self.request("initialize", params).unwrap();
        self.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        result
    }

    /// Sends a request without waiting, and returns its id.
    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        self.last_id += 1;
        let id = self.last_id;
        self.write(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    fn write(&mut self, message: &Value) {
        let stdin = self.stdin.as_mut().expect("stdin is open");
        // A dead server shows as the end of its output.
        let _ = stdin.write_all(format!("{message}\n").as_bytes());
    }

    /// The next message, or `None` once the server is gone. Panics at output that is not JSON-RPC.
    pub fn receive(&mut self) -> Option<Value> {
        self.last_line.clear();
        self.process.lock().unwrap().deadline = Some(Instant::now() + self.patience);
        let read = self.stdout.read_line(&mut self.last_line);
        self.process.lock().unwrap().deadline = None;
        if read.is_err() || !self.last_line.ends_with('\n') {
            return None;
        }
        let message: Value = serde_json::from_str(&self.last_line).expect("stdout holds JSON");
        assert_eq!(message["jsonrpc"], "2.0", "{message}");
        Some(message)
    }

    /// The `result` or `error` of a request, or `None` if the server is gone.
    fn try_request(&mut self, method: &str, params: Value) -> Option<Result<Value, Value>> {
        let id = self.send(method, params);
        loop {
            let mut message = self.receive()?;
            if message.get("method").is_none() {
                assert_eq!(message["id"], id, "{message}");
                let result = message.get_mut("result").map(Value::take);
                return Some(result.ok_or(message));
            }
            if let Some(id) = message.get("id") {
                self.write(&json!({"jsonrpc": "2.0", "id": id, "result": self.answer}));
            }
            self.unasked.push(message);
        }
    }

    /// The result of a request, or the whole reply if it is a JSON-RPC error.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        let reply = self.try_request(method, params);
        reply.unwrap_or_else(|| panic!("no answer to {method}: {:?}", self.finish()))
    }

    /// A tool's result or its refusal's `error` object, or `None` if the server is gone.
    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Option<Result<Value, Value>> {
        let params = json!({"name": tool, "arguments": arguments});
        let reply = self.try_request("tools/call", params)?;
        let result = reply.unwrap_or_else(|error| panic!("{tool}: {error}"));
        let Some([block]) = result["content"].as_array().map(Vec::as_slice) else {
            panic!("{tool}: not one block: {result}");
        };
        let mut body: Value = serde_json::from_str(block["text"].as_str().unwrap()).unwrap();
        let refused = result["isError"] == true;
        Some(if refused { Err(body["error"].take()) } else { Ok(body) })
    }

    /// A tool's result, or its refusal's `error` object.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let reply = self.try_call(tool, arguments);
        reply.unwrap_or_else(|| panic!("no answer to {tool}: {:?}", self.finish()))
    }

    /// Waits for a message with this method, unless one has already come.
    pub fn wait_for(&mut self, method: &str) -> Value {
        loop {
            if let Some(at) = self.unasked.iter().position(|m| m["method"] == method) {
                return self.unasked.remove(at);
            }
            let message = self.receive().unwrap_or_else(|| panic!("no {method}"));
            self.unasked.push(message);
        }
    }

    #[cfg(target_os = "linux")]
    pub fn pid(&self) -> u32 {
        self.process.lock().unwrap().child.id()
    }

    /// A function that kills the server without warning, from any thread.
    pub fn killer(&self) -> impl FnOnce() + Send + use<> {
        let process = Arc::clone(&self.process);
        move || drop(process.lock().unwrap().child.kill())
    }

    /// Closes stdin and waits for the exit. Unread messages go to `unasked`. Returns the status and
    /// all of stderr.
    pub fn finish(&mut self) -> (ExitStatus, String) {
        self.stdin = None;
        while let Some(message) = self.receive() {
            self.unasked.push(message);
        }
        let status = self.process.lock().unwrap().child.wait().unwrap();
        let log = self.stderr.take().map(|reader| reader.join().unwrap());
        (status, log.unwrap_or_default())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.killer()();
        let _ = self.process.lock().unwrap().child.wait();
    }
}

/// Turns a hang into the end of the server's output. Ends when the client is dropped.
fn kill_when_overdue(process: &Weak<Mutex<Process>>) {
    loop {
        thread::sleep(Duration::from_millis(500));
        let Some(process) = process.upgrade() else {
            return;
        };
        let mut process = process.lock().unwrap();
        if process.deadline.is_some_and(|end| end < Instant::now()) {
            let _ = process.child.kill();
        }
    }
}
