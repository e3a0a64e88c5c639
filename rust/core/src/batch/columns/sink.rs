//! A builder as a sink. It stops at a value that does not fit, at a duplicate key, and at any
//! integer beyond 64 bits.

use foldhash::HashSet;

use super::{Buffers, Builder, Column, Cursor, Form, scalars};
use crate::scan::{self, BLOCK};
use crate::sink::{Container, Flow, Sink, Stopped};
use crate::tape::Tape;
use crate::text::{Run, Unit};

/// The keys of a map that are compared with one another, rather than hashed.
const MOST_COMPARED: usize = 8;

impl<'t> Builder<'t> {
    #[inline(always)]
    fn next(&mut self) -> &mut Column<'t> {
        &mut self.columns[self.cursor.next as usize]
    }

    /// Takes a scalar for which its column has no typed cell.
    #[inline(never)]
    fn untyped(&mut self, write: impl FnOnce(&mut Tape) -> Flow) -> Flow {
        match self.next().form {
            Form::Nowhere => Ok(()),
            Form::Json => write(&mut self.untyped).and_then(|()| self.end_untyped()),
            _ => Err(Stopped),
        }
    }

    /// Writes the cell of JSON text, if the value that has just ended is all of it.
    fn end_untyped(&mut self) -> Flow {
        if self.cursor.container == self.cursor.next {
            return Ok(());
        }
        let flow = self.columns[self.cursor.next as usize].buffers.push_json(self.untyped.root());
        self.untyped.clear();
        flow
    }

    #[inline(never)]
    fn other_string<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        let Column { form, buffers, by_name, .. } = self.next();
        if matches!(form, Form::Json | Form::Nowhere) {
            return self.untyped(|tape| tape.string(content, ascii));
        }
        scan::with_utf8(content, ascii, |string| match form {
            Form::Enum => buffers.push_narrow(by_name.get(string).map(|&at| at as i32)),
            Form::Date => buffers.push_narrow(scalars::date(string)),
            Form::Time => buffers.push_wide(scalars::time(string)),
            Form::Timestamp => buffers.push_wide(scalars::timestamp(string)),
            _ => Err(Stopped),
        })
    }

    /// Takes any key but the short name of the field that is expected.
    #[inline(never)]
    fn other_key<U: Unit>(&mut self, key: Run<'_, U>, ascii: bool) -> Flow {
        let index = self.cursor.container as usize;
        let container = &self.columns[index];
        match container.form {
            Form::Struct => {
                match scan::with_utf8(key, ascii, |key| container.by_name.get(key).copied()) {
                    Some(field) => return self.enter_field(field),
                    None => (self.cursor.next, self.has_unnamed) = (self.nowhere(), true),
                }
                Ok(())
            }
            Form::Map => self.columns[index + 1].buffers.push_text(key, ascii),
            Form::Json => self.untyped.key(key, ascii),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn enter_field(&mut self, index: u32) -> Flow {
        let field = &self.columns[index as usize];
        (self.cursor.next, self.cursor.expected) = (index, field.end);
        let is_new = field.buffers.len == self.columns[self.cursor.container as usize].buffers.len;
        if is_new { Ok(()) } else { Err(Stopped) }
    }

    #[inline(never)]
    fn fill_missing_fields(&mut self, index: u32) {
        let len = self.columns[index as usize].buffers.len;
        self.for_fields(index, |builder, field| {
            if builder.columns[field as usize].buffers.len < len {
                builder.append_null(field);
            }
        });
    }
}

impl Buffers {
    #[inline(always)]
    fn push_text<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        let start = self.bytes.len();
        match U::as_utf8(content.rest) {
            // A copy of a known size needs no call.
            Some(utf8) if content.len() <= 4 * BLOCK && utf8.len() >= 4 * BLOCK => {
                self.bytes.extend_from_slice(&utf8[..4 * BLOCK]);
                self.bytes.truncate(start + content.len());
            }
            Some(utf8) => self.bytes.extend_from_slice(&utf8[..content.len()]),
            None => scan::push_utf8(&mut self.bytes, content.units()),
        }
        // A lone surrogate is no UTF-8.
        if !ascii && simdutf8::basic::from_utf8(&self.bytes[start..]).is_err() {
            return Err(Stopped);
        }
        self.push_end(self.bytes.len())
    }

    /// Whether the last `count` strings all differ.
    fn ends_distinct(&self, count: usize) -> bool {
        let ends = self.narrow[self.len - count..].windows(2);
        let mut strings = ends.map(|ends| &self.bytes[ends[0] as usize..ends[1] as usize]);
        if count > MOST_COMPARED {
            return strings.collect::<HashSet<_>>().len() == count;
        }
        while let Some(string) = strings.next() {
            if strings.clone().any(|later| later == string) {
                return false;
            }
        }
        true
    }
}

