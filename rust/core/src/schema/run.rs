//! One evaluation, and what bounds its stack and its time.

use foldhash::HashMap;

use super::compiled::Schema;
use super::node::{Node, NodeIndex};
use super::pattern::Budget;
use crate::limits::{LIMITS, Limit};
use crate::tape::{NodeId, Value};

/// The levels that an evaluation may descend on its caller's stack, however small that is.
const BORROWED_LEVELS: usize = 64;
/// The stack that one level may take, with room for a build without optimisation.
const BYTES_PER_LEVEL: usize = 8 << 10;
/// Steps for each node of the value after which work is probably being repeated.
const STEPS_BEFORE_REMEMBERING: usize = 32;
/// A verdict that took fewer steps is cheaper to reach again than to keep.
const STEPS_WORTH_REMEMBERING: usize = 16;

/// The state of one evaluation. Once it has passed a limit every answer is void, and comes at once.
pub struct Run<'s> {
    pub schema: &'s Schema,
    pub nodes: &'s [Node],
    pub budget: &'s mut Budget,
    /// Whether a key that is a named one in another style makes its object invalid.
    pub rejects_restyled_keys: bool,
    levels_left: usize,
    steps: usize,
    remember_after: usize,
    most_steps: usize,
    verdicts: Option<HashMap<(NodeIndex, NodeId), bool>>,
    exceeded: Option<Limit>,
}

/// Does `job`, which concerns `value`, within the limits. A job that turns out to go deep is done
/// again on a thread with a stack to match, so that evaluation can be written as recursion.
#[inline]
pub fn evaluate<T: Send>(
    schema: &Schema,
    value: Value<'_>,
    budget: &mut Budget,
    job: impl Fn(&mut Run<'_>) -> T + Sync,
) -> Result<T, Limit> {
    let size = value.end().saturating_sub(value.id());
    let mut attempt = |levels| {
        let mut run = Run::new(schema, budget, size, levels);
        let answer = job(&mut run);
        run.budget.limit().or(run.exceeded).map_or(Ok(answer), Err)
    };
    match attempt(BORROWED_LEVELS) {
        Err(Limit::SchemaDepth) => on_deep_stack(&mut || attempt(LIMITS.schema_depth)),
        outcome => outcome,
    }
}

#[cold]
fn on_deep_stack<T: Send>(job: &mut (dyn FnMut() -> Result<T, Limit> + Send)) -> Result<T, Limit> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(LIMITS.schema_depth * BYTES_PER_LEVEL);
        let thread = builder.spawn_scoped(scope, job).map_err(|_| Limit::SchemaDepth)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl<'s> Run<'s> {
    #[inline]
    fn new(schema: &'s Schema, budget: &'s mut Budget, size: usize, levels: usize) -> Self {
        Self {
            schema,
            nodes: &schema.nodes,
            budget,
            rejects_restyled_keys: false,
            levels_left: levels,
            steps: 0,
            remember_after: (size + 64).saturating_mul(STEPS_BEFORE_REMEMBERING),
            most_steps: size
                .saturating_mul(LIMITS.schema_steps_per_node)
                .saturating_add(LIMITS.schema_steps_floor),
            verdicts: None,
            exceeded: None,
        }
    }

    #[inline(always)]
    pub fn node(&self, index: NodeIndex) -> &'s Node {
        &self.nodes[index as usize]
    }

    /// Voids the evaluation.
    pub fn exceed(&mut self, limit: Limit) {
        self.exceeded.get_or_insert(limit);
        (self.remember_after, self.most_steps) = (0, 0);
    }

    /// Counts work, and says whether the evaluation may go on.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        if self.steps > self.most_steps {
            self.exceed(Limit::SchemaSteps);
        }
        self.exceeded.is_none()
    }

    /// Goes one level down, if the limits allow it. [`Run::ascend`] must follow.
    pub fn descend(&mut self) -> bool {
        if self.levels_left == 0 {
            self.exceed(Limit::SchemaDepth);
        }
        let allowed = self.spend(1);
        self.levels_left -= usize::from(allowed);
        allowed
    }

    pub fn ascend(&mut self) {
        self.levels_left += 1;
    }

    /// The verdict on a value of another tape. Verdicts are kept by node id, so they are set aside.
    pub fn passes_aside(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        let kept = self.verdicts.take();
        let valid = self.passes(index, value);
        self.verdicts = kept;
        valid
    }

    /// The verdict of `judge` on a node that may lead to others.
    #[inline(always)]
    pub fn nested(
        &mut self,
        index: NodeIndex,
        value: Value<'_>,
        judge: impl FnOnce(&mut Self) -> bool,
    ) -> bool {
        self.steps += 1;
        if self.steps > self.remember_after || self.levels_left == 0 {
            return self.remembered((index, value.id()), judge);
        }
        self.levels_left -= 1;
        let valid = judge(self);
        self.levels_left += 1;
        valid
    }

    /// Keeping verdicts turns references that fan out exponentially into polynomial work.
    #[cold]
    #[inline(never)]
    fn remembered(
        &mut self,
        key: (NodeIndex, NodeId),
        judge: impl FnOnce(&mut Self) -> bool,
    ) -> bool {
        if let Some(&valid) = self.verdicts.as_ref().and_then(|verdicts| verdicts.get(&key)) {
            return valid;
        }
        if !self.descend() {
            return false;
        }
        let before = self.steps;
        let valid = judge(self);
        self.ascend();
        if self.steps - before >= STEPS_WORTH_REMEMBERING {
            self.verdicts.get_or_insert_default().insert(key, valid);
        }
        valid
    }
}
