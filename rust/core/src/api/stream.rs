//! Reading a reply as it arrives.

use super::{Parsed, Settings, json_of};
use crate::limits::{LIMITS, Limit};
use crate::pipeline::Stop;
use crate::schema::Violation;
use crate::sink::Flow;
use crate::stream::{self, Observer, Slot};
use crate::tape::{Container, Tape, Value};

/// Follows one reply chunk by chunk, in time that is linear in its length.
///
/// ```
/// use jsonladder_core::{Schema, Settings, Stop, Stream};
///
/// let schema = Schema::new(r#"{"properties": {"days": {"type": "integer"}}}"#)?;
/// let mut stream = Stream::new(Settings { schema: Some(&schema), ..Settings::default() });
///
/// stream.feed(r#"{"stops": [1, 2], "city": "Os"#)?;
/// assert_eq!(stream.snapshot().unwrap(), r#"{"stops": [1, 2], "city": "Os"}"#);
///
/// stream.feed(r#"lo", "days": "thr"#)?;
/// assert_eq!(stream.violations()[0].path.to_string(), "$.days");
/// assert!(!stream.close(Stop::Truncated).is_accepted());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Stream<'s> {
    settings: Settings<'s>,
    text: String,
    follower: stream::Stream,
    shown: Shown,
}

impl<'s> Stream<'s> {
    /// A stream with no text yet. The stop is given to [`Stream::close`].
    pub fn new(settings: Settings<'s>) -> Self {
        let follower = stream::Stream::new(&settings.task());
        Self { settings, text: String::new(), follower, shown: Shown::default() }
    }

    /// Takes the next piece. Fails when the text has passed a limit that no more text can mend.
    pub fn feed(&mut self, chunk: &str) -> Result<(), Limit> {
        self.text.push_str(chunk);
        if self.text.len() > LIMITS.text_bytes {
            return Err(Limit::TextSize);
        }
        self.follower.advance(self.text.as_bytes(), &self.settings.task(), &mut self.shown)
    }

    /// The value so far as JSON text, with whatever is open closed.
    pub fn snapshot(&self) -> Option<String> {
        let closed = |inner, open: &Open| open.closed_after(inner);
        self.shown.root.clone().or_else(|| self.shown.open.iter().rev().fold(None, closed))
    }

    /// How the text so far has broken the schema, whatever follows.
    pub fn violations(&mut self) -> Vec<Violation> {
        self.follower.violations(self.text.as_bytes(), &self.settings.task(), None)
    }

    /// Ends the reply, and gives what [`parse`](super::parse()) gives for all of it.
    pub fn close(self, stop: Stop) -> Parsed<'static> {
        Parsed::new(self.text.into(), &Settings { stop, ..self.settings }.task())
    }
}

/// What a stream shows, as pieces of JSON text.
#[derive(Debug, Default)]
struct Shown {
    open: Vec<Open>,
    root: Option<String>,
}

/// A value that is unfinished.
#[derive(Debug)]
struct Open {
    /// Its key and the colon, if it is a member.
    label: String,
    content: Content,
}

#[derive(Debug)]
enum Content {
    /// Nothing yet, or the number so far.
    Scalar(Option<String>),
    String(Vec<u8>),
    /// The finished elements or members.
    Container(Container, Vec<String>),
}

fn quoted(content: &[u8]) -> String {
    let mut tape = Tape::default();
    tape.push_string(content);
    json_of(tape.root())
}

impl Open {
    /// The label and the value as it stands, where `last` is its unfinished child.
    fn closed_after(&self, last: Option<String>) -> Option<String> {
        let value = match &self.content {
            Content::Scalar(number) => number.clone()?,
            Content::String(content) => quoted(content),
            Content::Container(container, children) => {
                let all =
                    Vec::from_iter(children.iter().chain(&last).map(String::as_str)).join(", ");
                if *container == Container::Array {
                    format!("[{all}]")
                } else {
                    format!("{{{all}}}")
                }
            }
        };
        Some(self.label.clone() + &value)
    }
}

impl Shown {
    fn content(&mut self) -> Option<&mut Content> {
        self.open.last_mut().map(|open| &mut open.content)
    }

    fn set(&mut self, content: Content) {
        if let Some(current) = self.content() {
            *current = content;
        }
    }
}

impl Observer for Shown {
    fn enter(&mut self, slot: Slot<'_>) -> Flow {
        let label = match slot {
            Slot::Key(key) | Slot::RepeatedKey(key) => quoted(key) + ": ",
            Slot::Root | Slot::Index(_) => String::new(),
        };
        self.open.push(Open { label, content: Content::Scalar(None) });
        Ok(())
    }

    fn open(&mut self, container: Container) {
        self.set(Content::Container(container, Vec::new()));
    }

    fn extend(&mut self, text: &[u8]) {
        match self.content() {
            Some(Content::String(content)) => content.extend(text),
            _ => self.set(Content::String(text.into())),
        }
    }

    fn estimate(&mut self, number: Value<'_>) -> Flow {
        self.set(Content::Scalar(Some(json_of(number))));
        Ok(())
    }

    fn finish(&mut self, value: Value<'_>) -> Flow {
        let finished = self.open.pop().map(|open| open.label + &json_of(value));
        match self.content() {
            Some(Content::Container(_, children)) => children.extend(finished),
            _ => self.root = finished,
        }
        Ok(())
    }

    fn withdraw_unfinished(&mut self, depth: usize) {
        self.open.truncate(depth);
    }

    fn withdraw_finished(&mut self) -> Flow {
        match self.content() {
            Some(Content::Container(_, children)) => _ = children.pop(),
            _ => self.root = None,
        }
        Ok(())
    }
}
