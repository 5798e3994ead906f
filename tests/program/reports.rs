//! A report must not look better than the cluster is.

use crate::Sandbox;

fn report(cluster: &str, commands: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", cluster).ask("c.toml", &format!("{commands}; report r.md"));
    sandbox.read("r.md")
}

#[test]
fn it_opens_with_the_zones_whose_loss_is_an_outage_and_lists_refusals() {
    let report = report(
        "node = [{ name = 'a[1-2]', cores = 8, memory = '8G', zone = 'a', tags = ['a'] }, { name = 'b[1-2]', cores = 8, memory = '8G', zone = 'b', tags = ['b'] }]\n\
         domain = [{ name = 'east', on = ['a'] }, { name = 'west', on = ['b'] }]",
        "create huge --memory 9G",
    );
    assert!(
        report.starts_with(
            "# Capacity report: c\n\n## Recommendation\n\nMend this first. Losing zone a, b (2 of 2 zones) is an outage of east, west.\n"
        ),
        "{report}"
    );
    for part in [
        "Losing any one node makes nothing worse.",
        "| create huge --memory 9G | No node can take the replica. |",
        "## If a zone is lost",
    ] {
        assert!(report.contains(part), "{part} is not in {report}");
    }
}

#[test]
fn room_is_counted_at_the_median_size_of_real_domains() {
    let report = report(
        "node = [{ name = 'n[1-4]', cores = 400, memory = '100G' }]\nprofile = [{ name = 'ha', replicas = 2, cache = '1G' }]\n\
         domain = [{ name = 'a', profile = 'ha', index = '1G' }, { name = 'b', profile = 'ha', index = '20G' }, { name = 'c', profile = 'ha', index = '12G' }]",
        "",
    );
    // The nodes have 56, 59, 72 and 75 GiB free, so room for 2 replicas of 25 GiB each; and for 1,
    // 1, 2 and 2 of 34 GiB.
    assert!(report.contains("| ha | 2 × 12 GiB index, 4 threads | 4 | 4 | memory |"), "{report}");
    assert!(report.contains("| default | 12 GiB index, 4 threads | 6 | 6 | memory |"), "{report}");
}

#[test]
fn room_heeds_the_zone_spread_of_real_domains_and_findings_name_who_suffers() {
    let report = report(
        "node = [{ name = 'a[1-4]', cores = 64, memory = '64G', zone = 'a' }, { name = 'b', cores = 64, memory = '30G', zone = 'b' }]\n\
         domain = [{ name = 'pay', replicas = 2, memory = '20G', spread = 'zone' }]",
        "",
    );
    assert!(report.contains("| default | 2 × 20 GiB, 4 threads, by zone | 0 | 0 |"), "{report}");
    assert!(
        report.contains("Losing node b (1 of 5 nodes) leaves pay short of replicas."),
        "{report}"
    );
}
