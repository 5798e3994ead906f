//! A made-up machine for tests: a tree of the files that the kernel has under `/proc` and `/sys`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::engine::model::units::{Bytes, CORE, GIB, Milli};
use crate::sources::host::Host;
use crate::sources::host::cpu::QuotaMeter;
use crate::sources::host::hierarchy::Hierarchies;
use crate::sources::host::memory::Meminfo;
use crate::sources::host::services::ServiceMeter;

const V2_MOUNTS: &str = "30 25 0:26 / /cg rw - cgroup2 cgroup2 rw\n";
const HYBRID_MOUNTS: &str = "\
    1 1 0:1 / /cg/unified rw - cgroup2 cgroup2 rw\n\
    2 1 0:2 / /cg/memory rw - cgroup cgroup rw,memory\n\
    3 1 0:3 / /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n\
    4 1 0:4 / /cg/systemd rw - cgroup cgroup rw,xattr,name=systemd\n";

/// A machine of 8 CPUs and 32 GiB.
pub struct FakeMachine {
    root: tempfile::TempDir,
    is_v2: bool,
    /// Each cgroup that has a process, with the process's memory and CPU. Its index is its id.
    processes: Vec<(String, Bytes, Milli)>,
    pub meminfo: Meminfo,
    /// The use of each CPU.
    pub cpus: [Milli; 8],
    started: Instant,
    seconds: u64,
    quota: QuotaMeter,
    services: ServiceMeter,
}

impl FakeMachine {
    /// A machine with cgroups v2, or else with v1 beside an unused v2.
    pub fn new(is_v2: bool) -> Self {
        let machine = Self {
            root: tempfile::tempdir().unwrap(),
            is_v2,
            processes: Vec::new(),
            meminfo: Meminfo { total: 32 * GIB, available: 16 * GIB, ..Meminfo::default() },
            cpus: [CORE / 2; 8],
            started: Instant::now(),
            seconds: 0,
            quota: QuotaMeter::default(),
            services: ServiceMeter::default(),
        };
        machine.write("proc/self/mountinfo", if is_v2 { V2_MOUNTS } else { HYBRID_MOUNTS });
        machine.run_allot_in("");
        machine
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn write_in(&self, controller: &str, cgroup: &str, file: &str, text: &str) {
        let hierarchy = if self.is_v2 { "" } else { controller };
        self.write(&format!("cg/{hierarchy}/{cgroup}/{file}"), text);
    }

    pub fn run_allot_in(&self, cgroup: &str) {
        let v1 = format!("3:memory:/{cgroup}\n2:cpu,cpuacct:/{cgroup}\n1:name=systemd:/{cgroup}\n");
        let v1 = if self.is_v2 { "" } else { &v1 };
        self.write("proc/self/cgroup", &format!("{v1}0::/{cgroup}\n"));
    }

    pub fn limit_memory(&self, cgroup: &str, bytes: Bytes) {
        let file = if self.is_v2 { "memory.max" } else { "memory.limit_in_bytes" };
        self.write_in("memory", cgroup, file, &format!("{bytes}\n"));
    }

    pub fn limit_cpu(&self, cgroup: &str, cores: Milli) {
        if self.is_v2 {
            self.write_in("cpu", cgroup, "cpu.max", &format!("{} 100000\n", cores * 100));
        } else {
            self.write_in("cpu", cgroup, "cpu.cfs_quota_us", &format!("{}\n", cores * 100));
            self.write_in("cpu", cgroup, "cpu.cfs_period_us", "100000\n");
        }
    }

    /// Starts a process in a cgroup. It has as much page cache as it has memory.
    pub fn start(&mut self, cgroup: &str, memory: Bytes, cpu: Milli) {
        self.processes.push((cgroup.into(), memory, cpu));
    }

    /// Writes the files of one cgroup, whose figures cover those below it, as the kernel's do.
    fn write_cgroup(&self, cgroup: &str) {
        let below = format!("{cgroup}/");
        let mut ids = String::new();
        let (mut own, mut total, mut cpu) = (0, 0, 0);
        for (id, (path, memory, cores)) in self.processes.iter().enumerate() {
            if path == cgroup {
                ids += &format!("{id}\n");
                own += memory;
            }
            if path == cgroup || path.starts_with(&below) {
                total += memory;
                cpu += cores;
            }
        }
        let microseconds = cpu * 1000 * self.seconds;
        let write = |controller, file, text: String| self.write_in(controller, cgroup, file, &text);
        if self.is_v2 {
            write("", "cgroup.procs", ids);
            write("", "cgroup.events", "populated 1\nfrozen 0\n".into());
            write("", "memory.stat", format!("anon {total}\nfile {total}\nshmem 0\n"));
            write("", "cpu.stat", format!("usage_usec {microseconds}\nuser_usec 0\n"));
        } else {
            for controller in ["memory", "cpu", "systemd", "unified"] {
                write(controller, "cgroup.procs", ids.clone());
            }
            let stat = format!("cache {own}\nrss {own}\ntotal_cache {total}\ntotal_rss {total}\n");
            write("memory", "memory.stat", stat);
            write("cpu", "cpuacct.usage", format!("{}\n", microseconds * 1000));
        }
    }

    /// Lets a second pass, and brings the files of the cgroups up to date.
    pub fn tick(&mut self) {
        self.seconds += 1;
        let mut cgroups = std::collections::BTreeSet::new();
        for (path, ..) in &self.processes {
            cgroups.insert(path.as_str());
            cgroups.extend(path.match_indices('/').map(|(end, _)| &path[..end]));
        }
        for cgroup in cgroups {
            self.write_cgroup(cgroup);
        }
    }

    /// Takes a reading of the files as they are.
    pub fn read(&mut self) -> Host {
        let root = self.root.path();
        let hierarchies = Hierarchies::read(root);
        let mut host = Host { name: "box".into(), cpus: 8, affinity: 8, ..Host::default() };
        host.read_memory(root, &hierarchies, self.meminfo);
        let now = self.started + Duration::from_secs(self.seconds);
        let process_cpu = |id: u32| self.processes.get(id as usize).map_or(0, |&(_, _, cpu)| cpu);
        host.cpu_in_use = self.quota.cpu_in_use(&hierarchies, &host, &self.cpus, now, &process_cpu);
        host.services = self.services.read(root, &hierarchies, &host, now, &process_cpu);
        host
    }

    /// The second of two readings that are a second apart.
    pub fn measure(&mut self) -> Host {
        self.tick();
        self.read();
        self.tick();
        self.read()
    }
}
