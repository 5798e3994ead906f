//! Parses the output of `scontrol show jobs -d`: each job's request, and its allocation on each
//! node.

use crate::engine::Name;
use crate::engine::model::limits;
use crate::engine::model::slurm::gres::is_gpu_part;
use crate::engine::model::slurm::request::{ExclusiveTo, FOR_EVER, Memory, SbatchRequest, is_gpu};
use crate::engine::model::time_zone::TimeZone;
use crate::language::sbatch::values as sbatch;
use crate::sources::input::{check_job_count, check_node_count};
use crate::sources::names::{to_name, to_prose};
use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::jobs::{Job, Phase, StatedAllocation};
use crate::sources::slurm::records::{self, Record};
use crate::sources::slurm::{gres, values};

const COMMAND: &str = "scontrol -d show jobs";
/// Its value has the tasks for each node, board, socket and core.
const TASKS_PER_PART: &str = "NtasksPerN:B:S:C";
/// Its value has the boards, sockets, cores and threads that a node must have.
const REQUIRED_PARTS: &str = "ReqB:S:C:T";

/// One number of a value such as `0:0:*:2`, unless it is 0 or `*`.
fn number_at(record: &Record<'_>, key: &str, index: usize) -> Option<u64> {
    values::number(record.get(key)?.split(':').nth(index)?).filter(|&number| number > 0)
}

/// The names and counts in a list of resources, without CPUs.
fn resources(record: &Record<'_>, key: &str) -> Vec<(Name, u64)> {
    let mut counts = values::resource_counts(record.get(key).unwrap_or(""));
    counts.retain(|(name, _)| &**name != "cpu");
    counts
}

/// An sbatch option for each part of the request that is not modelled. Only the option's name
/// matters, and its value is made up.
fn unmodelled_options(record: &Record<'_>) -> Vec<Name> {
    let has = |key| record.get(key).is_some();
    let lists = |key, signs: &[char]| record.get(key).is_some_and(|list| list.contains(signs));
    let has_other_tres_per_task =
        resources(record, "TresPerTask").iter().any(|(name, _)| !is_gpu(name));
    let binds_to_sockets = number_at(record, TASKS_PER_PART, 2).is_some()
        || number_at(record, REQUIRED_PARTS, 1).is_some()
        || number_at(record, REQUIRED_PARTS, 2).is_some();
    let options = [
        (has("TresPerSocket"), "--gpus-per-socket=1"),
        (has("HetJobId"), "--hetjob"),
        (record.is("Contiguous", "1"), "--contiguous"),
        (has_other_tres_per_task, "--tres-per-task=1"),
        (has("SegmentSize"), "--segment=1"),
        (lists("NumNodes", &[',', ':']), "--node-counts"),
        (lists("QOS", &[',']), "--qos-list"),
        (binds_to_sockets, "--extra-node-info=1"),
    ];
    options.into_iter().filter(|&(applies, _)| applies).map(|(_, option)| option.into()).collect()
}

/// Whom the job keeps off its nodes: `NODE` for everybody, `USER`, `MCS`, `TOPO`, or else nobody.
/// Slurm 26.05 has a key for this. Before that it was part of `OverSubscribe`, where `NO` stood for
/// `NODE`; in 26.05 an ordinary job has `OverSubscribe=NO`.
fn exclusivity<'a>(record: &Record<'a>) -> &'a str {
    // The real key follows at once, and so cannot be mistaken for a word of the job's command.
    let mut pairs = record.pairs.iter().skip_while(|(key, _)| *key != "OverSubscribe");
    match (pairs.next(), pairs.next()) {
        (_, Some(&("Exclusive", value))) => value,
        (Some(&(_, "NO")), _) => "NODE",
        (Some(&(_, value)), _) => value,
        (None, _) => record.get("Exclusive").unwrap_or("NO"),
    }
}

fn requested_memory(record: &Record<'_>) -> Result<Option<Memory>, OutputError> {
    let per_cpu = record.size("MinMemoryCPU")?;
    let per_node = record.size("MinMemoryNode")?;
    // Slurm shows `DefMemPerGPU`, as in `gpu:5000`, also for a job whose `--mem` overrides it.
    let is_overridden = |text: &str| text.starts_with("gpu") && per_node > Some(0);
    let per_gpu = record
        .get("MemPerTres")
        .filter(|text| !is_overridden(text))
        .and_then(|text| values::size(text.rsplit([':', '=']).next()?).ok());
    Ok(per_gpu
        .map(Memory::PerGpu)
        .or(per_cpu.map(Memory::PerCpu))
        .or(per_node.map(Memory::PerNode)))
}

