//! `verger memory`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Subcommand;
use serde::Serialize;
use tokio::runtime::Runtime;

use super::args::Json;
use super::error::{CliError, Result};
use super::output::{print, print_all, print_json, remark};
use super::{open_store, present_or_removed, with_runtime};
use crate::config::{Embeddings, Home, read_text};

use crate::memory::{Cortex, MAX_TEXT, Meaning, Memory};
use crate::message::{Name, check_text};
use crate::store::{Keepsake, Note, Store};
use crate::tools::meaning::{self, BATCH};
use crate::view::memory_lines;

const EXPORT_PAGE: i64 = 500;
/// In bytes.
const MAX_IMPORT: u64 = 64 << 20;

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// Show the latest memories
    List {
        name: String,
        /// Only this one, such as soul or curiosity
        #[arg(long, value_parser = cortex)]
        cortex: Option<Cortex>,
        #[arg(long, short = 'n', default_value_t = 50, value_name = "N")]
        last: u32,
        /// Only those from before this one
        #[arg(long, value_name = "ID")]
        before: Option<i64>,
        #[command(flatten)]
        json: Json,
    },
    /// Show what the agent would recall, without strengthening it
    Search {
        name: String,
        #[arg(required = true)]
        query: Vec<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Give the agent a memory, and print its id
    Add {
        name: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
        #[command(flatten)]
        filing: Filing,
    },
    /// Revise a memory; with nothing more, in $VISUAL or $EDITOR
    Edit {
        name: String,
        id: i64,
        #[arg(allow_hyphen_values = true)]
        text: Option<String>,
        #[command(flatten)]
        filing: Filing,
    },
    /// Delete memories
    Forget {
        name: String,
        #[arg(required = true)]
        ids: Vec<i64>,
    },
    /// Print every memory, as one line of JSON each
    Export { name: String },
    /// Add the memories of an export, all or none; `-` reads standard input
    Import { name: String, file: PathBuf },
}

#[derive(clap::Args)]
pub struct Filing {
    #[arg(long, value_parser = cortex)]
    cortex: Option<Cortex>,
    /// The memories that it is linked to
    #[arg(long, value_delimiter = ',', num_args = 0..=1, value_name = "ID,…")]
    links: Option<Vec<i64>>,
}

pub fn run(home: &Home, command: MemoryCommand) -> Result {
    use MemoryCommand::*;
    let (List { name, .. }
    | Search { name, .. }
    | Add { name, .. }
    | Edit { name, .. }
    | Forget { name, .. }
    | Export { name }
    | Import { name, .. }) = &command;
    let store = open_store(home)?;
    let mind = Mind { agent: present_or_removed(home, &store, name)?, store };
    let Mind { store, agent } = &mind;
    match command {
        List { cortex, last, before, json, .. } => {
            let page = store.memories(agent, cortex.as_ref(), before.unwrap_or(i64::MAX), last.into())?;
            if let Some(oldest) = page.last().filter(|_| page.len() == last as usize && !json.json) {
                remark(format!("For earlier ones: --before {}", oldest.id));
            }
            mind.show(page.into_iter().rev().map(|memory| (memory, None)), json.json)
        }
        Search { query, json, .. } => {
            let query = query.join(" ");
            let found = store.search_memory(agent, &query, mind.meaning_of(home, &query)?.as_ref())?;
            mind.show(found.into_iter().map(|one| (one.memory, one.through)), json.json)
        }
        Add { text, filing: Filing { cortex, links }, .. } => {
            print(store.remember(agent, &Note { revises: None, text: Some(text), cortex, links })?)
        }
        Edit { id, text, filing: Filing { cortex, links }, .. } => {
            if text.is_none() && cortex.is_none() && links.is_none() {
                mind.edit(id)?;
            } else {
                store.remember(agent, &Note { revises: Some(id), text, cortex, links })?;
            }
            print(format!("Memory {id} is revised"))
        }
        Forget { mut ids, .. } => {
            ids.sort_unstable();
            ids.dedup();
            store.forget(agent, &ids)?;
            print(format!("Memories forgotten: {}", ids.len()))
        }
        Export { .. } => mind.export(),
        Import { file, .. } => {
            let keepsakes = read_export(&file)?;
            let added = store.import(agent, &keepsakes)?;
            print(format!("Memories added: {added}; there already: {}", keepsakes.len() as u64 - added))
        }
    }
}

struct Mind {
    store: Store,
    agent: Name,
}

impl Mind {
    /// Each comes with the match that brought it along, if any did.
    fn show(&self, memories: impl Iterator<Item = (Memory, Option<i64>)>, json: bool) -> Result {
        #[derive(Serialize)]
        struct Shown {
            #[serde(flatten)]
            memory: Keepsake,
            #[serde(skip_serializing_if = "Option::is_none")]
            through: Option<i64>,
        }

        let (memories, matches): (Vec<_>, Vec<_>) = memories.unzip();
        let keepsakes = self.store.keepsakes(&self.agent, memories)?.into_iter();
        let shown: Vec<_> = keepsakes.zip(matches).map(|(memory, through)| Shown { memory, through }).collect();
        if json {
            return print_json(&shown);
        } else if shown.is_empty() {
            remark("No memories.");
        }
        print_all(shown.iter().map(|one| memory_lines(&one.memory, one.through)))
    }

