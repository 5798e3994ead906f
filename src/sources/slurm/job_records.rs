//! `scontrol -d show jobs`: what each job asked for, and what it has of each node.

use crate::engine::slurm::{FOR_EVER, Holding, Memory, Request, is_gpu};
use crate::engine::{Name, limits};
use crate::language::sbatch::values;
use crate::language::text::printable;
use crate::sources::label;
use crate::sources::slurm::associations::bare;
use crate::sources::slurm::jobs::{Detail, Job, Phase, check_count};
use crate::sources::slurm::nodes::named;
use crate::sources::slurm::text;
use crate::sources::slurm::text::Record;

const COMMAND: &str = "scontrol -d show jobs";

fn request(record: &Record<'_>, phase: Phase) -> Result<Request, String> {
    let (get, number) =
        (|key| record.get(key), |key| text::limit(record.get(key)).filter(|&number| number > 0));
    let part =
        |key, at: usize| text::limit(get(key)?.split(':').nth(at)).filter(|&number| number > 0);
    let (hosts, size) = (
        |key| get(key).map_or(Ok(Vec::new()), text::hosts),
        |key| get(key).map(text::size).transpose(),
    );
    let gres = |key| {
        text::resources(get(key).unwrap_or("")).into_iter().filter(|(name, _)| &**name != "cpu")
    };
    let prose = |key| get(key).map(|text| Name::from(printable(text).as_ref()));
    let (tasks, cpus_per_task) = (number("NumTasks"), number("CPUs/Task").filter(|&cpus| cpus > 1));
    // A pending job's lone figure is only Slurm's guess.
    let nodes = get("NumNodes")
        .filter(|text| text.contains('-') || tasks.is_none() || phase != Phase::Pending);
    let per_gpu =
        get("MemPerTres").and_then(|text| text::size(text.rsplit([':', '=']).next()?).ok());
    let others = [
        (get("TresPerSocket").is_some(), "--gpus-per-socket=1"),
        (get("CpusPerTres").is_some(), "--cpus-per-gpu=1"),
        (get("HetJobId").is_some(), "--hetjob"),
        (record.is("Contiguous", "1"), "--contiguous"),
        (
            record.is("OverSubscribe", "USER") || record.is("OverSubscribe", "MCS"),
            "--exclusive=user",
        ),
        (
            part("NtasksPerN:B:S:C", 2)
                .or(part("ReqB:S:C:T", 1))
                .or(part("ReqB:S:C:T", 2))
                .is_some(),
            "--extra-node-info=1",
        ),
    ];
    Ok(Request {
        qos: get("QOS").map(label),
        reservation: get("Reservation").map(label),
        nodes: nodes.and_then(|text| values::range(text).ok()),
        tasks,
        tasks_per_node: part("NtasksPerN:B:S:C", 0),
        cpus_per_task,
        least_cpus: number("MinCPUsNode").filter(|&cpus| cpus > cpus_per_task.unwrap_or(1)),
        threads_per_core: part("ReqB:S:C:T", 3),
        exclusive: record.is("OverSubscribe", "NO"),
        memory: per_gpu
            .map(Memory::PerGpu)
            .or(size("MinMemoryCPU")?.map(Memory::PerCpu))
            .or(size("MinMemoryNode")?.map(Memory::PerNode)),
        disk: size("MinTmpDiskNode")?.filter(|&bytes| bytes > 0),
        gres: gres("TresPerNode").collect(),
        gpus_per_job: gres("TresPerJob").find(|(name, _)| is_gpu(name)),
        gpus_per_task: gres("TresPerTask").find(|(name, _)| is_gpu(name)),
        licences: gres("Licenses").collect(),
        constraint: prose("Features"),
        required: hosts("ReqNodeList")?,
        excluded: hosts("ExcNodeList")?,
        time: get("TimeLimit").and_then(|text| values::time(text).ok()),
        dependency: prose("Dependency").filter(|_| phase == Phase::Pending),
        unmodelled: others
            .into_iter()
            .filter(|other| other.0)
            .map(|other| other.1.into())
            .collect(),
        ..Request::default()
    })
}

