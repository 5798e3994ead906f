//! What the Slurm importer makes of each version's output: exclusive jobs, generic resources,
//! topology and `PrivateData`.

use serde_json::Value;

use crate::{Ran, Sandbox, row};

const CONFIG: &str = "Configuration data as of 2026-09-07T09:00:00
DefMemPerCPU = 100
SchedulerType = sched/backfill
SelectType = select/cons_tres
SelectTypeParameters = CR_CORE_MEMORY
";

/// A node of 8 CPUs. In each of these records, keys in `more` take the place of the defaults.
fn node(name: &str, cpus_in_use: u64, more: &str) -> String {
    format!(
        "NodeName={name} {more}\n   CPUAlloc={cpus_in_use} CPUTot=8 RealMemory=8000 AllocMem={cpus_in_use}00 State=MIXED Partitions=p\n"
    )
}

fn partition(name: &str, more: &str) -> String {
    format!("PartitionName={name}\n   AllowGroups=ALL AllocNodes=ALL {more} State=UP Nodes=ALL\n")
}

fn job(id: u32, user: &str, more: &str) -> String {
    format!(
        "JobId={id} {more}\n   UserId={user}(1) Account=lab Priority=9 Partition=p NumNodes=1 NumCPUs=2 MinCPUsNode=2 MinMemoryNode=200M TimeLimit=01:00:00\n"
    )
}

/// A job that has 2 CPUs of each of its nodes for another hour.
fn running(id: u32, user: &str, nodes: &str, gres: &str, more: &str) -> String {
    let held = format!("Nodes={nodes} CPU_IDs=0-1 Mem=200 GRES={gres}");
    job(id, user, &format!("JobState=RUNNING NodeList={nodes} {held} {more}"))
}

/// The outputs of a site whose default partition is `p`.
#[derive(Clone, Default)]
struct Site {
    config: &'static str,
    partition: &'static str,
    nodes: Vec<String>,
    jobs: Vec<String>,
    others: String,
}

impl Site {
    fn import(&self, sandbox: &Sandbox) -> Ran {
        let text = [
            self.nodes.concat(),
            partition("p", &format!("{} Default=YES", self.partition)),
            format!("No jobs in the system\n{}", self.jobs.concat()),
            format!("{CONFIG}{}\nNo reservations in the system\n", self.config),
            self.others.clone(),
        ];
        sandbox.write("all", text.concat());
        sandbox.allot(&["import", "slurm", "all", "-o", "s.toml"]).ok()
    }

    fn ask(&self, commands: &str) -> Vec<Value> {
        let sandbox = Sandbox::new();
        self.import(&sandbox);
        sandbox.ask("s.toml", commands)
    }

    /// Checks the outcome, the obstacle and the caveats of each submission, or that one with
    /// `--apply` has `started`.
    #[track_caller]
    fn check(&self, expected: &[(&str, &str)]) {
        let commands: Vec<_> =
            expected.iter().map(|(options, _)| format!("sbatch -t 10 --uid {options}")).collect();
        let answers = self.ask(&commands.join("; "));
        assert_eq!(answers.len(), expected.len());
        for (answer, (options, words)) in answers.iter().zip(expected) {
            if answer["events"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|it| it["event"] == "tasks_started")
            {
                assert_eq!("started", *words, "{options}");
                continue;
            }
            let said =
                [&answer["outcome"], &answer["obstacle"]].into_iter().filter_map(Value::as_str);
            assert_eq!(
                said.chain(caveats(answer)).collect::<Vec<_>>().join(" "),
                *words,
                "{options}"
            );
        }
    }
}

fn caveats(answer: &Value) -> Vec<&str> {
    answer["unsure"].as_array().into_iter().flatten().filter_map(|it| it["rule"].as_str()).collect()
}

/// One node, on which a job of ada runs.
fn with_job_of_ada(node_keys: &str, job_keys: &str) -> Site {
    let jobs = vec![running(1, "ada", "a", "", job_keys)];
    Site { nodes: vec![node("a", 2, node_keys)], jobs, ..Site::default() }
}

