//! Text as a slice of units, so that a Python `str` of any width is read in place.

/// What a text is made of. Offsets everywhere count units.
///
/// `u8` is UTF-8 that has been checked already; surrogates may appear in it as three bytes each.
/// [`Latin1`], `u16` and `u32` hold one code point each, surrogates included.
pub trait Unit: Copy + Eq + Send + Sync + 'static {
    /// Whether a character can take several units.
    const UTF8: bool = false;

    /// The unit as a number.
    fn code(self) -> u32;

    /// The unit if it is ASCII, and some byte above 127 otherwise.
    #[inline(always)]
    fn byte(self) -> u8 {
        self.code().min(0xFF) as u8
    }
}

/// A code point below 256.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Latin1(pub u8);

impl Unit for u8 {
    const UTF8: bool = true;

    #[inline(always)]
    fn code(self) -> u32 {
        self.into()
    }
}

impl Unit for Latin1 {
    #[inline(always)]
    fn code(self) -> u32 {
        self.0.into()
    }
}

impl Unit for u16 {
    #[inline(always)]
    fn code(self) -> u32 {
        self.into()
    }
}

impl Unit for u32 {
    #[inline(always)]
    fn code(self) -> u32 {
        self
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
#[inline]
pub fn push_code_point(out: &mut Vec<u8>, code: u32) {
    let tail = |shift: u32| 0x80 | (code >> shift & 0x3F) as u8;
    match code {
        0..0x80 => out.push(code as u8),
        0x80..0x800 => out.extend([0xC0 | (code >> 6) as u8, tail(0)]),
        0x800..0x10000 => out.extend([0xE0 | (code >> 12) as u8, tail(6), tail(0)]),
        _ => out.extend([0xF0 | (code >> 18) as u8, tail(12), tail(6), tail(0)]),
    }
}

/// Appends a run of units as UTF-8.
#[inline]
pub fn push_utf8<U: Unit>(out: &mut Vec<u8>, run: &[U]) {
    if U::UTF8 || run.iter().fold(0, |all, unit| all | unit.code()) < 0x80 {
        out.extend(run.iter().map(|unit| unit.code() as u8));
    } else {
        run.iter().for_each(|unit| push_code_point(out, unit.code()));
    }
}
