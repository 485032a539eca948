//! What a host must bind for a draw: the layout, each binding's source, and placeholders.

use std::{
    ffi::{c_char, c_void},
    mem::MaybeUninit,
    ptr,
};

use super::{
    VkilnCache, VkilnDimension, VkilnNumeric,
    arguments::{fill, given, meaning, narrow, numbered, size},
    device::handle,
    guest::place,
    names::*,
    status::{Failure, Outcome, VkilnResult, guard, guard_value, lend},
};
use crate::{
    Binding, Descriptor, Plan, PushRange,
    model::stage_flag,
    shader::{Dimension, Place, Source},
};

const _: () = assert!(size_of::<PushRange>() == size_of::<VkPushConstantRange>());
const _: () = assert!(Dimension::ALL.len() == VkilnDimension::VKILN_2D_MULTISAMPLE_ARRAY as usize + 1);

/// What a host must bind for a draw. Draws with the same pointer have the same plan.
pub struct VkilnPlan(());

/// # Safety
/// `plan` is null or came from a `Plan` that still lives.
unsafe fn plan_at<'a>(plan: *const VkilnPlan) -> Outcome<&'a Plan> {
    // SAFETY: as the caller promises.
    given("plan", unsafe { plan.cast::<Plan>().as_ref() })
}

/// # Safety
/// As for [`plan_at`].
unsafe fn binding_at<'a>(plan: *const VkilnPlan, index: u32) -> Outcome<&'a Binding> {
    // SAFETY: as the caller promises.
    let binding = unsafe { plan_at(plan) }?.bindings().get(index as usize);
    binding.ok_or_else(|| Failure::invalid(format!("the plan has no binding at index {index}")))
}

/// The layout of a plan. Its handles are the cache's, and its arrays live as long as the plan.
#[repr(C)]
pub struct VkilnPlanInfo {
    /// `sizeof(VkilnPlanInfo)`.
    pub size: u32,
    /// Whether it is for graphics or for compute.
    pub bind_point: VkPipelineBindPoint,
    /// For binding sets and pushing constants.
    pub layout: VkPipelineLayout,
    /// For allocating each set.
    pub set_layouts: *const VkDescriptorSetLayout,
    /// How many there are.
    pub set_count: u32,
    /// The ranges of push constants.
    pub push_ranges: *const VkPushConstantRange,
    /// How many there are.
    pub push_range_count: u32,
    /// How many bindings the shaders use.
    pub binding_count: u32,
    /// That of `VkilnProgramInfo`.
    pub metadata: *const c_void,
    /// Its size.
    pub metadata_size: usize,
}

/// Gives the layout of a plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_plan_info(plan: *const VkilnPlan, info: *mut VkilnPlanInfo) -> VkilnResult {
    // SAFETY: the contract.
    guard(|| unsafe {
        let plan = plan_at(plan)?;
        let (sets, ranges, metadata) =
            (plan.set_layouts(), &plan.layout_description().push_constants, &plan.options().metadata);
        let described = VkilnPlanInfo {
            size: size::<VkilnPlanInfo>(),
            bind_point: plan.bind_point(),
            layout: plan.layout(),
            set_layouts: sets.as_ptr(),
            set_count: sets.len() as u32,
            push_ranges: ranges.as_ptr().cast(),
            push_range_count: ranges.len() as u32,
            binding_count: plan.bindings().len() as u32,
            metadata: metadata.as_ptr().cast(),
            metadata_size: metadata.len(),
        };
        fill(info, described)
    })
}

/// How many descriptors of a type a pool needs for one set of a plan. That may be more than its bindings have.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_plan_descriptor_count(
    plan: *const VkilnPlan,
    set: u32,
    descriptor_type: VkDescriptorType,
) -> u32 {
    guard_value(0, || {
        // SAFETY: the contract.
        let set = unsafe { plan_at(plan) }?.layout_description().sets.get(set as usize);
        let bindings = set.into_iter().flat_map(|set| &set.bindings);
        Ok(bindings.filter(|it| it.descriptor_type == descriptor_type).map(|it| it.count).sum())
    })
}

/// Where the guest keeps what goes into a binding.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum VkilnSourceKind {
    /// The module came with its own set and binding numbers, so the host knows.
    VKILN_SOURCE_DECLARED,
    /// Constant bank `bank`, of which `bytes` may be read. Element `i` is `i` banks on.
    VKILN_SOURCE_BANK,
    /// What the 32-bit handle at `offset` of `bank` names. Elements are `stride` bytes apart.
    VKILN_SOURCE_HANDLE,
    /// The texture that `image | sampler << sampler_shift` names: the words at `offset` of `bank`, and at
    /// `sampler_offset` of `sampler_bank`.
    VKILN_SOURCE_SPLIT_HANDLE,
    /// Guest memory from the 64-bit address at `offset` of `bank`, rounded down to `VkilnOptions.storage_alignment`.
    /// If `sized`, a 32-bit size follows the address. Elements are `stride` bytes apart.
    VKILN_SOURCE_POINTER,
    /// One storage buffer that holds all the guest memory that bare pointers may reach.
    VKILN_SOURCE_MEMORY,
    /// A storage buffer of 32-bit words that maps guest addresses into that one: the number of ranges, three unused
    /// words, then for each range in order of address: its low half, its high half, the size, and the offset.
    VKILN_SOURCE_MEMORY_MAP,
}