/// From each `Nodes=cn[01-02] CPU_IDs=0-31 Mem=40960 GRES=gpu:2(IDX:0-1)`.
fn holdings(record: &Record<'_>) -> Result<Vec<(Name, Holding)>, String> {
    let mut all = Vec::new();
    for pairs in record.pairs.windows(4) {
        let [("Nodes", nodes), ("CPU_IDs", ids), ("Mem", memory), (key, gres)] = pairs else {
            continue;
        };
        let gres = if *key == "GRES" { *gres } else { "" };
        let holding = Holding {
            cpus: text::ids(ids)?,
            idle: 0,
            memory: text::size(memory)?,
            gpus: text::gpus(gres).unwrap_or(0),
            resources: named(&text::resources(gres)),
        };
        all.extend(text::hosts(nodes)?.into_iter().map(|node| (node, holding.clone())));
        crate::sources::check_node_count(all.len())?;
    }
    Ok(all)
}

fn job(record: &Record<'_>) -> Result<Job, String> {
    let required = |key| {
        record.get(key).ok_or_else(|| {
            format!("it has no {key}, so the text is cut off; save `{COMMAND}` again")
        })
    };
    let (phase, time) =
        (Phase::of(required("JobState")?), |key| record.get(key).and_then(text::instant));
    let id = match (record.get("ArrayJobId"), record.get("ArrayTaskId")) {
        (Some(array), Some(one)) if one.parse::<u64>().is_ok() => format!("{array}_{one}"),
        (Some(array), Some(many)) => format!("{array}_[{many}]"),
        _ => required("JobId")?.to_owned(),
    };
    let least =
        |key| text::count(required(key)?.split('-').next().unwrap_or("")).map_err(String::from);
    let (request, node_count, ran) = (
        request(record, phase)?,
        least("NumNodes")?.clamp(1, limits::NODES),
        record.get("RunTime").and_then(text::span),
    );
    let tres =
        record.get("AllocTRES").or(record.get("TRES")).or(record.get("ReqTRES")).unwrap_or("");
    let (memory, per_cpu) = match request.memory {
        Some(Memory::PerCpu(bytes)) => (bytes, true),
        Some(Memory::PerNode(bytes) | Memory::PerGpu(bytes)) => (bytes, false),
        None => (0, false),
    };
    let hosts = |key, wanted| {
        record.get(key).filter(|_| phase == wanted).map_or(Ok(Vec::new()), text::hosts)
    };
    let asked_gpus = request
        .gres
        .iter()
        .chain(&request.gpus_per_job)
        .filter(|(name, _)| is_gpu(name))
        .map(|it| it.1)
        .sum::<u64>();
    Ok(Job {
        id,
        account: record.get("Account").map(str::to_owned),
        user: record.get("UserId").map(|user| bare(user).into()),
        partitions: record
            .get("Partition")
            .into_iter()
            .flat_map(|list| list.split(','))
            .map(str::to_owned)
            .collect(),
        phase,
        cpus: least("NumCPUs")?,
        memory,
        per_cpu,
        node_count,
        nodes: hosts("NodeList", Phase::Running)?,
        gpus: Some(
            text::gpus(tres)
                .map_or(asked_gpus.min(limits::COUNT), |gpus| gpus.div_ceil(node_count)),
        ),
        reason: record.get("Reason").map(|reason| reason.replace('_', " ")),
        time_left: request
            .time
            .filter(|&time| time < FOR_EVER)
            .map(|time| time.saturating_sub(ran.unwrap_or(0)).max(1)),
        gres: request.gres.clone(),
        detail: Some(Detail {
            priority: record
                .get("Priority")
                .and_then(|text| text.parse::<u32>().ok())
                .map_or(0, i64::from),
            holdings: if phase == Phase::Running { holdings(record)? } else { Vec::new() },
            planned: hosts("SchedNodeList", Phase::Pending)?,
            planned_for: time("StartTime").filter(|_| phase == Phase::Pending),
            begins: time("EligibleTime").filter(|_| record.is("Reason", "BeginTime")),
            ends: time("EndTime").filter(|_| {
                phase == Phase::Running && request.time.is_some_and(|time| time < FOR_EVER)
            }),
            now: time("StartTime")
                .zip(ran)
                .filter(|_| phase == Phase::Running)
                .map(|(start, ran)| start + ran)
                .or(time("SubmitTime")),
            request,
        }),
    })
}

pub fn jobs(text: &str) -> Result<Vec<Job>, String> {
    let records = text::records(text, "JobId");
    check_count(records.len())?;
    text::check_whole(&records, &["OverSubscribe", "Power"], COMMAND)?;
    records
        .iter()
        .map(|record| {
            job(record).map_err(|error| format!("the job at line {}: {error}", record.line))
        })
        .collect()
}
