//! The tool calls that open models write as text, with the reasoning and the prose around them.
//!
//! `formats` is the table of formats, and `tags` finds their markers. `prose` looks for the start
//! of a call, and `between` follows its wrappers. `head` reads its name, or else `harmony`, `react`
//! or `salvage`. The arguments go to one of `envelope` and `json`, `tagged`, `nested` and
//! `expression`. `typing` gives raw values their types.

mod between;
mod boundary;
mod call;
mod envelope;
mod expression;
mod formats;
mod fragments;
mod harmony;
mod head;
mod json;
mod names;
mod nested;
mod openers;
mod opening;
mod prose;
mod python_string;
mod react;
mod reader;
mod remnants;
mod salvage;
mod steps;
mod tagged;
mod tags;
mod tools;
mod typing;
mod visible;

pub use call::Call;
pub use formats::{Format, Formats, UnknownFormat};
pub use fragments::{Fragment, FragmentKind};
pub(crate) use tags::wrapper_at;
pub use tools::Tools;

use self::reader::Reader;
use crate::limits::{LIMITS, Limit};
use crate::source::{Halt, Source};
use crate::text::Unit;

/// How a reply is to be read.
#[derive(Debug, Clone, Copy)]
pub struct ReplyOptions {
    /// The formats that calls may be in.
    pub formats: Formats,
    /// Whether the prompt opened a reasoning block, so that the text starts inside it.
    pub thinking: bool,
}

impl Default for ReplyOptions {
    fn default() -> Self {
        Self { formats: Formats::ALL, thinking: false }
    }
}

/// One turn of a model, in its parts. Texts are in UTF-8, where a surrogate may take three bytes.
#[derive(Debug, Clone, Default)]
pub struct Reply {
    /// What stands before, between and after the calls.
    pub text: Vec<u8>,
    /// The content of the reasoning blocks.
    pub reasoning: Vec<u8>,
    /// In order, those that are cut or cannot be read too.
    pub calls: Vec<Call>,
}

/// Divides a model's raw output into text, reasoning and tool calls. `was_cut` says that the model
/// did not finish it.
pub fn read_reply<U: Unit>(
    text: &[U],
    tools: &Tools,
    options: ReplyOptions,
    was_cut: bool,
) -> Result<Reply, Limit> {
    let mut reader = Reader::new(options, false);
    reader.was_cut = was_cut;
    run(&mut reader, text, true, tools)?;
    Ok(reader.into_reply())
}

fn run<U: Unit>(reader: &mut Reader, text: &[U], ended: bool, tools: &Tools) -> Result<(), Limit> {
    if size_of_val(text) > LIMITS.text_bytes {
        return Err(Limit::TextSize);
    }
    match reader.run(&Source::new(text, ended), tools) {
        Err(Halt::Limit(limit)) => Err(limit),
        _ => Ok(()),
    }
}

/// Reads a model's raw output as it arrives, in time that is linear in its length.
#[derive(Debug)]
pub struct ReplyReader {
    reader: Reader,
    /// The length that the text must have before it is read again.
    wakes_at: usize,
}

impl ReplyReader {
    /// A reader that has seen nothing.
    pub fn new(options: ReplyOptions) -> Self {
        Self { reader: Reader::new(options, true), wakes_at: 0 }
    }

    /// What has become certain. `text` is all the UTF-8 so far, and ends on a whole character.
    /// `tools` must be the same each time.
    pub fn advance(&mut self, text: &[u8], tools: &Tools) -> Result<Vec<Fragment>, Limit> {
        /// A rule that has looked further than this waits for the text to grow in proportion.
        const SHORT_LOOK: usize = 1024;
        if text.len() >= self.wakes_at {
            run(&mut self.reader, text, false, tools)?;
            let looked = text.len() - self.reader.position();
            self.wakes_at = text.len() + if looked > SHORT_LOOK { looked / 8 } else { 0 };
        }
        Ok(self.reader.take_fragments())
    }

    /// What was held back because more text could have changed it.
    pub fn finish(
        &mut self,
        text: &[u8],
        tools: &Tools,
        was_cut: bool,
    ) -> Result<Vec<Fragment>, Limit> {
        self.reader.was_cut = was_cut;
        run(&mut self.reader, text, true, tools)?;
        Ok(self.reader.take_fragments())
    }

    /// The reply, after [`ReplyReader::finish`]. It is the one that [`read_reply`] gives.
    pub fn into_reply(self) -> Reply {
        self.reader.into_reply()
    }
}
