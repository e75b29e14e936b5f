use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;

use hyper_util::client::proxy::matcher::Matcher;
use tokio::sync::{oneshot, watch};

use super::PATIENCE;
use crate::config::Network;
use crate::event::{Closed, RefusedHost};
use crate::gateway::{Dialer, Egress};

/// A proxy, and one server on the loopback behind it.
struct Fixture {
    proxy: SocketAddr,
    server: TcpListener,
    port: u16,
    rules: watch::Sender<Network>,
    refused: mpsc::Receiver<RefusedHost>,
    _running: oneshot::Sender<()>,
}

impl Fixture {
    fn new(rules: &[&str]) -> Self {
        Self::with_parents(rules, |_| Matcher::builder().build_lossy())
    }

    /// `PORT` in a rule or a request stands for the server's.
    fn with_parents(allowed: &[&str], parents: impl FnOnce(u16) -> Matcher) -> Self {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, rules, (tell, refused)) =
            (server.local_addr().unwrap().port(), watch::Sender::default(), mpsc::channel());
        let egress = Egress::new(rules.subscribe(), Dialer::new(parents(port)), move |host| drop(tell.send(host)));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (proxy, (_running, dropped)) = (listener.local_addr().unwrap(), oneshot::channel());
        runtime.spawn(egress.serve_proxy(listener));
        std::thread::spawn(move || runtime.block_on(dropped));
        let fixture = Self { proxy, server, port, rules, refused, _running };
        fixture.allow(allowed);
        fixture
    }

    fn allow(&self, rules: &[&str]) {
        let rules = rules.iter().map(|rule| rule.replace("PORT", &self.port.to_string()).try_into().unwrap());
        self.rules.send_replace(Network::new(rules.collect(), Default::default()).unwrap());
    }

    fn ask(&self, request: &str) -> BufReader<TcpStream> {
        let mut client = TcpStream::connect(self.proxy).unwrap();
        client.write_all(request.replace("PORT", &self.port.to_string()).as_bytes()).unwrap();
        patient(client)
    }

    fn accept(&self) -> BufReader<TcpStream> {
        patient(self.server.accept().unwrap().0)
    }

    fn assert_server_untouched(&self) {
        self.server.set_nonblocking(true).unwrap();
        assert!(self.server.accept().is_err());
    }
}

fn patient(stream: TcpStream) -> BufReader<TcpStream> {
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    BufReader::new(stream)
}

fn head(stream: &mut BufReader<TcpStream>) -> String {
    stream.lines().map(Result::unwrap).take_while(|line| !line.is_empty()).map(|line| line + "\n").collect()
}

