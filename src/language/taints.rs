//! Codecs for taints, tolerations and host ports, which are written as for kubectl and Docker.

use crate::engine::model::spec::Keyword;
use crate::engine::model::taints::{Effect, Taint, Toleration};
use crate::engine::model::work::{Port, Protocol};
use crate::language::codec::{Codec, Count, Label, Positive, Raw, Word};
use crate::language::{ValueError, selector};

/// A taint, written as `key=value:Effect`. The default effect is `NoSchedule`.
pub struct TaintText;

impl Codec for TaintText {
    type Value = Taint;

    fn read(raw: &Raw) -> Result<Taint, ValueError> {
        let Toleration { key, value, effect } = TolerationText::read(raw)?;
        let key = key.ok_or(ValueError::TaintWithoutKey)?;
        Ok(Taint {
            key,
            value: value.unwrap_or_default(),
            effect: effect.unwrap_or(Effect::NoSchedule),
        })
    }

    fn write(Taint { key, value, effect }: &Taint) -> Raw {
        let value = if value.is_empty() { None } else { Some(value.clone()) };
        TolerationText::write(&Toleration { key: Some(key.clone()), value, effect: Some(*effect) })
    }
}

/// A toleration, written like a taint. A part that is left out matches anything, and so does the
/// key `*`.
pub struct TolerationText;

impl Codec for TolerationText {
    type Value = Toleration;

    fn read(raw: &Raw) -> Result<Toleration, ValueError> {
        let text = raw.scalar()?.trim();
        let (pair, effect) =
            text.rsplit_once(':').map_or((text, None), |(pair, effect)| (pair, Some(effect)));
        let (key, value) =
            pair.split_once('=').map_or((pair, None), |(key, value)| (key, Some(value)));
        Ok(Toleration {
            key: if key == "*" { None } else { Some(selector::key(key)?) },
            value: value.map(selector::value).transpose()?,
            effect: effect.map(|effect| Word::read(&Raw::text(effect))).transpose()?,
        })
    }

    fn write(Toleration { key, value, effect }: &Toleration) -> Raw {
        let value = value.as_ref().map(|value| format!("={value}")).unwrap_or_default();
        let effect = effect.map(|effect| format!(":{}", effect.word())).unwrap_or_default();
        Raw::Text(format!("{}{value}{effect}", key.as_deref().unwrap_or("*")))
    }
}

/// A host port, such as `443`, `53/UDP` or `10.0.0.1:80`.
pub struct PortText;

const ANY_ADDRESS: &str = "0.0.0.0";

impl Codec for PortText {
    type Value = Port;

    fn read(raw: &Raw) -> Result<Port, ValueError> {
        let text = raw.scalar()?.trim();
        let (place, protocol) = text.split_once('/').unwrap_or((text, Protocol::Tcp.word()));
        let (address, number) = place.rsplit_once(':').unwrap_or((ANY_ADDRESS, place));
        let number = Positive::<Count<65_535>>::read(&Raw::text(number)).map_err(|_| {
            ValueError::malformed(text, "a port such as 443, 53/UDP or 10.0.0.1:80")
        })?;
        Ok(Port {
            number: number as u16,
            protocol: Word::read(&Raw::text(protocol))?,
            address: if address == ANY_ADDRESS {
                None
            } else {
                Some(Label::read(&Raw::text(address))?)
            },
        })
    }

    fn write(Port { number, protocol, address }: &Port) -> Raw {
        let address = address.as_ref().map(|address| format!("{address}:")).unwrap_or_default();
        Raw::Text(format!("{address}{number}/{}", protocol.word()))
    }
}
