//! Registering guest code, and joining it into programs.

use std::{
    ffi::{c_char, c_void},
    mem::MaybeUninit,
};

use super::{
    VkilnAnswerFn, VkilnCache, VkilnDraw,
    arguments::{Out, bytes, elements, given, meaning, narrow, optional_text, sized},
    guest::Callback,
    names::*,
    status::{Failure, Outcome, VkilnResult, guard},
};
use crate::{
    Error, Guest, Hints, HostObjects, Interned, ProgramOptions, Shader,
    shader::{
        Capture, Code, GuestDriver, Maxwell, RawProgram, Spirv, Stage, StageSetup, TessellationDomain,
        TessellationSpacing,
    },
};

/// Registered guest code. It is never 0, needs no freeing, and means nothing to another cache.
pub type VkilnShader = u32;

/// Shaders that are drawn with together, or one compute shader. It is a number in the same way.
pub type VkilnProgram = u32;

/// What the bytes of a shader are.
#[repr(C)]
pub enum VkilnCodeKind {
    /// Anything that the host's translator called `name` reads. `stage` is the first stage, if it is a whole program.
    VKILN_CODE_HOST,
    /// SPIR-V. With a `stage`, the entry point is `name`, or "main". With none, it is the module's only one.
    VKILN_CODE_SPIRV,
    /// A DKSH file of Maxwell code.
    VKILN_CODE_DKSH,
    /// The kernel called `name` of a cubin for sm_50 to sm_53.
    VKILN_CODE_CUBIN,
    /// Guest memory from a Maxwell program's header on, with `stage` and `maxwell`. What follows the program is ignored.
    VKILN_CODE_MAXWELL,
}

/// The guest driver that a Maxwell program was compiled for. It decides where handles and addresses are kept.
#[repr(C)]
pub enum VkilnGuestDriver {
    /// The driver of commercial titles.
    VKILN_DRIVER_NVN,
    /// The homebrew driver.
    VKILN_DRIVER_DEKO3D,
    /// NVIDIA's compute driver.
    VKILN_DRIVER_CUDA,
}

/// What the tessellator subdivides.
#[repr(C)]
pub enum VkilnDomain {
    /// A square, into lines.
    VKILN_DOMAIN_ISOLINES,
    /// A triangle.
    VKILN_DOMAIN_TRIANGLES,
    /// A square.
    VKILN_DOMAIN_QUADS,
}

/// How the tessellator divides an edge.
#[repr(C)]
pub enum VkilnSpacing {
    /// Into equal parts.
    VKILN_SPACING_EQUAL,
    /// Into an odd number of parts.
    VKILN_SPACING_FRACTIONAL_ODD,
    /// Into an even number of parts.
    VKILN_SPACING_FRACTIONAL_EVEN,
}

/// What the guest keeps of a Maxwell stage outside its code. Members of other stages are ignored.
#[repr(C)]
pub struct VkilnMaxwellInfo {
    /// `sizeof(VkilnMaxwellInfo)`.
    pub size: u32,
    /// The guest's driver.
    pub driver: MaybeUninit<VkilnGuestDriver>,
    /// Where the code starts in the guest's code segment. Only absolute jumps depend on it.
    pub offset: u32,
    /// Vertex: the same of `second`.
    pub second_offset: u32,
    /// Vertex: guest memory from the header of a program that runs after the first, or null.
    pub second: *const c_void,
    /// Vertex: how many bytes of it may be read.
    pub second_size: usize,
    /// Tessellation evaluation: what is subdivided.
    pub domain: MaybeUninit<VkilnDomain>,
    /// Tessellation evaluation: how its edges are divided.
    pub spacing: MaybeUninit<VkilnSpacing>,
    /// Tessellation evaluation: whether triangles wind clockwise.
    pub clockwise: VkBool32,
    /// Tessellation evaluation: whether it makes points.
    pub points: VkBool32,
    /// Fragment: whether the depth and stencil tests come first.
    pub early_tests: VkBool32,
    /// Fragment: whether its coverage holds only the samples that passed them.
    pub post_depth_coverage: VkBool32,
    /// Fragment: whether it runs for each sample.
    pub per_sample: VkBool32,
    /// Compute: the size of a workgroup, or zeros to be asked `VKILN_ASK_BLOCK_SIZE`.
    pub block: [u32; 3],
    /// Compute: the shared memory of a workgroup.
    pub shared_bytes: u32,
    /// Compute: the local memory of a thread.
    pub local_bytes: u32,
}

