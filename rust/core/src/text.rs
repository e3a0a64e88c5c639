//! Text as a slice of units, so that a Python `str` of any width is read in place.

/// What a text is made of. Offsets everywhere count units.
///
/// `u8` is UTF-8 that has been checked already; surrogates may appear in it as three bytes each.
/// [`Latin1`], `u16` and `u32` hold one code point each, surrogates included.
pub trait Unit: sealed::Plain + Copy + Eq + Send + Sync + 'static {
    /// Whether a character can take several units.
    const UTF8: bool = false;

    /// The unit as a number.
    fn code(self) -> u32;

    /// The unit that holds the low bits of `code`.
    fn truncate(code: u32) -> Self;

    /// The units as they are, if they are UTF-8.
    #[inline(always)]
    fn as_utf8(_: &[Self]) -> Option<&[u8]> {
        None
    }

    /// The unit if it is ASCII, and some byte above 127 otherwise.
    #[inline(always)]
    fn byte(self) -> u8 {
        self.code().min(0xFF) as u8
    }
}

pub(crate) mod sealed {
    use std::cell::Cell;

    /// An unsigned integer of 1, 2 or 4 bytes. Vector loads and stores rely on it.
    pub trait Plain: Sized {
        /// Lends this thread's buffer of such units.
        fn with_buffer<R>(work: impl FnOnce(&mut Vec<Self>) -> R) -> R;
    }

    /// A buffer that has grown beyond this is not kept.
    const KEPT_BYTES: usize = 1 << 20;

    macro_rules! plain {
        ($($unit:ty),*) => {$(
            impl Plain for $unit {
                #[inline]
                fn with_buffer<R>(work: impl FnOnce(&mut Vec<Self>) -> R) -> R {
                    thread_local!(static KEPT: Cell<Vec<$unit>> = const { Cell::new(Vec::new()) });
                    let mut buffer = KEPT.try_with(Cell::take).unwrap_or_default();
                    buffer.clear();
                    let result = work(&mut buffer);
                    if buffer.capacity() * size_of::<Self>() <= KEPT_BYTES {
                        let _ = KEPT.try_with(|kept| kept.set(buffer));
                    }
                    result
                }
            }
        )*};
    }

    plain!(u8, super::Latin1, u16, u32);
}

/// A code point below 256.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Latin1(pub u8);

impl Unit for u8 {
    const UTF8: bool = true;

    #[inline(always)]
    fn as_utf8(units: &[u8]) -> Option<&[u8]> {
        Some(units)
    }

    #[inline(always)]
    fn code(self) -> u32 {
        self.into()
    }

    #[inline(always)]
    fn truncate(code: u32) -> Self {
        code as u8
    }
}

impl Unit for Latin1 {
    #[inline(always)]
    fn code(self) -> u32 {
        self.0.into()
    }

    #[inline(always)]
    fn truncate(code: u32) -> Self {
        Self(code as u8)
    }
}

impl Unit for u16 {
    #[inline(always)]
    fn code(self) -> u32 {
        self.into()
    }

    #[inline(always)]
    fn truncate(code: u32) -> Self {
        code as u16
    }
}

impl Unit for u32 {
    #[inline(always)]
    fn code(self) -> u32 {
        self
    }

    #[inline(always)]
    fn truncate(code: u32) -> Self {
        code
    }
}

/// The first `len` units of `rest`. What follows them lets a reader load whole blocks.
#[derive(Debug, Clone, Copy)]
pub struct Run<'t, U> {
    pub(crate) rest: &'t [U],
    len: usize,
}

impl<'t, U: Unit> Run<'t, U> {
    /// The units of `text` from `start` to `end`.
    #[inline(always)]
    pub fn new(text: &'t [U], start: usize, end: usize) -> Self {
        let rest = &text[start..];
        Self { rest, len: rest[..end - start].len() }
    }

    /// All of `units`.
    #[inline(always)]
    pub fn whole(units: &'t [U]) -> Self {
        Self { rest: units, len: units.len() }
    }

