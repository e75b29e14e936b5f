//! Turns what arrives into events, or serves it at once if it needs no decision.

use super::container::Heard;
use super::{Daemon, Input};
use crate::claude::{self, Line, MAX_LINE, Output, ToolRequest};
use crate::config::Mask;
use crate::event::{Activity, Change, RequestId};
use crate::gateway::Report;
use crate::habits::own_set;
use crate::store::{self, Store};
use crate::supervisor::Event;
use crate::tools::{self, Call, Recall, StoreCall};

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
            Input::Notified { error } => self.herald.error = error,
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
            Ok(Call::Store(call)) => self.serve(request, *call),
            Err(error) => self.write(claude::answer_tool(&request, Err(&error))),
        }
    }

    fn serve(&mut self, request: RequestId, call: StoreCall) {
        let Some(stdin) = self.session.as_ref().map(|session| session.stdin.clone()) else { return };
        let answer = move |result: Result<String, String>| {
            stdin.write(claude::answer_tool(&request, result.as_deref().map_err(String::as_str)));
        };
        let (clerk, budget) = (self.clerk.clone(), self.config.budget);
        match (call, self.config.embeddings.clone()) {
            (StoreCall::Recall { query, .. }, Some(endpoint)) => {
                let scribe = self.scribe.clone();
                tokio::spawn(async move {
                    let by =
                        scribe.meaning_of(&endpoint, &query).await.map_or(Recall::WordsForNow, Recall::WordsAndMeaning);
                    let call = StoreCall::Recall { query, by };
                    clerk.ask(move |store| call.run(store, budget), answer);
                });
            }
            // The supervisor hears of the change before the model does, so it holds for the very next call.
            (call @ (StoreCall::KeepHabit(_) | StoreCall::DropHabit(_)), _) => {
                let tell_then_answer = move |result| {
                    clerk.tell_supervisor(own_habits);
                    clerk.afterwards(move || answer(result));
                };
                self.clerk.ask(move |store| call.run(store, budget), tell_then_answer);
            }
            (call, _) => {
                let (is_start, is_form) =
                    (matches!(call, StoreCall::Start { .. }), matches!(call, StoreCall::Form { .. }));
                let is_memory = is_form || matches!(call, StoreCall::Remember(_));
                clerk.ask(move |store| call.run(store, budget), answer);
                // It may give part of the budget away.
                if is_start {
                    self.ledger.forget();
                }
                if is_form {
                    self.settle_role();
                }
                if is_memory {
                    self.embed_memories();
                }
            }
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

pub fn own_habits(store: &Store) -> store::Result<Event> {
    Ok(Event::OwnHabits(Box::new(own_set(&store.own_habits(store.me())?))))
}
