//! Cuts text into folded tokens, in the same way for notes, queries and snippets.

use std::ops::Range;

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// Longer words (hashes, inline images) are known by their beginning.
const MAX_WORD_BYTES: usize = 64;
const MAX_JOINER_BYTES: usize = 3;
const MAX_MARKS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Word,
    /// The punctuation between the words of `src/main.rs`. Like a suffix, it shares the position
    /// of the word before it, so a phrase can ask for it or pass over it.
    Joiner,
    /// The end of `C++` or `C#`.
    Suffix,
    /// Two neighbouring characters of a script that is written without spaces.
    Pair,
    /// The last character of a run in such a script. So every character begins some token.
    Character,
}

pub struct Tokens<'a> {
    text: &'a str,
    at: usize,
    token: Token,
    kind: Kind,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, token: Token::default(), kind: Kind::Joiner }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn term(&self) -> &str {
        &self.token.text
    }

    pub fn position(&self) -> u32 {
        self.token.position as u32
    }

    pub fn range(&self) -> Range<usize> {
        self.token.offset_from..self.token.offset_to
    }

    fn char_at(&self, at: usize) -> Option<char> {
        self.text[at..].chars().next()
    }

    fn emit(&mut self, kind: Kind, range: Range<usize>) {
        if !matches!(kind, Kind::Joiner | Kind::Suffix) {
            self.token.position = self.token.position.wrapping_add(1);
        }
        self.kind = kind;
        self.token.offset_from = range.start;
        self.token.offset_to = range.end;
    }

    /// Reads the joiner or suffix that follows a word, if there is one.
    fn read_punctuation(&mut self) -> bool {
        let rest = &self.text.as_bytes()[self.at..];
        let (kind, length) = match rest {
            [b' ', ..] => return false,
            [b'+', b'+', ..] => (Kind::Suffix, 2),
            [b'#', ..] => (Kind::Suffix, 1),
            _ => {
                let length = rest.iter().take(MAX_JOINER_BYTES).take_while(|b| joins(**b)).count();
                if length == 0 || !self.char_at(self.at + length).is_some_and(begins_word) {
                    return false;
                }
                (Kind::Joiner, length)
            }
        };
        let range = self.at..self.at + length;
        self.at = range.end;
        self.token.text.push_str(&self.text[range.clone()]);
        self.emit(kind, range);
        true
    }

    fn read_word(&mut self) {
        let (start, bytes) = (self.at, self.text.as_bytes());
        loop {
            let length = bytes[self.at..].iter().take_while(|b| b.is_ascii_alphanumeric()).count();
            let room = MAX_WORD_BYTES.saturating_sub(self.token.text.len());
            self.token.text.push_str(&self.text[self.at..self.at + length.min(room)]);
            self.at += length;
            if bytes.get(self.at).is_none_or(u8::is_ascii) {
                break;
            }
            let continues = |&c: &char| begins_word(c) || is_combining_mark(c) || is_silent(c);
            let Some(c) = self.char_at(self.at).filter(continues) else {
                break;
            };
            if self.token.text.len() < MAX_WORD_BYTES {
                fold(c, &mut self.token.text);
            }
            self.at += c.len_utf8();
        }
        // Most words need no change, and rewriting their bytes would stall the copy that follows.
        if self.token.text.bytes().any(|byte| byte.is_ascii_uppercase()) {
            self.token.text.make_ascii_lowercase();
        }
        self.emit(Kind::Word, start..self.at);
    }

    fn read_unspaced(&mut self, first: char) {
        let start = self.at;
        self.at = self.push_character(start, first);
        match self.char_at(self.at).filter(|&c| is_unspaced(c)) {
            Some(second) => {
                let end = self.push_character(self.at, second);
                self.emit(Kind::Pair, start..end);
            }
            None => self.emit(Kind::Character, start..self.at),
        }
    }

    /// Appends the composed form of the character at `start` and its marks, and returns its end.
    fn push_character(&mut self, start: usize, base: char) -> usize {
        let after = start + base.len_utf8();
        let marks = self.text[after..].chars().take(MAX_MARKS).take_while(|&c| is_attached(c));
        let end = after + marks.map(char::len_utf8).sum::<usize>();
        if end == after && is_plain_unspaced(base) {
            self.token.text.push(base);
        } else {
            self.token.text.extend(self.text[start..end].nfkc().filter(|&c| !is_silent(c)));
        }
        end
    }
}

