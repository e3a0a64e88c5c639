//! The markers of call markup, in the spelling of the format table and in its variants.
//!
//! A tag is reduced to a style and a word. Letter case, `_`, `-`, `▁`, the kind and number of bars,
//! spaces, quotes and a namespace make a variant of the same tag.

use std::sync::LazyLock;

use super::formats::{FORMATS, Formats, IMPROVISED_WRAPPERS, NESTED_PREFIX, Pair, Shape};
use crate::fix::Span;
use crate::scan::byte_at;
use crate::source::Source;
use crate::text::Unit;

/// The characters in a name, a key or an attribute, and in any gap inside a marker.
pub(super) const LONGEST_NAME: usize = 256;
/// The letters that fit a [`Word`].
const LONGEST_WORD: usize = 24;
const MOST_ATTRIBUTES: usize = 8;

/// What a marker does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Wrapper,
    WrapperEnd,
    /// Opens a call and names its tool.
    Function,
    FunctionEnd,
    Id,
    Separator,
    Key,
    KeyEnd,
    /// Opens a raw value, and names its key unless a [`Role::Key`] did.
    Value,
    ValueEnd,
}

impl Role {
    pub fn opens_call(self) -> bool {
        matches!(self, Self::Wrapper | Self::Function)
    }

    pub fn closes_call(self) -> bool {
        matches!(self, Self::WrapperEnd | Self::FunctionEnd)
    }
}

/// What the markup says of a raw value's type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Declared {
    #[default]
    Nothing,
    String,
    NotString,
}

