//! A sink that stops at the values which may give a warning, beside those that marks show.

use crate::extract::may_be_placeholder;
use crate::keys::OpenKeys;
use crate::sink::{Container, Flow, Sink, Stopped};
use crate::text::{Run, Unit, has_surrogate};

/// Passes a value on to another sink.
pub(crate) struct Wary<'s, S> {
    sink: &'s mut S,
    /// A null may stand for an absent property, in the answer to a lowered schema.
    pub takes_null: bool,
    /// A placeholder may make a template of a value that has other text around it.
    pub takes_placeholder: bool,
    keys: OpenKeys,
}

impl<'s, S> Wary<'s, S> {
    #[inline(always)]
    pub fn new(sink: &'s mut S) -> Self {
        Self { sink, takes_null: true, takes_placeholder: true, keys: OpenKeys::default() }
    }
}

#[inline(always)]
fn stop_if(is_suspect: bool) -> Flow {
    if is_suspect { Err(Stopped) } else { Ok(()) }
}

impl<S: Sink> Sink for Wary<'_, S> {
    type Open = S::Open;
    const READS_SPELLING: bool = S::READS_SPELLING;
    const STOPS_AT_DUPLICATE: bool = true;

    #[inline(always)]
    fn null(&mut self) -> Flow {
        stop_if(!self.takes_null)?;
        self.sink.null()
    }

    #[inline(always)]
    fn bool(&mut self, value: bool) -> Flow {
        self.sink.bool(value)
    }

    #[inline(always)]
    fn int<U: Unit>(&mut self, value: i64, spelling: Run<'_, U>) -> Flow {
        self.sink.int(value, spelling)
    }

    #[inline(always)]
    fn float<U: Unit>(&mut self, value: f64, spelling: Run<'_, U>) -> Flow {
        stop_if(!value.is_finite())?;
        self.sink.float(value, spelling)
    }

    fn big_int<U: Unit>(&mut self, digits: &[U]) -> Flow {
        self.sink.big_int(digits)
    }

    #[inline(always)]
    fn string<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        stop_if(!ascii && has_surrogate(content.units()))?;
        stop_if(!self.takes_placeholder && may_be_placeholder(content.units()))?;
        self.sink.string(content, ascii)
    }

    #[inline(always)]
    fn key<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        stop_if(!ascii && has_surrogate(content.units()))?;
        if !S::STOPS_AT_DUPLICATE {
            self.keys.push(content, ascii);
        }
        self.sink.key(content, ascii)
    }

    fn take_back(&mut self, is_key: bool) -> Flow {
        if is_key && !S::STOPS_AT_DUPLICATE {
            self.keys.pop_has_repeat(1);
        }
        self.sink.take_back(is_key)
    }

    #[inline(always)]
    fn begin(&mut self, container: Container) -> S::Open {
        self.sink.begin(container)
    }

    #[inline(always)]
    fn end(&mut self, container: Container, open: S::Open, count: usize) -> Flow {
        let is_unchecked = !S::STOPS_AT_DUPLICATE && container == Container::Object;
        stop_if(is_unchecked && self.keys.pop_has_repeat(count))?;
        self.sink.end(container, open, count)
    }
}
