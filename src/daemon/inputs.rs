//! Turns what arrives into events, or serves it at once if it needs no decision.

use super::container::Heard;
use super::{Daemon, Input};
use crate::claude::{self, Line, MAX_LINE, Output, ToolRequest};
use crate::config::Mask;
use crate::event::{Activity, Change};
use crate::gateway::Report;
use crate::supervisor::Event;
use crate::tools::{self, Call, StoreCall};

impl Daemon {
    pub(super) fn on_input(&mut self, input: Input) {
        let budget = self.config.budget;
        match input {
            Input::Event(event) => self.handle(event),
            Input::Resume(resumption) => self.resumption = Some(resumption),
            Input::Due(commands) => {
                commands.into_iter().for_each(|due| self.keeper.run_command(due, &self.config.launch))
            }
            Input::Gateway(Report::Progress) => self.handle(Event::Progress),
            Input::Gateway(Report::Fault(wait)) => self.handle(Event::ApiFault(wait)),
            Input::Gateway(Report::Reserve { most, verdict }) => self.ledger.reserve(most, budget, verdict),
            Input::Gateway(Report::Settle { reserved, charge }) => self.ledger.settle(reserved, charge, budget),
            Input::ProbeEvery(period) => self.probe_period = period,
            Input::Fatal(error) => self.outcome = Some(Err(error.into())),
        }
    }

    pub(super) fn on_heard(&mut self, heard: Heard) {
        let (outputs, mask) = match (heard, &mut self.session) {
            (Heard::Line(Line::Whole(line)), Some(session)) => (session.wire.read(&line), session.mask.clone()),
            (Heard::Line(_), _) => return self.on_oddity(&format!("a line longer than {} MiB", MAX_LINE >> 20)),
            (Heard::Ended(event), _) => {
                self.session = None;
                return self.handle(event);
            }
        };
        for output in outputs {
            match output {
                Output::Event(event) => self.handle(Event::Session(event.masked(&mask))),
                Output::Reply(line) => self.write(line),
                Output::Tool(request) => self.on_tool(request, &mask),
                Output::Odd(what) => self.on_oddity(&mask.applied(what)),
            }
        }
    }

    fn on_tool(&mut self, ToolRequest { request, call, tool, arguments }: ToolRequest, mask: &Mask) {
        match tools::parse(&tool, &arguments, mask) {
            Ok(Call::Handoff { note, unfinished }) => self.handle(Event::Handoff { request, call, note, unfinished }),
            Ok(Call::Store(call)) => {
                let Some(stdin) = self.session.as_ref().map(|session| session.stdin.clone()) else { return };
                let answer = move |result: Result<String, String>| {
                    stdin.write(claude::answer_tool(&request, result.as_deref().map_err(String::as_str)));
                };
                // It may give part of the budget away.
                if matches!(*call, StoreCall::Start { .. }) {
                    self.ledger.forget();
                }
                let budget = self.config.budget;
                self.clerk.ask(move |store| call.run(store, budget), answer);
            }
            Err(error) => self.write(claude::answer_tool(&request, Err(&error))),
        }
    }

    /// The first few are recorded, and then only how many there have been.
    fn on_oddity(&mut self, what: &str) {
        let Some(session) = &mut self.session else { return };
        session.oddities += 1;
        let what = match session.oddities {
            ..=5 => what.to_owned(),
            count if count == 10_u64.pow(count.ilog10()) => format!("{what}, which makes {count} oddities"),
            _ => return,
        };
        self.changes.push(Change::Record(Activity::Skipped { what }));
    }
}
