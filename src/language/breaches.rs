//! Reads and writes the Pod Security checks that a workload fails.

use crate::engine::model::kubernetes::security::Breach;
use crate::engine::model::spec::Keyword;
use crate::language::codec::{Codec, Count, Raw, Word};
use crate::language::{ValueError, text};

/// A check, such as `host_network` or `privileged:app`. With `@32`, as in
/// `sysctl@32:net.ipv4.tcp_rmem`, the pod passes from Kubernetes 1.32.
pub struct BreachText;

impl Codec for BreachText {
    type Value = Breach;

    fn read(raw: &Raw) -> Result<Breach, ValueError> {
        let text = raw.scalar()?.trim();
        let (rest, place) =
            text.split_once(':').map_or((text, None), |(rest, place)| (rest, Some(place)));
        let (check, version) =
            rest.split_once('@').map_or((rest, None), |(check, version)| (check, Some(version)));
        Ok(Breach {
            check: Word::read(&Raw::text(check))?,
            allowed_from: version.map(|version| <Count>::read(&Raw::text(version))).transpose()?,
            place: place.map(text::name).transpose()?,
        })
    }

    fn write(Breach { check, allowed_from, place }: &Breach) -> Raw {
        let version = allowed_from.map(|version| format!("@{version}")).unwrap_or_default();
        let place = place.as_ref().map(|place| format!(":{place}")).unwrap_or_default();
        Raw::Text(format!("{}{version}{place}", check.word()))
    }
}
