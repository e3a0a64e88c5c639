//! JSON that was escaped as the content of a string is: `{\"a\": 1}`.

use super::{Reader, may_be_backslash};
use crate::fix::Kind;
use crate::source::Source;
use crate::tape::{Tape, Value};
use crate::text::Unit;
use crate::{scan, strict};

impl Reader {
    /// The finished value is no guess if taking one layer of escapes off its text gives its JSON.
    pub(super) fn name_escaped_quotes<U: Unit>(&mut self, source: &Source<U>) {
        let reading = &mut self.reading;
        let is_over_escaped = reading.fixes.iter().any(|fix| fix.kind == Kind::OverEscaped);
        if is_over_escaped
            && !reading.tape.is_empty()
            && spells(&source.text[reading.span.clone()], reading.tape.root()) == Some(true)
        {
            for fix in reading.fixes.iter_mut().filter(|fix| fix.kind == Kind::OverEscaped) {
                fix.kind = Kind::EscapedQuotes;
            }
        }
    }
}

fn spells<U: Unit>(escaped: &[U], value: Value<'_>) -> Option<bool> {
    let quote = [U::truncate(b'"'.into())];
    let (mut outer, mut inner) = (Tape::default(), Tape::default());
    strict::parse(&[&quote, escaped, &quote].concat(), &mut outer).ok()?;
    let json = outer.root().as_string()?;
    strict::parse(json, &mut inner).ok()?;
    let [ours, theirs] = [value, inner.root()].map(|value| {
        let mut written = Vec::new();
        value.write_json(&mut written);
        written
    });
    // In `C:\\temp`, only the quotes may have been escaped twice.
    Some(ours == theirs && !scan::any_mark(json, |at| may_be_backslash(json, at).into()))
}
