//! Reads and writes a workload's containers, and the options of `resize` that give them new sizes.

use crate::engine::model::kubernetes::containers::{
    Compute, Container, ContainerResize, Containers, Role, Sizes,
};
use crate::engine::model::spec::Keyword;
use crate::language::args::Args;
use crate::language::codec::{Codec, Cores, Form, Label, Many, Raw, Size, Word};
use crate::language::quantity::{self, write_milli, write_size};
use crate::language::{ParseError, ValueError, text};

const INJECTED: &str = "injected";
const LIMIT_PREFIX: &str = "limits.";
const EXPECTED: &str = "a container such as 'container app cpu=0.5 memory=1G limits.memory=2G'";

/// The options of `resize` that only a container has.
pub const OPTIONS: [&str; 3] = ["container", "cores_limit", "memory_limit"];

/// One container, such as `injected sidecar proxy cpu=0.1 limits.memory=1G`.
struct ContainerText;

impl Codec for ContainerText {
    type Value = Container;

    fn read(raw: &Raw) -> Result<Container, ValueError> {
        let whole = raw.scalar()?;
        let malformed = || ValueError::malformed(whole, EXPECTED);
        let mut words = whole.split_whitespace().peekable();
        let is_injected = words.next_if_eq(&INJECTED).is_some();
        let role = Word::<Role>::read(&Raw::text(words.next().ok_or_else(malformed)?))?;
        let name = if role.is_container() {
            text::name(words.next().filter(|word| !word.contains('=')).ok_or_else(malformed)?)?
        } else {
            Default::default()
        };
        let (mut requests, mut limits) = (Sizes::default(), Sizes::default());
        for word in words {
            let (key, value) = word.split_once('=').ok_or_else(malformed)?;
            let (sizes, key) = match key.strip_prefix(LIMIT_PREFIX) {
                Some(key) => (&mut limits, key),
                None => (&mut requests, key),
            };
            match Word::read(&Raw::text(key))? {
                Compute::Cpu => sizes.set(Compute::Cpu, quantity::milli(value)?),
                Compute::Memory => sizes.set(Compute::Memory, quantity::size(value)?),
            }
        }
        Ok(Container { name, role, is_injected, requests, limits })
    }

    fn write(Container { name, role, is_injected, requests, limits }: &Container) -> Raw {
        let mut text = if *is_injected { format!("{INJECTED} ") } else { String::new() };
        text += role.word();
        if role.is_container() {
            text.extend([" ", name]);
        }
        for (prefix, sizes) in [("", requests), (LIMIT_PREFIX, limits)] {
            for (resource, amount) in sizes.stated() {
                text += &format!(" {prefix}{}={}", resource.word(), raw(resource, amount).typed());
            }
        }
        Raw::Text(text)
    }
}

/// The containers of a pod, in the order in which they start.
pub struct ContainerList;

impl Codec for ContainerList {
    type Value = Containers;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Containers, ValueError> {
        Ok(Many::<ContainerText>::read(raw)?.into_iter().collect())
    }

    fn write(containers: &Containers) -> Raw {
        Raw::List(containers.iter().map(ContainerText::write).collect())
    }
}

fn raw(resource: Compute, amount: u64) -> Raw {
    match resource {
        Compute::Cpu => Cores::write(&amount),
        Compute::Memory => Size::write(&amount),
    }
}

/// Writes an amount in a form that Kubernetes reads, such as `0.25` or `512Mi`.
pub fn write_amount(resource: Compute, amount: u64) -> String {
    match resource {
        Compute::Cpu => write_milli(amount),
        Compute::Memory if amount > 0 && amount.is_multiple_of(1024) => write_size(amount, "i"),
        Compute::Memory => amount.to_string(),
    }
}

/// Describes how a pod's request is made up, for `why`. Each entry has a role, a name, and its
/// requests as text.
pub fn explain_request(entries: &[(Role, &str, String)]) -> String {
    let with_role = |wanted: Role| entries.iter().filter(move |(role, ..)| *role == wanted);
    let running = with_role(Role::App).chain(with_role(Role::Sidecar));
    let running: Vec<_> =
        running.map(|(role, name, sizes)| format!("{} {name} ({sizes})", role.word())).collect();
    let mut text = running.join(" + ");
    for (_, name, sizes) in with_role(Role::Init) {
        text += &format!("; or, where it is more, init container {name} ({sizes})");
    }
    for (_, _, sizes) in with_role(Role::Pod) {
        text += &format!("; replaced by the pod's own ({sizes})");
    }
    for (_, _, sizes) in with_role(Role::Overhead) {
        text += &format!("; plus overhead ({sizes})");
    }
    text
}

/// The same as [`explain_request`], for a pod that asks only for CPU and memory.
pub fn explain(containers: &Containers) -> String {
    let mut entries = Vec::new();
    for Container { name, role, requests, .. } in containers.iter() {
        let amount =
            |(it, amount): (Compute, _)| format!("{} {}", it.word(), write_amount(it, amount));
        let amounts: Vec<_> = requests.stated().map(amount).collect();
        if !amounts.is_empty() {
            entries.push((*role, &**name, amounts.join(", ")));
        } else if role.is_container() {
            entries.push((*role, &**name, "nothing".into()));
        }
    }
    explain_request(&entries)
}

fn read_sizes(args: &Args, [cores, memory]: [&str; 2]) -> Result<Sizes, ValueError> {
    let mut sizes = Sizes::default();
    if let Some(amount) = args.value::<Cores>(cores)? {
        sizes.set(Compute::Cpu, amount);
    }
    if let Some(amount) = args.value::<Size>(memory)? {
        sizes.set(Compute::Memory, amount);
    }
    Ok(sizes)
}

/// Reads each `--container` with the sizes that follow it.
pub fn read_resizes(args: &Args) -> Result<Vec<ContainerResize>, ParseError> {
    let mut resizes: Vec<ContainerResize> = Vec::new();
    for section in args.sections("container") {
        let resize = ContainerResize {
            container: section.value::<Label>("container")?,
            requests: read_sizes(&section, ["cores", "memory"])?,
            limits: read_sizes(&section, ["cores_limit", "memory_limit"])?,
        };
        if resize.requests.is_empty() && resize.limits.is_empty() {
            return Err(ParseError::ContainerWithoutSize);
        }
        if let Some(name) = &resize.container
            && resizes.iter().any(|earlier| earlier.container == resize.container)
        {
            return Err(ValueError::RepeatedKey(name.to_string()).at("--container").into());
        }
        resizes.push(resize);
    }
    Ok(resizes)
}

/// The options that state these resizes.
pub fn stated(resizes: &[ContainerResize]) -> Vec<(&'static str, Raw)> {
    let mut options = Vec::new();
    for ContainerResize { container, requests, limits } in resizes {
        options.extend(container.as_ref().map(|name| ("container", Label::write(name))));
        for (keys, sizes) in
            [(["cores", "memory"], requests), (["cores_limit", "memory_limit"], limits)]
        {
            options.extend(sizes.stated().map(|(it, amount)| (keys[it as usize], raw(it, amount))));
        }
    }
    options
}
