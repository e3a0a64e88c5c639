//! A column of strings that needs no schema.

/// Strings and nulls. Whoever writes to it sees to it that each string is UTF-8.
#[derive(Debug)]
pub struct Texts {
    /// A zero, and then the end of each cell.
    pub ends: Vec<i64>,
    /// The cells that are null, in order.
    pub nulls: Vec<usize>,
    /// All the strings.
    pub bytes: Vec<u8>,
}

impl Default for Texts {
    fn default() -> Self {
        Self { ends: vec![0], nulls: Vec::new(), bytes: Vec::new() }
    }
}

impl Texts {
    /// Adds a string or a null.
    #[inline]
    pub fn push(&mut self, text: Option<&str>) {
        match text {
            Some(text) => self.bytes.extend_from_slice(text.as_bytes()),
            None => self.nulls.push(self.ends.len() - 1),
        }
        self.end_cell();
    }

    /// Makes a cell of all that was added to `bytes` since the last one.
    #[inline]
    pub fn end_cell(&mut self) {
        self.ends.push(self.bytes.len() as i64);
    }
}

impl<'t> FromIterator<Option<&'t str>> for Texts {
    fn from_iter<I: IntoIterator<Item = Option<&'t str>>>(cells: I) -> Self {
        let mut texts = Self::default();
        cells.into_iter().for_each(|text| texts.push(text));
        texts
    }
}