/// A source. Members that its kind does not name are 0.
#[repr(C)]
pub struct VkilnSource {
    /// Which members count.
    pub kind: MaybeUninit<VkilnSourceKind>,
    /// A constant bank.
    pub bank: u32,
    /// Bytes from its start.
    pub offset: u32,
    /// Bytes from one element to the next.
    pub stride: u32,
    /// How much of a bank may be read.
    pub bytes: u32,
    /// Whether a size follows an address.
    pub sized: VkBool32,
    /// The bank of the word that names the sampler.
    pub sampler_bank: u32,
    /// Its offset.
    pub sampler_offset: u32,
    /// How far it is shifted left.
    pub sampler_shift: u32,
}

use VkilnSourceKind::*;

impl VkilnSource {
    fn at(kind: VkilnSourceKind, place: Place) -> Self {
        let (kind, bank, offset) = (MaybeUninit::new(kind), place.bank.into(), place.offset.into());
        Self { kind, bank, offset, stride: 0, bytes: 0, sized: 0, sampler_bank: 0, sampler_offset: 0, sampler_shift: 0 }
    }

    pub(super) fn read(&self) -> Outcome<Source> {
        let kinds = [
            VKILN_SOURCE_DECLARED,
            VKILN_SOURCE_BANK,
            VKILN_SOURCE_HANDLE,
            VKILN_SOURCE_SPLIT_HANDLE,
            VKILN_SOURCE_POINTER,
            VKILN_SOURCE_MEMORY,
            VKILN_SOURCE_MEMORY_MAP,
        ];
        let (at, stride) = (|| place(self.bank, self.offset), || narrow("stride", self.stride));
        Ok(match meaning(&self.kind, &kinds)? {
            VKILN_SOURCE_DECLARED => Source::Declared,
            VKILN_SOURCE_BANK => Source::Bank { bank: narrow("bank", self.bank)?, bytes: self.bytes },
            VKILN_SOURCE_HANDLE => Source::Handle { at: at()?, stride: stride()? },
            VKILN_SOURCE_SPLIT_HANDLE => Source::SplitHandle {
                image: at()?,
                sampler: place(self.sampler_bank, self.sampler_offset)?,
                sampler_shift: narrow("sampler_shift", self.sampler_shift)?,
            },
            VKILN_SOURCE_POINTER => Source::Pointer { at: at()?, stride: stride()?, sized: self.sized != 0 },
            VKILN_SOURCE_MEMORY => Source::Memory,
            VKILN_SOURCE_MEMORY_MAP => Source::MemoryMap,
        })
    }
}

impl From<Source> for VkilnSource {
    fn from(source: Source) -> Self {
        let in_bank = |kind, bank| Self::at(kind, Place { bank, offset: 0 });
        match source {
            Source::Declared => in_bank(VKILN_SOURCE_DECLARED, 0),
            Source::Bank { bank, bytes } => Self { bytes, ..in_bank(VKILN_SOURCE_BANK, bank) },
            Source::Handle { at, stride } => Self { stride: stride.into(), ..Self::at(VKILN_SOURCE_HANDLE, at) },
            Source::SplitHandle { image, sampler, sampler_shift } => Self {
                sampler_bank: sampler.bank.into(),
                sampler_offset: sampler.offset.into(),
                sampler_shift: sampler_shift.into(),
                ..Self::at(VKILN_SOURCE_SPLIT_HANDLE, image)
            },
            Source::Pointer { at, stride, sized } => {
                Self { stride: stride.into(), sized: sized.into(), ..Self::at(VKILN_SOURCE_POINTER, at) }
            }
            Source::Memory => in_bank(VKILN_SOURCE_MEMORY, 0),
            Source::MemoryMap => in_bank(VKILN_SOURCE_MEMORY_MAP, 0),
        }
    }
}

