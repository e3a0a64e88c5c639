//! Limits on the size of a string, an array or an object.

/// The least and the most of something that is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Count {
    pub min: usize,
    pub max: usize,
}

impl Default for Count {
    fn default() -> Self {
        Self::ANY
    }
}

impl Count {
    pub const ANY: Self = Self { min: 0, max: usize::MAX };

    #[inline]
    pub fn contains(self, count: usize) -> bool {
        self.min <= count && count <= self.max
    }
}
