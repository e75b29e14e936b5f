//! `chat`, `top` and `web`.

use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, TcpListener};

use super::error::{CliError, Result};
use super::open_store;
use super::output::{has_colour, has_screen, print, remark};
use crate::config::Home;
use crate::message::Address;
use crate::store::{Refusal, StoreError};
use crate::ui::web::Token;
use crate::ui::{self, Desk, UiError};
use crate::view::{DIM, Line};

pub fn chat(home: &Home, typed: &str) -> Result {
    let store = open_store(home)?;
    let place = if typed.starts_with('#') {
        Address::Channel(typed.to_owned().try_into()?)
    } else {
        Address::One(store.principal(typed)?.name)
    };
    if place.as_str() == store.me().as_str() {
        return Err(StoreError::Refused(Refusal::ToSelf).into());
    }
    require_terminal("`verger send NAME TEXT --wait` talks from a script")?;
    Ok(ui::chat::run(Desk::new(home, store), open_store(home)?, place, has_colour(), |line| drop(print(line)))?)
}

pub fn top(home: &Home) -> Result {
    require_terminal("`verger status` prints the same, once")?;
    Ok(ui::top::run(Desk::new(home, open_store(home)?), open_store(home)?, has_colour())?)
}

pub fn web(home: &Home, port: u16) -> Result {
    let (desk, listener) = (Desk::new(home, open_store(home)?), open_store(home)?);
    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|cause| CliError::Port { port, cause })?;
    let file = home.state.join("metrics-token");
    let token = Token::new(&file).map_err(CliError::io(format!("write {}", file.display())))?;
    print(format!("http://{}{}", socket.local_addr().map_err(CliError::io("listen"))?, token.link("/", &[])))?;
    remark(Line::styled(DIM, "Whoever has this link can act as you. Ctrl-C ends the page, and not the agents."));
    let Err(error) = ui::web::serve(socket, token, desk, listener);
    Err(UiError::from(error).into())
}

fn require_terminal(instead: &'static str) -> Result {
    if has_screen() && io::stdin().is_terminal() { Ok(()) } else { Err(CliError::NoTerminal(instead)) }
}
