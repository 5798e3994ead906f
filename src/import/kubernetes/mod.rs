//! `kubectl get nodes,pods -A -o json`, read as a stream of items.

mod api;
mod constraints;
mod model;
mod pods;
pub mod quantity;
mod rivalry;
mod stream;

use std::io::Read;

use super::{Client, Imported};
use crate::engine::Watch;

const COMMAND: &str = "kubectl get nodes,pods -A -o json";

/// `size` is the number of bytes to come, for progress; 0 if it is not known.
pub fn import(
    reader: impl Read,
    size: u64,
    origin: &str,
    name: Option<&str>,
    watch: &Watch,
) -> Result<Imported, String> {
    let mut gathered = pods::Gathered::default();
    stream::items(reader, size, watch, |item| gathered.add(item)).map_err(|error| format!("{origin}: {error}"))?;
    if gathered.nodes.is_empty() {
        return Err(format!(
            "{origin} lists no nodes; check the context and your right to list nodes, and use the output of `{COMMAND}`"
        ));
    }
    super::check_node_count(gathered.nodes.len())?;
    model::write(gathered, name)
}

pub fn live(client: &Client, watch: &Watch) -> Result<Imported, String> {
    let mut command = tokio::process::Command::new("kubectl");
    command.args(COMMAND.split(' ').skip(1)).args(client.context.iter().flat_map(|context| ["--context", context]));
    let output = client.run(&mut command, &format!("save `{COMMAND}` elsewhere and import that file"), watch)?;
    let size = output.metadata().map_or(0, |file| file.len());
    import(output, size, "kubectl's output", client.context.as_deref(), watch)
}
