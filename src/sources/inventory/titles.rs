//! What the title of a column means, and its unit.

use crate::language::keys;
use crate::language::quantity::size_unit;

/// What a column may hold besides a key of a node.
pub const OTHER_KEYS: [&str; 5] = ["name", "count", "sockets", "cores_per_socket", "maintenance"];

/// Titles that count cores in one sheet and sockets in another.
const CPUS: &str = "cpu cpus cpucount ncpu ncpus numcpu numcpus processors";

/// In lower case, without spaces or punctuation. Every key is also its own title.
const SYNONYMS: &[(&str, &str)] = &[
    (
        "name",
        "host hostname node nodename server servername machine machinename computer computername fqdn vm vmname",
    ),
    ("cores", CPUS),
    ("cores", "vcpu vcpus vcores core cpucores corecount totalcores corespernode"),
    (
        "memory",
        "ram mem memorysize ramsize totalmemory totalram realmemory physicalmemory memorypernode rampernode",
    ),
    ("gpus", "gpu gpucount numgpus ngpus"),
    ("storage", "disk disksize diskspace localdisk localstorage scratch"),
    ("zone", "az availabilityzone rack failuredomain"),
    ("group", "pool nodepool nodegroup resourcegroup"),
    ("state", "status"),
    (
        "price",
        "cost priceperhour costperhour hourlyprice hourlycost priceh pricehour pricehr costh costhour costhr",
    ),
    ("tags", "tag labels features"),
    ("note", "notes comment comments description remarks"),
    ("count", "nodecount hostcount servercount numnodes qty quantity"),
    ("sockets", "socket cpusockets numsockets socketcount physicalcpus"),
    (
        "cores_per_socket",
        "corepersocket coressocket corespercpu corepercpu corescpu coresperprocessor",
    ),
    ("maintenance", "maintenancemode"),
    ("connection", "connectionstate"),
    ("power", "powerstate"),
];

/// These count only where no other column has the key.
const LAST_RESORTS: &[(&str, &str)] = &[
    ("name", "nodelist hostlist hostnames nodenames"),
    ("cores", "cpucapacity cpuallocatable"),
    ("memory", "memorycapacity memoryallocatable memorytotal"),
    ("count", "nodes hosts servers"),
];

/// How surely a title means its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    LastResort,
    Synonym,
    OwnName,
    /// With `--column`.
    Chosen,
}

#[derive(Clone, Debug)]
pub struct Title {
    letters: String,
    /// Of a size; or `m`, which over cores is thousandths.
    pub unit: Option<String>,
    is_percentage: bool,
}

pub fn key_named(name: &str) -> Option<&'static str> {
    let letters = |key: &str| key.replace(['_', '-'], "").to_lowercase();
    keys::NODE
        .iter()
        .map(|key| key.info.name)
        .chain(OTHER_KEYS)
        .find(|key| letters(key) == letters(name))
}

/// The word without its mark of thousandths, if it has one.
pub fn without_milli(word: &str) -> Option<&str> {
    let short =
        word.strip_prefix('m').filter(|rest| ["cpu", "cpus", "core", "cores"].contains(rest));
    word.strip_prefix("milli").or(word.strip_suffix("milli")).or(short)
}

impl Title {
    /// `RAM (GB)`, `memory_mb`, `MemoryGiB` and `cpu_milli` each have a unit.
    pub fn read(text: &str) -> Self {
        let text = text.to_lowercase();
        let title = |letters, unit: Option<&str>| Self {
            letters,
            unit: unit.map(str::to_owned),
            is_percentage: text.contains('%'),
        };
        let mut words: Vec<_> = text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !["", "in", "of", "number", "no", "usd", "eur", "gbp"].contains(word))
            .collect();
        if words.iter().any(|word| without_milli(word).is_some()) {
            return title(
                words.iter().map(|word| without_milli(word).unwrap_or(word)).collect(),
                Some("m"),
            );
        }
        if let Some(at) =
            words.iter().position(|word| size_unit(word).is_some()).filter(|_| words.len() > 1)
        {
            let unit = words.remove(at);
            return title(words.concat(), Some(unit));
        }
        let letters = words.concat();
        let glued = ["kib", "mib", "gib", "tib", "kb", "mb", "gb", "tb", "bytes"]
            .into_iter()
            .find_map(|unit| Some(title(letters.strip_suffix(unit)?.to_owned(), Some(unit))));
        glued.unwrap_or_else(|| title(letters, None))
    }

    pub fn is_among(&self, words: &str) -> bool {
        words.split(' ').any(|word| word == self.letters)
    }

    pub fn meaning(&self) -> Option<(&'static str, Claim)> {
        let among = |table: &[(&'static str, &str)], claim| {
            table.iter().find(|(_, words)| self.is_among(words)).map(|&(key, _)| (key, claim))
        };
        let own = key_named(&self.letters).map(|key| (key, Claim::OwnName));
        own.or_else(|| among(SYNONYMS, Claim::Synonym))
            .or_else(|| among(LAST_RESORTS, Claim::LastResort))
            .filter(|_| !self.is_percentage)
    }

    pub fn may_be_sockets(&self) -> bool {
        self.is_among(CPUS)
    }

    /// Beside "cores per CPU", a CPU is a socket. Beside "cores per socket", it is usually a core.
    pub fn is_per_cpu(&self) -> bool {
        !self.letters.ends_with("socket")
    }

    pub fn is_total(&self) -> bool {
        self.letters.contains("total")
    }

    pub fn is_host_list(&self) -> bool {
        self.letters.ends_with("list")
    }
}
