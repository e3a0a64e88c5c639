//! Noticing a key that its object has already, while the object is parsed.

use smallvec::SmallVec;

use crate::memory::OutOfMemory;
use crate::scan::{BLOCK, Block};
use crate::text::{Run, Unit};

/// Up to this many keys are compared in pairs, and more are sorted.
const FEW_KEYS: usize = 12;

/// A hash of each key of the objects that are open. Two keys may share one by chance.
#[derive(Debug, Default)]
pub(crate) struct OpenKeys(SmallVec<[u64; 32]>);

impl OpenKeys {
    #[inline(always)]
    pub fn push<U: Unit>(&mut self, key: Run<'_, U>, ascii: bool) {
        if self.0.len() == self.0.capacity() && self.0.try_reserve(1).is_err() {
            OutOfMemory.unwind();
        }
        self.0.push(hash(key, ascii));
    }

    /// Takes off the `count` keys of the innermost object, and says whether two may be the same.
    #[inline(always)]
    pub fn pop_has_repeat(&mut self, count: usize) -> bool {
        let first = self.0.len() - count;
        let own = &mut self.0[first..];
        let has_repeat = if count <= FEW_KEYS {
            (1..count).any(|later| own[..later].iter().any(|&one| one == own[later]))
        } else {
            own.sort_unstable();
            own.windows(2).any(|pair| pair[0] == pair[1])
        };
        self.0.truncate(first);
        has_repeat
    }
}

/// The same for one key in units of any width, as an escape can widen them.
#[inline(always)]
fn hash<U: Unit>(key: Run<'_, U>, ascii: bool) -> u64 {
    let of_block = |block: Block| {
        let bits = block.bits();
        bits as u64 ^ ((bits >> 64) as u64).rotate_left(7)
    };
    if ascii && key.len() <= BLOCK {
        return of_block(key.block(0).first(key.len()));
    }
    crate::scan::with_utf8(key, ascii, |bytes| {
        let blocks = (0..bytes.len()).step_by(BLOCK).map(|at| of_block(Block::load(bytes, at)));
        blocks.fold(0, |hash: u64, next| hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ next)
    })
}
