//! The properties of platforms and devices, read into JSON values under their OpenCL names.

mod table;

pub use table::{DEVICE, PLATFORM};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sorrel_client::{Query, Result, cl};

pub struct Property {
    pub key: u32,
    pub name: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    /// Text that is a list of words.
    Words,
    Uint,
    /// A `cl_ulong` or a `size_t`.
    Long,
    Bytes,
    Bool,
    Longs,
    /// The name of each bit, from the lowest.
    Flags(&'static [&'static str]),
    /// The name of each value, from zero.
    Choice(&'static [&'static str]),
    Version,
    NamedVersions,
    Hex,
    PciAddress,
}

/// What brings a group of properties.
pub enum Since {
    Version(u32, u32),
    Extension(&'static str),
}

pub type Groups = &'static [(Since, &'static [Property])];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Properties {
    pub properties: Map<String, Value>,
    /// Why each query that should have been answered was not.
    pub errors: Map<String, Value>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Platform {
    #[serde(flatten)]
    pub own: Properties,
    pub devices: Vec<Properties>,
}

/// The version in "OpenCL 1.2 anything".
pub fn version(text: &str) -> Option<(u32, u32)> {
    let (major, minor) = text.strip_prefix("OpenCL ")?.split(' ').next()?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

impl Platform {
    pub fn query(platform: sorrel_client::Platform, devices: &[sorrel_client::Device]) -> Self {
        let own = Properties::query(&platform, PLATFORM, cl::PLATFORM_VERSION);
        let devices =
            devices.iter().map(|device| Properties::query(device, DEVICE, cl::DEVICE_VERSION));
        Self { own, devices: devices.collect() }
    }
}

impl Properties {
    fn query(object: &impl Query, groups: Groups, version_key: u32) -> Self {
        let version =
            object.text(version_key).ok().and_then(|text| version(&text)).unwrap_or((1, 0));
        let mut found = Self::default();
        for (since, group) in groups {
            let applies = match *since {
                Since::Version(major, minor) => version >= (major, minor),
                Since::Extension(name) => found.has_extension(name),
            };
            for property in group.iter().filter(|_| applies) {
                match read(object, property) {
                    Ok(value) => found.properties.insert(property.name.into(), value),
                    Err(error) => {
                        found.errors.insert(property.name.into(), error.to_string().into())
                    }
                };
            }
        }
        found
    }

    pub fn text(&self, name: &str) -> &str {
        self.properties.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.properties.get(name)?.as_u64()
    }

    pub fn is(&self, name: &str) -> Option<bool> {
        self.properties.get(name)?.as_bool()
    }

    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        let items = self.properties.get(name).and_then(Value::as_array);
        items.into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.list("CL_DEVICE_EXTENSIONS").any(|extension| extension == name)
    }

    pub fn name(&self) -> &str {
        self.text("CL_DEVICE_NAME")
    }

    /// CPU, GPU, ACCELERATOR or CUSTOM.
    pub fn device_type(&self) -> &str {
        self.list("CL_DEVICE_TYPE").find(|&name| name != "DEFAULT").unwrap_or_default()
    }
}

fn packed_version(version: u32) -> String {
    format!("{}.{}.{}", version >> 22, version >> 12 & 0x3FF, version & 0xFFF)
}

fn read(object: &impl Query, &Property { key, kind, .. }: &Property) -> Result<Value> {
    Ok(match kind {
        Kind::Text => object.text(key)?.into(),
        Kind::Words => object.text(key)?.split_whitespace().collect(),
        Kind::Uint => object.value::<u32>(key)?.into(),
        Kind::Long | Kind::Bytes => object.value::<u64>(key)?.into(),
        Kind::Bool => (object.value::<u32>(key)? != 0).into(),
        Kind::Longs => {
            object.bytes(key)?.as_chunks().0.iter().map(|&long| u64::from_ne_bytes(long)).collect()
        }
        Kind::Flags(names) => {
            let flags = object.value::<u64>(key)?;
            let name = |bit: usize| {
                names.get(bit).map_or_else(|| format!("bit {bit}"), |&name| name.into())
            };
            (0..64).filter(|bit| flags >> bit & 1 == 1).map(name).collect()
        }
        Kind::Choice(names) => {
            let value = object.value::<u32>(key)?;
            names.get(value as usize).map_or(value.into(), |&name| name.into())
        }
        Kind::Version => packed_version(object.value(key)?).into(),
        Kind::NamedVersions => {
            let entry = |entry: &[u8; 68]| {
                let version = packed_version(bytemuck::pod_read_unaligned(&entry[..4]));
                format!(
                    "{} {version}",
                    String::from_utf8_lossy(
                        entry[4..].split(|&b| b == 0).next().unwrap_or_default()
                    )
                )
            };
            object.bytes(key)?.as_chunks().0.iter().map(entry).collect()
        }
        Kind::Hex => {
            object.bytes(key)?.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
        }
        Kind::PciAddress => {
            let [domain, bus, device, function] = object.value::<[u32; 4]>(key)?;
            format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}").into()
        }
    })
}
