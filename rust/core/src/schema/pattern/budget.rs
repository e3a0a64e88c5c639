//! The one allowance for backtracking that all the evaluations of a text share.

use foldhash::HashMap;

use crate::limits::{LIMITS, Limit};

/// A pattern's source, and a string.
type Question = (Box<[u8]>, Box<[u8]>);

/// What patterns with lookaround or backreferences have spent on one text.
///
/// A match gets some steps for each byte of its string, and pays for the rest from here. It pays
/// once, so the total does not depend on how often, or in what order, a value is evaluated.
#[derive(Debug, Default)]
pub struct Budget(Option<Box<Account>>);

#[derive(Debug, Default)]
struct Account {
    spent: usize,
    is_exhausted: bool,
    paid_answers: HashMap<Question, bool>,
}

impl Budget {
    /// Whether nothing has been paid from it.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.0.is_none()
    }

    /// The limit, once a match has passed it. Every evaluation within this budget then fails.
    #[inline]
    pub(in crate::schema) fn limit(&self) -> Option<Limit> {
        self.0.as_ref().filter(|account| account.is_exhausted).map(|_| Limit::Backtracking)
    }

    /// The answer of `search`, which counts down its steps and gives `None` when they run out.
    #[inline(never)]
    pub(super) fn pay_for(
        &mut self,
        pattern: &[u8],
        string: &[u8],
        search: impl FnOnce(&mut usize) -> Option<bool>,
    ) -> bool {
        let question = || (pattern.into(), string.into());
        let mut funds = LIMITS.pattern_steps_floor;
        if let Some(account) = &self.0 {
            if account.is_exhausted {
                return false;
            } else if let Some(&answer) = account.paid_answers.get(&question()) {
                return answer;
            }
            funds -= account.spent;
        }
        let free = (string.len() + 1).saturating_mul(LIMITS.pattern_steps_per_byte);
        let mut steps = funds.saturating_add(free);
        let answer = search(&mut steps);
        if steps < funds || answer.is_none() {
            let account = self.0.get_or_insert_default();
            account.spent += funds.saturating_sub(steps);
            account.is_exhausted = answer.is_none();
            account.paid_answers.extend(answer.map(|answer| (question(), answer)));
        }
        answer == Some(true)
    }
}