impl TokenStream for Tokens<'_> {
    fn advance(&mut self) -> bool {
        self.token.text.clear();
        if self.kind == Kind::Word && self.read_punctuation() {
            return true;
        }
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            if byte.is_ascii_alphanumeric() {
                self.read_word();
            } else if byte.is_ascii() {
                self.at += 1;
            } else if let Some(c) = self.char_at(self.at) {
                if is_unspaced(c) {
                    self.read_unspaced(c);
                } else if begins_word(c) {
                    self.read_word();
                } else {
                    self.at += c.len_utf8();
                }
            }
            if !self.token.text.is_empty() {
                return true;
            }
        }
        false
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}

/// [`Tokens`] in the shape that tantivy asks for.
#[derive(Clone)]
pub struct NoteTokenizer;

impl Tokenizer for NoteTokenizer {
    type TokenStream<'a> = Tokens<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Tokens<'a> {
        Tokens::new(text)
    }
}

fn joins(byte: u8) -> bool {
    matches!(byte, b'.' | b'/' | b'\\' | b'_' | b'-' | b':' | b'@' | b'+' | b'=' | b'&' | b'>')
}

fn begins_word(c: char) -> bool {
    c.is_alphanumeric() && !is_unspaced(c)
}

/// Common Han, kana and Hangul, which normalisation leaves as they are.
fn is_plain_unspaced(c: char) -> bool {
    matches!(c, '\u{4E00}'..='\u{9FFF}' | '\u{3041}'..='\u{3096}' | '\u{30A1}'..='\u{30FA}' | '\u{AC00}'..='\u{D7A3}')
}

/// Letters of Thai, Lao, Tibetan, Myanmar, Khmer, Han, kana and Hangul. Korean has spaces, but
/// glues its particles to the words.
fn is_unspaced(c: char) -> bool {
    let in_script = matches!(
        u32::from(c),
        0x0E00..=0x109F | 0x1100..=0x11FF | 0x1780..=0x17FF | 0x3005..=0x31FF | 0x3400..=0x9FFF
            | 0xAC00..=0xD7FF | 0xF900..=0xFAFF | 0xFF66..=0xFFDC | 0x20000..=0x323AF
    );
    in_script && (is_plain_unspaced(c) || c.is_alphabetic())
}

/// Marks, the later parts of a decomposed Hangul syllable, and half-width voicing signs.
fn is_attached(c: char) -> bool {
    !is_plain_unspaced(c) && (is_combining_mark(c) || matches!(u32::from(c), 0x1160..=0x11FF | 0xFF9E..=0xFF9F))
}

/// What people leave out when they type a word: accents, Hebrew and Arabic vowel points, soft
/// hyphens and variation selectors. The vowel signs of Indic scripts are letters, and stay.
fn is_silent(c: char) -> bool {
    matches!(
        u32::from(c),
        0xAD | 0x0300..=0x036F | 0x0591..=0x05BD | 0x05C1..=0x05C2 | 0x0640 | 0x064B..=0x065F
            | 0x0670 | 0xFE00..=0xFE0F | 0xE0100..=0xE01EF
    )
}

fn fold(c: char, out: &mut String) {
    decompose_compatible(c, |part| {
        for lower in part.to_lowercase() {
            match lower {
                'ß' => out.push_str("ss"),
                'æ' => out.push_str("ae"),
                'œ' => out.push_str("oe"),
                'ø' => out.push('o'),
                'đ' => out.push('d'),
                'ł' => out.push('l'),
                'ı' => out.push('i'),
                'ς' => out.push('σ'),
                _ if is_silent(lower) => {}
                _ => out.push(lower),
            }
        }
    });
}
