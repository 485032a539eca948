//! A whole pipeline, with its modules named and all else spelt out.

use ash::vk::{self, StructureType};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{
    database::{Hash, Reader, Tag, Writer},
    json::{Archive, Members, Object, Scalar, add_extension, take_extension},
    layout::layout,
    state::draw_state,
};
use crate::{
    cache::offline::DrawState,
    model::{Error, Layout, ensure, stage_flag},
    shader::Stage,
};

/// Libraries may be linked from libraries, but hardly this deep. It ends a loop of them.
const MAX_LINK_DEPTH: u32 = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Pipeline {
    pub stages: Vec<PipelineStage>,
    pub layout: Layout,
    /// `None` for compute.
    pub state: Option<DrawState>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct PipelineStage {
    pub stage: Stage,
    pub module: Hash,
    pub entry_point: String,
    /// The id, size and value of each specialization constant.
    pub constants: Vec<(u32, u8, u64)>,
    pub subgroup_size: Option<u32>,
    pub full_subgroups: bool,
}

impl PipelineStage {
    fn blank() -> Self {
        let (module, entry_point, constants, subgroup_size, full_subgroups) = Default::default();
        Self { stage: Stage::Compute, module, entry_point, constants, subgroup_size, full_subgroups }
    }
}

impl Pipeline {
    /// `None` for a library, which is only part of a pipeline.
    pub fn read(reader: &mut Reader, tag: Tag, hash: Hash) -> Result<Option<Self>, Error> {
        ensure!(tag != Tag::RayTracing, "it traces rays, which vkiln does not model");
        reader.begin_pipeline();
        let (members, flags) = linked(reader, tag, hash, 0)?;
        if flags & u64::from(vk::PipelineCreateFlags::LIBRARY_KHR.as_raw()) != 0 {
            return Ok(None);
        }
        let mut pipeline = Self { state: (tag == Tag::Graphics).then(DrawState::default), ..Self::default() };
        Object::map(Archive::Read(reader), members, |json| pipeline.map(json))?;
        pipeline.stages.sort_by_key(|stage| stage.stage);
        Ok(Some(pipeline))
    }

    /// Writes what it refers to but its modules, and gives its own tag and description.
    pub fn describe(mut self, writer: &mut Writer) -> Result<(Tag, Members), Error> {
        let tag = if self.state.is_some() { Tag::Graphics } else { Tag::Compute };
        Ok((tag, Object::map(Archive::Write(writer), Members::new(), |json| self.map(json))?))
    }

    fn map(&mut self, json: &mut Object<'_>) {
        json.zeros(&["flags"]);
        json.filler("basePipelineHandle", Hash::default().to_json());
        json.filler("basePipelineIndex", -1);
        json.handle("layout", Tag::PipelineLayout, true, |json| layout(json, &mut self.layout));
        if let Some(state) = &mut self.state {
            json.list("stages", &mut self.stages, PipelineStage::blank(), stage);
            draw_state(json, state);
        } else {
            json.object("stage", true, |json| {
                self.stages.resize_with(1, PipelineStage::blank);
                stage(json, &mut self.stages[0]);
            });
        }
    }
}

/// The description of a pipeline with those of its libraries folded in, and its creation flags.
fn linked(reader: &mut Reader, tag: Tag, hash: Hash, depth: u32) -> Result<(Members, u64), Error> {
    ensure!(depth <= MAX_LINK_DEPTH, "its libraries are nested more than {MAX_LINK_DEPTH} deep");
    let (mut members, _) = reader.read(tag, hash)?;
    let wide = take_extension(&mut members, StructureType::PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR);
    let flags = wide.as_ref().unwrap_or(&members).get("flags").and_then(Value::as_u64).unwrap_or(0);
    take_extension(&mut members, StructureType::GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
    let libraries = take_extension(&mut members, StructureType::PIPELINE_LIBRARY_CREATE_INFO_KHR);
    for library in libraries.and_then(|it| Vec::<Hash>::from_json(it.get("libraries")?)).unwrap_or_default() {
        absorb(&mut members, linked(reader, tag, library, depth + 1)?.0);
    }
    Ok((members, flags))
}

/// Adds what a library says to what is known. Each has state that the others lack, and leaves the rest null or zero.
fn absorb(whole: &mut Members, mut library: Members) {
    const RENDERING: StructureType = StructureType::PIPELINE_RENDERING_CREATE_INFO;
    if let Some(rendering) = take_extension(&mut library, RENDERING) {
        let mut known = take_extension(whole, RENDERING).unwrap_or_default();
        absorb(&mut known, rendering);
        add_extension(whole, known);
    }
    for (name, value) in library {
        match (whole.entry(&name).or_insert(Value::Null), value) {
            (Value::Array(known), Value::Array(more)) if ["stages", "pNext", "dynamicState"].contains(&&*name) => {
                known.extend(more)
            }
            (Value::Object(known), Value::Object(more)) if name == "dynamicState" => absorb(known, more),
            (known, value) if known.is_null() || *known == 0 || *known == Hash::default().to_json() => *known = value,
            _ => {}
        }
    }
}

fn stage(json: &mut Object<'_>, stage: &mut PipelineStage) {
    let mut flag = stage_flag(stage.stage);
    json.field("stage", &mut flag);
    use Stage::*;
    match [Vertex, TessControl, TessEval, Geometry, Fragment, Compute]
        .into_iter()
        .find(|&known| stage_flag(known) == flag)
    {
        Some(known) => stage.stage = known,
        None => json.refuse(format!("it has the stage {flag:?}, which vkiln does not model")),
    }
    const FULL: vk::PipelineShaderStageCreateFlags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
    let mut flags = if stage.full_subgroups { FULL } else { Default::default() };
    json.field("flags", &mut flags);
    stage.full_subgroups = flags.contains(FULL);
    json.field("module", &mut stage.module);
    json.field("name", &mut stage.entry_point);
    json.object("specializationInfo", !stage.constants.is_empty(), |json| specialization(json, &mut stage.constants));
    let size = &mut stage.subgroup_size;
    json.extension(StructureType::PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, size.is_some(), |json| {
        json.field("requiredSubgroupSize", size.get_or_insert_default());
    });
}

fn specialization(json: &mut Object<'_>, constants: &mut Vec<(u32, u8, u64)>) {
    let data: Vec<_> = constants.iter().flat_map(|(_, _, value)| value.to_le_bytes()).collect();
    let places = constants.iter().zip((0u32..).step_by(size_of::<u64>()));
    let mut entries: Vec<_> = places.map(|(&(id, size, _), offset)| (id, offset, u32::from(size))).collect();
    let mut text = BASE64_STANDARD.encode(&data);
    json.filler("dataSize", data.len());
    json.field("data", &mut text);
    json.list("mapEntries", &mut entries, (0, 0, 0), |json, (id, offset, size)| {
        json.field("constantID", id);
        json.field("offset", offset);
        json.field("size", size);
    });

    let data = BASE64_STANDARD.decode(text).unwrap_or_default();
    let constant = |(id, offset, size): (u32, u32, u32)| {
        let mut value = [0; size_of::<u64>()];
        value.get_mut(..size as usize)?.copy_from_slice(data.get(offset as usize..)?.get(..size as usize)?);
        Some((id, size as u8, u64::from_le_bytes(value)))
    };
    match entries.into_iter().map(constant).collect() {
        Some(read) => *constants = read,
        None => json.refuse("a specialization constant is not a scalar within its data".to_owned()),
    }
}
