//! The one writer of JSON. It spells and lays out a value as `json.dumps` does.

use crate::memory::Buffer;
use crate::scan::{self, BLOCK, Escaping};
use crate::sink::{Container, Flow, Sink};
use crate::text::{Run, Unit};

/// A little ASCII that stands between tokens, and is written in one move.
#[derive(Debug, Clone, Copy)]
pub struct Gap {
    bytes: [u8; BLOCK],
    len: usize,
}

impl Gap {
    /// `None` for a text that is long or not ASCII.
    pub const fn new(text: &[u8]) -> Option<Self> {
        let mut bytes = [0; BLOCK];
        let Some((start, _)) = bytes.split_at_mut_checked(text.len()) else { return None };
        start.copy_from_slice(text);
        if text.is_ascii() { Some(Self { bytes, len: text.len() }) } else { None }
    }
}

/// How a value is written.
#[derive(Debug, Clone, Copy)]
pub struct Style {
    /// Between two elements or members.
    pub comma: Gap,
    /// Between a key and its value.
    pub colon: Gap,
    /// With this, each item starts a line, with one for each container around it.
    pub indent: Option<Gap>,
    /// Which characters are escaped.
    pub escaping: Escaping,
}

impl Style {
    /// On one line with json's spaces, as valid UTF-8.
    pub const DEFAULT: Self = Self {
        comma: Gap::new(b", ").unwrap(),
        colon: Gap::new(b": ").unwrap(),
        indent: None,
        escaping: Escaping::Surrogates,
    };
}

/// Appends one value to a text.
///
/// Each item is followed by what would stand before the next, which is taken back if none comes.
#[derive(Debug)]
pub struct Writer {
    out: Buffer<u8>,
    style: Style,
    depth: usize,
    is_ascii: bool,
}

impl Writer {
    /// A writer that goes on at the end of `out`.
    #[inline(always)]
    pub fn new(out: Vec<u8>, style: Style) -> Self {
        Self { out: Buffer(out), style, depth: 0, is_ascii: true }
    }

    /// The text, once the value is whole, and whether the value is all ASCII.
    #[inline(always)]
    pub fn finish(mut self) -> (Vec<u8>, bool) {
        self.take_back(self.style.comma.len);
        (self.out.0, self.is_ascii)
    }

    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N], len: usize) {
        let end = self.out.len() + len;
        self.out.extend_from_slice(&bytes);
        self.out.truncate(end);
    }

    #[inline(always)]
    fn new_line(&mut self) {
        if let Some(indent) = self.style.indent {
            self.out.push(b'\n');
            (0..self.depth).for_each(|_| self.put(indent.bytes, indent.len));
        }
    }

    #[inline(always)]
    fn end_item(&mut self) {
        self.put(self.style.comma.bytes, self.style.comma.len);
        self.new_line();
    }

    /// Takes back a new line, and `more` bytes before it.
    #[inline(always)]
    fn take_back(&mut self, more: usize) {
        let line = self.style.indent.map_or(0, |indent| 1 + self.depth * indent.len);
        let end = self.out.len().saturating_sub(line + more);
        self.out.truncate(end);
    }

    /// Writes a number or a word as it is spelled.
    #[inline(always)]
    pub fn token<U: Unit>(&mut self, spelling: Run<'_, U>) {
        match spelling.len() {
            len @ ..=BLOCK => self.put(spelling.block(0).bytes(), len),
            _ => scan::push_utf8(&mut self.out, spelling.units()),
        }
        self.end_item();
    }

    /// Writes an integer.
    #[inline(always)]
    pub fn integer(&mut self, value: i64) {
        spell_int(value, &mut self.out);
        self.end_item();
    }

    /// Writes a float.
    #[inline(always)]
    pub fn real(&mut self, value: f64) {
        spell_float(value, &mut self.out);
        self.end_item();
    }
}

/// Appends the sign and the digits.
#[inline(always)]
pub fn spell_int(value: i64, out: &mut Buffer<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends the fewest digits that give the float back, in the form of Python's `repr`, or json's
/// word for it.
#[inline]
pub fn spell_float(value: f64, out: &mut Buffer<u8>) {
    if !value.is_finite() {
        let infinity = if value > 0.0 { "Infinity" } else { "-Infinity" };
        return out.extend_from_slice(if value.is_nan() { "NaN" } else { infinity }.as_bytes());
    }
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format_finite(value).as_bytes();
    // Python takes to exponents one power of ten sooner, and gives them two digits at least.
    match (value.abs(), shortest) {
        (1e-5..1e-4, _) => {
            let (sign, size) = shortest.split_at(usize::from(value < 0.0));
            let (first, rest) = size["0.0000".len()..].split_at(1);
            let point = &b"."[..rest.len().min(1)];
            [sign, first, point, rest, b"e-05"].iter().for_each(|part| out.extend_from_slice(part));
        }
        (..1e-5, [start @ .., b'-', digit]) => {
            out.extend_from_slice(start);
            out.extend_from_slice(&[b'-', b'0', *digit]);
        }
        _ => out.extend_from_slice(shortest),
    }
}

/// Numbers keep their spelling.
impl Sink for Writer {
    type Open = ();

    #[inline(always)]
    fn null(&mut self) -> Flow {
        self.put(*b"null", 4);
        self.end_item();
        Ok(())
    }

    #[inline(always)]
    fn bool(&mut self, value: bool) -> Flow {
        self.put([*b"false   ", *b"true    "][usize::from(value)], 5 - usize::from(value));
        self.end_item();
        Ok(())
    }

    fn int<U: Unit>(&mut self, _: i64, spelling: Run<'_, U>) -> Flow {
        self.token(spelling);
        Ok(())
    }

    fn float<U: Unit>(&mut self, _: f64, spelling: Run<'_, U>) -> Flow {
        self.token(spelling);
        Ok(())
    }

    fn big_int<U: Unit>(&mut self, digits: &[U]) -> Flow {
        self.token(Run::whole(digits));
        Ok(())
    }

    #[inline(always)]
    fn string<U: Unit>(&mut self, content: Run<'_, U>, _: bool) -> Flow {
        self.is_ascii &= scan::quote(&mut self.out, content, self.style.escaping);
        self.end_item();
        Ok(())
    }

    #[inline(always)]
    fn key<U: Unit>(&mut self, content: Run<'_, U>, _: bool) -> Flow {
        self.is_ascii &= scan::quote(&mut self.out, content, self.style.escaping);
        self.put(self.style.colon.bytes, self.style.colon.len);
        Ok(())
    }

    #[inline(always)]
    fn begin(&mut self, container: Container) {
        self.out.push(if container == Container::Array { b'[' } else { b'{' });
        self.depth += 1;
        self.new_line();
    }

    #[inline(always)]
    fn end(&mut self, container: Container, (): (), count: usize) -> Flow {
        self.take_back(if count > 0 { self.style.comma.len } else { 0 });
        self.depth -= 1;
        if count > 0 {
            self.new_line();
        }
        self.out.push(if container == Container::Array { b']' } else { b'}' });
        self.end_item();
        Ok(())
    }
}
