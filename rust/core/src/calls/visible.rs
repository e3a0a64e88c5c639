//! The text or the reasoning of a reply, put together from the stretches between its markup.

use crate::scan;
use crate::source::Source;
use crate::text::Unit;

/// UTF-8 with no white space at either end.
#[derive(Debug, Default)]
pub(super) struct Visible {
    bytes: Vec<u8>,
    /// The end of what is there to stay. White space, and a fence that may hold only calls, follow.
    solid: usize,
    /// Where such a fence starts and ends.
    fence: Option<(usize, usize)>,
    /// Where markup was last taken out.
    seam: usize,
    shown: usize,
}

impl Visible {
    /// Adds a stretch, and says whether it is more than white space.
    pub fn push<U: Unit>(&mut self, stretch: &[U]) -> bool {
        let added = self.append(stretch);
        let blank = self.bytes[added..].iter().rev().take_while(|byte| byte.is_ascii_whitespace());
        let end = self.bytes.len() - blank.count();
        if end > added {
            (self.solid, self.fence) = (end, None);
        }
        end > added
    }

    fn append<U: Unit>(&mut self, mut stretch: &[U]) -> usize {
        if self.bytes.is_empty() {
            stretch = &stretch[Source::new(stretch, true).skip_whitespace(0)..];
        }
        let is_word = |byte: u8| !byte.is_ascii_whitespace();
        if self.seam == self.bytes.len()
            && self.bytes.last().is_some_and(|&last| is_word(last))
            && stretch.first().is_some_and(|first| is_word(first.byte()))
        {
            self.bytes.push(b'\n');
        }
        let added = self.bytes.len();
        crate::memory::reserve(&mut self.bytes, 1 + size_of_val(stretch));
        scan::push_utf8(&mut self.bytes, stretch);
        added
    }

    /// Notes that markup is taken out here. White space between two pieces of markup goes with them.
    pub fn cut(&mut self) {
        if self.solid.max(self.fence.map_or(0, |(_, end)| end)) <= self.seam {
            self.bytes.truncate(self.seam);
        }
        self.seam = self.bytes.len();
    }

    /// Adds a fence's opener, which stays only if text follows it.
    pub fn open_fence<U: Unit>(&mut self, opener: &[U]) {
        self.keep_fence();
        let start = self.append(opener);
        self.fence = Some((start, self.bytes.len()));
    }

    pub fn keep_fence(&mut self) {
        if let Some((_, end)) = self.fence.take() {
            self.solid = end;
        }
    }

    /// Takes back the opener of a fence with no text in it, and says whether there was one.
    pub fn drop_fence(&mut self) -> bool {
        let Some((start, _)) = self.fence.take() else { return false };
        self.bytes.truncate(start);
        self.seam = start;
        true
    }

    /// What has not been shown yet.
    pub fn take_new(&mut self) -> &[u8] {
        let from = self.shown.min(self.solid);
        self.shown = self.solid;
        &self.bytes[from..self.solid]
    }

    /// Takes the place of this, which is empty. What was shown of it is not shown again.
    pub fn absorb(&mut self, other: &mut Self) {
        other.keep_fence();
        *self = std::mem::take(other);
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.bytes.truncate(self.solid);
        self.bytes
    }
}
