//! Tests of whole readings, on made-up trees of `/proc` and `/sys`.

use std::fs::{remove_dir_all, remove_file};

use crate::engine::model::spec::Keyword;
use crate::engine::model::units::{GIB, MIB};
use crate::engine::{CancelToken, Cluster};
use crate::plan::findings::{FindingKind, findings};
use crate::plan::fixes::fixes;
use crate::plan::fixes::for_finding::fixes_for_finding;
use crate::properties::{command, play};
use crate::sources::host::fake::FakeMachine;
use crate::sources::host::fit::HostFit;
use crate::sources::host::{Host, View};
use crate::usage::Meter;

fn both_versions() -> [FakeMachine; 2] {
    [true, false].map(FakeMachine::new)
}

/// Each service's name, MiB of memory, and thousandths of a core.
fn listed(host: &Host) -> Vec<String> {
    let mut lines = Vec::new();
    for service in &host.services {
        let memory = service.memory.map_or("?".into(), |memory| (memory.in_use / MIB).to_string());
        lines.push(format!("{} {memory} {}", service.name, service.cpu));
    }
    lines
}

fn model(host: &Host) -> Cluster {
    host.snapshot(View::Actual).cluster(&CancelToken::default()).unwrap()
}

fn free(cluster: &Cluster) -> (u64, u64) {
    let free = cluster.nodes.named("box").unwrap().free().all;
    (free.memory as u64, free.threads as u64)
}

/// The cgroup of a process, and the kind and name of its service. `NAMED` stands for an id that a
/// file has a name for, and `BARE` for another.
const LAYOUTS: &str = r"
    init.scope | service init
    system.slice/nginx.service | service nginx
    system.slice/_cpu.service | service cpu
    system.slice/systemd-udevd.service/udev | service systemd-udevd
    system.slice/system-getty.slice/getty@tty1.service | service getty@tty1
    system.slice/system-app\x2dx.slice/app\x2dx@caf\xc3\xa9.service | service app-x@café
    system.slice/odd\x1b\xzz\x.service | service odd�\xzz\x
    system.slice/home.mount | service home.mount
    user.slice/user-1000.slice/session-3.scope | session ada/session-3
    user.slice/user-1000.slice/user@1000.service/session.slice/pipewire.service | service ada/pipewire
    user.slice/user-1001.slice/user@1001.service | service user-1001/user@1001
    user.slice/user-1000.slice/user@1000.service/user.slice/libpod-BARE.scope/container | container podman/bbbbbbbbbbbb
    system.slice/docker-NAMED.scope | container docker/web
    docker/BARE/system.slice/inner.service | container docker/bbbbbbbbbbbb
    machine.slice/libpod-NAMED.scope/container | container podman/db
    machine.slice/libpod-conmon-NAMED.scope | service podman/db/conmon
    default/BARE | container container/bbbbbbbbbbbb
    kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12ab_34cd.slice/cri-containerd-BARE.scope | pod pod/shop/web-0
    kubepods/besteffort/pod56ef-7890/BARE | pod pod/56ef-7890
    lxc.payload.mail/system.slice/postfix.service | container lxc/mail
    lxc.monitor.mail | service lxc/mail/monitor
    lxc/101/ns/init.scope | container lxc/101
    machine.slice/machine-qemu\x2d12\x2dwin\x2d11.scope/libvirt/emulator | vm vm/win-11
    machine/qemu-3-old.libvirt-qemu/emulator | vm vm/old
    machine.slice/machine-debian.scope/payload | container machine/debian
    machine.slice/systemd-nspawn@build.service/payload | container machine/build
    qemu.slice/100.scope | vm vm/100
    system.slice/slurmstepd.scope/job_42/step_0/user/task_0 | job slurm/42
    system.slice/slurmstepd.scope/system | service slurmstepd
    slurm/uid_1000/job_43/step_batch | job slurm/43
    batch/nightly | cgroup batch/nightly";