/// Guest code, and what the host already knows of its draws. A wrong hint costs a compile, never a wrong picture.
#[repr(C)]
pub struct VkilnShaderInfo {
    /// `sizeof(VkilnShaderInfo)`.
    pub size: u32,
    /// What `code` is.
    pub kind: MaybeUninit<VkilnCodeKind>,
    /// As `kind` says.
    pub name: *const c_char,
    /// As `kind` says.
    pub stage: VkShaderStageFlagBits,
    /// The bytes. They are copied, and stored for ever, so every later version of a translator must read them.
    pub code: *const c_void,
    /// How many there are.
    pub code_size: usize,
    /// For `VKILN_CODE_MAXWELL`.
    pub maxwell: *const VkilnMaxwellInfo,
    /// A hint: a draw with the likely target and vertex input, or null.
    pub likely: *const VkilnDraw,
    /// A hint: the guest's state now, or null. Workers never call it, so it translates on the calling thread.
    pub answer: VkilnAnswerFn,
    /// The first argument of `answer`.
    pub user: *mut c_void,
}

impl VkilnMaxwellInfo {
    fn setup(&self, stage: Stage) -> Outcome<StageSetup> {
        use {TessellationDomain as D, TessellationSpacing as S};
        Ok(match stage {
            Stage::Vertex | Stage::TessControl | Stage::Geometry => StageSetup::HeaderOnly,
            Stage::TessEval => StageSetup::TessEval {
                domain: meaning(&self.domain, &[D::Isolines, D::Triangles, D::Quads])?,
                spacing: meaning(&self.spacing, &[S::Equal, S::FractionalOdd, S::FractionalEven])?,
                clockwise: self.clockwise != 0,
                points: self.points != 0,
            },
            Stage::Fragment => StageSetup::Fragment {
                early_tests: self.early_tests != 0,
                post_depth_coverage: self.post_depth_coverage != 0,
                per_sample: self.per_sample != 0,
            },
            Stage::Compute => StageSetup::Compute {
                block: Some(self.block).filter(|&block| block != [0; 3]),
                shared_bytes: self.shared_bytes,
                local_bytes: self.local_bytes,
            },
        })
    }

    /// # Safety
    /// The contract.
    unsafe fn code(&self, stage: Stage, memory: &[u8]) -> Outcome<Code> {
        let mut parts = vec![RawProgram { memory, offset: self.offset }];
        if stage == Stage::Vertex && !self.second.is_null() {
            // SAFETY: the contract.
            let memory = unsafe { bytes("second", self.second, self.second_size) }?;
            parts.push(RawProgram { memory, offset: self.second_offset });
        }
        let driver = meaning(&self.driver, &[GuestDriver::Nvn, GuestDriver::Deko3d, GuestDriver::Cuda])?;
        let code = Maxwell::raw(&parts, driver, self.setup(stage)?)?;
        if code.stage != stage {
            return Err(Failure::invalid(format!("a {:?} program is given as {stage:?}", code.stage)));
        }
        Ok(code)
    }
}

impl VkilnShaderInfo {
    /// # Safety
    /// The contract.
    unsafe fn code(&self) -> Outcome<Code> {
        use VkilnCodeKind::*;
        let stage = || Stage::try_from(self.stage);
        let kinds = [&VKILN_CODE_HOST, &VKILN_CODE_SPIRV, &VKILN_CODE_DKSH, &VKILN_CODE_CUBIN, &VKILN_CODE_MAXWELL];
        // SAFETY: the contract.
        unsafe {
            let (code, name) = (bytes("code", self.code, self.code_size)?, || optional_text("name", self.name));
            Ok(match meaning(&self.kind, &kinds)? {
                VKILN_CODE_HOST => {
                    Code { translator: given("name", name()?)?.into(), stage: stage()?, bytes: code.into() }
                }
                VKILN_CODE_SPIRV if self.stage.is_empty() => Spirv::code(code)?,
                VKILN_CODE_SPIRV if !code.len().is_multiple_of(4) => {
                    return Err(Failure::invalid(format!("{} bytes of SPIR-V are not whole words", code.len())));
                }
                VKILN_CODE_SPIRV => {
                    Spirv::entry(&bytemuck::pod_collect_to_vec(code), stage()?, name()?.unwrap_or("main"))?
                }
                VKILN_CODE_DKSH => Maxwell::dksh(code)?,
                VKILN_CODE_CUBIN => Maxwell::cubin(code, given("name", name()?)?)?,
                VKILN_CODE_MAXWELL => sized(self.maxwell)?.code(stage()?, code)?,
            })
        }
    }
}

/// Registers guest code, and starts compiling its likeliest variant. Equal code gives the same shader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_shader(
    cache: Option<&VkilnCache>,
    info: *const VkilnShaderInfo,
    shader: Option<&mut MaybeUninit<VkilnShader>>,
) -> VkilnResult {
    // SAFETY: the contract.
    guard(|| unsafe {
        let shader = given("shader", shader)?.write(0);
        let (cache, info) = (given("cache", cache)?, sized(info)?);
        let guest = Callback { answer: info.answer, user: info.user };
        let likely = |member: fn(&VkilnDraw) -> u32| info.likely.as_ref().map(member).filter(|&number| number != 0);
        let hints = Hints {
            guest: info.answer.map(|_| &guest as &dyn Guest),
            vertex_input: likely(|draw| draw.vertex_input).map(Interned::from_raw),
            target: likely(|draw| draw.target).map(Interned::from_raw),
        };
        *shader = cache.cache.shader_with(info.code()?, hints)?.to_raw();
        Ok(())
    })
}

