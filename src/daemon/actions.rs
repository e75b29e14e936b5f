//! Carries out the supervisor's actions, and publishes its status.

use std::mem::{replace, take};

use tokio::sync::mpsc::UnboundedReceiver;

use super::inputs::own_habits;
use super::{Daemon, DaemonError, Input, footprint, now};
use crate::claude;
use crate::event::{Alert, AlertKind, Inbox, State, Status};

use crate::service;
use crate::store::{Store, StoreError};
use crate::supervisor::{Action, Event, Reload};
use crate::tools;

impl Daemon {
    pub(super) fn handle(&mut self, event: Event) {
        match &event {
            Event::Inbox(inbox) => self.follow(inbox),
            Event::Cleared(Ok(recovered)) => self.follow(&recovered.inbox),
            _ => {}
        }
        let mut reload = false;
        for action in self.supervisor.handle(event, now()) {
            reload |= action == Action::Reload;
            self.perform(action);
        }
        if reload {
            self.reload();
        }
    }

    /// Ends a round of the loop.
    pub(super) fn report(&mut self) {
        self.save_changes();
        self.publish();
    }

    /// Tells of a failure, and of whatever the last writes raised. A daemon that another has replaced has not failed.
    pub(super) async fn say_last_words(
        &mut self,
        outcome: &Result<(), DaemonError>,
        received: &mut UnboundedReceiver<Input>,
    ) {
        while let Ok(input) = received.try_recv() {
            if let Input::Event(Event::Alert(alert)) = input {
                self.herald.announce(alert);
            }
        }
        if let Some(error) =
            outcome.as_ref().err().filter(|error| !matches!(error, DaemonError::Store(StoreError::Superseded)))
        {
            let alert = Alert::new(AlertKind::Failed, format!("{} has failed", self.name), &error.to_string());
            self.herald.announce(alert);
        }
        self.herald.finish().await;
    }

    pub(super) fn write(&self, line: String) {
        if let Some(session) = &self.session {
            session.stdin.write(line);
        }
    }

    pub(super) fn read_inbox(&mut self) {
        let budget = self.config.budget;
        self.save_changes();
        self.clerk.tell_supervisor(move |store| store.inbox(budget).map(Box::new).map(Event::Inbox));
    }

    /// Shows that this daemon lives, finds a connection that has died unnoticed, and picks up any news that did not come.
    pub(super) fn probe_store(&mut self) {
        if self.probe_period.is_some() && self.clerk.is_idle() {
            self.clerk.ask(Store::renew_lease, drop);
            self.read_inbox();
        }
    }

    /// Also after a crash between the choice and the writing of its file. The reload that follows puts it in the prompt.
    pub(super) fn settle_role(&self) {
        let (home, name) = (self.home.clone(), self.name.clone());
        if !self.config.charter.roles.is_empty() {
            self.clerk.ask(Store::chosen_role, move |role| {
                if let Some(Err(error)) = role.map(|role| home.adopt_role(&name, &role)) {
                    tracing::warn!("cannot write {}: {error}", home.role_file(&name).display());
                }
            });
        }
    }

    pub(super) fn embed_memories(&self) {
        self.config.embeddings.iter().for_each(|endpoint| drop(self.scribe.catch_up(endpoint)));
    }

    fn follow(&mut self, inbox: &Inbox) {
        self.nursery.follow(inbox);
        if replace(&mut self.habits_version, inbox.habits_version) != inbox.habits_version {
            self.clerk.tell_supervisor(own_habits);
        }
    }

