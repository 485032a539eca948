//! Descriptor layouts as plain data: those that hosts give, and those that follow from shaders.

use std::collections::BTreeMap;

use ash::vk;
use serde::{Deserialize, Serialize};

use super::{Error, Exact, ensure, raw, within};
use crate::shader::{DescriptorClass, Interface, Resource, RuntimeData, Source, Stage};

/// More sets than any device binds. It bounds what a shader's set number can make us allocate.
const MAX_SETS: u32 = 64;

/// A pipeline layout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    /// The descriptor sets, from set 0.
    pub sets: Vec<SetLayout>,
    /// The ranges of push constants.
    pub push_constants: Vec<PushRange>,
}

/// A descriptor set layout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SetLayout {
    /// Whether it is for push descriptors, or for a pool that allows updates after binding.
    #[serde(with = "raw")]
    pub flags: vk::DescriptorSetLayoutCreateFlags,
    /// Its bindings.
    pub bindings: Vec<LayoutBinding>,
}

/// A binding of a set layout.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LayoutBinding {
    /// Its number.
    pub binding: u32,
    /// The type of its descriptors.
    #[serde(with = "raw")]
    pub descriptor_type: vk::DescriptorType,
    /// The length of the array, or the most that a variable count may be.
    pub count: u32,
    /// The stages that see it.
    #[serde(with = "raw")]
    pub stages: vk::ShaderStageFlags,
    /// Whether it is partially bound, of variable count, or updated after binding.
    #[serde(with = "raw")]
    pub flags: vk::DescriptorBindingFlags,
    /// One immutable sampler for each element, or none.
    pub samplers: Vec<Sampler>,
}

impl LayoutBinding {
    /// A binding with no flags and no immutable samplers.
    pub fn new(binding: u32, descriptor_type: vk::DescriptorType, count: u32, stages: vk::ShaderStageFlags) -> Self {
        Self { binding, descriptor_type, count, stages, flags: Default::default(), samplers: Vec::new() }
    }
}

/// A range of push constants, laid out as a `VkPushConstantRange`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(C)]
pub struct PushRange {
    /// The stages that see it.
    #[serde(with = "raw")]
    pub stages: vk::ShaderStageFlags,
    /// Its first byte.
    pub offset: u32,
    /// Its length in bytes.
    pub size: u32,
}

/// An immutable sampler, as in `VkSamplerCreateInfo`. Members that are switched off count too: layouts are
/// compatible only if their samplers were created alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sampler {
    /// The filter that magnifies.
    #[serde(with = "raw")]
    pub mag: vk::Filter,
    /// The filter that minifies.
    #[serde(with = "raw")]
    pub min: vk::Filter,
    /// The filter between levels.
    #[serde(with = "raw")]
    pub mip: vk::SamplerMipmapMode,
    /// Addressing along U.
    #[serde(with = "raw")]
    pub address_u: vk::SamplerAddressMode,
    /// Addressing along V.
    #[serde(with = "raw")]
    pub address_v: vk::SamplerAddressMode,
    /// Addressing along W.
    #[serde(with = "raw")]
    pub address_w: vk::SamplerAddressMode,
    /// Added to the level of detail.
    pub lod_bias: Exact,
    /// The least level of detail.
    pub min_lod: Exact,
    /// The greatest level of detail.
    pub max_lod: Exact,
    /// Whether filtering is anisotropic.
    pub anisotropy: bool,
    /// The greatest anisotropy.
    pub max_anisotropy: Exact,
    /// Whether depths are compared.
    pub compare: bool,
    /// The comparison.
    #[serde(with = "raw")]
    pub compare_op: vk::CompareOp,
    /// The border's colour.
    #[serde(with = "raw")]
    pub border: vk::BorderColor,
    /// Whether coordinates are in texels.
    pub unnormalized: bool,
}

/// A stage with what it reads and writes.
pub(crate) type StageInterface<'a> = (Stage, &'a Interface);

pub(crate) fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    // Both list the stages in pipeline order.
    vk::ShaderStageFlags::from_raw(1 << stage as u32)
}