#[test]
fn each_layout_gives_one_service_with_a_readable_name() {
    let named = "a".repeat(64);
    for mut machine in both_versions() {
        machine.write("etc/passwd", "root:x:0:0::/root:/bin/sh\nada:x:1000:1000::/home/ada:\n");
        machine.write(
            &format!("var/lib/docker/containers/{named}/config.v2.json"),
            r#"{"Config": {}, "Name": "/web"}"#,
        );
        machine.write(
            "var/lib/containers/storage/overlay-containers/containers.json",
            &format!(r#"[{{"id": "{named}", "names": ["db"]}}, {{"id": "c"}}]"#),
        );
        machine.write("var/log/pods/shop_web-0_12ab-34cd/app/0.log", "");
        let mut expected = Vec::new();
        for (cgroup, service) in LAYOUTS.lines().filter_map(|line| line.trim().split_once(" | ")) {
            let cgroup = cgroup.replace("NAMED", &named).replace("BARE", &"b".repeat(64));
            machine.start(&cgroup, 5 * MIB, 20);
            expected.push(service);
        }
        let host = machine.measure();
        let mut found = Vec::new();
        for service in &host.services {
            assert_eq!((service.memory_in_use(), service.cpu), (5 * MIB, 20), "{}", service.name);
            found.push(format!("{} {}", service.kind.word(), service.name));
        }
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected);
        host.snapshot(View::Actual).assert_survives_storing();
    }
}

#[test]
fn services_that_want_one_name_keep_theirs_when_others_come() {
    let names = |cgroups: &[&str]| {
        let mut machine = FakeMachine::new(true);
        for cgroup in cgroups {
            machine.start(cgroup, MIB, 0);
        }
        let services = machine.measure().services;
        let name = |path| services.iter().find(|one| &*one.cgroup == path).unwrap().name.clone();
        [name("/b.slice/db.service"), name("/db")]
    };
    let before = names(&["b.slice/db.service", "db"]);
    assert_ne!(before[0], before[1]);
    assert_eq!(before, names(&["a.slice/db.scope", "b.slice/db.service", "db"]));
}

#[test]
fn a_service_has_the_lowest_of_its_own_limits_and_its_parents() {
    for mut machine in both_versions() {
        machine.start("web.slice/a.service", MIB, 0);
        machine.start("z.service", MIB, 0);
        machine.limit_memory("web.slice", GIB);
        machine.limit_memory("web.slice/a.service", 2 * GIB);
        machine.limit_cpu("web.slice/a.service", 1500);
        let host = machine.measure();
        let limits: Vec<_> =
            host.services.iter().map(|one| (one.memory_limit, one.cpu_limit)).collect();
        assert_eq!(limits, [(Some(GIB), Some(1500)), (None, None)]);
        let note = model(&host).domains.named("a").unwrap().spec.note.clone();
        assert_eq!(note.as_deref(), Some("limited to 1GiB and 1.5 CPU"));
    }
}

#[test]
fn a_parent_with_processes_of_its_own_is_not_counted_with_its_children() {
    let expected = [&["batch 30 300"][..], &["batch 10 100", "batch/job 20 200"]];
    for (mut machine, expected) in both_versions().into_iter().zip(expected) {
        machine.start("batch", 10 * MIB, 100);
        machine.start("batch/job", 20 * MIB, 200);
        assert_eq!(listed(&machine.measure()), expected);
    }
}

#[test]
fn a_v2_cgroup_that_does_not_divide_its_memory_is_one_service() {
    let mut machine = FakeMachine::new(true);
    machine.start("batch/a", 10 * MIB, 0);
    machine.start("batch/b", 20 * MIB, 0);
    machine.write("cg/batch/cgroup.controllers", "cpu memory pids\n");
    machine.write("cg/batch/cgroup.subtree_control", "pids\n");
    assert_eq!(listed(&machine.measure()), ["batch 30 0"]);
}

#[test]
fn in_v1_a_service_need_not_be_in_every_hierarchy() {
    let mut machine = FakeMachine::new(false);
    machine.start("system.slice/cron.service", 10 * MIB, 100);
    machine.start("slurm/uid_1/job_7", 20 * MIB, 700);
    machine.tick();
    // cron's memory is not counted, and the job's process is slurmd's to the other controllers.
    for folder in ["memory/system.slice", "cpu/slurm", "systemd/slurm"] {
        remove_dir_all(machine.path(&format!("cg/{folder}"))).unwrap();
    }
    machine.write("cg/systemd/system.slice/slurmd.service/cgroup.procs", "1\n9\n");
    assert_eq!(listed(&machine.read()), ["cron ? 100", "slurm/7 20 700", "slurmd ? 0"]);
}

