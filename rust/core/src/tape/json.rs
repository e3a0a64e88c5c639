//! Writing a tape as strict JSON.

use super::{Container, Value};
use crate::memory;
use crate::scan;
use crate::sink::{Flow, Sink};
use crate::text::{self, Run, Unit};

impl Value<'_> {
    /// Appends the value as valid UTF-8, laid out as by `json.dumps(value, ensure_ascii=False)`.
    /// Numbers keep their spelling, duplicate keys stay, and surrogates are escaped.
    pub fn write_json(self, out: &mut Vec<u8>) {
        let written = self.replay(&mut Writer { out, needs_comma: false });
        debug_assert!(written.is_ok(), "a writer never stops");
    }
}

/// Room for all that is written between two tokens or escapes.
const PUNCTUATION: usize = 16;

struct Writer<'o> {
    out: &'o mut Vec<u8>,
    needs_comma: bool,
}

impl Writer<'_> {
    /// Writes the start of a key or a value, after a comma if one is due.
    fn token<U: Unit>(&mut self, token: &[U]) -> Flow {
        memory::reserve(self.out, PUNCTUATION);
        if self.needs_comma {
            self.out.extend_from_slice(b", ");
        }
        self.needs_comma = true;
        scan::push_utf8(self.out, token);
        Ok(())
    }

    fn escape(&mut self, code: u32) {
        let letter = match code {
            0x22 | 0x5C => code as u8,
            0x08 => b'b',
            0x09 => b't',
            0x0A => b'n',
            0x0C => b'f',
            0x0D => b'r',
            _ => b'u',
        };
        memory::reserve(self.out, PUNCTUATION);
        self.out.extend([b'\\', letter]);
        if letter == b'u' {
            let digit = |shift: u32| b"0123456789abcdef"[(code >> shift & 0xF) as usize];
            self.out.extend([12, 8, 4, 0].map(digit));
        }
    }

    /// Writes text that needs no escapes but for its surrogates.
    fn non_ascii<U: Unit>(&mut self, run: &[U]) {
        let (mut written, mut at) = (0, 0);
        while let Some((code, width)) = text::code_point_at(run, at) {
            if (0xD800..0xE000).contains(&code) {
                scan::push_utf8(self.out, &run[written..at]);
                self.escape(code);
                written = at + width;
            }
            at += width;
        }
        scan::push_utf8(self.out, &run[written..]);
    }
}

impl Sink for Writer<'_> {
    type Open = ();

    fn null(&mut self) -> Flow {
        self.token(b"null")
    }

    fn bool(&mut self, value: bool) -> Flow {
        self.token(if value { b"true".as_slice() } else { b"false" })
    }

    fn int<U: Unit>(&mut self, _: i64, spelling: Run<'_, U>) -> Flow {
        self.token(spelling.units())
    }

    fn float<U: Unit>(&mut self, _: f64, spelling: Run<'_, U>) -> Flow {
        self.token(spelling.units())
    }

    fn big_int<U: Unit>(&mut self, digits: &[U]) -> Flow {
        self.token(digits)
    }

    fn string<U: Unit>(&mut self, content: Run<'_, U>, _: bool) -> Flow {
        self.token(b"\"")?;
        let (content, mut at) = (content.units(), 0);
        loop {
            let (stop, ascii) = scan::string_run(content, at, b'"');
            if ascii {
                scan::push_utf8(self.out, &content[at..stop]);
            } else {
                self.non_ascii(&content[at..stop]);
            }
            let Some(unit) = content.get(stop) else { break };
            self.escape(unit.code());
            at = stop + 1;
        }
        self.out.push(b'"');
        Ok(())
    }

    fn key<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        self.string(content, ascii)?;
        self.out.extend_from_slice(b": ");
        self.needs_comma = false;
        Ok(())
    }

    fn begin(&mut self, container: Container) {
        let _ = self.token(if container == Container::Array { b"[" } else { b"{" });
        self.needs_comma = false;
    }

    fn end(&mut self, container: Container, (): (), _: usize) -> Flow {
        self.out.push(if container == Container::Array { b']' } else { b'}' });
        self.needs_comma = true;
        Ok(())
    }
}
