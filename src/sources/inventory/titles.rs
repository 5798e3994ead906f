//! Reads the title of a column, such as `RAM (GB)`: the key that it stands for, and its unit.

use crate::language::keys;
use crate::language::quantity::size_unit;

/// The keys that `--column` takes besides those of a node.
pub const OTHER_KEYS: [&str; 9] = [
    "name",
    "count",
    "sockets",
    "cores_per_socket",
    "maintenance",
    "disabled",
    "enabled",
    "site",
    "fault_domain",
];

/// Titles that count cores in one sheet and sockets in another.
const CPU_TITLES: &str = "cpu cpus cpucount ncpu ncpus numcpu numcpus processors";

/// Each key with its other titles, which are in lower case and without punctuation, with spaces
/// between them.
const SYNONYMS: &[(&str, &str)] = &[
    (
        "name",
        "host hostname hypervisorhostname node nodename server servername machine machinename computer computername fqdn vm vmname",
    ),
    ("cores", CPU_TITLES),
    ("cores", "vcpu vcpus vcores core cpucores corecount totalcores corespernode"),
    (
        "memory",
        "ram mem memorysize ramsize totalmemory totalram realmemory physicalmemory memorypernode rampernode",
    ),
    ("gpus", "gpu gpucount numgpus ngpus"),
    ("storage", "disk disksize diskspace localdisk localstorage scratch"),
    ("zone", "az availabilityzone rack failuredomain"),
    ("group", "pool nodepool nodegroup resourcegroup"),
    ("site", "datacenter datacentre"),
    ("fault_domain", "vsanfaultdomain vsanfaultdomainname"),
    ("logical_cpus", "logicalprocessors logicalcores cputhreads"),
    ("hyperthreading", "hyperthreading hyperthreadingactive htactive"),
    ("vm_count", "vms"),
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
    ("disabled", "cordoned unschedulable drained quarantined quarantinemode"),
    ("enabled", "schedulable active"),
    ("connection", "connectionstate"),
    ("power", "powerstate"),
];

/// These titles stand for a key only if no other column does.
const FALLBACK_TITLES: &[(&str, &str)] = &[
    ("name", "nodelist hostlist hostnames nodenames esxhost esxihost hypervisor"),
    ("cores", "cpucapacity cpuallocatable cputotal maxcpu"),
    ("memory", "memorycapacity memoryallocatable memorytotal memtotal ramtotal maxmem"),
    ("count", "nodes hosts servers"),
    ("group", "cluster clustername"),
    ("site", "dc"),
];

/// These titles are a node's size in most sheets, and its present use in those of monitoring tools.
const SIZE_OR_USE_TITLES: &str = "cpu mem memory ram";

/// These words in a title do not change what it stands for.
const FILLER_WORDS: [&str; 8] = ["", "in", "of", "number", "no", "usd", "eur", "gbp"];
/// The units that a title may end in with no space before them, as `MemoryGiB` does.
const JOINED_UNITS: [&str; 9] = ["kib", "mib", "gib", "tib", "kb", "mb", "gb", "tb", "bytes"];

/// How certain it is that a title stands for a key, in increasing order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    Fallback,
    Synonym,
    /// The title is the name of the key itself.
    OwnName,
    /// The user chose the column with `--column`.
    Chosen,
}

#[derive(Clone, Debug)]
pub struct Title {
    /// The title in lower case, without its unit, spaces and punctuation.
    letters: String,
    /// The unit of a size, or `m` for thousandths of a core.
    pub unit: Option<String>,
    is_percentage: bool,
    is_count: bool,
}

/// Finds the key that has this name, whatever its letter case, dashes and underscores.
pub fn key_named(name: &str) -> Option<&'static str> {
    let letters = |key: &str| key.replace(['_', '-'], "").to_lowercase();
    keys::NODE
        .iter()
        .map(|key| key.info.name)
        .chain(OTHER_KEYS)
        .find(|key| letters(key) == letters(name))
}