#[test]
fn empty_vanishing_and_unreadable_cgroups_promise_nothing() {
    let mut machine = FakeMachine::new(true);
    for name in ["empty", "gone", "unreadable", "well"] {
        machine.start(&format!("{name}.service"), GIB, 100);
    }
    machine.measure();
    machine.tick();
    machine.write("cg/empty.service/cgroup.events", "populated 0\n");
    remove_file(machine.path("cg/gone.service/cgroup.events")).unwrap();
    remove_file(machine.path("cg/unreadable.service/memory.stat")).unwrap();
    machine.write("cg/unreadable.service/cpu.stat", "usage_usec many\n");
    let host = machine.read();
    assert_eq!(listed(&host), ["unreadable ? 0", "well 1024 100"]);
    let before = model(&host);
    assert_eq!(free(&play(before.clone(), &["idle unreadable".into()])), free(&before));
}

#[test]
fn a_machine_without_cgroups_has_all_its_use_reserved() {
    let mut machine = FakeMachine::new(true);
    remove_dir_all(machine.path("proc")).unwrap();
    let cluster = model(&machine.measure());
    assert_eq!((cluster.domains.len(), free(&cluster)), (0, (16 * GIB, 4000)));
}

#[test]
fn under_a_limit_only_the_services_that_share_it_count() {
    for mut machine in both_versions() {
        machine.start("system.slice/db.service", 10 * GIB, 3000);
        machine.start("work.slice/shell.scope", GIB, 100);
        machine.start("work.slice/build.service", 2 * GIB, 500);
        machine.run_allot_in("work.slice/shell.scope");
        machine.limit_memory("work.slice", 4 * GIB);
        machine.limit_cpu("work.slice", 2000);
        let host = machine.measure();
        assert_eq!(listed(&host), ["build 2048 500", "shell 1024 100"]);
        assert_eq!(free(&model(&host)), (GIB, 1400));

        // The quota is no use while other work keeps the CPUs busy.
        machine.cpus = [950; 8];
        assert_eq!(free(&model(&machine.measure())), (GIB, 400));
    }
}

#[test]
fn a_limit_above_the_machines_size_hides_no_service() {
    let mut machine = FakeMachine::new(true);
    machine.start("db.service", GIB, 0);
    machine.start("shell.scope", GIB, 0);
    machine.run_allot_in("shell.scope");
    machine.limit_memory("shell.scope", 64 * GIB);
    assert_eq!(machine.measure().services.len(), 2);
}

#[test]
fn a_container_sees_its_own_limit_and_its_own_services() {
    let mut machine = FakeMachine::new(true);
    machine.start("system.slice/app.service", GIB, 0);
    machine.limit_memory("", 4 * GIB);
    machine.write("cg/memory.stat", &format!("anon {GIB}\nfile {}\n", 3 * GIB));
    let host = machine.measure();
    assert_eq!(listed(&host), ["app 1024 0"]);
    assert_eq!(free(&model(&host)).0, 3 * GIB);
}

#[test]
fn stopping_a_service_frees_neither_its_shared_memory_nor_cpus_out_of_reach() {
    let mut machine = FakeMachine::new(true);
    machine.start("db.service", 0, 1500);
    machine.measure();
    machine.tick();
    machine.write("cg/db.service/memory.stat", &format!("anon {GIB}\nshmem {}\n", 4 * GIB));
    let host = machine.read();
    assert_eq!(listed(&host), ["db 5120 1500"]);
    assert_eq!(free(&play(model(&host), &["idle db".into()])), (17 * GIB, 5500));
    assert_eq!(Host { affinity: 7, ..host }.freed_by_services()[0].threads, 500);
}

