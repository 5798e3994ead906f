//! Time zones: Slurm's local times, times that users type, and changes of the clocks. In Chicago,
//! the clocks go forward on 2026-03-08 at 02:00, and back on 2026-11-01 at 02:00.

use serde_json::{Value, json};

use crate::{Ran, Sandbox, fixture_text, row};

const NODE: &str = "NodeName=n1 CPUAlloc=8 CPUTot=8 RealMemory=9000 AllocMem=800 State=ALLOCATED \
                    Partitions=p\n\n";

/// A job that fills the node.
fn running(times: &str) -> String {
    format!(
        "JobId=1 JobState=RUNNING UserId=u(1) Priority=1 Partition=p {times} NumNodes=1 NumCPUs=8 \
         NodeList=n1 MinMemoryNode=800M\n"
    )
}

fn import(sandbox: &Sandbox, machine_zone: &str, job: &str, options: &[&str]) -> Ran {
    sandbox.write("nodes", NODE).write("jobs", job);
    let arguments = [&["import", "slurm", "nodes", "jobs", "-o", "s.toml"], options].concat();
    sandbox.allot_after(&format!("export TZ='{machine_zone}'"), &arguments)
}

/// It is noon on the day before the clocks go forward, and the node is busy for 24 hours.
const SPRING: &str = "RunTime=01:00:00 TimeLimit=1-01:00:00 StartTime=2026-03-07T11:00:00 EndTime=2026-03-08T13:00:00";

fn in_chicago(times: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    import(&sandbox, "America/Chicago", &running(times), &[]).ok();
    sandbox
}

fn start(sandbox: &Sandbox, options: &str) -> Value {
    sandbox.ask("s.toml", &format!("sbatch -p p -t 5 {options}"))[0]["start"].clone()
}

#[test]
fn a_start_after_a_change_of_the_clocks_has_the_other_offset() {
    let sandbox = in_chicago(SPRING);
    let stored = sandbox.read("s.toml");
    for key in ["clock", "taken"] {
        assert!(stored.contains(&format!("{key} = 2026-03-07T12:00:00-06:00")), "{stored}");
    }
    assert_eq!(start(&sandbox, ""), "2026-03-08T13:00:00-05:00");
    let text = sandbox.allot(&["run", "s.toml", "-c", "sbatch -p p -t 5"]).out;
    assert!(text.contains("at 2026-03-08 13:00, in 1d,"), "{text}");
    sandbox.ask("s.toml", "advance 1d; save");
    assert!(sandbox.read("s.toml").contains("clock = 2026-03-08T13:00:00-05:00"));
}

#[test]
fn saved_outputs_are_in_the_machines_zone_unless_an_option_gives_another() {
    let sandbox = Sandbox::new();
    for (machine, options, zone, offset) in [
        ("UTC", &[][..], "UTC", "Z"),
        ("Asia/Kolkata", &[], "Asia/Kolkata", "+05:30"),
        ("JST-9", &[], "+09:00", "+09:00"),
        ("Asia/Kolkata", &["--time-zone", "Europe/Oslo"], "Europe/Oslo", "+01:00"),
        ("UTC", &["--time-zone", "-03:00"], "-03:00", "-03:00"),
    ] {
        let ran = import(&sandbox, machine, &running(SPRING), options).ok();
        assert_eq!(ran.err.contains(&format!("read as {zone};")), options.is_empty());
        let keys = format!("clock = 2026-03-07T12:00:00{offset}\ntime_zone = \"{zone}\"");
        assert!(sandbox.read("s.toml").contains(&keys), "{}", sandbox.read("s.toml"));
    }
    import(&sandbox, "UTC", "", &["--time-zone", "Chicago"]).complains("such as America/Chicago");
}

#[test]
fn an_end_in_the_repeated_hour_agrees_with_the_time_limit() {
    for (limit, offset) in [("01:30:00", "-05:00"), ("02:30:00", "-06:00")] {
        let sandbox = in_chicago(&format!(
            "RunTime=00:10:00 TimeLimit={limit} StartTime=2026-11-01T00:00:00 EndTime=2026-11-01T01:30:00"
        ));
        assert_eq!(start(&sandbox, ""), format!("2026-11-01T01:30:00{offset}"));
    }
}

#[test]
fn a_live_import_has_slurm_print_its_offsets() {
    let sandbox = Sandbox::new();
    let job = running("RunTime=01:00:00 TimeLimit=02:00:00 StartTime=$started");
    sandbox.write("nodes", NODE).write("partitions", fixture_text("slurm/partitions.txt"));
    let scontrol = format!(
        "started=$(TZ=JST-9 date -d 2026-03-07T17:00Z \"+$SLURM_TIME_FORMAT\")
        case $2 in nodes|partitions) cat $2 ;; jobs) echo \"{job}\" ;; *) exit 1 ;; esac"
    );
    sandbox.client("scontrol", &scontrol);
    let arguments = ["import", "slurm", "--time-zone", "America/Chicago"];
    let stored = sandbox.allot_after("export SLURM_TIME_FORMAT=relative", &arguments).ok().out;
    assert!(stored.contains("clock = 2026-03-07T12:00:00-06:00"), "{stored}");
}

