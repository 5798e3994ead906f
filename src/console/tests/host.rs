//! Tests of the Host tab, mostly with made-up readings in place of the real machine.

use std::time::{Duration, Instant};

use crate::console::model::host_monitor::Reading;
use crate::console::tests::Console;
use crate::engine::model::units::{GIB, Milli};
use crate::sources::host::activity::{Activity, Disk, Program};
use crate::sources::host::services::{Service, ServiceKind};
use crate::sources::host::{Host, MemoryUse, View};
use crate::workspace::Origin;

/// A machine of eight cores, each of which is `used`.
pub(super) fn laptop(used: Milli) -> Host {
    let service = |name: &str, kind, in_use, private, cpu| Service {
        name: name.into(),
        kind,
        cgroup: format!("/{name}").into(),
        memory: Some(MemoryUse { in_use, private }),
        cpu,
        is_cpu_known: true,
        memory_limit: None,
        cpu_limit: None,
    };
    let database = service("docker/db", ServiceKind::Container, 3 * GIB, 2 * GIB, 2 * used);
    Host {
        name: "laptop".into(),
        cpus: 8,
        affinity: 8,
        memory: 32 * GIB,
        memory_in_use: 5 * GIB,
        cpu_in_use: 8 * used,
        services: vec![
            service("ada/session-2", ServiceKind::Session, GIB, GIB, 4 * used),
            Service { memory_limit: Some(4 * GIB), cpu_limit: Some(2000), ..database },
            service("ssh", ServiceKind::Service, GIB / 128, GIB / 128, 0),
        ],
        ..Host::default()
    }
}

impl Console {
    /// Replaces the real machine with one of eight cores, each of which has been `used` for ten
    /// seconds.
    pub fn on_a_laptop(&mut self, used: Milli) -> &mut Self {
        self.on_machine(laptop(used), used)
    }

    fn on_machine(&mut self, host: Host, used: Milli) -> &mut Self {
        let program = |name: &str, processes, cpu, memory| Program {
            name: name.into(),
            processes,
            cpu,
            memory,
        };
        let programs =
            vec![program("editor", 1, 0, GIB), program("compiler", 6, 6 * used, 3 * GIB)];
        let (activity, machine) = (
            Activity { cores: vec![used; 8], load: Some([1.5, 1.0, 0.5]), programs },
            &mut self.app.model.host,
        );
        let start = machine.samples.back().map_or(Instant::now(), |sample| sample.at);
        machine.is_frozen = true;
        machine.record(
            Reading::Disks(vec![Disk { mount: "/".into(), used: 95 * GIB, size: 100 * GIB }]),
            start,
        );
        for second in 1..=10 {
            machine.record(
                Reading::Use(Box::new(host.clone()), activity.clone()),
                start + Duration::from_secs(second),
            );
        }
        self
    }
}

#[test]
fn it_says_what_holds_the_machine_and_what_is_left() {
    let mut console = Console::sample("starter");
    console
        .on_a_laptop(500)
        .press("7")
        .shows("CPU 50% of 8 cores")
        .shows("load 1.50")
        .shows("▲95/100G");
    console.shows("32 GiB − 5 GiB in use = 27 GiB free").shows("8 − 4 in use = 4 free");
    let database = console.line("docker/db");
    let figures: Vec<_> = database.split_whitespace().skip(1).take(4).collect();
    assert_eq!(figures, ["1.00", "2", "3G", "4G"]);
    console.lacks("compiler").press("<Tab><Tab>");
    assert!(console.line("compiler").contains("×6"));
    let screen = console.screen();
    assert!(screen.find("compiler").unwrap() < screen.find("editor").unwrap());
}

#[test]
fn a_machine_without_services_shows_its_processes() {
    let host = Host { services: Vec::new(), ..laptop(500) };
    Console::sample("starter").on_machine(host, 500).press("7").shows("compiler").lacks("Services");
}

#[test]
fn the_idle_key_says_what_stopping_a_service_would_free() {
    let mut console = Console::sample("starter");
    console.on_a_laptop(500).press("7i");
    console.shows("Stopping docker/db would free 2 GiB and 1 core.").shows("29 GiB");
    assert!(!console.app.model.workspace.is_unsaved());

    let model = laptop(500).snapshot(View::Actual).to_toml().unwrap();
    let file = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
    std::fs::write(&file, model).unwrap();
    let mut console = Console::open(Origin::File(file.path().into()), None);
    console.lacks("Losing").lacks("would hurt");
    console.press("3ji").shows("idle docker/db: frees 2 GiB and 1 core");
    console.sized(160, 50).on_a_laptop(500).press("7").shows("27 GiB free").lacks("your work");
}

#[test]
fn the_fit_form_counts_this_machine_only_on_its_tab() {
    let mut console = Console::file("node = [{ name = 'n', cores = 400, memory = '900G' }]");
    console.on_a_laptop(0).press("7F9G").shows("3 more fit").shows("Counted on laptop");
    console.press("<Enter>").lacks("more fit");
    console.press("<Tab>jF").shows("8 more fit").shows("Each takes 1 core, 2 GiB");
    console.press("<Esc>2F").lacks("laptop").shows("How many fit?");
}

#[test]
fn only_the_users_own_work_is_listed_beside_the_plain_sizes() {
    let mut demo = Console::sample("demo").sized(160, 50);
    demo.on_a_laptop(0).press("7").shows("medium").lacks("catalog").lacks("SCORE");
    let text = "node = [{ name = 'n', cores = 8, memory = '9G' }]\ndomain = [{ name = 'mine' }]";
    let mut own = Console::file(text).sized(160, 50);
    own.on_a_laptop(0).press("7").shows("medium").shows("mine").lacks("SCORE");
}

#[test]
fn what_would_fit_is_what_the_model_takes_after_the_key() {
    for (used, fits, verdict) in [(0, 2, "✓ create"), (500, 1, "✓ create"), (1000, 0, "Refused")]
    {
        let mut console = Console::file("profile = [{ name = 'plain' }]").sized(160, 50);
        let line = console.on_a_laptop(used).press("7").line("plain ");
        assert!(line.contains(&format!(" {fits} threads")), "{line}");
        console
            .press("c:fit<Enter>")
            .shows(&format!("{fits} more fit"))
            .press("<Esc>:create d<Enter>")
            .shows(verdict);
    }
}

#[test]
fn a_second_press_brings_the_use_up_to_date_and_adds_no_second_node() {
    let mut console = Console::sample("starter");
    console.on_a_laptop(0).press("7c").on_a_laptop(1000).shows("c update its use").press("c");
    let cluster = console.app.cluster();
    assert_eq!(
        (cluster.nodes.len(), cluster.nodes.named("laptop").unwrap().spec.reserved_threads),
        (4, 8000)
    );
}

#[test]
fn the_real_machine_is_sampled_only_while_the_tab_is_shown() {
    let mut console = Console::sample("starter");
    console.screen();
    assert!(!console.app.model.host.is_sampling());
    console.press("7");
    while console.screen().contains("Measuring…") {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(console.app.model.host.is_sampling());
    assert!(
        console
            .app
            .model
            .host
            .activity
            .programs
            .iter()
            .any(|program| program.name.starts_with("allot"))
    );
    console.press("1").screen();
    assert!(!console.app.model.host.is_sampling());
}