/// Where transform feedback puts one output word of guest code. SPIR-V carries its own instead.
#[repr(C)]
pub struct VkilnCapture {
    /// Four times the location plus the component. The position takes 128 to 131.
    pub word: u32,
    /// The buffer's binding.
    pub buffer: u32,
    /// Bytes from one vertex to the next.
    pub stride: u32,
    /// Bytes from the start of the vertex.
    pub offset: u32,
}

impl VkilnCapture {
    fn read(&self) -> Outcome<(u8, Capture)> {
        let capture = Capture {
            buffer: narrow("a capture's buffer", self.buffer)?,
            stride: narrow("a capture's stride", self.stride)?,
            offset: narrow("a capture's offset", self.offset)?,
        };
        Ok((narrow("a capture's word", self.word)?, capture))
    }
}

/// What a program is. Only its shaders are needed.
#[repr(C)]
pub struct VkilnProgramInfo<'a> {
    /// `sizeof(VkilnProgramInfo)`.
    pub size: u32,
    /// Registered shaders, in any order.
    pub shaders: *const VkilnShader,
    /// How many there are.
    pub shader_count: u32,
    /// A described layout, which is checked against the shaders at the first draw. If null, the shaders decide it.
    pub layout: VkPipelineLayout,
    /// Specialization and subgroup sizes for those shaders. A stage that has a module adds that as a shader too.
    pub stages: *const VkPipelineShaderStageCreateInfo<'a>,
    /// How many there are.
    pub stage_count: u32,
    /// The words that transform feedback captures.
    pub captures: *const VkilnCapture,
    /// How many there are.
    pub capture_count: u32,
    /// Bytes of the host's own, which the cache stores, never reads, and hands back in `VkilnPlanInfo`.
    pub metadata: *const c_void,
    /// How many there are.
    pub metadata_size: usize,
}

/// Makes the program of the registered shaders, the further code and the options that `read` gives.
fn join(
    cache: Option<&VkilnCache>,
    program: Out<'_, VkilnProgram>,
    read: impl FnOnce(&HostObjects) -> Outcome<(Vec<Shader>, (Vec<Code>, ProgramOptions))>,
) -> VkilnResult {
    guard(|| {
        let program = given("program", program)?.write(0);
        let VkilnCache { cache, tables, .. } = given("cache", cache)?;
        let (registered, (codes, options)) = read(&tables.objects)?;
        let shaders = registered.into_iter().map(Ok).chain(codes.into_iter().map(|code| cache.shader(code)));
        *program = cache.program_with(&shaders.collect::<Result<Vec<_>, Error>>()?, options)?.to_raw();
        Ok(())
    })
}

/// Joins shaders into a program, and starts compiling it. Equal programs get the same number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_program(
    cache: Option<&VkilnCache>,
    info: *const VkilnProgramInfo<'_>,
    program: Option<&mut MaybeUninit<VkilnProgram>>,
) -> VkilnResult {
    // SAFETY: the contract.
    join(cache, program, |objects| unsafe {
        let info = sized(info)?;
        let shaders = elements("shaders", info.shaders, info.shader_count as usize)?;
        let captures = elements("captures", info.captures, info.capture_count as usize)?;
        let (codes, mut options) =
            objects.program(elements("stages", info.stages, info.stage_count as usize)?, info.layout)?;
        options.transform_feedback = captures.iter().map(VkilnCapture::read).collect::<Outcome<_>>()?;
        options.metadata = bytes("metadata", info.metadata, info.metadata_size)?.into();
        Ok((shaders.iter().copied().map(Shader::from_raw).collect(), (codes, options)))
    })
}

/// The program in the `pStages` and `layout` of a create-info. Each stage has a described module, or chains a
/// `VkShaderModuleCreateInfo`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_graphics_program(
    cache: Option<&VkilnCache>,
    info: Option<&VkGraphicsPipelineCreateInfo<'_>>,
    program: Option<&mut MaybeUninit<VkilnProgram>>,
) -> VkilnResult {
    // SAFETY: the contract.
    join(cache, program, |objects| Ok((Vec::new(), unsafe { objects.graphics_program(given("info", info)?) }?)))
}

/// The same of a compute pipeline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_compute_program(
    cache: Option<&VkilnCache>,
    info: Option<&VkComputePipelineCreateInfo<'_>>,
    program: Option<&mut MaybeUninit<VkilnProgram>>,
) -> VkilnResult {
    // SAFETY: the contract.
    join(cache, program, |objects| Ok((Vec::new(), unsafe { objects.compute_program(given("info", info)?) }?)))
}
