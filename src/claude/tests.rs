use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};
use uuid::Uuid;

use super::*;
use crate::event::{SessionEvent, Ticket, Transcript, TurnEnd};
use crate::message::MessageId;

fn read(line: &Value) -> Vec<Output> {
    Wire::new(String::new(), Vec::new()).read(line.to_string().as_bytes())
}

/// One line of each kind that is understood.
fn samples() -> Vec<Value> {
    let call = json!({ "tool_use_id": "t", "tool_name": "Bash", "tool_input": { "command": "ls", "timeout": 1e300 } });
    let hook = json!({ "hook_event_name": "PostToolBatch", "context_window": { "context_window_size": 9 }, "tool_calls": [call] });
    let rpc = json!({ "id": 1, "method": "tools/call", "params": { "name": "send", "arguments": {} } });
    let blocks = json!([{ "type": "text", "text": "é" }, { "type": "tool_use", "id": "t", "name": "Read", "input": { "file_path": "a" } }]);
    vec![
        json!({ "type": "control_request", "request_id": "r", "request": { "subtype": "hook_callback", "input": hook } }),
        json!({ "type": "control_request", "request_id": "r", "request": { "subtype": "mcp_message", "message": rpc } }),
        json!({ "type": "assistant", "message": { "content": blocks, "usage": { "input_tokens": 4_294_967_295_u32 } } }),
        json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "tool_use_id": "t", "is_error": true, "content": "x" }] } }),
        json!({ "type": "system", "subtype": "api_retry", "retry_delay_ms": -1e300 }),
        json!({ "type": "result", "result": "x", "terminal_reason": "completed", "modelUsage": { "m": { "contextWindow": 1 } } }),
    ]
}

#[test]
fn context_counts_cached_tokens_and_only_the_main_threads() {
    let usage = json!({ "input_tokens": 1, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300, "output_tokens": 5 });
    let mut line =
        json!({ "type": "assistant", "parent_tool_use_id": null, "message": { "content": [], "usage": usage } });
    assert_eq!(read(&line), [Output::Event(SessionEvent::Responded { context_tokens: 321 })]);
    line["parent_tool_use_id"] = "toolu_1".into();
    assert_eq!(read(&line), []);
}

#[test]
fn a_turn_is_judged_by_its_terminal_reason_and_not_its_subtype() {
    let end = |reason: &str| {
        read(
            &json!({ "type": "result", "subtype": "success", "is_error": true, "terminal_reason": reason, "result": "x" }),
        )
    };
    let ended = |end| [Output::Event(SessionEvent::TurnEnded(end))];
    assert_eq!(end("api_error"), ended(TurnEnd::Failed { error: "x".to_owned() }));
    assert_eq!(end("aborted_tools"), ended(TurnEnd::Interrupted));
    assert_eq!(end("blocking_limit"), ended(TurnEnd::PromptTooLong));
}

#[test]
fn only_this_processs_own_input_counts_as_taken() {
    let (mut wire, other) = (Wire::new(String::new(), Vec::new()), Wire::new(String::new(), Vec::new()));
    let started = |wire: &Wire| {
        let said: Value = serde_json::from_str(&wire.say(Ticket(3), "x")).unwrap();
        json!({ "type": "command_lifecycle", "state": "started", "command_uuid": said["uuid"] }).to_string()
    };
    assert_eq!(wire.read(started(&wire).as_bytes()), [Output::Event(SessionEvent::Taken(Ticket(3)))]);
    assert_eq!(wire.read(started(&other).as_bytes()), []);
}

#[test]
fn only_results_that_reach_a_new_response_unhooked_count_as_tampering() {
    let response = |id: &str| json!({ "type": "assistant", "message": { "id": id, "content": [] } });
    let [hook, _, _, result, retry, turn_end] = samples().try_into().unwrap();
    let is_caught = |between: &[&Value], next: &str| {
        let (mut wire, first, next) = (Wire::new(String::new(), Vec::new()), response("a"), response(next));
        let lines = [&first].into_iter().chain(between.iter().copied()).chain([&next]);
        lines
            .flat_map(|line| wire.read(line.to_string().as_bytes()))
            .any(|output| output == Output::Event(SessionEvent::HookSkipped))
    };
    assert!(is_caught(&[&result], "b"));
    assert!(!is_caught(&[&result], "a") && !is_caught(&[], "b"));
    assert!([&hook, &retry, &turn_end].iter().all(|excuse| !is_caught(&[&result, excuse], "b")));
}

#[test]
fn a_line_over_the_limit_is_dropped_and_the_next_is_read() {
    let mut lines = Lines::default();
    assert_eq!(lines.push(&vec![b'x'; MAX_LINE]), []);
    assert_eq!(lines.push(b"x"), [Line::TooLong]);
    assert_eq!(lines.push(b"xx\nnext\n"), [Line::Whole(b"next".to_vec())]);
}

fn scan(prepare: impl FnOnce(&std::path::Path)) -> Transcript {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("-workspace");
    fs::create_dir_all(&folder).unwrap();
    prepare(&folder.join(format!("{}.jsonl", Uuid::nil())));
    transcript::read(home.path(), Uuid::nil(), true)
}