#[test]
fn swap_on_zram_is_no_room() {
    let mut machine = FakeMachine::new(true);
    machine.meminfo.swap = 10 * GIB;
    machine.meminfo.swap_in_use = 4 * GIB;
    machine.write(
        "proc/swaps",
        "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n\
         /dev/zram0                              partition\t8388608\t\t3145728\t\t100\n\
         /var/zram-spill                         file\t\t2097152\t\t1048576\t\t-2\n",
    );
    let host = machine.measure();
    assert_eq!((host.swap, host.zram), (2 * GIB, 8 * GIB));
    assert_eq!(free(&model(&host)).0, 17 * GIB);
}

#[test]
fn zfs_gives_back_its_cache_down_to_the_minimum_but_not_to_a_container() {
    let mut machine = FakeMachine::new(true);
    let arcstats = format!(
        "9 1 0x01 147 39984 1 2\nname    type data\nc       4    1\nc_min   4    {GIB}\n\
         size    4    {}\ndata_size 4  5\n",
        11 * GIB
    );
    machine.write("proc/spl/kstat/zfs/arcstats", &arcstats);
    assert_eq!(free(&model(&machine.measure())).0, 26 * GIB);

    let lxcfs = "1 1 0:1 /proc/meminfo /proc/meminfo rw - fuse.lxcfs lxcfs rw\n";
    machine.write("proc/self/mountinfo", lxcfs);
    assert_eq!(free(&model(&machine.measure())).0, 16 * GIB);
}

#[test]
fn many_cgroups_are_read_less_often() {
    let mut machine = FakeMachine::new(true);
    for number in 0..450 {
        machine.start(&format!("{number}.service"), MIB, 1);
    }
    assert!(machine.measure().services.iter().all(|service| service.cpu == 1));
    remove_dir_all(machine.path("cg/7.service")).unwrap();
    let counts = [(); 3].map(|()| machine.read().services.len());
    assert_eq!(counts, [450, 450, 449]);
}

fn nearly_full_server() -> Host {
    let mut machine = FakeMachine::new(true);
    machine.meminfo.available = GIB;
    machine.start("init.scope", GIB, 0);
    machine.start("system.slice/ssh.service", 2 * GIB, 10);
    machine.start("system.slice/db.service", 24 * GIB, 3000);
    machine.measure()
}

#[test]
fn no_fix_touches_a_service_and_no_other_node_takes_one() {
    let cancel = CancelToken::default();
    let cluster = model(&nearly_full_server());
    let request = command("create new --memory 2G");
    let refusal = cluster.apply(&request, &cancel).unwrap_err();
    let mut all = fixes(&cluster, &request, &refusal, &cancel);
    assert!(!all.is_empty());
    let found = findings(&cluster, &Meter::default(), &cancel).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|one| one.kind())), [FindingKind::NearlyFull]);

    let with_spare = play(cluster.clone(), &["node add spare --cores 8 --memory 64G".into()]);
    for cluster in [&cluster, &with_spare] {
        for finding in findings(cluster, &Meter::default(), &cancel).unwrap() {
            all.extend(
                fixes_for_finding(cluster, &Meter::default(), &finding, &cancel)
                    .into_iter()
                    .map(|one| one.fix),
            );
        }
    }
    for fix in all {
        for service in cluster.domains.values() {
            let after = fix.outcome.cluster.domains.named(&service.name).unwrap();
            assert_eq!((&after.spec, &after.hosts), (&service.spec, &service.hosts));
        }
    }
    assert_eq!(play(with_spare, &["node fail box".into()]).incomplete_domains.len(), 3);
}

#[test]
fn the_hosts_own_model_is_not_counted_twice_or_listed_as_work() {
    let cancel = CancelToken::default();
    let host = nearly_full_server();
    let cluster = play(model(&host), &["create mine --memory 256M --threads 1".into()]);
    let host_fit = HostFit::of(&cluster, true, &host, &cancel).unwrap();
    let own = host_fit.counts.iter().filter(|count| count.is_own_work());
    let own: Vec<_> = own.map(|count| (&*count.name, count.fit.count)).collect();
    assert_eq!(own, [("default", Some(3)), ("mine", Some(3))]);
    assert_eq!(free(&cluster.apply(&host_fit.command, &cancel).unwrap().cluster), free(&cluster));
}
