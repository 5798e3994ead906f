//! Embeds the engine without the console: `cargo run --example embed --no-default-features`.

use allot::{Cluster, Command};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut cluster =
        Cluster::from_toml(r#"node = [{ name = "n[1-3]", cores = 8, memory = "32G" }]"#)?;
    for tenant in 1.. {
        let command = Command::from_words([
            "create",
            &format!("tenant {tenant}"),
            "--replicas",
            "2",
            "--index",
            "4G",
        ])?;
        match cluster.apply(&command) {
            Ok((next, events)) => {
                events.iter().for_each(|event| println!("{event}"));
                cluster = next;
            }
            Err(refusal) => {
                println!("{command} is refused ({}):\n{refusal}", refusal.reason());
                break;
            }
        }
    }
    for node in cluster.nodes() {
        println!("{}: {} of {} bytes", node.name(), node.memory().used, node.memory().capacity);
    }
    Ok(())
}
