//! Checks that the device has what a module needs, and names in Vulkan's words what it lacks.

use rspirv::spirv::{Capability, ExecutionMode};

use super::index::{Entry, Index};
use super::types::Variable;
use super::usage::Usage;
use crate::shader::capability::{feature, float_feature, indexing, missing_float_control, missing_indexing};
use crate::shader::{DescriptorClass, Error, Features, Options, Stage};

/// Checks the module's version and capabilities, and the entry point's execution modes and use of descriptors.
pub(super) fn check(
    index: &Index<'_>,
    entry: &Entry<'_>,
    usage: &Usage,
    variables: &[Variable],
    options: &Options,
) -> Result<(), Error> {
    let minor = index.minor_version();
    if minor > options.spirv_minor {
        return Err(Error::MissingFeature(match minor {
            4 => "VK_KHR_spirv_1_4".into(),
            5 | 6 => format!("Vulkan 1.{} (for SPIR-V 1.{minor})", minor - 3),
            _ => format!("SPIR-V 1.{minor}"),
        }));
    }
    for capability in index.capabilities().filter_map(Capability::from_u32) {
        check_capability(capability, options)?;
    }
    for mode in index.execution_modes(entry) {
        let control = match ExecutionMode::from_u32(mode.word(2)) {
            Some(ExecutionMode::SignedZeroInfNanPreserve) => Capability::SignedZeroInfNanPreserve,
            Some(ExecutionMode::DenormPreserve) => Capability::DenormPreserve,
            Some(ExecutionMode::DenormFlushToZero) => Capability::DenormFlushToZero,
            Some(ExecutionMode::RoundingModeRTE) => Capability::RoundingModeRTE,
            _ => continue,
        };
        if float_feature(control, mode.word(3)).is_some_and(|feature| !options.features.contains(feature)) {
            return Err(missing_float_control(control, mode.word(3)));
        }
    }
    for &variable in variables {
        let Some(resource) = index.resource(variable)? else { continue };
        // glslang declares no capability for a dynamically uniform index, but Vulkan wants the feature all the same.
        let is_indexed = resource.count != 1 && usage.indexed.contains(&variable.id);
        if is_indexed && indexing(resource.class).is_some() && !options.dynamic_indexing.contains(resource.class) {
            return Err(missing_indexing(resource.class, false));
        }
        match entry.stage.filter(|_| resource.written) {
            None | Some(Stage::Compute) => {}
            Some(Stage::Fragment) => require((Features::FRAGMENT_STORES, "fragmentStoresAndAtomics"), options)?,
            Some(_) => require((Features::VERTEX_STORES, "vertexPipelineStoresAndAtomics"), options)?,
        }
    }
    Ok(())
}

fn require((any_of, name): (Features, &str), options: &Options) -> Result<(), Error> {
    if options.features.intersects(any_of) { Ok(()) } else { Err(Error::MissingFeature(name.to_owned())) }
}

/// A capability that [`Options`] says nothing of is the driver's to judge.
fn check_capability(capability: Capability, options: &Options) -> Result<(), Error> {
    use DescriptorClass::*;
    let classes = [SampledImage, StorageImage, UniformTexelBuffer, StorageTexelBuffer, UniformBuffer, StorageBuffer];
    for class in classes.into_iter().chain([InputAttachment]) {
        let Some(kind) = indexing(class).into_iter().flatten().position(|known| known == capability) else { continue };
        if ![options.dynamic_indexing, options.non_uniform_indexing][kind].contains(class) {
            return Err(missing_indexing(class, kind == 1));
        }
    }
    // From Vulkan 1.3 each format says for itself whether it allows these.
    let is_per_format = options.spirv_minor >= 6
        && matches!(capability, Capability::StorageImageReadWithoutFormat | Capability::StorageImageWriteWithoutFormat);
    feature(capability).filter(|_| !is_per_format).map_or(Ok(()), |needed| require(needed, options))
}
