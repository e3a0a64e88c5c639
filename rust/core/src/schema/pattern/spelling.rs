//! Respells what browsers accept (Annex B of ECMA-262) and Rust's engines do not, or read otherwise.

use crate::schema::strings::SURROGATE_STAND_IN;

const NOTHING: &str = "x{0}";
const WORD_BOUNDARY: &str = r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))";
const NO_WORD_BOUNDARY: &str = r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))";

/// A quantifier such as `+`, `{2,}` or `{2,5}` at the start of `text`: least, most, and its length.
pub fn quantifier_at(text: &str) -> Option<(usize, usize, usize)> {
    match text.bytes().next()? {
        b'*' => Some((0, usize::MAX, 1)),
        b'+' => Some((1, usize::MAX, 1)),
        b'?' => Some((0, 1, 1)),
        _ => count_at(text),
    }
}

fn count_at(text: &str) -> Option<(usize, usize, usize)> {
    let rest = text.strip_prefix('{')?;
    let inside = &rest[..rest.find(|c: char| !c.is_ascii_digit() && c != ',')?];
    rest[inside.len()..].strip_prefix('}')?;
    let (least, most) = inside.split_once(',').unwrap_or((inside, inside));
    let most = if most.is_empty() { usize::MAX } else { most.parse().ok()? };
    Some((least.parse().ok()?, most, inside.len() + 2))
}

/// One character of a pattern, or an escape that stands for something else.
enum Atom<'p> {
    Code(u32),
    Escape(&'p str),
}

struct Speller<'p> {
    rest: &'p str,
    out: String,
    /// For each open group, where it starts in `out` if it is a lookaround.
    groups: Vec<Option<usize>>,
}

/// `pattern` in the strict syntax. For an engine that `looks_around`, `\b` is spelled with that.
pub fn respell(pattern: &str, looks_around: bool) -> String {
    let out = String::with_capacity(pattern.len());
    let mut speller = Speller { rest: pattern, out, groups: Vec::new() };
    while let Some(first) = speller.rest.chars().next() {
        if let Some((.., length)) = quantifier_at(speller.rest) {
            speller.copy(length);
        } else if speller.skip("[") {
            speller.class();
        } else if let Some(name) = speller.python_backreference() {
            speller.out.push_str(&format!(r"\k<{name}>"));
        } else if first == '(' {
            speller.open_group();
        } else if first == ')' {
            speller.close_group(looks_around);
        } else if matches!(first, '\\' | '{' | '}' | ']') {
            match speller.atom(false) {
                Some(Atom::Code(code)) => speller.push_code(code),
                Some(Atom::Escape(escape)) => speller.out.push_str(match (escape, looks_around) {
                    (r"\b", false) => r"(?-u:\b)",
                    (r"\B", false) => r"(?-u:\B)",
                    (r"\b", true) => WORD_BOUNDARY,
                    (r"\B", true) => NO_WORD_BOUNDARY,
                    // The end of the text in Python, Ruby and Java, whose authors write schemas too.
                    (r"\Z", _) => r"\z",
                    _ => escape,
                }),
                None => {}
            }
        } else {
            speller.copy(first.len_utf8());
        }
    }
    speller.out
}