/// Works out the sbatch options that the job was submitted with.
fn request(record: &Record<'_>, phase: Phase) -> Result<SbatchRequest, OutputError> {
    let is_pending = phase == Phase::Pending;
    let tasks = record.positive("NumTasks");
    let cpus_per_task = record.number("CPUs/Task").filter(|&cpus| cpus > 1);
    // A pending job that asked only for tasks shows Slurm's guess as its number of nodes. A number
    // that it asked for is shown as a range.
    let is_guess = |nodes: &str| is_pending && tasks.is_some() && !nodes.contains('-');
    let nodes = record.get("NumNodes").filter(|nodes| !is_guess(nodes));
    let gpus = |key| resources(record, key).into_iter().find(|(name, _)| is_gpu(name));
    // A job may ask for one licence or another. Once it runs, Slurm says which it got.
    let has_licences = !is_pending && record.get("LicensesAlloc").is_some();
    let licences_key = if has_licences { "LicensesAlloc" } else { "Licenses" };
    // Parts of a GPU that are asked for the whole job are taken to be on one node.
    let mut gres = resources(record, "TresPerNode");
    gres.extend(resources(record, "TresPerJob").into_iter().filter(|(name, _)| is_gpu_part(name)));
    Ok(SbatchRequest {
        qos: record.list("QOS").next().map(to_name),
        reservation: record.get("Reservation").map(to_name),
        nodes: nodes.and_then(|text| sbatch::range(text).ok()),
        tasks,
        tasks_per_node: number_at(record, TASKS_PER_PART, 0),
        cpus_per_task,
        cpus_per_gpu: gpus("CpusPerTres").map(|(_, cpus)| cpus),
        tasks_per_core: number_at(record, TASKS_PER_PART, 3),
        min_cpus_on_each_node: record
            .number("MinCPUsNode")
            .filter(|&cpus| cpus > cpus_per_task.unwrap_or(1)),
        threads_per_core: number_at(record, REQUIRED_PARTS, 3),
        exclusive: ["NODE", "TOPO"].contains(&exclusivity(record)),
        exclusive_to: ExclusiveTo::from_slurm(exclusivity(record)),
        memory: requested_memory(record)?,
        disk: record.size("MinTmpDiskNode")?.filter(|&bytes| bytes > 0),
        gres,
        gpus_per_job: gpus("TresPerJob"),
        gpus_per_task: gpus("TresPerTask"),
        licences: resources(record, licences_key),
        constraint: record.get("Features").map(to_prose),
        required: record.hosts("ReqNodeList")?,
        excluded: record.hosts("ExcNodeList")?,
        time: record.get("TimeLimit").and_then(|text| sbatch::time(text).ok()),
        dependency: if is_pending { record.get("Dependency").map(to_prose) } else { None },
        unmodelled: unmodelled_options(record),
        ..SbatchRequest::default()
    })
}

/// Reads the lines such as `Nodes=cn[01-02] CPU_IDs=0-31 Mem=40960 GRES=gpu:2(IDX:0-1)`.
fn node_allocations(record: &Record<'_>) -> Result<Vec<(Name, StatedAllocation)>, OutputError> {
    let mut node_allocations = Vec::new();
    for pairs in record.pairs.windows(4) {
        let [("Nodes", nodes), ("CPU_IDs", ids), ("Mem", memory), (next_key, next_value)] = pairs
        else {
            continue;
        };
        let gres = if *next_key == "GRES" { *next_value } else { "" };
        let allocation = StatedAllocation {
            threads: values::id_count(ids)?,
            memory: values::size(memory)?,
            gres: gres::counts(gres),
            divided_gpus: gres::divided_gpus(gres),
        };
        node_allocations
            .extend(values::hosts(nodes)?.into_iter().map(|node| (node, allocation.clone())));
        check_node_count(node_allocations.len())?;
    }
    Ok(node_allocations)
}

