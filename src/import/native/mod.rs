//! Changes as a shell script of the cluster's own commands, for its administrator to review. allot never runs it.

mod kubectl;
mod scontrol;

use crate::engine::command::NodeVerb;
use crate::engine::{Cluster, Command, Watch};
use crate::language::text::printable;

/// Given the cluster before the command, and the context.
type Translate = fn(&Cluster, &Command, Option<&str>) -> Option<Vec<String>>;

/// One word, whatever it holds. Unlike allot's own language, a shell reads brackets as a pattern.
fn word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,@%+=".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(word).collect::<Vec<_>>().join(" ")
}

/// `commands` lead on from `base`. `context` is that of kubectl, if the cluster was read through one.
pub fn script(base: &Cluster, commands: &[Command], context: Option<&str>, watch: &Watch) -> Result<String, String> {
    let (tool, translate): (_, Translate) = match base.settings.source.as_deref() {
        Some("kubernetes") => ("kubectl", kubectl::lines),
        Some("slurm") => ("scontrol", |cluster, command, _| scontrol::lines(cluster, command)),
        _ => return Err("--native is for a cluster that was read from Kubernetes or Slurm".into()),
    };
    if commands.is_empty() {
        return Err("there is nothing to write: no change was made, and no plan with commands was just shown".into());
    }
    let name = printable(&base.settings.name);
    let (mut cluster, mut text) = (
        base.clone(),
        format!("#!/bin/sh\n# Planned by allot on a snapshot of {name}. Review it before you run it.\nset -eu\n"),
    );
    let is = |command: &Command, wanted| matches!(command, Command::Node { verb, .. } if *verb == wanted);
    for (at, command) in commands.iter().enumerate() {
        if is(command, NodeVerb::Uncordon) && commands[..at].last().is_some_and(|last| is(last, NodeVerb::Drain)) {
            let ask =
                format!("Now patch {}, and then press Enter.", printable(command.subject().map_or("", |name| name)));
            text += &format!("\n# Your patching goes here.\n{} >&2; read -r _\n", line(["printf", r"%s\n", &ask]));
        }
        text += &format!("\n# {}\n", printable(&command.to_string()));
        // What comes after it counts on it, so the script must not go on as if it were done.
        let stop = || {
            vec![format!(
                "{} >&2; exit 1",
                line(["echo", &format!("{tool} cannot do this step: do it by hand, and delete this line")])
            )]
        };
        let lines = translate(&cluster, &cluster.resolve(command), context).unwrap_or_else(stop);
        text.extend(lines.into_iter().map(|line| line + "\n"));
        let next =
            cluster.apply(command, watch).map_err(|refusal| format!("`{command}` no longer works: {}", refusal.code()));
        cluster = next?.cluster;
    }
    Ok(text)
}
