//! Small HTTP servers, for what an agent reaches through the proxy.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;

/// On the host's loopback, but not an address that a client in the container takes for its own.
pub const OUTSIDE: &str = "127.0.0.2";

pub struct Asked {
    pub method: String,
    pub target: String,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

/// One request to a connection. `answer` writes the whole response.
pub fn serve(answer: impl Fn(Asked, &mut TcpStream) + Send + Sync + 'static) -> SocketAddr {
    serve_on(TcpListener::bind((OUTSIDE, 0)).unwrap(), answer)
}

pub fn serve_on(listener: TcpListener, answer: impl Fn(Asked, &mut TcpStream) + Send + Sync + 'static) -> SocketAddr {
    let (address, answer) = (listener.local_addr().unwrap(), Arc::new(answer));
    listener.set_nonblocking(false).unwrap();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || read(&client).map(|asked| answer(asked, &mut client)));
        }
    });
    address
}

pub fn respond(client: &mut TcpStream, status: u16, headers: &str, body: &[u8]) {
    let head = format!("HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n", body.len());
    let _ = client.write_all(&[head.as_bytes(), body].concat());
}

/// Serves the folder's files. A repository in it whose name ends in `.git` can be fetched, and pushed to with the token.
pub fn site(root: PathBuf, token: &'static str) -> SocketAddr {
    serve(move |asked, client| answer_from(&root, token, &asked, client))
}

pub fn answer_from(root: &Path, token: &str, asked: &Asked, client: &mut TcpStream) {
    let path = root.join(asked.target.split('?').next().unwrap().trim_start_matches('/'));
    let has_token = asked.headers.get("authorization").is_some_and(|login| login.ends_with(token));
    if asked.target.contains("git-receive-pack") && !has_token {
        respond(client, 401, "www-authenticate: Basic realm=\"git\"\r\n", b"");
    } else if asked.target.contains(".git/") {
        git_backend(root, asked, client);
    } else if let Ok(index) = fs::read(path.join("index.html")) {
        respond(client, 200, "content-type: text/html\r\n", &index);
    } else {
        let file = fs::read(path);
        respond(client, if file.is_ok() { 200 } else { 404 }, "", &file.unwrap_or_default());
    }
}

/// Answers a CONNECT by joining the client to this server, whichever it asked for.
pub fn tunnel(client: &TcpStream, server: SocketAddr) {
    let server = TcpStream::connect(server).unwrap();
    (&*client).write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    let pump = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = std::io::copy(&mut from, &mut to);
        let _ = to.shutdown(std::net::Shutdown::Write);
    };
    thread::scope(|scope| {
        scope.spawn(|| pump(&server, client));
        pump(client, &server);
    });
}

fn git_backend(root: &Path, asked: &Asked, client: &mut TcpStream) {
    let (path, query) = asked.target.split_once('?').unwrap_or((&asked.target, ""));
    let header = |name: &str| asked.headers.get(name).map_or("", String::as_str);
    let mut git = Command::new("git");
    git.arg("http-backend").env("GIT_PROJECT_ROOT", root).stdin(Stdio::piped()).stdout(Stdio::piped());
    git.envs([("GIT_HTTP_EXPORT_ALL", "1"), ("REMOTE_USER", "agent"), ("PATH_INFO", path), ("QUERY_STRING", query)]);
    git.envs([("REQUEST_METHOD", asked.method.as_str()), ("CONTENT_TYPE", header("content-type"))]);
    let mut git = git.env("HTTP_CONTENT_ENCODING", header("content-encoding")).spawn().unwrap();
    git.stdin.take().unwrap().write_all(&asked.body).unwrap();
    let output = git.wait_with_output().unwrap().stdout;
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let headers = str::from_utf8(&output[..end + 2]).unwrap();
    let status = headers.strip_prefix("Status: ").map_or(200, |status| status[..3].parse().unwrap());
    respond(client, status, headers, &output[end + 4..]);
}

fn read(client: &TcpStream) -> Option<Asked> {
    let mut client = BufReader::new(client);
    let head: Vec<_> = client.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = head.first()?.split(' ').map(str::to_owned);
    let headers = head[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    client.read_exact(&mut body).ok()?;
    Some(Asked { method: words.next()?, target: words.next()?, headers, body })
}
