//! The requests that podman-api cannot make as verger needs them. Its create misspells two
//! protections, which Podman then ignores. Its inspect asks for the container's size, which takes
//! seconds on a real image, and its attach inspects first. Its `info` fails on a single changed field,
//! and its build reads its context from a folder.

use std::io;
use std::path::Path;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{CONNECTION, CONTENT_TYPE, HOST, UPGRADE};
use hyper::http::request::Builder;
use hyper::upgrade::Upgraded;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::net::UnixStream;

pub struct Wire<'a>(pub &'a Path);

impl Wire<'_> {
    pub async fn get<T: DeserializeOwned>(self, path: &str) -> io::Result<T> {
        json(self.send(Request::get(url(path)), Bytes::new()).await?).await
    }

    pub async fn post(self, path: &str, kind: &str, body: Bytes) -> io::Result<Incoming> {
        Ok(self.send(Request::post(url(path)).header(CONTENT_TYPE, kind), body).await?.into_body())
    }

    pub async fn upgrade(self, path: &str) -> io::Result<Upgraded> {
        let request = Request::post(url(path)).header(CONNECTION, "Upgrade").header(UPGRADE, "tcp");
        hyper::upgrade::on(self.send(request, Bytes::new()).await?).await.map_err(io::Error::other)
    }

    async fn send(self, request: Builder, body: Bytes) -> io::Result<Response<Incoming>> {
        #[derive(Deserialize)]
        struct Fault {
            message: String,
        }
        let stream = TokioIo::new(UnixStream::connect(self.0).await?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await.map_err(io::Error::other)?;
        tokio::spawn(connection.with_upgrades());
        let request = request.header(HOST, "podman").body(Full::new(body)).map_err(io::Error::other)?;
        let response = sender.send_request(request).await.map_err(io::Error::other)?;
        if response.status().as_u16() < 300 {
            return Ok(response);
        }
        Err(io::Error::other(json::<Fault>(response).await?.message))
    }
}

fn url(path: &str) -> String {
    format!("/v4.3.1/libpod{path}")
}

async fn json<T: DeserializeOwned>(response: Response<Incoming>) -> io::Result<T> {
    Ok(serde_json::from_slice(&response.collect().await.map_err(io::Error::other)?.to_bytes())?)
}
