//! Maps our types to Fossilize's JSON and back with one function for each.
//!
//! Such a function names each member and the field that it stands for. Given an [`Object`] that is being read, it
//! fills the fields; given one that is being written, it fills the members. So the two directions cannot disagree.

use ash::vk::{self, StructureType};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::database::{Hash, Reader, Tag, Writer};
use crate::model::{Error, Exact};

/// What a member that is neither an object nor an array can hold.
pub(super) trait Scalar: Sized {
    fn to_json(&self) -> Value;
    fn from_json(value: &Value) -> Option<Self>;
}

macro_rules! scalars {
    ($($ty:ty: |$this:ident| $to:expr, |$value:ident| $from:expr;)*) => {$(
        impl Scalar for $ty {
            fn to_json(&self) -> Value {
                let $this = self;
                Value::from($to)
            }

            fn from_json($value: &Value) -> Option<Self> {
                $from
            }
        }
    )*};
}

scalars! {
    u16: |it| *it, |value| value.as_u64()?.try_into().ok();
    u32: |it| *it, |value| value.as_u64()?.try_into().ok();
    u64: |it| *it, |value| value.as_u64();
    i32: |it| *it, |value| value.as_i64()?.try_into().ok();
    bool: |it| u32::from(*it), |value| value.as_u64().map(|number| number != 0);
    Exact: |it| it.0, |value| value.as_f64().map(|number| Self(number as f32));
    String: |it| it.as_str(), |value| value.as_str().map(str::to_owned);
    Hash: |it| it.to_string(), |value| Self::parse(value.as_str()?.as_bytes());
    Option<u32>: |it| it.unwrap_or(vk::ATTACHMENT_UNUSED),
        |value| u32::from_json(value).map(|index| Some(index).filter(|&index| index != vk::ATTACHMENT_UNUSED));
}

macro_rules! vulkan_scalars {
    ($($name:ident)*) => {
        scalars! {
            $(vk::$name: |it| it.as_raw() as i64, |value| u32::from_json(value).map(|raw| Self::from_raw(raw as _));)*
        }
    };
}

vulkan_scalars! {
    AccessFlags AttachmentDescriptionFlags BlendFactor BlendOp BorderColor ColorComponentFlags CompareOp
    ConservativeRasterizationModeEXT CullModeFlags DependencyFlags DescriptorBindingFlags
    DescriptorSetLayoutCreateFlags DescriptorType DynamicState Filter Format FrontFace LineRasterizationModeEXT LogicOp
    PipelineShaderStageCreateFlags PipelineStageFlags PolygonMode PrimitiveTopology ProvokingVertexModeEXT
    SampleCountFlags SamplerAddressMode SamplerMipmapMode ShaderStageFlags StencilOp StructureType
    TessellationDomainOrigin VertexInputRate
}

impl<T: Scalar> Scalar for Vec<T> {
    fn to_json(&self) -> Value {
        self.iter().map(T::to_json).collect()
    }

    fn from_json(value: &Value) -> Option<Self> {
        value.as_array()?.iter().map(T::from_json).collect()
    }
}

/// Extension structures that change nothing of what is compiled.
const HARMLESS: [StructureType; 5] = [
    StructureType::ATTACHMENT_DESCRIPTION_STENCIL_LAYOUT,
    StructureType::ATTACHMENT_REFERENCE_STENCIL_LAYOUT,
    StructureType::RENDER_PASS_INPUT_ATTACHMENT_ASPECT_CREATE_INFO,
    StructureType::PIPELINE_COLOR_WRITE_CREATE_INFO_EXT,
    StructureType::PIPELINE_ROBUSTNESS_CREATE_INFO_EXT,
];

pub(super) type Members = Map<String, Value>;

/// Takes an extension structure out of the `pNext` of `members`.
pub(super) fn take_extension(members: &mut Members, structure: StructureType) -> Option<Members> {
    let chain = members.get_mut("pNext")?.as_array_mut()?;
    let position = chain.iter().position(|link| link["sType"] == structure.as_raw())?;
    chain.remove(position).as_object_mut().map(std::mem::take)
}

pub(super) fn add_extension(members: &mut Members, link: Members) {
    if let Value::Array(chain) = members.entry("pNext").or_insert(Value::Array(Vec::new())) {
        chain.push(link.into());
    }
}

pub(super) enum Archive<'a> {
    Read(&'a mut Reader),
    Write(&'a mut Writer),
}

/// A JSON object that is being read or written.
pub(super) struct Object<'a> {
    archive: Archive<'a>,
    members: Members,
    /// The first thing that went wrong. Once it is set, no other object is entered.
    error: Option<Error>,
}

impl<'a> Object<'a> {
    /// Runs `map` over `members`, which are empty if the archive is being written, and gives what is in them after.
    pub fn map(archive: Archive<'a>, members: Members, map: impl FnOnce(&mut Self)) -> Result<Members, Error> {
        let mut object = Self { archive, members: Members::new(), error: None };
        let members = object.within(members, map);
        object.error.map_or(Ok(members), Err)
    }

    fn within(&mut self, members: Members, map: impl FnOnce(&mut Self)) -> Members {
        let outer = std::mem::replace(&mut self.members, members);
        if self.error.is_none() {
            map(self);
        }
        let left = self.members.get("pNext").and_then(Value::as_array).filter(|_| self.is_read()).into_iter().flatten();
        let mut left = left.map(|link| StructureType::from_json(&link["sType"]).unwrap_or_default());
        if let Some(unknown) = left.find(|structure| !HARMLESS.contains(structure)) {
            self.refuse(format!("it uses {unknown:?}, which vkiln does not model"));
        }
        std::mem::replace(&mut self.members, outer)
    }