/// Strips the `milli` or `m` affix from a word such as `millicores` or `mcpu`. It is `None` if the
/// word has no such affix.
pub fn without_milli(word: &str) -> Option<&str> {
    let short =
        word.strip_prefix('m').filter(|rest| ["cpu", "cpus", "core", "cores"].contains(rest));
    word.strip_prefix("milli").or(word.strip_suffix("milli")).or(short)
}

impl Title {
    /// Parses a title. `RAM (GB)`, `memory_mb`, `MemoryGiB` and `cpu_milli` each have a unit.
    pub fn parse(text: &str) -> Self {
        let text = text.to_lowercase();
        let title = |letters, unit: Option<&str>| Self {
            letters,
            unit: unit.map(str::to_owned),
            is_percentage: text.contains('%'),
            is_count: ["#", "no.", "no ", "number "].iter().any(|start| text.starts_with(start)),
        };
        let mut words: Vec<_> = text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !FILLER_WORDS.contains(word))
            .collect();
        if words.iter().any(|word| without_milli(word).is_some()) {
            let letters = words.iter().map(|word| without_milli(word).unwrap_or(word)).collect();
            return title(letters, Some("m"));
        }
        if words.len() > 1
            && let Some(position) = words.iter().position(|word| size_unit(word).is_some())
        {
            let unit = words.remove(position);
            return title(words.concat(), Some(unit));
        }
        let letters = words.concat();
        for unit in JOINED_UNITS {
            if let Some(rest) = letters.strip_suffix(unit) {
                return title(rest.to_owned(), Some(unit));
            }
        }
        title(letters, None)
    }

    /// Whether this is one of the titles in a list that has spaces between them.
    pub fn is_among(&self, words: &str) -> bool {
        words.split(' ').any(|word| word == self.letters)
    }

    /// The key that the title stands for. A percentage, such as `Memory %`, is utilisation, and
    /// stands for no key.
    pub fn meaning(&self) -> Option<(&'static str, Confidence)> {
        if self.is_percentage {
            return None;
        }
        if let Some(key) = key_named(&self.letters) {
            return Some((key, Confidence::OwnName));
        }
        let synonym = self.look_up(SYNONYMS).map(|key| (key, Confidence::Synonym));
        synonym.or_else(|| Some((self.look_up(FALLBACK_TITLES)?, Confidence::Fallback)))
    }

    /// Finds the title's key in a table of keys and their titles. A percentage has none.
    pub fn look_up(&self, table: &[(&'static str, &str)]) -> Option<&'static str> {
        let &(key, _) = table.iter().find(|(_, titles)| self.is_among(titles))?;
        if self.is_percentage { None } else { Some(key) }
    }

    pub fn without_prefix(&self, prefixes: &[&str]) -> Self {
        let rest = prefixes.iter().find_map(|prefix| self.letters.strip_prefix(prefix));
        Self { letters: rest.unwrap_or(&self.letters).to_owned(), ..self.clone() }
    }

    /// Whether the title begins with `#` or `Number of`.
    pub fn is_count(&self) -> bool {
        self.is_count
    }

    /// Whether the title says that it is the whole size, as `maxmem` does.
    pub fn is_capacity(&self) -> bool {
        matches!(self.look_up(FALLBACK_TITLES), Some("cores" | "memory"))
    }

    pub fn may_be_use(&self) -> bool {
        self.is_among(SIZE_OR_USE_TITLES)
    }

    pub fn may_be_sockets(&self) -> bool {
        self.is_among(CPU_TITLES)
    }

    /// Whether a title for `cores_per_socket` calls the socket a CPU. Beside `Cores per CPU`, a
    /// column `CPUs` counts sockets, but beside `Cores per socket` it usually counts cores.
    pub fn is_per_cpu(&self) -> bool {
        !self.letters.ends_with("socket")
    }

    pub fn has_word_total(&self) -> bool {
        self.letters.contains("total")
    }

    pub fn is_host_list(&self) -> bool {
        self.letters.ends_with("list")
    }
}