fn rest(stream: impl Read) -> String {
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn a_tunnel_carries_early_bytes_large_bodies_and_a_half_close() {
    let fixture = Fixture::new(&["localhost:PORT"]);
    let mut client = fixture.ask("CONNECT localhost:PORT HTTP/1.1\r\n\r\nearly");
    let mut server = fixture.accept();
    assert!(head(&mut client).starts_with("HTTP/1.1 200"));
    client.get_ref().shutdown(Shutdown::Write).unwrap();
    assert_eq!(rest(&mut server), "early");

    let body: String = (0..1_000_000).map(|number| format!("{number},")).collect();
    let sent = body.clone();
    std::thread::spawn(move || server.get_mut().write_all(sent.as_bytes()).unwrap());
    assert!(rest(client) == body);
}

#[test]
fn a_plain_request_goes_to_the_host_that_was_checked_without_the_proxys_headers() {
    let fixture = Fixture::new(&["127.0.0.1:PORT"]);
    let client = fixture.ask(
        "POST http://127.0.0.1:PORT/a?b HTTP/1.1\r\nhost: other.example\r\nproxy-authorization: x\r\n\
         connection: close, x-hop\r\nx-hop: 1\r\ncontent-length: 2\r\n\r\nhi",
    );
    let mut server = fixture.accept();
    assert_eq!(head(&mut server), format!("POST /a?b HTTP/1.1\nhost: 127.0.0.1:{}\ncontent-length: 2\n", fixture.port));
    assert_eq!(rest(server.by_ref().take(2)), "hi");
    server.get_mut().write_all(b"HTTP/1.1 201 Created\r\ncontent-length: 4\r\n\r\nmade").unwrap();
    let answer = rest(client);
    assert!(answer.starts_with("HTTP/1.1 201") && answer.ends_with("\r\n\r\nmade"), "{answer}");
}

#[test]
fn a_wildcard_opens_no_spelling_of_the_loopback() {
    let fixture = Fixture::new(&["*:PORT"]);
    for host in "127.0.0.1 localhost LocalHost. 127.1 2130706433 0x7f000001 0177.0.0.1 0.0.0.0 0 [::ffff:127.0.0.1] [::1] u@127.0.0.1".split(' ') {
        for request in [format!("CONNECT {host}:PORT"), format!("GET http://{host}:PORT/")] {
            let status = head(&mut fixture.ask(&format!("{request} HTTP/1.1\r\n\r\n")));
            assert!(status.starts_with("HTTP/1.1 403"), "{request}: {status}");
        }
    }
    assert!(fixture.refused.try_iter().map(|host| host.why).eq([Closed::NotPublic; 10]));
    fixture.assert_server_untouched();
}

#[test]
fn a_refusal_says_why_and_a_flood_of_them_is_reported_within_bounds() {
    let fixture = Fixture::new(&["127.0.0.1"]);
    let answer = rest(fixture.ask("GET http://127.0.0.1:PORT/ HTTP/1.1\r\nconnection: close\r\n\r\n"));
    assert!(answer.contains(&format!("127.0.0.1:{} is not in network.allow", fixture.port)), "{answer}");
    for number in 0..200 {
        head(&mut fixture.ask(&format!("CONNECT h{}.invalid:443 HTTP/1.1\r\n\r\n", number / 2)));
    }
    assert_eq!(fixture.refused.try_iter().count(), 16);
    assert!(head(&mut fixture.ask("GET /v1/messages HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n")).starts_with("HTTP/1.1 400"));
    fixture.assert_server_untouched();
}

#[test]
fn taking_a_host_off_the_list_closes_its_tunnels() {
    let fixture = Fixture::new(&["127.0.0.1:PORT"]);
    let mut client = fixture.ask("CONNECT 127.0.0.1:PORT HTTP/1.1\r\n\r\n");
    let mut server = fixture.accept();
    head(&mut client);
    fixture.allow(&["127.0.0.1:PORT", "other.invalid"]);
    server.get_mut().write_all(b"still open\n\n").unwrap();
    assert_eq!(head(&mut client), "still open\n");
    fixture.allow(&["*:PORT"]);
    assert_eq!(rest(client), "");
}

#[test]
fn the_hosts_own_proxy_is_used_with_its_login() {
    let parents =
        |port| Matcher::builder().all(format!("http://me:pw@127.0.0.1:{port}")).no("inside.invalid").build_lossy();
    let fixture = Fixture::with_parents(&["far.invalid", "inside.invalid"], parents);
    let mut client = fixture.ask("CONNECT far.invalid:443 HTTP/1.1\r\n\r\n");
    let mut parent = fixture.accept();
    let asked = head(&mut parent);
    assert!(asked.starts_with("CONNECT far.invalid:443 ") && asked.contains("Basic bWU6cHc="), "{asked}");
    parent.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    assert!(head(&mut client).starts_with("HTTP/1.1 200"));

    let client = fixture.ask("GET http://far.invalid/x HTTP/1.1\r\nconnection: close\r\n\r\n");
    let mut parent = fixture.accept();
    let asked = head(&mut parent);
    write!(parent.get_mut(), "HTTP/1.1 503 No\r\ncontent-length: {}\r\n\r\n{asked}", asked.len()).unwrap();
    let answer = rest(client);
    assert!(answer.starts_with("HTTP/1.1 503") && !answer.contains("Basic"), "{answer}");
    assert!(asked.starts_with("GET http://far.invalid:80/x ") && asked.contains("Basic bWU6cHc="), "{asked}");
    let exempt = "inside.invalid:443".to_owned().try_into().unwrap();
    assert!(Dialer::new(parents(1)).parent("https", &exempt).is_none());
}