impl Sink for Builder<'_> {
    /// The cursor outside the container, and the container's node if it is JSON text.
    type Open = (Cursor, u32);

    #[inline(always)]
    fn null(&mut self) -> Flow {
        if self.cursor.container == self.cursor.next {
            return self.untyped(Tape::null);
        }
        self.append_null(self.cursor.next);
        Ok(())
    }

    #[inline(always)]
    fn bool(&mut self, value: bool) -> Flow {
        let Column { form: Form::Boolean, buffers, .. } = self.next() else {
            return self.untyped(|tape| tape.bool(value));
        };
        buffers.bytes.push(value.into());
        buffers.len += 1;
        Ok(())
    }

    #[inline(always)]
    fn int<U: Unit>(&mut self, value: i64, spelling: Run<'_, U>) -> Flow {
        let Column { form, buffers, .. } = self.next();
        match form {
            Form::Integer => buffers.push_wide(Some(value)),
            Form::Float => buffers.push_wide(scalars::float_of_integer(value)),
            _ => self.untyped(|tape| tape.int(value, spelling)),
        }
    }

    #[inline(always)]
    fn float<U: Unit>(&mut self, value: f64, spelling: Run<'_, U>) -> Flow {
        let Column { form, buffers, .. } = self.next();
        match form {
            Form::Float => buffers.push_wide(Some(value.to_bits().cast_signed())),
            Form::Integer => buffers.push_wide(scalars::integer_of_float(value, spelling.units())),
            _ => self.untyped(|tape| tape.float(value, spelling)),
        }
    }

    fn big_int<U: Unit>(&mut self, _: &[U]) -> Flow {
        Err(Stopped)
    }

    #[inline(always)]
    fn string<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        match self.next() {
            Column { form: Form::Text, buffers, .. } => buffers.push_text(content, ascii),
            _ => self.other_string(content, ascii),
        }
    }

    #[inline(always)]
    fn key<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        let Cursor { container, expected, .. } = self.cursor;
        let field = &self.columns[expected as usize];
        if ascii
            && expected < self.columns[container as usize].end
            && content.len() <= BLOCK
            && content.len() == field.name.len()
            && content.block(0).first(content.len()).bits() == field.name_block
        {
            return self.enter_field(expected);
        }
        self.other_key(content, ascii)
    }

    /// A container of the wrong kind for its column goes nowhere, and cannot end.
    #[inline(always)]
    fn begin(&mut self, container: Container) -> Self::Open {
        let (outer, nowhere, mut node) = (self.cursor, self.nowhere(), 0);
        let at = outer.next;
        let (container, next, expected) = match (self.next().form, container) {
            (Form::Struct, Container::Object) => (at, nowhere, at + 1),
            (Form::List, Container::Array) => (at, at + 1, nowhere),
            (Form::Map, Container::Object) => (at, at + 2, nowhere),
            (Form::Json, _) => {
                node = self.untyped.begin(container);
                (at, at, nowhere)
            }
            _ => (nowhere, nowhere, nowhere),
        };
        self.cursor = Cursor { container, next, expected };
        (outer, node)
    }

    #[inline(always)]
    fn end(&mut self, container: Container, (outer, node): Self::Open, count: usize) -> Flow {
        self.cursor = outer;
        let (at, has_unnamed) = (outer.next as usize, self.has_unnamed);
        let column = &mut self.columns[at];
        match (column.form, container) {
            (Form::Struct, Container::Object) => {
                column.buffers.len += 1;
                if count != column.by_name.len() || has_unnamed {
                    self.fill_missing_fields(outer.next);
                }
                Ok(())
            }
            (Form::List, Container::Array) | (Form::Map, Container::Object) => {
                let parts = &self.columns[at + 1].buffers;
                if container == Container::Object && !parts.ends_distinct(count) {
                    return Err(Stopped);
                }
                let end = parts.len;
                self.columns[at].buffers.push_end(end)
            }
            _ => self.untyped(|tape| tape.end(container, node, count)),
        }
    }
}