#[test]
fn a_time_with_no_offset_is_local_in_commands_files_and_native_scripts() {
    let sandbox = in_chicago(SPRING);
    let answers = sandbox.ask(
        "s.toml",
        "reservation add r --nodes n1 --from 2026-03-08T01:00 --to 2026-03-08T06:00; \
         script --native plan.sh; submit j --on p --arrives 2026-03-09T08:00; show reservations; show jobs",
    );
    assert_eq!(row(&answers[3], "r")["from"], "2026-03-08T01:00:00-06:00");
    assert_eq!(row(&answers[3], "r")["to"], "2026-03-08T06:00:00-05:00");
    assert_eq!(row(&answers[4], "j")["arrives"], "2026-03-09T08:00:00-05:00");
    let line = "TZ='<-0600>+06:00' scontrol create reservation ReservationName=r \
                StartTime=2026-03-08T01:00:00 EndTime=2026-03-08T05:00:00";
    assert!(sandbox.read("plan.sh").contains(line), "{}", sandbox.read("plan.sh"));

    // Without a time zone, such a time is UTC.
    for (zone, from) in [("time_zone = 'Europe/Oslo'", "08:00"), ("", "09:00")] {
        let file = format!(
            "node = [{{ name = 'n1', cores = 4, memory = '8G' }}]
            reservation = [{{ name = 'r', nodes = ['n1'], from = 2026-01-02T08:00:00 }}]
            [cluster]\nclock = 2026-01-01T00:00:00+01:00\n{zone}"
        );
        let listed = &sandbox.write("c.toml", file).ask("c.toml", "show reservations")[0];
        assert_eq!(row(listed, "r")["from"], format!("2026-01-02T{from}:00+01:00"));
    }
}

#[test]
fn begin_is_a_local_time_in_each_of_slurms_forms() {
    let sandbox = in_chicago("RunTime=01:00:00 TimeLimit=01:01:00 StartTime=2026-03-07T11:00:00");
    for (begin, time) in [
        ("now+90", "2026-03-07T12:01:30-06:00"),
        ("now+1day", "2026-03-08T13:00:00-05:00"),
        ("16:00", "2026-03-07T16:00:00-06:00"),
        ("4:30pm", "2026-03-07T16:30:00-06:00"),
        ("noon", "2026-03-08T12:00:00-05:00"),
        ("tomorrow", "2026-03-08T00:00:00-06:00"),
        ("'tomorrow teatime'", "2026-03-08T16:00:00-05:00"),
        ("2026-03-09T08:00:00", "2026-03-09T08:00:00-05:00"),
        ("03/09/26-08:00", "2026-03-09T08:00:00-05:00"),
        ("0301", "2027-03-01T00:00:00-06:00"),
        ("uts1773100000", "2026-03-09T18:46:40-05:00"),
        ("2020-01-01", "2026-03-07T12:01:00-06:00"),
    ] {
        assert_eq!(start(&sandbox, &format!("--begin {begin}")), time, "{begin}");
    }
    let doubt = json!({"name": "--begin", "rule": "option"});
    for (begin, is_unsure) in [("16:00", false), ("'noon tomorrow'", true)] {
        let answer = &sandbox.ask("s.toml", &format!("sbatch -p p -t 5 --begin {begin}"))[0];
        assert_eq!(answer["unsure"].as_array().unwrap().contains(&doubt), is_unsure, "{begin}");
    }
    for begin in ["soon", "now+1h"] {
        let answer = &sandbox.ask("s.toml", &format!("sbatch -p p -t 5 --begin {begin}"))[0];
        assert_eq!(answer["outcome"], "rejected", "{begin}");
    }
}

#[test]
fn a_window_opens_at_its_local_time_after_a_change_of_the_clocks() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "node = [{ name = 'n1', cores = 8, memory = '8G' }]
        consumer = [{ name = 'a', window = [{ from = '08:00', to = '16:00', demand = 3 }] }]
        [cluster]\nclock = 2026-03-07T20:00:00\ntime_zone = 'America/Chicago'",
    );
    let answers = sandbox.ask(
        "c.toml",
        "advance 10h59m; show shares; advance 1m; show shares; set time_zone Asia/Tokyo; show shares",
    );
    assert_eq!([1, 3, 5].map(|at| row(&answers[at], "a")["demand"].clone()), [0, 3, 0]);
}
