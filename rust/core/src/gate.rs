//! The one check before a tool runs. From a call's name, its source and the calls before it, the
//! gate makes the terms on which the pipeline judges its arguments.

use crate::calls::{Call, Tools};
use crate::fix::{Grade, Kind, Kinds};
use crate::path::quoted;
use crate::pipeline::{Cause, Guard, Objection, Options, Stop, Task};
use crate::scan::skip_whitespace;
use crate::schema::Schema;
use crate::text::Unit;

/// More white space than this, and nothing else, is a model that has lost its way.
const MOST_BLANKS: usize = 16;

/// What may run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gate {
    /// The fixes that are accepted and refused, and the conversions that are asked for.
    pub options: Options,
    /// Whether the lossless conversions that the options allow are made too.
    pub converts: bool,
    /// Whether a call may run after one that was refused.
    pub are_independent: bool,
}

impl Default for Gate {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// Where the arguments of a call come from.
#[derive(Debug, Clone, Copy)]
pub enum Source<'c> {
    /// A field of an API's response, or the caller.
    Field,
    /// A reply's text.
    Text(&'c Call),
    /// Text that stands in for arguments which could not be read.
    Unreadable,
    /// A call that has only its name, and may have been cut there.
    Missing,
}

/// The terms on which one call's arguments are judged.
#[derive(Debug, Clone, Default)]
pub struct Terms {
    /// The options of the [`Task`].
    pub options: Options,
    /// Its guard.
    pub guard: Guard,
}

impl Terms {
    /// The task for a JSON Schema.
    pub fn task<'s>(&'s self, schema: Option<&'s Schema>, stop: Stop) -> Task<'s> {
        let (options, guard) = (self.options, Some(&self.guard));
        Task { schema, options, guard, stop, is_stop_known: true, ..Task::DEFAULT }
    }
}

impl Gate {
    /// Runs what has one reading.
    pub const DEFAULT: Self =
        Self { options: Options::DEFAULT, converts: true, are_independent: false };
    /// Runs only exact JSON.
    pub const EXACT: Self = Self {
        options: Options { allow: Kinds::NONE, ..Options::DEFAULT },
        converts: false,
        ..Self::DEFAULT
    };

    /// Whether the options allow a guess, which no tool should run on.
    pub fn allows_guess(&self) -> bool {
        !(self.options.allow - Kinds::up_to(Grade::Normalized) - Kinds::WARNINGS).is_empty()
    }

    /// Whether `arguments` stands for `{}`. A call that was cut off after its name looks the same
    /// as one without arguments, so only the stop can tell.
    pub fn has_no_arguments<U: Unit>(arguments: &[U], stop: Stop) -> bool {
        stop == Stop::Complete
            && arguments.len() <= MOST_BLANKS
            && skip_whitespace(arguments, 0) == arguments.len()
    }

    /// The terms for arguments by themselves.
    #[inline]
    pub fn terms(&self, source: Source<'_>) -> Terms {
        let (mut options, mut guard) = (self.options, Guard::default());
        if self.converts {
            guard.conversions = Kinds::LOSSLESS_COERCIONS & options.allow;
        }
        match source {
            // No call in a text is exact, so that grade speaks only of an API's fields.
            Source::Text(_) if (options.allow - Kinds::WARNINGS).is_empty() => {
                options.allow |= Options::DEFAULT.allow;
            }
            Source::Field | Source::Text(_) => {}
            Source::Unreadable => guard.fix = Some(Kind::UnreadableCall),
            Source::Missing => {
                let message = "It has no arguments, as if it had been cut off after its name. \
                    Send it again with its arguments written out, even if they are the defaults.";
                guard.objection = Some(Objection::new(Cause::Truncated, message));
            }
        }
        Terms { options, guard }
    }

    /// The index of the tool that a name means, unless that takes a fix which the options refuse.
    pub fn tool_for(
        &self,
        tools: &Tools,
        name: &[u8],
        namespace: &[u8],
    ) -> Option<(usize, Option<Kind>)> {
        let find = |name: &[u8]| {
            let (known, fix) = tools.resolve(name)?;
            let is_allowed = |fix: Kind| {
                fix.grade() <= Some(Grade::Normalized)
                    && self.options.refused(fix.into()).is_empty()
            };
            Some((tools.index_of(known.as_bytes())?, fix)).filter(|_| fix.is_none_or(is_allowed))
        };
        let qualified = (!namespace.is_empty()).then(|| find(&[namespace, name].join(&b'.')));
        // OpenAI gives a deferred function its own name as a namespace.
        qualified
            .flatten()
            .or_else(|| find(name).filter(|_| namespace.is_empty() || namespace == name))
    }

    /// Begins the check of one reply.
    pub fn turn<'t>(&self, tools: &'t Tools) -> Turn<'t> {
        Turn { gate: *self, tools, is_halted: false }
    }
}

/// The calls of one reply, in order: [`Turn::admit`] each, and then [`Turn::record`] its verdict.
#[derive(Debug)]
pub struct Turn<'t> {
    gate: Gate,
    tools: &'t Tools,
    is_halted: bool,
}

impl Turn<'_> {
    /// The index of the tool that a call means, if there is one, and the terms for its arguments.
    pub fn admit(&self, name: &[u8], namespace: &[u8], source: Source) -> (Option<usize>, Terms) {
        let mut terms = self.gate.terms(source);
        let found = self.gate.tool_for(self.tools, name, namespace);
        // The name of a broken call may be broken too, and the damage is what the model must hear of.
        let is_broken = matches!(source, Source::Text(call) if call.kinds().contains(Kind::Truncated)
            || name.is_empty() && call.kinds().grade() >= Grade::Guessed);
        match found {
            Some((index, fix)) => {
                terms.guard.fix = terms.guard.fix.or(fix);
                terms.guard.needs_object = self.tools[index].schema.admits_object();
            }
            None if is_broken => {}
            None => terms.guard.objection = Some(self.no_such_tool(name, namespace)),
        }
        if self.is_halted && terms.guard.objection.is_none() {
            let message = "An earlier call of the same reply was refused, and this one may depend \
                on it. Send this one again after that.";
            terms.guard.objection = Some(Objection::new(Cause::HeldBack, message));
        }
        (found.map(|(index, _)| index), terms)
    }

    /// Takes the verdict on the call that was admitted last.
    #[inline]
    pub fn record(&mut self, is_approved: bool, source: Source) {
        // Nothing depends on a draft or an example.
        let unmeant = Kinds::of(&[Kind::CallInReasoning, Kind::QuotedCall]);
        let is_unmeant = matches!(source, Source::Text(call) if call.kinds().meets(unmeant));
        self.is_halted |= !(is_approved || is_unmeant || self.gate.are_independent);
    }

    #[cold]
    fn no_such_tool(&self, name: &[u8], namespace: &[u8]) -> Objection {
        let full: Vec<u8> =
            if namespace.is_empty() { name.into() } else { [namespace, name].join(&b'.') };
        // A model that writes no dot has been given the aliases.
        let has_dot = full.contains(&b'.');
        let names = self.tools.iter().map(|tool| if has_dot { &*tool.name } else { &*tool.alias });
        let known = Vec::from_iter(names).join(", ");
        let known = if known.is_empty() { "none" } else { &known };
        let message = format!("There is no tool named {}. The tools are: {known}.", quoted(&full));
        Objection::new(Cause::UnknownTool, message)
    }
}
