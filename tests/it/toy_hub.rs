//! Serves the toy model on the loopback interface as Hugging Face would, or as a bad connection would.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::toy_model;

pub const NAME: &str = "toy/model";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// Hangs up after 100 bytes of the weights.
    CutsOff,
    FlipsAByte,
}

#[derive(Default)]
pub struct Record {
    pub fault: Fault,
    pub requests: usize,
    /// Where each download of the weights started.
    pub starts: Vec<usize>,
}

pub struct ToyHub {
    pub address: String,
    pub record: Arc<Mutex<Record>>,
}

impl ToyHub {
    pub fn start() -> ToyHub {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hub = ToyHub { address: format!("http://{}", listener.local_addr().unwrap()), record: Arc::default() };
        let record = Arc::clone(&hub.record);
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| answer(stream, &mut record.lock())));
        hub
    }
}

fn answer(mut stream: TcpStream, record: &mut Record) {
    let lines: Vec<_> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let [method, path, _] = lines[0].split(' ').collect::<Vec<_>>()[..] else { panic!("{lines:?}") };
    let start = lines.iter().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
    let (files, named) = (toy_model::files(), path.strip_prefix(&format!("/{NAME}/resolve/main/")));
    let weights = &files["model.safetensors"];
    record.requests += 1;
    let (status, mut body) = match named {
        Some("model.safetensors") => {
            let hash: String = Sha256::digest(weights).iter().map(|byte| format!("{byte:02x}")).collect();
            (format!("302 Found\r\nlocation: /store\r\nx-linked-etag: \"{hash}\""), Vec::new())
        }
        Some(name) if files.contains_key(name) => ("200 OK".into(), files[name].clone()),
        None if path == "/store" => {
            record.starts.push(start.unwrap_or(0));
            let status = if start.is_some() { "206 Partial Content" } else { "200 OK" };
            (status.into(), weights[start.unwrap_or(0)..].to_vec())
        }
        _ => ("404 Not Found".into(), Vec::new()),
    };
    let head = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
    match record.fault {
        _ if method == "HEAD" => body.clear(),
        Fault::CutsOff if path == "/store" => body.truncate(100),
        Fault::FlipsAByte if path == "/store" => *body.last_mut().unwrap() ^= 1,
        _ => {}
    }
    let _ = stream.write_all(&[head.as_bytes(), &body].concat());
}