    /// Called before anything else is asked of the store, so that it sees the supervisor's order.
    fn save_changes(&mut self) {
        let changes = take(&mut self.changes);
        if !changes.is_empty() {
            self.clerk.ask(move |store| store.apply(&changes), drop);
        }
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Clear(clearing) => {
                self.save_changes();
                self.session = None;
                self.keeper.clear(clearing, &self.config);
            }
            Action::Launch => self.session = self.resumption.take().map(|to| self.keeper.launch(to, &self.config)),
            Action::WatchCalls => self.session.iter().for_each(|session| self.write(session.wire.watch_calls())),
            Action::Collect { mid_turn } => {
                self.save_changes();
                self.clerk.tell_supervisor(move |store| {
                    store.collect(mid_turn).map(|(deliveries, left)| Event::Collected { deliveries, left })
                });
            }
            Action::Say { ticket, text } => {
                self.session.iter().for_each(|session| self.write(session.wire.say(ticket, &text)));
            }
            Action::AnswerHook { request, answer } => self.write(claude::answer_hook(&request, &answer)),
            Action::AnswerTool { request, result } => self.write(claude::answer_tool(&request, result)),
            Action::SeekApproval { request, call } => {
                self.save_changes();
                self.clerk.tell_supervisor(move |store| {
                    store.admit(&call).map(|admission| Event::Admitted { request: request.clone(), admission })
                });
            }
            Action::Interrupt => self.write(claude::interrupt()),
            Action::Save(change) => self.changes.push(change),
            Action::RunDue => {
                self.save_changes();
                self.clerk.tell(|store| store.run_due().map(Input::Due));
                self.read_inbox();
            }
            Action::ReadInbox => self.read_inbox(),
            // Its outcome is an event, which has to wait until the rest of these actions are done.
            Action::Reload => {}
            Action::Notify(alert) => self.herald.announce(alert),
            Action::Exit(failure) => self.outcome = Some(failure.map_or(Ok(()), |failure| Err(failure.into()))),
        }
    }

    fn reload(&mut self) {
        let known_error = self.published.as_ref().and_then(|(status, _)| status.config_error.clone());
        if let Ok(team) = self.home.load_team() {
            self.clerk.ask(move |store| store.introduce(&team.roster), drop);
        }
        match self.files.load() {
            Ok(config) if config != self.config || known_error.is_some() => {
                let old = &self.config;
                let relaunch = config.launch != old.launch
                    || config.api != old.api
                    || config.prices != old.prices
                    || tools::offered(&config.charter) != tools::offered(&old.charter);
                let (charter, starts_forming) = (config.charter.clone(), old.charter.roles.is_empty());
                self.clerk.ask(
                    move |store| {
                        store.adopt(charter.clone());
                        if starts_forming { store.resume_formation() } else { Ok(()) }
                    },
                    drop,
                );
                let policy = config.policy.clone();
                self.keeper.set_network(&policy.network);
                self.herald.set_command(&policy.notify);
                self.config = config;
                self.ledger.forget();
                self.settle_role();
                self.embed_memories();
                self.handle(Event::Reloaded(Ok(Box::new(Reload { policy, relaunch }))));
            }
            Err(error) if known_error.as_ref() != Some(&error.summary) => {
                self.handle(Event::Reloaded(Err(error.summary)))
            }
            Ok(_) | Err(_) => {}
        }
        if self.files.key_changed(&self.config.api.key_file) {
            self.handle(Event::KeyChanged);
        }
    }

    fn publish(&mut self) {
        let status = Status {
            daily_budget: Some(self.config.budget.daily),
            notify_error: self.herald.error.clone(),
            ..self.supervisor.status()
        };
        if self.published.as_ref().is_none_or(|(last, _)| *last != status) {
            let same_state = self.published.take().filter(|(last, _)| last.state == status.state);
            let since = same_state.map_or_else(now, |(_, since)| since);
            self.announce(&status);
            self.published = Some((status.clone(), since));
            self.clerk.ask(move |store| store.publish(&status, since), drop);
        }
        if !self.is_ready && self.supervisor.is_ready() {
            self.is_ready = true;
            service::notify_ready();
            let vitals = self.vitals.clone();
            self.clerk.afterwards(move || vitals.send_modify(|vitals| vitals.ready = true));
        }
    }

    pub(super) fn is_resting(&self) -> bool {
        let state = self.published.as_ref().map(|(status, _)| status.state);
        matches!(state, Some(State::Idle | State::Asleep | State::Waiting))
    }

    pub(super) fn shrink(&self) {
        self.clerk.afterwards(|| {
            footprint::trim_heap();
            footprint::shed_code();
        });
    }

    fn announce(&self, status: &Status) {
        let (agent, state) = (self.name.as_str(), status.state);
        let wait = status.wait.as_ref().map(|wait| format!("{}: {}", wait.reason, wait.detail));
        let detail = wait.or_else(|| status.detail.clone());
        service::notify_status(
            &detail.as_ref().map_or_else(|| state.to_string(), |detail| format!("{state} ({detail})")),
        );
        let line = crate::view::harmless(detail.as_deref().or(status.config_error.as_deref()).unwrap_or_default());
        match state {
            // These change with every turn, and `verger logs` has them.
            State::Idle | State::Working if line.is_empty() => {}
            _ if line.is_empty() => tracing::info!(agent, %state, "{agent} is {state}"),
            _ => tracing::warn!(agent, %state, "{agent} is {state}: {}", line.replace('\n', " ")),
        }
    }
}
