//! Shader stages: their code, their specialization and their subgroup sizes.

use std::{ffi::CStr, slice};

use ash::vk::{self, Handle, PipelineShaderStageCreateFlags as StageFlags, StructureType};

use super::{super::chain::array, HostObjects, check, check_pipeline_flags, extension, no_flags};
use crate::{
    model::{Error, ProgramOptions, SpecConstant, ensure, stage_flag},
    shader::{Code, Spirv, Stage},
};

impl TryFrom<vk::ShaderStageFlags> for Stage {
    type Error = Error;

    fn try_from(flag: vk::ShaderStageFlags) -> Result<Self, Error> {
        let unknown = || Error::Invalid(format!("{flag:?} ({:#x}) is not one of the six stages", flag.as_raw()));
        let stages = [Self::Vertex, Self::TessControl, Self::TessEval, Self::Geometry, Self::Fragment, Self::Compute];
        stages.into_iter().find(|&stage| stage_flag(stage) == flag).ok_or_else(unknown)
    }
}

impl HostObjects {
    /// The shaders and the options of the program in `pStages` and `layout`.
    ///
    /// # Safety
    /// The pointers in `info` are valid.
    pub unsafe fn graphics_program(
        &self,
        info: &vk::GraphicsPipelineCreateInfo<'_>,
    ) -> Result<(Vec<Code>, ProgramOptions), Error> {
        // SAFETY: as the caller promises.
        unsafe { self.program(array(info.p_stages, info.stage_count), info.layout) }
    }

    /// The shader and the options of a compute program.
    ///
    /// # Safety
    /// The pointers in `info` are valid.
    pub unsafe fn compute_program(
        &self,
        info: &vk::ComputePipelineCreateInfo<'_>,
    ) -> Result<(Vec<Code>, ProgramOptions), Error> {
        // SAFETY: as the caller promises.
        unsafe {
            check(info, &[StructureType::PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR])?;
            check_pipeline_flags(info, info.flags)?;
            self.program(slice::from_ref(&info.stage), info.layout)
        }
    }

    /// The shaders and the options of a program. With a null `layout`, the shaders decide it.
    ///
    /// A stage's code is a described module, or a `VkShaderModuleCreateInfo` in its chain. A stage with neither gives
    /// only options, for a guest shader that the caller adds.
    ///
    /// # Safety
    /// The pointers in `stages` are valid.
    pub unsafe fn program(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        layout: vk::PipelineLayout,
    ) -> Result<(Vec<Code>, ProgramOptions), Error> {
        use StructureType as S;
        let layout = (!layout.is_null()).then(|| self.layout(layout)).transpose()?;
        let (mut codes, mut options) = (Vec::new(), ProgramOptions { layout, ..ProgramOptions::default() });
        for info in stages {
            // SAFETY: as the caller promises.
            unsafe {
                check(
                    info,
                    &[S::SHADER_MODULE_CREATE_INFO, S::PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO],
                )?;
                let stage = Stage::try_from(info.stage)?;
                no_flags("a shader stage", info.flags & !StageFlags::REQUIRE_FULL_SUBGROUPS)?;
                options.full_subgroups |= !info.flags.is_empty();
                let required = extension::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'_>>(info);
                options.subgroup_sizes.extend(required.map(|it| (stage, it.required_subgroup_size)));
                if let Some(given) = info.p_specialization_info.as_ref() {
                    read_constants(given, info.stage, &mut options.specialization)?;
                }
                codes.extend(self.code(info, stage)?);
            }
        }
        // The order of `pStages` means nothing, so it must not make another program.
        options.subgroup_sizes.sort_unstable();
        options.specialization.sort_by_key(|constant| (constant.id, constant.stages));
        Ok((codes, options))
    }

    unsafe fn code(&self, info: &vk::PipelineShaderStageCreateInfo<'_>, stage: Stage) -> Result<Option<Code>, Error> {
        // SAFETY: the caller passes a valid create-info.
        unsafe {
            let described;
            let words = match extension::<vk::ShaderModuleCreateInfo<'_>>(info) {
                _ if !info.module.is_null() => {
                    described = self.module(info.module)?;
                    &*described
                }
                Some(module) => words(module)?,
                None => return Ok(None),
            };
            ensure!(!info.p_name.is_null(), "the {stage:?} stage names no entry point");
            let name = CStr::from_ptr(info.p_name).to_string_lossy();
            Spirv::entry(words, stage, &name).map(Some).map_err(|cause| Error::Shader { stage, cause })
        }
    }
}

pub unsafe fn words<'a>(info: &vk::ShaderModuleCreateInfo<'a>) -> Result<&'a [u32], Error> {
    no_flags("a shader module", info.flags)?;
    let size = info.code_size;
    let count = u32::try_from(size / 4).ok().filter(|_| size.is_multiple_of(4) && info.p_code.is_aligned());
    let count = count.ok_or_else(|| Error::Invalid(format!("a shader module of {size} bytes is not aligned words")))?;
    // SAFETY: the caller passes a valid create-info.
    Ok(unsafe { array(info.p_code, count) })
}

unsafe fn read_constants(
    info: &vk::SpecializationInfo<'_>,
    stages: vk::ShaderStageFlags,
    constants: &mut Vec<SpecConstant>,
) -> Result<(), Error> {
    // SAFETY: the caller passes a valid structure.
    for entry in unsafe { array(info.p_map_entries, info.map_entry_count) } {
        let (id, offset, size) = (entry.constant_id, entry.offset as usize, entry.size);
        ensure!(
            !info.p_data.is_null() && offset.checked_add(size).is_some_and(|end| end <= info.data_size),
            "specialization constant {id} lies outside its data"
        );
        // SAFETY: the bytes lie within the data. Those between entries may be padding, and are not read.
        let value = unsafe {
            let at = info.p_data.byte_add(offset);
            match size {
                1 => at.cast::<u8>().read().into(),
                2 => at.cast::<u16>().read_unaligned().into(),
                4 => at.cast::<u32>().read_unaligned().into(),
                8 => at.cast::<u64>().read_unaligned(),
                _ => return Err(Error::Invalid(format!("specialization constant {id} cannot have {size} bytes"))),
            }
        };
        constants.push(SpecConstant { stages, id, value });
    }
    Ok(())
}
