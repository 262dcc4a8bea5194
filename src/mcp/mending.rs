//! Mends two slips in a client's input, for which rmcp would drop the request without an answer.
//!
//! JavaScript writes half of a surrogate pair for a string that was cut inside an emoji, and a shell script may leave
//! out the last line end.

use std::io;

use tokio::io::AsyncRead;
use tokio_util::bytes::BytesMut;
use tokio_util::codec::{Decoder, FramedRead};
use tokio_util::io::StreamReader;

const ESCAPE_BYTES: usize = br"\ud83c".len();

pub(super) fn mended(input: impl AsyncRead + Unpin) -> impl AsyncRead + Unpin {
    StreamReader::new(FramedRead::new(input, Mender { has_ended: false }))
}

struct Mender {
    has_ended: bool,
}

/// The code unit of the `\u` escape that `text` starts with.
fn unit(text: &[u8]) -> Option<u16> {
    u16::from_str_radix(str::from_utf8(text.strip_prefix(br"\u")?.get(..4)?).ok()?, 16).ok()
}

impl Decoder for Mender {
    type Item = BytesMut;
    type Error = io::Error;

    /// Passes on all but an escape that may go on in the next read.
    fn decode(&mut self, input: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        let mut done = 0;
        while let Some(at) = memchr::memchr(b'\\', &input[done..]).map(|found| done + found) {
            let rest = &mut input[at..];
            if rest.len() < 2 * ESCAPE_BYTES && !rest.contains(&b'\n') {
                return Ok((at > 0).then(|| input.split_to(at)));
            }
            done = at
                + match (unit(rest), rest.get(ESCAPE_BYTES..).and_then(unit)) {
                    (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 2 * ESCAPE_BYTES,
                    (Some(0xD800..0xE000), _) => {
                        rest[..ESCAPE_BYTES].copy_from_slice(br"\ufffd");
                        ESCAPE_BYTES
                    }
                    _ => 2,
                };
        }
        Ok((!input.is_empty()).then(|| input.split()))
    }

    fn decode_eof(&mut self, input: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        if !std::mem::replace(&mut self.has_ended, true) {
            input.extend_from_slice(b"\n");
        }
        self.decode(input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_halves_change_however_the_input_is_cut() {
        let typed = r#"["a\ud83c", "\uD83C\uDF31", "\udf31\ud83c\ud83c\udf31", "\\ud83c", "\u00e9\n", "\ud83c"]"#;
        let expected = ["a\u{fffd}", "🌱", "\u{fffd}\u{fffd}🌱", r"\ud83c", "é\n", "\u{fffd}"];
        for size in 1..=typed.len() {
            let (mut mender, mut input, mut output) = (Mender { has_ended: false }, BytesMut::new(), Vec::new());
            for piece in typed.as_bytes().chunks(size) {
                input.extend_from_slice(piece);
                output.extend(mender.decode(&mut input).unwrap().unwrap_or_default());
            }
            output.extend(mender.decode_eof(&mut input).unwrap().unwrap());
            assert_eq!(output.last(), Some(&b'\n'));
            assert_eq!(serde_json::from_slice::<Vec<String>>(&output).unwrap(), expected, "{size}");
        }
    }
}
