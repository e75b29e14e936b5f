/// Notices a main thread that goes from tool results to the next response with no hook call between.
/// Claude Code never does, unless something in the container has tampered with it.
#[derive(Default)]
pub struct HookWatch {
    /// The id of the latest response. Results can come between the blocks of one.
    response: Option<String>,
    has_results: bool,
    is_excused: bool,
}

impl HookWatch {
    pub fn tool_result(&mut self) {
        self.has_results = true;
    }

    /// The hook was called, or the step ended in a way that skips it: an error, a retry, the end of the turn.
    pub fn excuse(&mut self) {
        self.is_excused = true;
    }

    /// Whether the step before this response skipped its hook.
    pub fn response(&mut self, id: Option<String>) -> bool {
        if id == self.response {
            return false;
        }
        let last = std::mem::replace(self, Self { response: id, ..Self::default() });
        last.has_results && !last.is_excused
    }
}