/// A marker in the text.
#[derive(Debug, Clone)]
pub(super) struct Tag {
    pub role: Role,
    pub span: Span,
    pub entry: &'static Entry,
    /// The formats that spell it as it stands or, for a variant, that have it at all.
    pub formats: Formats,
    pub is_variant: bool,
    pub attributes: Attributes,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Attributes {
    pub name: Option<Span>,
    pub id: Option<Span>,
    pub declared: Declared,
    /// Whether the tag has an attribute that means nothing here.
    pub has_unknown: bool,
    /// `<invoke name="f"/>`
    pub closes_itself: bool,
    is_loose: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Style {
    /// `<word>`
    Plain,
    /// `<|word|>`
    Barred,
    /// `<|word>`
    LeftBar,
    /// `<word|>`
    RightBar,
    /// `<｜DSML｜word>`
    Dsml,
    /// `[WORD]`
    Bracket,
    /// `<|open|>word<|sep|>`
    Tokens,
    /// A plain tag after [`NESTED_PREFIX`].
    Prefixed,
}

/// Five bits for each letter, then the style and whether the tag has a slash.
type Word = u128;

/// All that the table says of one tag.
#[derive(Debug)]
pub(super) struct Entry {
    word: Word,
    role: Role,
    /// Up to the first attribute, with the formats that write it so.
    spellings: Vec<(&'static str, Formats)>,
    /// The formats that have it in any spelling.
    pub formats: Formats,
    /// The formats in which nothing closes it.
    unclosed_in: Formats,
    closers: Vec<Word>,
}

impl Entry {
    pub fn is_closed_by(&self, closer: &Entry) -> bool {
        self.closers.contains(&closer.word)
    }

    pub fn needs_closer(&self, format: Formats) -> bool {
        !self.closers.is_empty() && !self.unclosed_in.meets(format)
    }

    pub fn is(&self, other: &Entry) -> bool {
        self.word == other.word
    }
}

impl Tag {
    /// Whether ordinary XML may have this tag: no template writes it so, and it is plain.
    pub fn is_improvised(&self) -> bool {
        self.entry.formats.is_empty()
            || self.role == Role::Wrapper && self.entry.role == Role::Function
    }
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let mut table = Table::default();
    for (index, format) in FORMATS.iter().enumerate() {
        let formats = Formats::at(index);
        for &pair in format.wrappers.iter().copied().flatten() {
            table.add_pair(pair, Role::Wrapper, Role::WrapperEnd, formats);
        }
        let pairs = [
            (format.function, Role::Function, Role::FunctionEnd),
            (format.key, Role::Key, Role::KeyEnd),
            (format.value, Role::Value, Role::ValueEnd),
        ];
        for (pair, opens, closes) in pairs {
            pair.into_iter().for_each(|pair| table.add_pair(pair, opens, closes, formats));
        }
        format.id.map(|marker| table.add(marker, Role::Id, formats));
        format.separator.map(|marker| table.add(marker, Role::Separator, formats));
    }
    for &pair in IMPROVISED_WRAPPERS {
        table.add_pair(pair, Role::Wrapper, Role::WrapperEnd, Formats::NONE);
    }
    table.0.sort_by_key(|entry| entry.word);
    table.0
});

#[derive(Default)]
struct Table(Vec<Entry>);

impl Table {
    fn add_pair(&mut self, (opener, closer): Pair, opens: Role, closes: Role, formats: Formats) {
        let closer = (!closer.is_empty()).then(|| self.add(closer, closes, formats).word);
        let entry = self.add(opener, opens, formats);
        match closer {
            Some(closer) => entry.closers.push(closer),
            None => entry.unclosed_in = entry.unclosed_in.and(formats),
        }
    }

    fn add(&mut self, marker: &'static str, role: Role, formats: Formats) -> &mut Entry {
        let stem = stem_at(&Source::new(marker.as_bytes(), true), 0).expect("a row holds tags");
        let spelling = if stem.is_whole { marker } else { &marker[..=stem.end] };
        let index = self.0.iter().position(|entry| entry.word == stem.word).unwrap_or_else(|| {
            self.0.push(Entry {
                word: stem.word,
                role,
                spellings: Vec::new(),
                formats: Formats::NONE,
                unclosed_in: Formats::NONE,
                closers: Vec::new(),
            });
            self.0.len() - 1
        });
        let entry = &mut self.0[index];
        entry.formats = entry.formats.and(formats);
        match entry.spellings.iter_mut().find(|(known, _)| *known == spelling) {
            Some((_, known)) => *known = known.and(formats),
            None => entry.spellings.push((spelling, formats)),
        }
        entry
    }
}

/// The marker that starts at `at`, if one does.
#[inline]
pub(super) fn tag_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Tag> {
    matches!(source.byte(at), b'<' | b'[' | b']').then(|| read_tag(source, at))?
}

fn read_tag<U: Unit>(source: &Source<U>, at: usize) -> Option<Tag> {
    let stem = stem_at(source, at)?;
    let entry = entry_of(stem.word).or_else(|| stem.misspelt_wrapper())?;
    let (attributes, end) = match entry.role {
        _ if stem.is_whole => (Attributes::default(), stem.end),
        Role::Function | Role::Value | Role::Wrapper => {
            attributes_at(source, stem.end, stem.style)?
        }
        _ => return None,
    };
    let role = match entry.role {
        role if role.opens_call() && attributes.name.is_some() => Role::Function,
        Role::Function => Role::Wrapper,
        role => role,
    };
    let spelled =
        entry.spellings.iter().find(|(spelling, _)| after(source, at, spelling).is_some());
    let formats = spelled.map_or(entry.formats, |&(_, formats)| formats);
    let is_variant = spelled.is_none() || formats.is_empty() || attributes.is_loose;
    Some(Tag { role, span: at..end, entry, formats, is_variant, attributes })
}

fn entry_of(word: Word) -> Option<&'static Entry> {
    ENTRIES.binary_search_by_key(&word, |entry| entry.word).ok().map(|index| &ENTRIES[index])
}

/// Every marker of a known format, as far as its first attribute.
pub(super) fn spellings() -> impl Iterator<Item = (Role, &'static str)> {
    let known = ENTRIES.iter().filter(|entry| !entry.formats.is_empty());
    known.flat_map(|entry| entry.spellings.iter().map(|&(spelling, _)| (entry.role, spelling)))
}

/// The role of the tag that the text at `at` starts like, even if it does not go on as one.
pub(super) fn intended_role<U: Unit>(source: &Source<U>, at: usize) -> Option<(Role, Formats)> {
    entry_of(stem_at(source, at)?.word).map(|entry| (entry.role, entry.formats))
}

/// The end of the wrapper that opens calls at `at`, and whether their arguments may be JSON.
pub(crate) fn wrapper_at<U: Unit>(source: &Source<U>, at: usize) -> Option<(usize, bool)> {
    let tag = tag_at(source, at).filter(|tag| tag.role == Role::Wrapper && !tag.is_improvised())?;
    let of_json = [Shape::Envelope, Shape::EnvelopeList, Shape::NamedJson].map(Formats::with_shape);
    Some((tag.span.end, of_json.into_iter().any(|formats| tag.entry.formats.meets(formats))))
}

/// Whether the text ends inside what may have become a marker at `at`.
pub(super) fn is_cut_tag<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let unfinished = Source::new(source.text, false);
    tag_at(&unfinished, at).is_none()
        && unfinished.confirm().is_err()
        && source.is_end(source.len())
}

