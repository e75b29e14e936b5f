//! The layers of `docs/architecture.md`, held by reading the source.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::fs;
use std::path::{Path, PathBuf};

const RULES: [&str; 7] = ["board", "briefing", "event", "habits", "memory", "message", "supervisor"];
const ADAPTERS: [&str; 7] = ["claude", "config", "control", "gateway", "sandbox", "service", "store"];
const PROGRAMS: [&str; 6] = ["cli", "daemon", "scripted", "tools", "ui", "view"];
/// The part of `config` that does I/O. The rest is plain data, open to every layer.
const CONFIG_IO: [&str; 2] = ["Home", "ApiKey::read"];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The code of each file below this path, without its comments and its tests.
fn code_in(path: &Path) -> Vec<(PathBuf, String)> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        Vec::new()
    } else if path.is_dir() {
        fs::read_dir(path).unwrap().flat_map(|entry| code_in(&entry.unwrap().path())).collect()
    } else if path.extension().is_some_and(|ending| ending == "rs") {
        let text = fs::read_to_string(path).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        vec![(path.to_owned(), lines.filter(|line| !line.trim().starts_with("//")).collect())]
    } else {
        Vec::new()
    }
}

fn forbid(module: &str, words: &[impl AsRef<str>]) {
    for (path, code) in code_in(&source().join(module)) {
        for word in words.iter().map(AsRef::as_ref) {
            let is_word = |(at, _): (usize, &str)| !code[at + word.len()..].starts_with(char::is_alphanumeric);
            assert!(!code.match_indices(word).any(is_word), "{} has `{word}`", path.display());
        }
    }
}

#[test]
fn every_folder_is_in_a_layer() {
    let folders = fs::read_dir(source()).unwrap().map(|entry| entry.unwrap()).filter(|entry| entry.path().is_dir());
    let mut folders: Vec<_> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    let mut layered = [&RULES[..], &ADAPTERS, &PROGRAMS].concat();
    folders.sort();
    layered.sort();
    assert_eq!(folders, layered);
}

#[test]
fn rules_and_adapters_use_only_rules_and_plain_settings() {
    for module in RULES.iter().chain(&ADAPTERS) {
        let others = ADAPTERS.iter().chain(&PROGRAMS).filter(|other| ![*module, "config"].contains(other));
        forbid(
            module,
            &others.map(|other| format!("crate::{other}")).chain(["use crate::{ ".to_owned()]).collect::<Vec<_>>(),
        );
        if *module != "config" {
            forbid(module, &CONFIG_IO);
        }
    }
    ["ui", "view"].iter().for_each(|module| forbid(module, &["crate::daemon", "crate::cli"]));
}

#[test]
fn rules_have_no_io_no_clock_and_no_async() {
    let impure = [
        "tokio",
        "async",
        "std::fs",
        "std::io",
        "std::net",
        "std::env",
        "std::process",
        "std::thread",
        "::now",
        "tracing",
    ];
    RULES.iter().for_each(|module| forbid(module, &impure));
}

#[test]
fn only_one_file_writes_to_the_terminal() {
    let writers =
        code_in(&source()).into_iter().filter(|(_, code)| code.contains("io::stdout") || code.contains("println!"));
    assert_eq!(writers.map(|(path, _)| path).collect::<Vec<_>>(), [source().join("cli/output.rs")]);
}
