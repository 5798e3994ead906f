//! Runs the user's kubectl, once for each request.

use std::io::Read;
use std::process::Command;
use std::sync::Arc;

use crate::engine::model::units::Seconds;
use crate::engine::{CancelToken, Name};
use crate::file::decode;
use crate::sources::client::{Client, ClientError, Output};
use crate::sources::kubernetes::live::error::RequestError;
use crate::sources::kubernetes::live::server::{Body, Response, Server};
use crate::sources::names::to_name;

#[derive(Clone)]
pub struct Kubectl {
    pub client: Client,
    pub context: Option<String>,
    pub cancel: Arc<CancelToken>,
}

impl Kubectl {
    /// A kubectl that uses the current context, and may not prompt.
    pub fn new(timeout: Seconds, cancel: &CancelToken) -> Self {
        let advice = "save what it lists elsewhere and import that file";
        let client = Client { program: "kubectl", advice, timeout, may_prompt: false };
        Self { client, context: None, cancel: cancel.sibling().into() }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.client.command();
        // A user's kuberc can give `get` other defaults, such as an output format that `--raw`
        // refuses.
        command.env("KUBERC", "off").args(arguments);
        if let Some(context) = &self.context {
            command.args(["--context", context]);
        }
        command
    }

    fn run(&self, arguments: &[&str]) -> Result<Output, ClientError> {
        self.client.run(&mut self.command(arguments), &self.cancel)
    }

    /// Sends a GET request to the API server.
    pub fn get_raw(&self, path: &str, timeout: Seconds) -> Result<Output, ClientError> {
        let client = Client { timeout, ..self.client };
        client.run(&mut self.command(&["get", "--raw", path]), &self.cancel)
    }

    /// The output of a `kubectl config` command, if that is one line.
    fn setting(&self, arguments: &[&str]) -> Option<String> {
        let mut bytes = Vec::new();
        self.run(arguments).ok()?.stdout.read_to_end(&mut bytes).ok()?;
        let text = decode::text(&bytes);
        let name = text.trim();
        if name.is_empty() || name.contains('\n') { None } else { Some(name.to_owned()) }
    }

    pub fn current_context(&self) -> Option<String> {
        self.setting(&["config", "current-context"])
    }

    pub fn context_namespace(&self) -> Option<Name> {
        let output = "--output=jsonpath={.contexts[0].context.namespace}";
        let name = self.setting(&["config", "view", "--minify", output])?;
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-').then(|| to_name(&name))
    }
}

impl Server for Kubectl {
    fn get(&self, path: &str, timeout: Seconds) -> Result<Response, RequestError> {
        let Output { stdout, stderr } = self.get_raw(path, timeout)?;
        let unseen = if stderr.was_shown { "" } else { &stderr.text };
        let warnings = unseen.lines().map(str::to_owned).collect();
        Ok(Response { body: Body::new(stdout, timeout), warnings })
    }

    fn can_watch(&self) -> bool {
        false
    }
}