/// Whether the text ends in enough of a call's opener at `at` to tell it from prose.
pub(super) fn is_cut_opener<U: Unit>(source: &Source<U>, at: usize) -> bool {
    const FEWEST_CHARACTERS: usize = 4;
    let is_begun = |spelling: &str| {
        let mut at = at;
        for (count, wanted) in spelling.chars().enumerate() {
            match source.char(at) {
                _ if source.is_end(at) => return count >= FEWEST_CHARACTERS,
                (found, next) if found == wanted => at = next,
                _ => return false,
            }
        }
        true
    };
    is_cut_tag(source, at)
        && spellings().any(|(role, spelling)| role.opens_call() && is_begun(spelling))
}

/// The offset after `word`, if it is at `at`.
#[inline]
pub(super) fn after<U: Unit>(source: &Source<U>, at: usize, word: &str) -> Option<usize> {
    if U::UTF8 || word.is_ascii() {
        return source.starts_with(at, word.as_bytes()).then_some(at + word.len());
    }
    word.chars().try_fold(at, |at, wanted| {
        let (found, next) = source.char(at);
        (found == wanted).then_some(next)
    })
}

/// The end of the characters at `at` that `wanted` takes, if they are no longer than a name.
#[inline]
pub(super) fn short_run<U: Unit>(
    source: &Source<U>,
    mut at: usize,
    wanted: impl Fn(char) -> bool,
) -> Option<usize> {
    for _ in 0..=LONGEST_NAME {
        match source.char(at) {
            (char, next) if next > at && wanted(char) => at = next,
            _ => return Some(at),
        }
    }
    None
}

/// A tag without its attributes.
struct Stem {
    word: Word,
    style: Style,
    /// Whether it has no attributes, so that `end` is the end of the tag.
    is_whole: bool,
    end: usize,
}

impl Stem {
    /// Only call markup has DSML's token, so a word that no tag has is its wrapper's.
    fn misspelt_wrapper(&self) -> Option<&'static Entry> {
        // The bits of the style and the slash.
        let is_alike = |entry: &&Entry| entry.word & 15 == self.word & 15;
        let is_wrapper = |entry: &&Entry| matches!(entry.role, Role::Wrapper | Role::WrapperEnd);
        (self.style == Style::Dsml).then(|| ENTRIES.iter().filter(is_alike).find(is_wrapper))?
    }
}