fn id(record: &Record<'_>) -> Result<String, OutputError> {
    Ok(match (record.get("ArrayJobId"), record.get("ArrayTaskId")) {
        (Some(array), Some(element)) if element.parse::<u64>().is_ok() => {
            format!("{array}_{element}")
        }
        (Some(array), Some(elements)) => format!("{array}_[{elements}]"),
        _ => record.required("JobId", COMMAND)?.to_owned(),
    })
}

/// The lower end of a number that may be a range or a list, such as `2-4` or `2,4,8`.
fn minimum(record: &Record<'_>, key: &'static str) -> Result<u64, OutputError> {
    let text = record.required(key, COMMAND)?;
    Ok(values::count(text.split(['-', ',']).next().unwrap_or(text))?)
}

/// The job's GPUs are known from its trackable resources only where Slurm tracks GPUs. Elsewhere
/// they are taken from its request.
fn gpus_per_node(record: &Record<'_>, request: &SbatchRequest, node_count: u64) -> u64 {
    let tres = record.get("AllocTRES").or(record.get("TRES")).or(record.get("ReqTRES"));
    if let Some(total) = tres.and_then(values::gpus) {
        return total.div_ceil(node_count);
    }
    let requested = request.gres.iter().chain(&request.gpus_per_job);
    let gpus = requested.filter(|(name, _)| is_gpu(name)).map(|&(_, count)| count);
    gpus.sum::<u64>().min(limits::COUNT)
}

fn job(record: &Record<'_>, zone: &TimeZone) -> Result<Job, OutputError> {
    let phase = Phase::of(record.required("JobState", COMMAND)?);
    let id = id(record)?;
    let request = request(record, phase)?;
    let node_count = minimum(record, "NumNodes")?.clamp(1, limits::NODES);
    let run_time = record.get("RunTime").and_then(values::duration);
    let time_limit = request.time.filter(|&limit| limit < FOR_EVER);
    let mut job = Job {
        id,
        name: record.get("JobName").map(str::to_owned),
        account: record.get("Account").map(str::to_owned),
        user: record.get("UserId").map(|user| values::without_id(user).into()),
        partitions: record.list("Partition").map(str::to_owned).collect(),
        phase,
        priority: record
            .get("Priority")
            .and_then(|text| text.parse::<u32>().ok())
            .map_or(0, i64::from),
        reason: record.get("Reason").map(|reason| reason.replace('_', " ")),
        total_cpus: minimum(record, "NumCPUs")?,
        node_count,
        gpus_per_node: gpus_per_node(record, &request, node_count),
        request,
        ignores_switches: record.is("Contiguous", "1") || record.is("SpreadJob", "Yes"),
        time_left: time_limit.map(|limit| limit.saturating_sub(run_time.unwrap_or(0)).max(1)),
        listed_at: record.time("SubmitTime", zone),
        nodes: Vec::new(),
        node_allocations: Vec::new(),
        end_time: None,
        run_time: run_time.unwrap_or(0),
        requeues: !record.is("Requeue", "0") && !record.is("BatchFlag", "0"),
        suspended_on: Vec::new(),
        planned_nodes: Vec::new(),
        expected_start: None,
        submit_time: None,
        begin_time: None,
    };
    match phase {
        Phase::Running => {
            job.nodes = record.hosts("NodeList")?;
            job.node_allocations = node_allocations(record)?;
            if time_limit.is_some() {
                job.end_time = record.time("EndTime", zone);
            }
            if let (Some(start), Some(run_time)) = (record.time("StartTime", zone), run_time) {
                job.listed_at = Some(start + run_time);
            }
        }
        Phase::Pending => {
            job.planned_nodes = record.hosts("SchedNodeList")?;
            job.expected_start = record.time("StartTime", zone);
            job.submit_time = record.time("SubmitTime", zone);
            if record.is("Reason", "BeginTime") {
                job.begin_time = record.time("EligibleTime", zone);
            }
        }
        Phase::Other if record.is("JobState", "SUSPENDED") => {
            job.suspended_on = record.hosts("NodeList")?;
        }
        Phase::Other | Phase::Finished => {}
    }
    Ok(job)
}

pub fn parse(text: &str, zone: &TimeZone) -> Result<Vec<Job>, OutputError> {
    let records = records::parse(text, "JobId");
    check_job_count(records.len())?;
    records::check_not_cut(&records, &["OverSubscribe", "Power"], COMMAND)?;
    records
        .iter()
        .map(|record| job(record, zone).map_err(|error| error.in_record("job", record.line)))
        .collect()
}