fn envelope(id: u128) -> String {
    format!("<verger-message id=\"{id}\">")
}

fn user_entry(id: u128, parent: u128) -> Value {
    let (uuid, parent) = (Uuid::from_u128(id), (parent > 0).then(|| Uuid::from_u128(parent)));
    json!({ "type": "user", "uuid": uuid, "parentUuid": parent, "message": { "content": envelope(id) } })
}

fn found(ids: &[i64], whole: bool) -> Transcript {
    Transcript {
        begun: !ids.is_empty(),
        messages: ids.iter().copied().map(MessageId).collect(),
        whole,
        is_missing: false,
    }
}

#[test]
fn only_opening_and_folded_input_of_the_main_thread_stands_in_a_transcript() {
    let entries = [
        user_entry(1, 0),
        json!({ "type": "attachment", "attachment": { "type": "queued_command", "prompt": envelope(2) + &envelope(3) } }),
        json!({ "type": "queue-operation", "content": envelope(4) }),
        json!({ "type": "user", "isSidechain": true, "message": { "content": envelope(5) } }),
        json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "content": envelope(6) }] } }),
        json!({ "type": "assistant", "message": { "content": [{ "type": "text", "text": envelope(7) }] } }),
    ];
    let text = entries.map(|entry| format!("{entry}\n")).concat() + "{\"type\":\"user\",\"torn";
    assert_eq!(scan(|path| fs::write(path, text).unwrap()), found(&[1, 2, 3], true));
}

#[test]
fn what_descends_from_a_corrupt_line_is_in_doubt_and_what_follows_a_torn_one_is_not() {
    let with_parent = |parent| format!("{}\n{{\"torn\n{}\n", user_entry(1, 0), user_entry(3, parent));
    assert_eq!(scan(|path| fs::write(path, with_parent(2)).unwrap()), found(&[1], false));
    assert_eq!(scan(|path| fs::write(path, with_parent(1)).unwrap()), found(&[1, 3], true));
}

#[test]
fn a_link_a_fifo_and_a_huge_file_are_not_read() {
    let link = |path: &std::path::Path| {
        let folder = path.parent().unwrap();
        fs::write(path, user_entry(1, 0).to_string()).unwrap();
        fs::rename(folder, folder.with_file_name("moved")).unwrap();
        std::os::unix::fs::symlink("moved", folder).unwrap();
    };
    assert_eq!(scan(link), found(&[], false));
    assert_eq!(scan(|path| rustix::fs::mkfifoat(rustix::fs::CWD, path, 0o600.into()).unwrap()), found(&[], false));
    assert_eq!(scan(|path| fs::File::create(path).unwrap().set_len(1 << 40).unwrap()), found(&[], false));
    assert_eq!(scan(|_| ()), Transcript { is_missing: true, ..found(&[], true) });
}

/// Replaces the node that `steps` lead to.
fn mutate(value: &mut Value, steps: &[usize], replacement: Value) {
    let child = steps.first().and_then(|step| match value {
        Value::Array(items) => items.iter_mut().last(),
        Value::Object(fields) => {
            let index = step % fields.len().max(1);
            fields.values_mut().nth(index)
        }
        _ => None,
    });
    match child {
        Some(child) => mutate(child, &steps[1..], replacement),
        None => *value = replacement,
    }
}

proptest! {
    #![proptest_config(crate::seeded(5_000))]

    #[test]
    fn a_request_of_any_shape_is_answered_and_every_answer_is_one_line_of_json(
        mut line in prop::sample::select(samples()),
        steps in prop::collection::vec(0..9_usize, 1..7),
        replacement in prop::sample::select(vec![json!(null), json!(-1), json!(u64::MAX), json!("\n"), json!([[]]), json!({})]),
    ) {
        mutate(&mut line, &steps, replacement);
        let outputs = read(&line);
        let is_request = line["type"] == "control_request" && line["request_id"].is_string();
        let is_answer = |output: &&Output| matches!(output, Output::Reply(_) | Output::Tool(_) | Output::Event(SessionEvent::Hook(_)));
        prop_assert!(!is_request || outputs.iter().filter(is_answer).count() == 1, "{line}: {outputs:?}");
        for output in outputs {
            if let Output::Reply(reply) = output {
                prop_assert!(reply.lines().count() == 1 && serde_json::from_str::<Value>(&reply).is_ok());
            }
        }
    }

    #[test]
    fn damaged_bytes_never_stop_the_reader(
        line in prop::sample::select(samples()),
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
        cut in 1..40_usize,
    ) {
        let mut bytes = line.to_string().into_bytes();
        for (place, byte) in edits {
            *place.get_mut(&mut bytes) = byte;
        }
        bytes.extend(b"\n{\"type\":\"system\",\"subtype\":\"init\"}\n");
        let (mut wire, mut lines) = (Wire::new(String::new(), Vec::new()), Lines::default());
        let whole = bytes.chunks(cut).flat_map(|chunk| lines.push(chunk));
        let outputs = whole.flat_map(|line| if let Line::Whole(line) = line { wire.read(&line) } else { Vec::new() });
        prop_assert_eq!(outputs.last(), Some(Output::Event(SessionEvent::TurnStarted)));
    }
}