fn stem_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Stem> {
    let (mut style, mut closes, mut at) = match source.byte(at) {
        b'<' => (Style::Plain, false, at + 1),
        b'[' => (Style::Bracket, false, at + 1),
        _ => (Style::Prefixed, false, after(source, after(source, at, NESTED_PREFIX)?, "<")?),
    };
    let mut pass_slash = |at: usize| {
        closes |= source.byte(at) == b'/';
        at + usize::from(source.byte(at) == b'/')
    };
    at = pass_slash(at);
    if let (Style::Plain, Some(inside)) = (style, after_bars(source, at)) {
        (style, at) = (Style::LeftBar, pass_slash(inside));
        if let Some(next) = after(source, at, "open|>") {
            (style, at) = (Style::Tokens, after(source, next, " ").unwrap_or(next));
        } else if let Some(next) = after(source, at, "close|>") {
            (style, closes, at) = (Style::Tokens, true, after(source, next, " ").unwrap_or(next));
        }
    }
    if let Some(next) = after(source, at, "DSML").and_then(|end| after_bars(source, end)) {
        (style, at) = (Style::Dsml, next + usize::from(source.byte(next) == b'_'));
    }
    let (mut letters, mut end) = letters_at(source, at, style)?;
    if style == Style::Plain && source.byte(end) == b':' {
        (letters, end) = letters_at(source, end + 1, style)?;
    }
    let tag_end = match (style, after_bars(source, end)) {
        (Style::Bracket, _) => Some(after(source, end, "]")?),
        (Style::Plain | Style::LeftBar, Some(next)) => {
            style = if style == Style::Plain { Style::RightBar } else { Style::Barred };
            Some(after(source, next, ">")?)
        }
        (Style::Dsml, _) if source.byte(end) == b'\n' => Some(end),
        _ => tag_end(source, end, style),
    };
    let word = letters << 4 | (style as Word) << 1 | Word::from(closes);
    Some(Stem { word, style, is_whole: tag_end.is_some(), end: tag_end.unwrap_or(end) })
}

fn letters_at<U: Unit>(source: &Source<U>, mut at: usize, style: Style) -> Option<(Word, usize)> {
    let mut letters = 0;
    for _ in 0..LONGEST_WORD + 4 {
        let (char, next) = source.char(at);
        match char {
            'a'..='z' if style == Style::Bracket => return None,
            'a'..='z' | 'A'..='Z' if letters >> (5 * (LONGEST_WORD - 1)) == 0 => {
                letters = letters << 5 | Word::from(char as u8 & 31);
            }
            '_' | '-' | '▁' if letters != 0 => {}
            _ => return (letters != 0).then_some((letters, at)),
        }
        at = next;
    }
    None
}

/// The offset after one or two bars, and a space on either side of them.
fn after_bars<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    let after_space = |at: usize| at + usize::from(source.byte(at) == b' ');
    let after_bar = |at: usize| match source.char(at) {
        ('|' | '｜' | '‖' | '│', next) => Some(next),
        _ => None,
    };
    let first = after_space(after_bar(after_space(at))?);
    Some(after_bar(first).map_or(first, after_space))
}

fn tag_end<U: Unit>(source: &Source<U>, at: usize, style: Style) -> Option<usize> {
    let at = short_run(source, at, |char| char == ' ')?;
    after(source, at, if style == Style::Tokens { "<|sep|>" } else { ">" })
}

/// The attributes that start at `at`, and the end of their tag.
fn attributes_at<U: Unit>(
    source: &Source<U>,
    mut at: usize,
    style: Style,
) -> Option<(Attributes, usize)> {
    let mut found = Attributes::default();
    if source.byte(at) == b'=' {
        let (name, end) = attribute_value(source, at + 1, true)?;
        found.is_loose = name != (at + 1..end);
        (found.name, at) = (Some(name), end);
    }
    for _ in 0..MOST_ATTRIBUTES {
        if let Some(end) = tag_end(source, at, style) {
            return Some((found, end));
        }
        let start = short_run(source, at, |char| char == ' ')?;
        if let Some(end) = after(source, start, "/>") {
            found.closes_itself = true;
            return Some((found, end));
        }
        let end = short_run(source, start, |char| char.is_ascii_alphabetic() || char == '_')?;
        if end == start || source.byte(end) != b'=' {
            found.is_loose = true;
            let lacks_its_bracket =
                matches!(source.byte(start), b'{' | b'(' | b'[' | b'\n' | b'=' | b',');
            return (lacks_its_bracket && found.name.is_some()).then_some((found, start));
        }
        let (value, next) = attribute_value(source, end + 1, false)?;
        found.is_loose |= source.byte(end + 1) != b'"' || source.byte_before(next) != b'"';
        let is = |span: &Span, word: &str| after(source, span.start, word) == Some(span.end);
        let is_any = |words: &[&str]| words.iter().any(|word| is(&(start..end), word));
        if is_any(&["name", "tool", "key"]) && found.name.is_none() {
            found.name = Some(value);
        } else if is_any(&["index", "id"]) {
            found.id = Some(value);
        } else if is_any(&["string", "type"]) {
            let is_string = is(&value, "true") || is(&value, "string") || is(&value, "str");
            found.declared = if is_string { Declared::String } else { Declared::NotString };
        } else {
            found.has_unknown = true;
        }
        at = next;
    }
    None
}

