//! The one way to the terminal. It prints only [`Line`]s, in which any text has been made harmless.

use std::env;
use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use super::error::{CliError, Result};
use crate::view::Line;

pub fn print(line: impl Into<Line>) -> Result {
    write(io::stdout().lock(), &line.into()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => CliError::ReaderLeft,
        _ => CliError::io("write the output")(error),
    })
}

pub fn print_all(lines: impl IntoIterator<Item = Line>) -> Result {
    lines.into_iter().try_for_each(print)
}

pub fn print_json(value: &impl Serialize) -> Result {
    print(serde_json::to_string(value).map_err(|error| CliError::io("write JSON")(error.into()))?)
}

pub fn has_screen() -> bool {
    io::stdout().is_terminal()
}

pub fn has_colour() -> bool {
    takes_colour(&io::stdout())
}

/// To standard error, for the person and not for a pipe.
pub fn remark(line: impl Into<Line>) {
    let _ = write(io::stderr().lock(), &line.into());
}

/// The line that the person types after a question.
pub fn read_answer() -> Result<String> {
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).map_err(CliError::io("read standard input"))?;
    Ok(answer)
}

fn write(mut stream: impl Write + IsTerminal, line: &Line) -> io::Result<()> {
    let colour = takes_colour(&stream);
    stream.write_all((line.render(colour) + "\n").as_bytes())
}

fn takes_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
