//! Why a model stopped writing, in our words and in those of the providers.

use super::Cause;

/// Why the model stopped writing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Stop {
    /// It had finished.
    #[default]
    Complete,
    /// It ran out of tokens.
    Truncated,
    /// It declined, or was blocked.
    Refused,
    /// It means to go on in another turn.
    Paused,
    /// The request failed, or the reason is unknown.
    Failed,
}

impl Stop {
    /// Every stop.
    pub const ALL: [Self; 5] =
        [Self::Complete, Self::Truncated, Self::Refused, Self::Paused, Self::Failed];

    /// The public name.
    pub const fn name(self) -> &'static str {
        self.words()[0]
    }

    /// The stop with this public name, or that a provider calls so. Letter case does not matter.
    pub fn from_name(name: &str) -> Option<Self> {
        // The Responses API gives a status, and then its reason.
        if let Some(reason) = name.strip_prefix("incomplete:") {
            return Self::called(reason).filter(|&stop| stop != Self::Complete);
        }
        Self::called(name)
    }

    fn called(name: &str) -> Option<Self> {
        let is_name = |word: &&str| word.eq_ignore_ascii_case(name);
        Self::ALL.into_iter().find(|stop| stop.words().iter().any(is_name))
    }

    /// Our word, then those of OpenAI, Anthropic, Gemini, Bedrock and the servers of open models.
    #[rustfmt::skip]
    const fn words(self) -> &'static [&'static str] {
        match self {
            Self::Complete => &[
                "complete",
                "stop", "tool_calls", "function_call", "completed", "requires_action",
                "end_turn", "tool_use", "stop_sequence",
                "eos", "eos_token", "tool_call",
            ],
            Self::Truncated => &[
                "truncated",
                "length", "incomplete", "max_output_tokens", "max_messages",
                "reasoning_deadline_exceeded",
                "max_tokens", "model_context_window_exceeded",
                "budget_exceeded",
                "model_length",
            ],
            Self::Refused => &[
                "refused",
                "content_filter",
                "refusal",
                "safety", "recitation", "language", "blocklist", "prohibited_content", "spii",
                "model_armor", "escalation", "pup_limited_disabled", "image_safety",
                "image_prohibited_content", "image_recitation", "jailbreak",
                "guardrail_intervened", "content_filtered",
            ],
            Self::Paused => &[
                "paused",
                "queued", "in_progress", "steered",
                "pause_turn", "compaction", "server_timeout",
                "continuation", "idle", "requires_continuation",
            ],
            Self::Failed => &[
                "failed",
                "cancelled",
                "schema_enforcement_failed",
                "malformed_function_call", "malformed_response", "unexpected_tool_call",
                "too_many_tool_calls", "missing_thought_signature", "no_image", "image_other",
                "other", "finish_reason_unspecified", "blocked_reason_unspecified",
                "malformed_model_output", "malformed_tool_use",
                "error", "abort", "repetition", "load", "unload",
            ],
        }
    }

    /// The cause that it gives, whatever the text is.
    #[inline]
    pub const fn cause(self) -> Option<Cause> {
        match self {
            Self::Complete => None,
            Self::Truncated => Some(Cause::Truncated),
            Self::Refused => Some(Cause::Refused),
            Self::Paused => Some(Cause::Paused),
            Self::Failed => Some(Cause::Failed),
        }
    }
}
