mod egress;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::event::{Tokens, WaitReason};
use crate::scripted::{Model, Reply, Request};

const PATIENCE: Duration = Duration::from_secs(30);

struct Fixture {
    model: Model,
    address: SocketAddr,
    reports: mpsc::Receiver<Report>,
    _running: oneshot::Sender<()>,
}

impl Fixture {
    fn new() -> Self {
        let (model, (tell, reports)) = (Model::start().unwrap(), mpsc::channel());
        let api = Api { base_url: model.url(), key_file: "key".into(), server_tools: false };
        let report = move |report| match report {
            Report::Reserve { verdict, .. } => verdict.give(None),
            Report::Progress => {}
            other => drop(tell.send(other)),
        };
        let key = Box::new(|| Ok(ApiKey::parse("made-up", "the test").unwrap()));
        let gateway = Gateway::new(api, Prices::shipped_with([]).unwrap(), key, Arc::new(report));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, (_running, dropped)) = (listener.local_addr().unwrap(), oneshot::channel());
        runtime.spawn(gateway.serve(listener));
        std::thread::spawn(move || runtime.block_on(dropped));
        Self { model, address, reports, _running }
    }

    fn post(&self, body: impl ToString) -> TcpStream {
        let (mut client, body) = (TcpStream::connect(self.address).unwrap(), body.to_string());
        let head = format!("POST /v1/messages HTTP/1.1\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
        client.write_all((head + &body).as_bytes()).unwrap();
        client
    }

    fn ask(&self, stream: bool) -> (TcpStream, Request) {
        let client = self.post(json!({ "model": "claude-sonnet-4-5", "max_tokens": 1_000, "stream": stream }));
        (client, self.model.next(PATIENCE).unwrap())
    }

    fn charge(&self) -> Charge {
        let settled = |report| if let Report::Settle { charge, .. } = report { Some(charge) } else { None };
        std::iter::repeat_with(|| self.reports.recv_timeout(PATIENCE).unwrap()).find_map(settled).unwrap()
    }
}

fn answer(client: TcpStream) -> String {
    std::io::read_to_string(client).unwrap()
}

fn usage() -> Value {
    json!({ "input_tokens": 1_000, "cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 2_000, "output_tokens": 100 })
}

#[test]
fn streamed_and_whole_answers_cost_the_same() {
    let gateway = Fixture::new();
    for stream in [true, false] {
        let (client, request) = gateway.ask(stream);
        request.reply(Reply::text("Hello.").usage(usage()));
        assert!(answer(client).contains("Hello."));
        // 1,000 at $3, 10,000 at $0.30, 2,000 at $3.75 and 100 at $15, per million.
        assert_eq!(gateway.charge(), Charge { cost: Usd(15_000), tokens: Tokens { input: 13_000, output: 100 } });
    }
}

#[test]
fn a_stream_is_passed_on_as_it_comes_and_overcharged_if_it_is_cut() {
    let gateway = Fixture::new();
    let (mut client, request) = gateway.ask(true);
    let rest = request.begin(Reply::text("Never said.").usage(usage()));
    let mut received = Vec::new();
    while !String::from_utf8_lossy(&received).contains("\"output_tokens\":1}") {
        let mut byte = [0];
        client.read_exact(&mut byte).unwrap();
        received.extend(byte);
    }
    drop(rest);
    let Charge { cost, tokens } = gateway.charge();
    assert!(cost > Usd(15_000) && tokens.input == 13_000 && (101..=1_000).contains(&tokens.output), "{tokens:?}");
}

#[test]
fn a_client_that_hangs_up_before_any_answer_is_charged_by_its_size() {
    let gateway = Fixture::new();
    let (client, request) = gateway.ask(true);
    drop(client);
    assert_eq!(gateway.charge().tokens.input, request.bytes.len() as u64 / 2);
}

#[test]
fn refusals_cost_nothing_keep_their_headers_and_are_told_apart() {
    let gateway = Fixture::new();
    for (status, message, reason) in [
        (429, "slow down", Some(WaitReason::RateLimit)),
        (529, "overloaded", Some(WaitReason::Outage)),
        (403, "not made-up", Some(WaitReason::Credentials)),
        (400, "You have reached your specified API usage limits.", Some(WaitReason::Balance)),
        (400, "messages.1: bad block", None),
    ] {
        let (client, request) = gateway.ask(true);
        request.reply(Reply::error(status, message).header("retry-after", "Fri, 01 Jan 2027 00:00:00 GMT"));
        let answer = answer(client);
        assert!(answer.contains("retry-after: Fri") && !answer.contains("made-up"), "{answer}");
        if let Some(reason) = reason {
            let Ok(Report::Fault(wait)) = gateway.reports.recv_timeout(PATIENCE) else { panic!("{status}") };
            assert_eq!((wait.reason, wait.until.unwrap().to_string().as_str()), (reason, "2027-01-01T00:00:00Z"));
        }
        let Ok(Report::Settle { charge, .. }) = gateway.reports.recv_timeout(PATIENCE) else { panic!("{status}") };
        assert_eq!(charge, Charge::default());
    }
}

#[test]
fn server_side_tools_and_two_faced_bodies_never_reach_the_api() {
    let gateway = Fixture::new();
    for body in [
        r#"{"model":"m","tools":[{"type":"web_fetch_20250910","name":"web_fetch"}]}"#,
        r#"{"model":"m","mcp_servers":[{}]}"#,
        r#"{"model":"claude-haiku-5-5","model":"claude-fable-5"}"#,
        r#"{"model":"m","messages":[{"content":[{"content":[{"type":"image","source":{"type":"\u0075rl"}}]}]}]}"#,
        "not JSON",
    ] {
        assert!(answer(gateway.post(body)).starts_with("HTTP/1.1 400"), "{body}");
    }
    assert!(gateway.model.next(Duration::ZERO).is_none());

    let _client =
        gateway.post(r#"{"model":"m","messages":[{"content":[{"text":"\ud83d","input":{"source":{"type":"url"}}}]}]}"#);
    assert!(gateway.model.next(PATIENCE).is_some());
}
