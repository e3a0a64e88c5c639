//! Sets of keys and of listed strings, made for quick lookup.

use foldhash::HashMap;

/// Distinct strings in the order of their arrival.
#[derive(Debug, Default)]
pub struct Names {
    list: Vec<Box<[u8]>>,
    /// Empty while a scan of the list is quicker.
    index: HashMap<Box<[u8]>, usize>,
    longest: usize,
}

impl Names {
    const MOST_SCANNED: usize = 12;

    /// The position of `name`, which is added if it is new.
    pub fn insert(&mut self, name: &[u8]) -> usize {
        if let Some(position) = self.find(name) {
            return position;
        }
        self.list.push(name.into());
        self.longest = self.longest.max(name.len());
        if self.list.len() > Self::MOST_SCANNED {
            let indexed = self.index.len();
            self.index.extend(self.list[indexed..].iter().cloned().zip(indexed..));
        }
        self.list.len() - 1
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        if self.index.is_empty() {
            self.list.iter().position(|known| same_bytes(known, name))
        } else if name.len() > self.longest {
            None
        } else {
            self.index.get(name).copied()
        }
    }

    /// As [`Names::find`], and quickest when the answer is `expected`.
    #[inline(always)]
    pub fn find_expecting(&self, name: &[u8], expected: usize) -> Option<usize> {
        match self.list.get(expected) {
            Some(known) if same_bytes(known, name) => Some(expected),
            _ => self.find(name),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.list.iter().map(|name| &**name)
    }
}

/// `left == right`, without a call to `memcmp` for the short strings that keys are.
#[inline(always)]
pub fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk::<N>()
            && left.last_chunk::<N>() == right.last_chunk::<N>()
    }
    left.len() == right.len()
        && match left.len() {
            4..8 => same_ends::<4>(left, right),
            8..=16 => same_ends::<8>(left, right),
            2..4 => same_ends::<2>(left, right),
            _ => left == right,
        }
}