    /// What was typed is kept if it cannot be stored.
    fn edit(&self, id: i64) -> Result {
        let (before, failed) = (self.store.memory(&self.agent, id)?.text, || CliError::io("run your editor"));
        let file =
            tempfile::Builder::new().prefix("memory-").suffix(".txt").tempfile().map_err(failed())?.into_temp_path();
        fs::write(&file, format!("{before}\n")).map_err(failed())?;
        let editor = Command::new("sh")
            .args(["-c", r#"eval "${VISUAL:-${EDITOR:-vi}}" '"$0"'"#])
            .arg(&file)
            .status()
            .map_err(failed())?;
        if !editor.success() {
            return Err(CliError::BadInput(format!("your editor ended with {editor}, so nothing was changed")));
        }
        let save = || {
            let text = read_text(&file).map_err(CliError::io("read the edited text"))?.trim().to_owned();
            if self.store.memory(&self.agent, id)?.text != before {
                return Err(CliError::BadData(format!("memory {id} was revised meanwhile")));
            }
            Ok(self.store.remember(&self.agent, &Note { revises: Some(id), text: Some(text), ..Note::default() })?)
        };
        save().map(drop).inspect_err(|_| {
            file.keep().into_iter().for_each(|kept| remark(format!("What you wrote is in {}", kept.display())))
        })
    }

    /// The oldest first, so that an import keeps their order.
    fn export(&self) -> Result {
        let last = self.store.memories(&self.agent, None, i64::MAX, 1)?.pop().map_or(0, |memory| memory.id);
        for first in (1..=last).step_by(EXPORT_PAGE as usize) {
            let page = self.store.memories(&self.agent, None, first + EXPORT_PAGE, EXPORT_PAGE)?;
            let page = page.into_iter().rev().filter(|memory| memory.id >= first).collect();
            self.store.keepsakes(&self.agent, page)?.iter().try_for_each(print_json)?;
        }
        Ok(())
    }

    fn meaning_of(&self, home: &Home, query: &str) -> Result<Option<Meaning>> {
        let config = home.agent_file(&self.agent).exists().then(|| home.load_agent(&self.agent)).transpose()?;
        let Some(endpoint) = config.and_then(|config| config.embeddings) else { return Ok(None) };
        match with_runtime(|runtime| self.embed(runtime, &endpoint, query))? {
            Err(CliError::Embedding(error)) => {
                remark(format!("This goes by words alone: {error}"));
                Ok(None)
            }
            meaning => meaning.map(Some),
        }
    }

    /// Makes any vectors that are missing, and then the query's.
    fn embed(&self, runtime: &Runtime, endpoint: &Embeddings, query: &str) -> Result<Meaning> {
        let (Self { store, agent }, embedder) = (self, meaning::embedder(endpoint)?);
        let mut batch = store.unembedded(agent, &endpoint.model, 0, BATCH)?;
        while let Some(last) = batch.last().map(|memory| memory.id) {
            store.keep_vectors(agent, &endpoint.model, &runtime.block_on(meaning::vectors_of(&embedder, batch))?)?;
            batch = store.unembedded(agent, &endpoint.model, last, BATCH)?;
        }
        Ok(runtime.block_on(meaning::meaning_of(&embedder, query))?)
    }
}

fn read_export(file: &Path) -> Result<Vec<Keepsake>> {
    let failed = || CliError::io(format!("read {}", file.display()));
    let source: Box<dyn Read> =
        if file == "-" { Box::new(io::stdin()) } else { Box::new(File::open(file).map_err(failed())?) };
    let mut limited = source.take(MAX_IMPORT + 1);
    let text = io::read_to_string(&mut limited);
    if limited.limit() == 0 {
        return Err(CliError::BadData(format!("{} is larger than the limit of 64 MiB; split it", file.display())));
    }
    let parse = |(number, line): (usize, &str)| {
        let bad = |why: String| CliError::BadData(format!("{}:{number}: {why}; nothing was imported", file.display()));
        let keepsake: Keepsake =
            serde_json::from_str(line).map_err(|error| bad(error.to_string().replace(" at line 1 ", " at ")))?;
        check_text(&keepsake.text, MAX_TEXT).map(|()| keepsake).map_err(|error| bad(error.to_string()))
    };
    (1..)
        .zip(text.map_err(failed())?.trim_start_matches('\u{feff}').lines())
        .filter(|(_, line)| !line.trim().is_empty())
        .map(parse)
        .collect()
}

fn cortex(text: &str) -> Result<Cortex, &'static str> {
    Cortex::try_from(text.to_owned())
}