/// A descriptor that a pipeline uses.
#[repr(C)]
pub struct VkilnBinding {
    /// `sizeof(VkilnBinding)`.
    pub size: u32,
    /// Its set.
    pub set: u32,
    /// Its number in the set.
    pub binding: u32,
    /// Its type in the layout.
    pub descriptor_type: VkDescriptorType,
    /// The length of the array. Every element must be written: see `vkiln_placeholder`.
    pub count: u32,
    /// The stage whose constant banks `source` refers to.
    pub stage: VkShaderStageFlagBits,
    /// Every stage that uses it.
    pub stages: VkShaderStageFlags,
    /// Whether a shader may write to it.
    pub written: VkBool32,
    /// Where the guest keeps it.
    pub source: VkilnSource,
    /// Whether it has a view, which the next four members describe.
    pub has_view: VkBool32,
    /// The type that the view must have.
    pub dimension: MaybeUninit<VkilnDimension>,
    /// The type of its texels.
    pub numeric: MaybeUninit<VkilnNumeric>,
    /// Whether it is sampled with a depth comparison.
    pub compare: VkBool32,
    /// The format that a storage view must have, or `VK_FORMAT_UNDEFINED` where any will do.
    pub format: VkFormat,
}

/// Gives one of the bindings that the shaders use, which are in order of set and number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_plan_binding(
    plan: *const VkilnPlan,
    index: u32,
    binding: *mut VkilnBinding,
) -> VkilnResult {
    // SAFETY: the contract.
    guard(|| unsafe {
        let &Binding { stage, stages, descriptor_type, resource } = binding_at(plan, index)?;
        let view = resource.image;
        let described = VkilnBinding {
            size: size::<VkilnBinding>(),
            set: resource.set,
            binding: resource.binding,
            descriptor_type,
            count: resource.count,
            stage: stage_flag(stage),
            stages,
            written: resource.written.into(),
            source: resource.source.into(),
            has_view: view.is_some().into(),
            dimension: numbered(view.map_or(0, |view| view.dimension as u32)),
            numeric: numbered(view.map_or(0, |view| view.numeric as u32)),
            compare: view.is_some_and(|view| view.compare).into(),
            format: VkFormat::from_raw(view.map_or(0, |view| view.format as i32)),
        };
        fill(binding, described)
    })
}

/// What the translator of the program's shader at `position`, in pipeline order, gave to `vkiln_emit_metadata`. The
/// bytes live as long as the plan, and may have any alignment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_plan_metadata(
    plan: *const VkilnPlan,
    position: u32,
    size: Option<&mut MaybeUninit<usize>>,
) -> *const c_void {
    guard_value(ptr::null(), || {
        let size = given("size", size)?.write(0);
        // SAFETY: the contract.
        let metadata = unsafe { plan_at(plan) }?.metadata(position as usize);
        *size = metadata.len();
        Ok(metadata.as_ptr().cast())
    })
}

/// One of the places where the device cannot do exactly what the guest code asks, or null past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_plan_approximation(plan: *const VkilnPlan, index: u32) -> *const c_char {
    guard_value(ptr::null(), || {
        // SAFETY: the contract.
        Ok(unsafe { plan_at(plan) }?.approximations().nth(index as usize).map_or(ptr::null(), lend))
    })
}

/// What a `VkWriteDescriptorSet` writes into one element. The binding's type says which member counts.
#[repr(C)]
#[derive(Default)]
pub struct VkilnDescriptor {
    /// For `pImageInfo`.
    pub image: VkDescriptorImageInfo,
    /// For `pBufferInfo`.
    pub buffer: VkDescriptorBufferInfo,
    /// For `pTexelBufferView`.
    pub texel_buffer: VkBufferView,
}

/// What to write into the elements of a plan's binding that the guest leaves unbound. It reads as zero once
/// `vkiln_initialize_placeholders` has run on the GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_placeholder(
    cache: Option<&VkilnCache>,
    plan: *const VkilnPlan,
    index: u32,
    descriptor: Option<&mut MaybeUninit<VkilnDescriptor>>,
) -> VkilnResult {
    guard(|| {
        let descriptor = given("descriptor", descriptor)?.write(VkilnDescriptor::default());
        // SAFETY: the contract.
        match given("cache", cache)?.cache.placeholder(unsafe { binding_at(plan, index) }?)? {
            Descriptor::Image(image) => descriptor.image = image,
            Descriptor::Buffer(buffer) => descriptor.buffer = buffer,
            Descriptor::TexelBuffer(view) => descriptor.texel_buffer = view,
        }
        Ok(())
    })
}

/// Records the clearing of the placeholders that were made since the last call, if there are any. `commands` is outside
/// a render pass, and is submitted to a graphics queue before any draw that uses them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_initialize_placeholders(
    cache: Option<&VkilnCache>,
    commands: VkCommandBuffer,
) -> VkilnResult {
    guard(|| {
        // SAFETY: the contract.
        unsafe { given("cache", cache)?.cache.initialize_placeholders(handle("commands", commands)?) };
        Ok(())
    })
}