/// The content of a value, quoted or not, and the offset after it.
fn attribute_value<U: Unit>(
    source: &Source<U>,
    at: usize,
    may_hold_spaces: bool,
) -> Option<(Span, usize)> {
    let start = short_run(source, at, |char| char == ' ')?;
    if let (opener @ ('"' | '\'' | '“'), content) = source.char(start) {
        let quote = if opener == '“' { '”' } else { opener };
        let end =
            short_run(source, content, |char| !matches!(char, '\n' | '<' | '>') && char != quote)?;
        return match source.char(end) {
            ('>', _) => Some((content..end, end)),
            (last, next) => (last == quote).then_some((content..end, next)),
        };
    }
    let end = short_run(source, start, |char| {
        !"<>{(=,\"\r\n".contains(char) && (may_hold_spaces || char != ' ')
    })?;
    // The bracket of `name[{` is no part of the name.
    let end = end - usize::from(end > start && source.starts_with(end - 1, b"[{"));
    let content = start..source.skip_back(end, |byte| byte == b' ').max(start);
    (!content.is_empty()).then(|| (content, end + usize::from(source.byte(end) == b'"')))
}

/// A quick test that rules out most of the tags that an HTML or XML value is full of.
pub(super) struct TagFilter([u32; 32]);

impl TagFilter {
    /// For the tags of the table, and those that start like `own`, which may have a namespace.
    pub fn new<U: Unit>(source: &Source<U>, own: usize) -> Self {
        static OF_TABLE: LazyLock<[u32; 32]> = LazyLock::new(|| {
            let mut filter = TagFilter([0; 32]);
            for (spelling, _) in ENTRIES.iter().flat_map(|entry| &entry.spellings) {
                filter.admit(spelling.as_bytes(), 0);
            }
            filter.0
        });
        let mut filter = Self(*OF_TABLE);
        filter.admit(source.text, own);
        filter
    }

    /// Whether the `<` at `at` may start a marker.
    #[inline]
    pub fn passes<U: Unit>(&self, text: &[U], at: usize) -> bool {
        match Self::initials(text, at) {
            (b'|' | 128.. | 0, _) | (_, 0) => true,
            (first, second) => self.0[usize::from(first & 31)] >> (second & 31) & 1 == 1,
        }
    }

    /// Lets the tags pass whose name starts like the word at `at`.
    pub fn admit_word<U: Unit>(&mut self, text: &[U], at: usize) {
        self.0[usize::from(byte_at(text, at) & 31)] |= 1 << (byte_at(text, at + 1) & 31);
    }

    fn admit<U: Unit>(&mut self, text: &[U], at: usize) {
        let (first, second) = Self::initials(text, at);
        self.0[usize::from(first & 31)] |= 1 << (second & 31);
    }

    #[inline]
    fn initials<U: Unit>(text: &[U], at: usize) -> (u8, u8) {
        let word = at + 1 + usize::from(byte_at(text, at + 1) == b'/');
        (byte_at(text, word), byte_at(text, word + 1))
    }
}