    pub fn is_read(&self) -> bool {
        matches!(self.archive, Archive::Read(_))
    }

    pub fn refuse(&mut self, reason: String) {
        self.error.get_or_insert(Error::Invalid(reason));
    }

    fn malformed(&mut self, name: &str) {
        self.refuse(format!("the member {name} is missing or malformed"));
    }

    /// A member that must be there.
    pub fn field<T: Scalar>(&mut self, name: &str, field: &mut T) {
        if !self.is_read() {
            self.filler(name, field.to_json());
        } else if let Some(value) = self.members.get(name).and_then(T::from_json) {
            *field = value;
        } else {
            self.malformed(name);
        }
    }

    /// A member that is written only if it is `wanted`, and read only if it is there.
    pub fn optional<T: Scalar>(&mut self, name: &str, wanted: bool, field: &mut T) {
        if if self.is_read() { self.members.contains_key(name) } else { wanted } {
            self.field(name, field);
        }
    }

    /// A value with a member of its own to say whether it is on.
    pub fn switched<T: Scalar + Default>(&mut self, switch: &str, name: &str, field: &mut Option<T>) {
        self.switch(switch, field, |object, value| object.field(name, value));
    }

    /// The same for several members, which are there even when it is off.
    pub fn switch<T: Default>(&mut self, switch: &str, field: &mut Option<T>, map: impl FnOnce(&mut Self, &mut T)) {
        let (mut on, mut value) = (field.is_some(), field.take().unwrap_or_default());
        self.field(switch, &mut on);
        map(self, &mut value);
        *field = on.then_some(value);
    }

    /// A member that Fossilize needs and that means nothing to us.
    pub fn filler(&mut self, name: &str, value: impl Into<Value>) {
        if !self.is_read() {
            self.members.insert(name.to_owned(), value.into());
        }
    }

    /// Fillers that are 0.
    pub fn zeros(&mut self, names: &[&str]) {
        names.iter().for_each(|name| self.filler(name, 0));
    }

    /// An object that is written only if it is `wanted`, and read only if it is there.
    pub fn object(&mut self, name: &str, wanted: bool, map: impl FnOnce(&mut Self)) {
        match self.members.remove(name) {
            Some(Value::Object(members)) => drop(self.within(members, map)),
            Some(_) => self.malformed(name),
            None if wanted && !self.is_read() => {
                let members = self.within(Members::new(), map);
                self.filler(name, members);
            }
            None => {}
        }
    }

    /// The same for a structure in `pNext`.
    pub fn extension(&mut self, structure: StructureType, wanted: bool, map: impl FnOnce(&mut Self)) {
        if self.is_read() {
            take_extension(&mut self.members, structure).map(|members| self.within(members, map));
        } else if wanted {
            let link = self.within(Members::from_iter([("sType".to_owned(), structure.to_json())]), map);
            add_extension(&mut self.members, link);
        }
    }

    /// An array of objects, which is left out if it is empty. Each that is read starts as `blank`.
    pub fn list<T: Clone>(&mut self, name: &str, items: &mut Vec<T>, blank: T, mut map: impl FnMut(&mut Self, &mut T)) {
        match self.members.remove(name) {
            Some(Value::Array(values)) => {
                *items = vec![blank; values.len()];
                for (item, value) in items.iter_mut().zip(values) {
                    let Value::Object(members) = value else { return self.malformed(name) };
                    self.within(members, |object| map(object, item));
                }
            }
            Some(_) => self.malformed(name),
            None if self.is_read() || items.is_empty() => {}
            None => {
                let values: Value =
                    items.iter_mut().map(|item| self.within(Members::new(), |it| map(it, item))).collect();
                self.filler(name, values);
            }
        }
    }

    /// A handle. Nothing is read for a null one, and a null one is written unless it is `wanted`.
    pub fn handle(&mut self, name: &str, tag: Tag, wanted: bool, map: impl FnOnce(&mut Self)) {
        let mut hash = Hash::default();
        if self.is_read() {
            self.field(name, &mut hash);
            self.entry(tag, hash, map);
        } else {
            hash = if wanted { self.entry(tag, hash, map) } else { hash };
            self.field(name, &mut hash);
        }
    }

    /// An array of handles, which is left out if it is empty. A null one is read as the default.
    pub fn handles<T: Default>(&mut self, name: &str, tag: Tag, items: &mut Vec<T>, map: fn(&mut Self, &mut T)) {
        let mut hashes = vec![Hash::default(); items.len()];
        self.optional(name, false, &mut hashes);
        items.resize_with(hashes.len(), T::default);
        for (hash, item) in hashes.iter_mut().zip(items) {
            *hash = self.entry(tag, *hash, |object| map(object, item));
        }
        self.optional(name, !hashes.is_empty(), &mut hashes);
    }

    /// Reads the entry called `hash`, or writes one and gives its name.
    fn entry(&mut self, tag: Tag, mut hash: Hash, map: impl FnOnce(&mut Self)) -> Hash {
        let described = match &mut self.archive {
            Archive::Read(_) if hash == Hash::default() || self.error.is_some() => return hash,
            Archive::Read(reader) => reader.read(tag, hash).map(|(members, _)| members),
            Archive::Write(_) => Ok(Members::new()),
        };
        let outcome = described.and_then(|members| {
            let members = self.within(members, map);
            let Archive::Write(writer) = &mut self.archive else { return Ok(()) };
            hash = content_hash(&members);
            writer.write(tag, hash, members, &[])
        });
        self.error = self.error.take().or(outcome.err());
        hash
    }
}

pub(super) fn content_hash(members: &Members) -> Hash {
    Hash(xxh3_64(&serde_json::to_vec(members).expect("JSON values always serialize")))
}