pub(crate) fn descriptor_type(class: DescriptorClass) -> vk::DescriptorType {
    match class {
        DescriptorClass::Sampler => vk::DescriptorType::SAMPLER,
        DescriptorClass::CombinedImageSampler => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        DescriptorClass::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
        DescriptorClass::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
        DescriptorClass::UniformTexelBuffer => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        DescriptorClass::StorageTexelBuffer => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        DescriptorClass::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        DescriptorClass::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
        DescriptorClass::InputAttachment => vk::DescriptorType::INPUT_ATTACHMENT,
        DescriptorClass::AccelerationStructure => vk::DescriptorType::ACCELERATION_STRUCTURE_KHR,
    }
}

/// Whether a shader may declare a descriptor of type `given` as `class`.
fn serves(given: vk::DescriptorType, class: DescriptorClass) -> bool {
    use DescriptorClass as C;
    use vk::DescriptorType as T;
    given == descriptor_type(class)
        || matches!(
            (given, class),
            (T::COMBINED_IMAGE_SAMPLER, C::Sampler | C::SampledImage)
                | (T::UNIFORM_BUFFER_DYNAMIC, C::UniformBuffer)
                | (T::STORAGE_BUFFER_DYNAMIC, C::StorageBuffer)
        )
}

impl Layout {
    /// Whether these graphics stages can each be compiled without knowing the others' descriptors: the translator
    /// chose the bindings, and gave the fragment stage a set of its own.
    pub(crate) fn can_split(stages: &[StageInterface<'_>]) -> bool {
        stages.iter().all(|&(stage, interface)| {
            let own_set = u32::from(stage == Stage::Fragment);
            stage != Stage::Compute
                && (interface.push_constant_bytes == 0 || interface.reads_runtime_data)
                && interface.resources.iter().all(|used| used.source != Source::Declared && used.set == own_set)
        })
    }

    /// The smallest layout that serves `stages`. Where a built-in guest front end chose their bindings, it has
    /// both sets and the same push constants whichever of them are given.
    ///
    /// # Errors
    /// Two stages disagree on a binding's type, an array has no length, or a set's number is too high.
    pub fn derive(stages: &[(Stage, &Interface)]) -> Result<Self, Error> {
        let mut bindings = BTreeMap::new();
        for &(stage, interface) in stages {
            for &Resource { set, binding, class, count, .. } in &interface.resources {
                within("the number of descriptor sets", u64::from(set) + 1, MAX_SETS)?;
                ensure!(count > 0, "set {set}, binding {binding} is an array of open length, so it needs a layout");
                let new = || LayoutBinding::new(binding, descriptor_type(class), count, stage_flag(stage));
                let merged = bindings.entry((set, binding)).or_insert_with(new);
                if !serves(merged.descriptor_type, class) {
                    use vk::DescriptorType as T;
                    let half = |half| matches!(half, T::SAMPLER | T::SAMPLED_IMAGE | T::COMBINED_IMAGE_SAMPLER);
                    let (first, second) = (merged.descriptor_type, descriptor_type(class));
                    ensure!(half(first) && half(second), "set {set}, binding {binding} is {first:?} and {second:?}");
                    merged.descriptor_type = T::COMBINED_IMAGE_SAMPLER;
                }
                merged.count = merged.count.max(count);
                merged.stages |= stage_flag(stage);
            }
        }

        let split = Self::can_split(stages);
        let count = if split { 2 } else { bindings.last_key_value().map_or(0, |(&(set, _), _)| set as usize + 1) };
        let mut sets = vec![SetLayout::default(); count];
        for ((set, _), binding) in bindings {
            sets[set as usize].bindings.push(binding);
        }

        let read = stages.iter().map(|(_, interface)| interface.push_constant_bytes).max().unwrap_or(0);
        let runtime = split || stages.iter().any(|(_, interface)| interface.reads_runtime_data);
        let size = read.checked_next_multiple_of(4).unwrap_or(read).max(if runtime { RuntimeData::SIZE } else { 0 });
        let compute = stages.iter().any(|&(stage, _)| stage == Stage::Compute);
        let seen_by = if compute { vk::ShaderStageFlags::COMPUTE } else { vk::ShaderStageFlags::ALL_GRAPHICS };
        let push_constants = (size > 0).then_some(PushRange { stages: seen_by, offset: 0, size }).into_iter().collect();
        Ok(Self { sets, push_constants })
    }

    /// This layout of stages that [can split](Self::can_split), with unused bindings that round it up to one of a few.
    /// NVIDIA's driver takes 2.5 ms for each pipeline layout, under a lock that also stops creation from its cache.
    pub(crate) fn rounded_up(&self) -> Self {
        use vk::{DescriptorType as Type, ShaderStageFlags as Stages};
        const STEP: u32 = 8;
        let mut layout = self.clone();
        for (set, (stage, least_textures)) in layout.sets.iter_mut().zip([(Stages::VERTEX, 0), (Stages::FRAGMENT, 16)])
        {
            for (band, kind, least) in [
                (Resource::LONE_UNIFORM_BUFFERS, Type::UNIFORM_BUFFER, STEP),
                (Resource::LONE_TEXTURES, Type::COMBINED_IMAGE_SAMPLER, least_textures),
            ] {
                let taken: Vec<_> = set.bindings.iter().map(|it| it.binding).filter(|it| band.contains(it)).collect();
                let count = taken.last().map_or(0, |last| last + 1 - band.start).next_multiple_of(STEP).max(least);
                let free = band.take(count as usize).filter(|binding| !taken.contains(binding));
                set.bindings.extend(free.map(|binding| LayoutBinding::new(binding, kind, 1, stage)));
            }
            set.bindings.sort_by_key(|it| it.binding);
        }
        layout
    }

    /// The binding with these numbers.
    pub(crate) fn binding(&self, set: u32, binding: u32) -> Option<&LayoutBinding> {
        self.sets.get(set as usize)?.bindings.iter().find(|given| given.binding == binding)
    }

    /// Checks a host's layout against a stage, and says what disagrees.
    pub(crate) fn check_against(&self, (stage, interface): StageInterface<'_>) -> Result<(), Error> {
        for &Resource { set, binding, class, count, .. } in &interface.resources {
            let place = || format!("the {stage:?} shader uses set {set}, binding {binding}");
            let lacking = || Error::Invalid(format!("{}, which the layout lacks", place()));
            let given = self.binding(set, binding).ok_or_else(lacking)?;
            let (wanted, found) = (descriptor_type(class), given.descriptor_type);
            ensure!(serves(found, class), "{} as {wanted:?}, but the layout has {found:?}", place());
            ensure!(
                given.count >= count.max(1),
                "{} with {count} elements, but the layout has {}",
                place(),
                given.count
            );
            ensure!(
                given.stages.contains(stage_flag(stage)),
                "{}, which the layout shows to {:?}",
                place(),
                given.stages
            );
        }

        let range = self.push_constants.iter().find(|range| range.stages.contains(stage_flag(stage)));
        let end = range.map_or(0, |range| range.offset.saturating_add(range.size));
        let read = interface.push_constant_bytes;
        ensure!(read <= end, "the {stage:?} shader reads push constants to byte {read}, but the layout's end at {end}");
        let covers = |range: &PushRange| range.offset == 0 && range.size >= RuntimeData::SIZE;
        ensure!(
            !interface.reads_runtime_data
                || self.push_constants.iter().all(|range| covers(range) || range.offset >= RuntimeData::SIZE)
                    && range.is_some_and(covers),
            "the {stage:?} shader needs the first {} bytes of push constants as one range, for the cache to push",
            RuntimeData::SIZE
        );
        Ok(())
    }

    /// The same layout with its bindings in order, so that equal layouts have one identity.
    pub(crate) fn canonical(&self) -> Self {
        let mut layout = self.clone();
        for set in &mut layout.sets {
            set.bindings.sort_by_key(|binding| binding.binding);
        }
        layout
    }
}