#[test]
fn each_version_says_in_its_own_way_that_a_job_wants_whole_nodes() {
    for (keys, waits) in [
        ("OverSubscribe=OK", false),
        ("OverSubscribe=NO", true),
        ("OverSubscribe=NO Contiguous=0 Command=run Exclusive=NO", true),
        ("OverSubscribe=NO Exclusive=NO", false),
        ("OverSubscribe=NO Exclusive=NODE", true),
        ("OverSubscribe=NO Exclusive=USER", true),
        ("OverSubscribe=USER", true),
    ] {
        let mut site = with_job_of_ada("", "OverSubscribe=OK");
        site.jobs.push(job(2, "ben", &format!("JobState=PENDING {keys}")));
        let start = site.ask("when 2")[0]["start"].clone();
        assert!(
            start.as_str().unwrap().contains(if waits { "T10:00" } else { "T09:00" }),
            "{keys}: {start}"
        );
    }
}

#[test]
fn each_version_says_in_its_own_way_that_a_partition_is_exclusive() {
    for (partition, for_ada, for_ben) in [
        ("Exclusive=NO OverSubscribe=NO", "runs", "runs"),
        ("Exclusive=NODE OverSubscribe=NO", "waits no_capacity", "waits no_capacity"),
        ("OverSubscribe=EXCLUSIVE", "waits no_capacity", "waits no_capacity"),
        ("Exclusive=USER", "runs", "waits other_user"),
        ("ExclusiveUser=YES", "runs", "waits other_user"),
    ] {
        Site { partition, ..with_job_of_ada("", "") }.check(&[("ada", for_ada), ("ben", for_ben)]);
    }
    Site { partition: "ExclusiveTopo=YES", nodes: vec![node("a", 0, "")], ..Site::default() }
        .check(&[("ada", "runs whole_switches")]);
}

#[test]
fn an_owner_keeps_other_users_off_until_its_jobs_end() {
    for (node_keys, job_keys) in [("", "OverSubscribe=USER"), ("Owner=ada(1)", "")] {
        let site = with_job_of_ada(node_keys, job_keys);
        site.check(&[("ada", "runs"), ("ben", "waits other_user")]);
        let answers = site
            .ask("sbatch --uid ben; fit --cores 1 --user ben; finish 1; fit --cores 1 --user ben");
        assert!(answers[0]["start"].as_str().unwrap().contains("T10:00"));
        assert_eq!([&answers[1]["count"], &answers[3]["count"]], [0, 8]);
    }
    with_job_of_ada("", "").check(&[
        ("ben --exclusive=user", "waits other_user"),
        ("ben --exclusive=mcs", "runs option"),
        ("ada --exclusive=user --apply", "started"),
        ("ben", "waits other_user"),
    ]);
    Site { jobs: Vec::new(), ..with_job_of_ada("Owner=ada(1)", "") }
        .check(&[("ada", "runs"), ("ben", "waits other_user")]);
    with_job_of_ada("MCS_label=lab", "").check(&[("ben", "runs mcs_label")]);
}

#[test]
fn a_node_takes_jobs_until_its_reboot_begins_and_may_name_its_reservation() {
    let nodes = vec![
        node("a", 2, "State=MIXED+REBOOT_REQUESTED") + "   ReservationName=lab\n",
        node("b", 2, "State=MIXED+DRAIN+REBOOT_REQUESTED"),
        node("c", 0, "State=DOWN+REBOOT_ISSUED"),
        node("d", 0, "State=IDLE+BLOCKED"),
    ];
    let answer = &Site { nodes, ..Site::default() }.ask("show nodes")[0];
    let states = ["a", "b", "c", "d"].map(|name| &row(answer, name)["state"]);
    assert_eq!(states, ["up", "cordoned", "down", "cordoned"]);
}

#[test]
fn licences_that_are_taken_elsewhere_make_a_job_wait() {
    for figures in
        ["Used=18", "Used=0 Reserved=18", "Used=0 Remote=yes LastConsumed=18 LastDeficit=18"]
    {
        let others = format!("LicenseName=cad@db\n    Total=20 {figures}\n");
        Site { nodes: vec![node("a", 0, "")], others, ..Site::default() }.check(&[
            ("ada -L cad@db:2", "runs"),
            ("ada -L cad@db:3", "waits over_quota"),
            ("ada -L cad@db:21", "rejected over_quota"),
        ]);
    }
}