    /// The units.
    #[inline(always)]
    pub fn units(self) -> &'t [U] {
        &self.rest[..self.len]
    }

    /// The number of units.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether there are no units.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The first `N` units, if the text has that many. They may go on past the run.
    #[inline(always)]
    pub fn ahead<const N: usize>(self) -> Option<&'t [U; N]> {
        self.rest.first_chunk()
    }
}

/// The bitwise or of all units, which tells how wide the widest is.
#[inline]
pub fn union_of_bits<U: Unit>(units: &[U]) -> u32 {
    units.iter().fold(U::truncate(0), |all, unit| U::truncate(all.code() | unit.code())).code()
}

/// Whether any of the characters is a surrogate.
#[inline]
pub(crate) fn has_surrogate<U: Unit>(content: &[U]) -> bool {
    match U::as_utf8(content) {
        Some(bytes) => !bytes.is_ascii() && simdutf8::basic::from_utf8(bytes).is_err(),
        None => content.iter().fold(false, |found, unit| found | (unit.code() >> 11 == 0x1B)),
    }
}

/// The code point that starts at `at`, and the number of units that it takes.
#[inline]
pub fn code_point_at<U: Unit>(text: &[U], at: usize) -> Option<(u32, usize)> {
    let first = text.get(at)?.code();
    if !U::UTF8 || first < 0xC0 {
        return Some((first, 1));
    }
    let width = (first as u8).leading_ones() as usize;
    let rest = text.get(at + 1..at + width)?;
    let lead = first & (0x7F >> width);
    let code = rest.iter().fold(lead, |code, unit| code << 6 | unit.code() & 0x3F);
    Some((code, width))
}

/// Appends one code point as UTF-8; a surrogate takes three bytes.
#[inline(always)]
pub fn push_code_point<O: Unit>(out: &mut Vec<O>, code: u32) {
    let lead = |mark: u32, shift: u32| O::truncate(mark | code >> shift);
    crate::memory::reserve(out, 4);
    let tail = |shift: u32| O::truncate(0x80 | code >> shift & 0x3F);
    match code {
        0..0x80 => out.push(O::truncate(code)),
        0x80..0x800 => out.extend([lead(0xC0, 6), tail(0)]),
        0x800..0x10000 => out.extend([lead(0xE0, 12), tail(6), tail(0)]),
        _ => out.extend([lead(0xF0, 18), tail(12), tail(6), tail(0)]),
    }
}

/// A place in a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// In units.
    pub offset: usize,
    /// In characters.
    pub index: usize,
    /// From 1. Only a line feed ends a line.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
}

impl Default for Position {
    fn default() -> Self {
        Self { offset: 0, index: 0, line: 1, column: 1 }
    }
}

impl Position {
    /// Another place in the same text. For a later one, only the units between are read.
    pub fn moved_to<U: Unit>(self, text: &[U], offset: usize) -> Self {
        let offset = offset.min(text.len());
        let from = if offset < self.offset { Self::default() } else { self };
        let passed = &text[from.offset..offset];
        let characters = |units: &[U]| match U::UTF8 {
            true => count(units, |byte| byte & 0xC0 != 0x80),
            false => units.len(),
        };
        let (breaks, length) = (count(passed, |byte| byte == b'\n'), characters(passed));
        let column = match breaks {
            0 => from.column + length,
            _ => 1 + passed.rsplit(|unit| unit.byte() == b'\n').next().map_or(0, characters),
        };
        Self { offset, index: from.index + length, line: from.line + breaks, column }
    }
}

/// A sum that fits a byte lets the compiler use vectors.
#[inline]
fn count<U: Unit>(units: &[U], is_counted: impl Fn(u8) -> bool) -> usize {
    let sum = |part: &[U]| part.iter().map(|unit| u8::from(is_counted(unit.byte()))).sum::<u8>();
    units.chunks(128).map(|part| usize::from(sum(part))).sum()
}
