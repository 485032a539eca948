//! Layouts for SPIR-V whose descriptor arrays take their length from the case.

use anyhow::Result;
use vkiln::{
    Layout,
    shader::{Code, Module, Options, Spirv},
};

use crate::capture::Binding;

/// The layout of `codes`, if one has an open array or one whose length is specialized. Such an array is as long as its
/// list in `declared`.
pub fn for_open_arrays(codes: &[Code], declared: &[Binding]) -> Result<Option<Layout>> {
    if declared.is_empty() {
        return Ok(None);
    }
    // The cache reports a module that does not reflect, and knows the device's features as this does not.
    let Ok(mut modules) = codes.iter().map(reflect).collect::<Result<Vec<_>>>() else { return Ok(None) };
    let resources = modules.iter_mut().flat_map(|module| &mut module.interface.resources);
    let mut is_needed = false;
    for resource in resources.filter(|resource| resource.count == 0) {
        let listed = declared.iter().find(|listed| listed.is_for(resource));
        (resource.count, is_needed) = (listed.map_or(1, |listed| listed.resources.len().max(1) as u32), true);
    }
    let stages: Vec<_> = modules.iter().map(|module| (module.stage, &module.interface)).collect();
    Ok(is_needed.then(|| Layout::derive(&stages)).transpose()?)
}

fn reflect(code: &Code) -> Result<Module> {
    let (words, entry_point) = Spirv::parts(code)?;
    Ok(Module::from_spirv(words, code.stage, entry_point, &Options::default())?)
}