/// Slurm 22.05 gave these outcomes.
#[test]
fn a_resource_may_be_counted_in_gigabytes_and_need_not_be_used_up() {
    let gres = "Gres=gpumem:no_consume:48G,scratch:100G GresUsed=gpumem:0,scratch:64424509440";
    let jobs = vec![running(1, "ada", "a", "gpumem(CNT:0),scratch(CNT:64424509440)", "")];
    Site { nodes: vec![node("a", 2, gres)], jobs, ..Site::default() }.check(&[
        ("ben --gres=scratch:101G", "rejected no_capacity"),
        ("ben --gres=scratch:50G", "waits no_capacity"),
        ("ben --gres=scratch:40960M", "runs"),
        ("ben --gres=gpumem:60G", "rejected no_capacity"),
        ("ben --gres=gpumem:40G --apply", "started"),
        ("ben --gres=gpumem:40G", "runs"),
    ]);
}

#[test]
fn a_part_of_a_gpu_keeps_that_gpu_from_jobs_that_want_it_whole() {
    for kind in ["shard", "mps", "shard:a40", "mps:a40"] {
        let nodes = vec![node("a", 0, &format!("Gres=gpu:a40:2,{kind}:8 GresUsed=gpu:0"))];
        let parts = |count: &str| format!("ada --gres={kind}:{count}");
        Site { nodes, ..Site::default() }.check(&[
            (&parts("9"), "rejected no_capacity"),
            (&parts("5"), "waits no_capacity"),
            (&parts("3 --apply"), "started"),
            ("ben --gres=gpu:2", "waits no_capacity"),
            ("ben --gres=gpu:a40:1 --apply", "started"),
            (&parts("2"), "waits no_capacity"),
            (&parts("1"), "runs"),
        ]);
    }
    let nodes = vec![node("a", 0, "Gres=gpu:a40:1,gpu:t4:1,shard:a40:4 GresUsed=gpu:0")];
    Site { nodes, ..Site::default() }.check(&[
        ("ada --gres=shard:t4:1", "rejected no_capacity"),
        ("ada --gres=shard:4 --apply", "started"),
        ("ben --gres=gpu:a40:1", "waits no_capacity"),
        ("ben --gres=gpu:t4:1", "runs"),
    ]);
}

#[test]
fn the_gpus_that_slurm_names_as_divided_are_in_use() {
    let with_parts = |first, second| Site {
        nodes: vec![node("a", 4, "Gres=gpu:2,shard:8 GresUsed=gpu:0")],
        jobs: vec![
            running(1, "ada", "a", first, "TresPerNode=gres/shard:1"),
            running(2, "ada", "a", second, "TresPerNode=gres/shard:1"),
        ],
        ..Site::default()
    };
    for apart in [
        with_parts("shard:1(IDX:0)", "shard:1(IDX:1)"),
        with_parts("shard:1(1/4,0/4)", "shard:1(0/4,1/4)"),
    ] {
        apart.check(&[("ben --gres=gpu:1", "waits no_capacity")]);
    }
    with_parts("shard:1", "shard:1").check(&[("ben --gres=gpu:1", "runs node_choice")]);

    for in_use in ["GresUsed=gpu:0,mps:40(20/100,20/100)", "AllocTRES=gres/mps=120"] {
        let nodes = vec![node(
            "a",
            4,
            &format!("Gres=gpu:2,mps:200 CfgTRES=gres/gpu=2,gres/mps=200 {in_use}"),
        )];
        assert_eq!(
            row(&Site { nodes, ..Site::default() }.ask("show nodes")[0], "a")["gpus_used"],
            2
        );
    }
}

