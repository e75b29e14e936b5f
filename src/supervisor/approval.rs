//! Holds the calls that need a person's approval. A held call is refused and its turn is ended, so that nothing runs or
//! costs while it waits. The answer comes as mail, and the store admits the model's retry.

use std::collections::BTreeMap;

use super::session::MAX_TRACKED;
use super::{Action, Supervisor};
use crate::board::Admission;
use crate::briefing::proposals;
use crate::event::{Activity, HookAnswer, RequestId, Thread, ToolCall};

/// The calls that the store is being asked about, by their hooks' requests.
pub type Asking = BTreeMap<String, (Thread, ToolCall)>;

impl Supervisor {
    /// `None` if the store has to be asked.
    pub(super) fn gate(
        &mut self,
        request: &RequestId,
        thread: &Thread,
        call: &ToolCall,
        exact: Option<String>,
    ) -> Option<HookAnswer> {
        if self.policy.approve.matching(call).is_empty() {
            return Some(HookAnswer::Proceed);
        }
        let Some(exact) = exact.filter(|_| self.live.asking.len() < MAX_TRACKED) else {
            return Some(HookAnswer::Hold(proposals::not_asked(&proposals::too_large())));
        };
        self.live.asking.insert(request.0.clone(), (thread.clone(), call.clone()));
        self.actions.push(Action::SeekApproval { request: request.clone(), call: exact });
        None
    }

    pub(super) fn on_admission(&mut self, request: RequestId, admission: Admission) {
        let Some((thread, call)) = self.live.asking.remove(&request.0) else { return };
        let tool = call.tool.clone();
        let answer = match admission {
            Admission::Granted => {
                self.record(Activity::Gated { tool, pending: None });
                HookAnswer::Proceed
            }
            Admission::Pending(id) => {
                self.record(Activity::Gated { tool, pending: Some(id) });
                self.reminded_in(&thread).awaits_approval = true;
                HookAnswer::Halt(proposals::held(id))
            }
            Admission::Refused(why) => HookAnswer::Hold(proposals::not_asked(&why)),
        };
        self.answer_before(request, &thread, &call, answer);
    }
}
