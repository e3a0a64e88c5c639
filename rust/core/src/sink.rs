//! What a parser hands its values to.

use crate::text::{Run, Unit};

/// The two kinds of container.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    /// `[...]`
    Array,
    /// `{...}`
    Object,
}

/// The sink cannot go on. It keeps the reason itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stopped;

/// What a sink answers.
pub type Flow<T = ()> = Result<T, Stopped>;

/// Receives the values of one document, in the order of the text.
///
/// An object's members come as a key and then a value. After a failure, the sink is left with
/// part of a document.
pub trait Sink {
    /// What the sink needs to close a container.
    type Open: Copy + Default;

    /// Whether the sink looks at how a number was spelled. If not, it may be given an empty run.
    const READS_SPELLING: bool = true;

    /// Whether the sink stops at an object that has a key twice.
    const STOPS_AT_DUPLICATE: bool = false;

    /// Takes `null`.
    fn null(&mut self) -> Flow;

    /// Takes `true` or `false`.
    fn bool(&mut self, value: bool) -> Flow;

    /// Takes an integer.
    fn int<U: Unit>(&mut self, value: i64, spelling: Run<'_, U>) -> Flow;

    /// Takes a float, NaN or an infinity.
    fn float<U: Unit>(&mut self, value: f64, spelling: Run<'_, U>) -> Flow;

    /// Takes the sign and digits of an integer that does not fit an `i64`.
    fn big_int<U: Unit>(&mut self, digits: &[U]) -> Flow;

    /// Takes a string, unescaped. `ascii` is true only if all of it is ASCII.
    fn string<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow;

    /// Takes a key, as [`Sink::string`] takes a string.
    #[inline(always)]
    fn key<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        self.string(content, ascii)
    }

    /// Forgets the key or the scalar that came last, if it can.
    fn take_back(&mut self, _is_key: bool) -> Flow {
        Err(Stopped)
    }

    /// Starts a container.
    fn begin(&mut self, container: Container) -> Self::Open;

    /// Ends the innermost container, which has `count` elements or members.
    fn end(&mut self, container: Container, open: Self::Open, count: usize) -> Flow;
}

/// The sink that builds nothing, for checking syntax and finding where a value ends.
#[derive(Debug, Clone, Copy, Default)]
pub struct Discard;

impl Sink for Discard {
    type Open = ();

    fn null(&mut self) -> Flow {
        Ok(())
    }

    fn bool(&mut self, _: bool) -> Flow {
        Ok(())
    }

    fn int<U: Unit>(&mut self, _: i64, _: Run<'_, U>) -> Flow {
        Ok(())
    }

    fn float<U: Unit>(&mut self, _: f64, _: Run<'_, U>) -> Flow {
        Ok(())
    }

    fn big_int<U: Unit>(&mut self, _: &[U]) -> Flow {
        Ok(())
    }

    fn string<U: Unit>(&mut self, _: Run<'_, U>, _: bool) -> Flow {
        Ok(())
    }

    fn begin(&mut self, _: Container) {}

    fn end(&mut self, _: Container, (): (), _: usize) -> Flow {
        Ok(())
    }
}