#[test]
fn work_that_needs_memory_is_unsure_on_a_node_whose_memory_slurm_does_not_count() {
    let submit = "submit x --cores 1 --memory 4G";
    assert!(caveats(&with_job_of_ada("", "").ask(submit)[0]).is_empty());
    for site in [
        with_job_of_ada("AllocMem=0", ""),
        with_job_of_ada("AllocMem=N/A", ""),
        Site { config: "SelectTypeParameters = CR_CORE", ..with_job_of_ada("", "") },
        Site { partition: "SelectTypeParameters=CR_CORE", ..with_job_of_ada("", "") },
    ] {
        assert!(
            site.import(&Sandbox::new()).err.contains("1 node: Slurm does not count its memory")
        );
        assert_eq!(caveats(&site.ask(submit)[0]), ["memory_in_use"]);
        site.check(&[("ben --mem=4G", "runs")]);
    }
    for (partition, outcome) in
        [("", "waits no_capacity"), ("SelectTypeParameters=CR_CORE", "runs")]
    {
        Site { partition, ..with_job_of_ada("", "") }.check(&[("ben --mem=8000", outcome)]);
    }
    let unset = Site { nodes: vec![node("a", 0, "RealMemory=1")], ..Site::default() };
    assert!(unset.import(&Sandbox::new()).err.contains("its memory is not known"));
}

#[test]
fn any_slurm_conf_is_told_from_scontrols_output() {
    let sandbox = Sandbox::new();
    for text in [
        "NodeName=n[1-4] RealMemory=2000\n",
        "nodename=n1 cpus=4\n",
        "PartitionName=debug Nodes=ALL AllocNodes=login Default=YES\n",
        "PartitionName=debug \\\n   AllowGroups=ALL AllocNodes=ALL\nNodeName=n1\nClusterName=c\n",
        "# CPUAlloc= is not for this file\n  SLURMCTLDHOST = head\n",
        "Include /etc/slurm/nodes.conf\n",
    ] {
        sandbox.write("etc/slurm.conf", text);
        for path in ["etc/slurm.conf", "etc"] {
            sandbox.allot(&["import", "slurm", path]).complains("looks like slurm.conf");
        }
    }
    sandbox.write("etc/nodes", node("a", 0, "")).write("etc/topology", "");
    sandbox.allot(&["import", "slurm", "etc"]).ok();
}

/// Four nodes, of which the first is full for an hour.
fn four_nodes(config: &'static str, topology: &str) -> Site {
    let full = "JobState=RUNNING NodeList=n1 NumCPUs=8 MinMemoryNode=800M";
    Site {
        config,
        nodes: (1..=4).map(|n| node(&format!("n{n}"), if n == 1 { 8 } else { 0 }, "")).collect(),
        jobs: vec![job(1, "ada", full)],
        others: topology.into(),
        ..Site::default()
    }
}

const TREE: &str = "TopologyPlugin = topology/tree";
const TWO_SWITCHES: &str = "SwitchName=left Level=0 LinkSpeed=1 Nodes=n[1-2]
SwitchName=right Level=0 LinkSpeed=1 Nodes=n[3-4]
";

#[test]
fn a_job_spans_only_switches_that_share_a_parent() {
    let site = four_nodes(TREE, TWO_SWITCHES);
    site.check(&[
        ("ada -N 2", "runs"),
        ("ada -N 3", "rejected topology"),
        ("ada -n 17", "rejected topology"),
        ("ada -N 3 --spread-job", "rejected topology option"),
        ("ada -w n2,n3", "rejected topology"),
        ("ada -N 2 -x n4", "waits topology"),
    ]);
    assert_eq!(caveats(&site.ask("submit x --cores 8 --count 2 --gang")[0]), ["topology"]);

    let joined = format!("{TWO_SWITCHES}SwitchName=top Level=1 Nodes=n[1-4] Switches=left,right\n");
    for site in [
        four_nodes(TREE, &joined),
        four_nodes("TopologyPlugin = topology/tree\nTopologyParam = TopoOptional", TWO_SWITCHES),
        Site { partition: "LLN=YES", ..site },
    ] {
        site.check(&[("ada -N 3", "runs")]);
    }
    four_nodes(TREE, "SwitchName=s Level=0 Nodes=n[1-3]\n")
        .check(&[("ada -w n4", "runs outside_topology")]);
}

