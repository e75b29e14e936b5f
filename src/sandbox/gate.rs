//! Holds a container's program back until its mounts are verified and its ports are bound.
//!
//! The line that opens the gate carries the secrets, so they are in no argument, file or record of Podman's.

use crate::config::Secrets;

/// `read` takes a byte at a time, so the rest of the input is left for the program.
const SCRIPT: &str = "newline='\n'; IFS= read -r exports && eval \"$exports\" && exec \"$@\"";

pub fn around(command: Vec<String>) -> Vec<String> {
    ["sh", "-c", SCRIPT, "sh"].map(String::from).into_iter().chain(command).collect()
}

/// The first line of the container's input.
pub fn opening(secrets: &Secrets) -> String {
    let quoted = |value: &str| value.replace('\'', r"'\''").replace('\n', "'\"$newline\"'");
    let exports = secrets.reveal().iter().map(|(name, value)| format!("export {name}='{}';", quoted(value)));
    exports.chain(["\n".to_owned()]).collect()
}