impl<'p> Speller<'p> {
    fn take(&mut self, length: usize) -> &'p str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn copy(&mut self, length: usize) {
        let taken = self.take(length);
        self.out.push_str(taken);
    }

    /// The name in `(?P=name)`, if that comes next.
    fn python_backreference(&mut self) -> Option<&'p str> {
        let (name, rest) = self.rest.strip_prefix("(?P=")?.split_once(')')?;
        self.rest = rest;
        Some(name)
    }

    fn open_group(&mut self) {
        let looks = ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|open| self.rest.starts_with(open));
        self.groups.push(looks.then_some(self.out.len()));
        if self.skip("(?P<") { self.out.push_str("(?<") } else { self.copy(1) }
    }

    /// The engine for lookaround repeats no group that is empty or only looks, so each gets more.
    fn close_group(&mut self, looks_around: bool) {
        let lookaround = self.groups.pop().flatten();
        self.take(1);
        if looks_around && quantifier_at(self.rest).is_some() {
            if let Some(start) = lookaround {
                self.out.insert_str(start, "(?:");
                self.out.push(')');
            }
            self.out.push_str(NOTHING);
        }
        self.out.push(')');
    }

    /// The value of an octal escape, if one comes next. Outside a class, `\1` is a backreference.
    fn octal_escape(&mut self, in_class: bool) -> Option<u32> {
        let digits =
            self.rest.strip_prefix('\\').filter(|rest| in_class || rest.starts_with('0'))?;
        let most = if digits.starts_with(['0', '1', '2', '3']) { 3 } else { 2 };
        let length =
            digits.bytes().take(most).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        let code = u32::from_str_radix(&digits[..length], 8).ok()?;
        self.take(1 + length);
        Some(code)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// The value of the escape `prefix` with so many hex digits, if that comes next.
    fn hex_escape(&self, prefix: &str, digits: usize) -> Option<u32> {
        let hex = self.rest.strip_prefix(prefix)?.get(..digits)?;
        u32::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+'))
    }

    fn atom(&mut self, in_class: bool) -> Option<Atom<'p>> {
        if let Some(code) = self.octal_escape(in_class) {
            return Some(Atom::Code(code));
        }
        if let Some(code) = self.hex_escape(r"\x", 2) {
            self.take(4);
            return Some(Atom::Code(code));
        }
        if let Some(high) = self.hex_escape(r"\u", 4) {
            self.take(6);
            let (0xD800..0xDC00, Some(low @ 0xDC00..0xE000)) = (high, self.hex_escape(r"\u", 4))
            else {
                return Some(Atom::Code(high));
            };
            self.take(6);
            return Some(Atom::Code(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00)));
        }
        let mut ahead = self.rest.chars();
        let (first, second, third) = (ahead.next()?, ahead.next(), ahead.next());
        let (length, code) = match (first, second, third) {
            ('\\', None, _) => (1, None),
            ('\\', Some('p' | 'P' | 'u' | 'x'), Some('{')) => {
                (self.rest.find('}').map_or(self.rest.len(), |end| end + 1), None)
            }
            ('\\', Some('c'), Some(letter)) if letter.is_ascii_alphabetic() => {
                (3, Some(char::from(letter as u8 % 32)))
            }
            ('\\', Some('a'), _) => (2, Some('\x07')),
            ('\\', Some(letter), _) if letter.is_ascii_alphanumeric() => (2, None),
            ('\\', Some(itself), _) => (1 + itself.len_utf8(), Some(itself)),
            _ => (first.len_utf8(), Some(first)),
        };
        let taken = self.take(length);
        Some(code.map_or(Atom::Escape(taken), |code| Atom::Code(code.into())))
    }

    fn push_code(&mut self, code: u32) {
        let character = char::from_u32(code).unwrap_or(SURROGATE_STAND_IN);
        if character.is_ascii() && !character.is_ascii_alphanumeric() {
            self.out.push_str(&format!(r"\x{code:02X}"));
        } else {
            self.out.push(character);
        }
    }

    fn push_in_class(&mut self, atom: &Atom<'_>) {
        match *atom {
            Atom::Code(code) => self.push_code(code),
            Atom::Escape(r"\b") => self.push_code(8),
            Atom::Escape(escape) => self.out.push_str(escape),
        }
    }

    /// The rest of a class, after its `[`.
    fn class(&mut self) {
        if self.skip("]") {
            return self.out.push_str(r"[^\s\S]");
        } else if self.skip("^]") {
            return self.out.push_str(r"[\s\S]");
        }
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        while !self.skip("]") {
            let Some(first) = self.atom(true) else { return };
            let last =
                if !self.rest.starts_with("-]") && self.skip("-") { self.atom(true) } else { None };
            match last {
                Some(last) => self.range(first, last),
                None => self.push_in_class(&first),
            }
        }
        self.out.push(']');
    }

    fn range(&mut self, first: Atom<'_>, last: Atom<'_>) {
        let is_set = |atom: &Atom<'_>| matches!(atom, Atom::Escape(escape) if escape[1..].starts_with(|c| "dDsSwWpP".contains(c)));
        // In `[\w-.]` the hyphen is itself.
        let hyphen = if is_set(&first) || is_set(&last) { r"\x2D" } else { "-" };
        let (first, last) = match (first, last) {
            (Atom::Code(0xD800..0xE000), last @ Atom::Code(0xE000..)) => (Atom::Code(0xE000), last),
            (first @ Atom::Code(..0xD800), Atom::Code(0xD800..0xE000)) => {
                (first, Atom::Code(0xD7FF))
            }
            ends => ends,
        };
        self.push_in_class(&first);
        self.out.push_str(hyphen);
        self.push_in_class(&last);
    }
}