#[test]
fn a_job_that_fits_in_a_block_stays_in_one() {
    let blocks = "BlockName=b1 BlockIndex=0 Nodes=n[1-2] BlockSize=2\nBlockName=b2 BlockIndex=1 Nodes=n[3-4] BlockSize=2\n";
    four_nodes("TopologyPlugin = topology/block", blocks).check(&[
        ("ada -N 2", "runs"),
        ("ada -N 2 -x n4", "waits topology"),
        ("ada -N 3", "runs topology"),
    ]);
}

#[test]
fn without_the_topology_only_nodes_that_no_job_has_spanned_are_in_doubt() {
    let mut site = four_nodes(TREE, "");
    site.check(&[
        ("ada", "runs"),
        ("ada -N 2", "runs topology"),
        ("ada -N 5", "waits partition_limit topology"),
    ]);
    site.nodes[1] = node("n2", 2, "");
    site.nodes[2] = node("n3", 2, "");
    site.jobs.push(running(2, "ada", "n[2-3]", "", "NumNodes=2 NumCPUs=4"));
    site.check(&[("ada -N 2", "runs"), ("ada -N 3", "runs topology")]);
}

const OWN_ASSOCIATION: &str = "Current Association Manager state
ClusterName=c Account=lab UserName=ben(2) DefAssoc=Yes
";

/// The site as ben sees it, with these rows from `sacctmgr show assoc`.
fn seen_by_ben(config: &'static str, associations: &str) -> Site {
    let qos = "Name|Priority|Flags|GrpTRES|MaxTRES|MaxWall|MaxTRESPU|MaxJobsPU\nnormal|0||||||\n";
    let others = format!("{OWN_ASSOCIATION}{qos}Cluster|Account|User|GrpTRES|QOS\n{associations}");
    Site { config, others, ..with_job_of_ada("", "") }
}

#[test]
fn limits_that_private_usage_hides_are_read_from_the_database_or_are_in_doubt() {
    const CONFIG: &str = "PrivateData = usage\nAccountingStorageEnforce = associations,limits";
    let tree = "c|root|||normal\nc| science||cpu=4|normal\nc|  lab|||normal\nc|   lab|ada||normal\nc|   lab|ben||normal\n";
    let site = seen_by_ben(CONFIG, tree);
    site.check(&[
        ("ben -c 2", "runs"),
        ("ben -c 3", "waits over_quota"),
        ("eve", "rejected forbidden"),
    ]);
    assert_eq!(caveats(&site.ask("show shares")[0]), ["hidden_usage"]);
    let why = &site.ask("why ben")[0];
    assert_eq!(caveats(why), ["hidden_usage"]);
    assert!(why["message"].as_str().unwrap().contains("so fair share is not known"));

    seen_by_ben(CONFIG, &tree.replace(' ', "")).check(&[("ben -c 3", "runs hidden_limits")]);
    seen_by_ben(CONFIG, "").check(&[
        ("ben -A lab", "runs hidden_limits hidden_limits"),
        ("ben -c 8", "waits no_capacity"),
        ("eve", "rejected forbidden hidden_accounts"),
    ]);
}

#[test]
fn hidden_jobs_and_reservations_put_only_a_start_in_doubt_unless_an_operator_looked() {
    let site = Site { config: "PrivateData = jobs,reservations", ..with_job_of_ada("", "") };
    site.check(&[
        ("ada", "runs hidden_jobs hidden_reservations"),
        ("ada -c 8", "waits no_capacity"),
        ("ada --mem=1T", "rejected no_capacity"),
    ]);
    let mut with_two_users = site.clone();
    with_two_users.jobs.push(job(2, "ben", "JobState=COMPLETED"));
    let of_root =
        "ReservationName=m StartTime=2027-01-01T00:00:00 Nodes=a Users=root State=INACTIVE\n";
    for complete in [
        with_two_users,
        Site { others: of_root.into(), ..site.clone() },
        Site { config: "PrivateData = jobs,nodes,reservations", ..site },
    ] {
        complete.check(&[("ada", "runs")]);
    }
}
