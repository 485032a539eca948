//! The tools for cache folders, which need no device.

use std::{ffi::c_char, mem::MaybeUninit, ptr};

use serde::Serialize;

use super::{
    arguments::{Out, text},
    status::{Failure, Outcome, VkilnResult, guard, lend},
};
use crate::store;

pub(super) fn report(figures: &impl Serialize) -> Outcome<*const c_char> {
    toml::to_string(figures).map(|text| lend(&text)).map_err(Failure::invalid)
}

fn run<T: Serialize>(out: Out<'_, *const c_char>, tool: impl FnOnce() -> Outcome<T>) -> VkilnResult {
    guard(|| {
        let out = out.map(|out| out.write(ptr::null()));
        let figures = tool()?;
        out.map_or(Ok(()), |out| report(&figures).map(|text| *out = text))
    })
}

/// Writes the recipes and guest code of a cache folder to an archive that any GPU can use.
///
/// The five `vkiln_folder_*` tools are safe while games run from the folder. Each puts its figures into `report` as
/// TOML text, unless that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_folder_export(
    folder: *const c_char,
    archive: *const c_char,
    report: Option<&mut MaybeUninit<*const c_char>>,
) -> VkilnResult {
    // SAFETY: the contract.
    run(report, || Ok(unsafe { store::export(text("folder", folder)?, text("archive", archive)?) }?))
}

/// Adds the recipes of `source`, an archive or another cache folder, to a cache folder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_folder_import(
    folder: *const c_char,
    source: *const c_char,
    report: Option<&mut MaybeUninit<*const c_char>>,
) -> VkilnResult {
    // SAFETY: the contract.
    run(report, || Ok(unsafe { store::import(text("source", source)?, text("folder", folder)?) }?))
}

/// Counts what a cache folder holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_folder_stats(
    folder: *const c_char,
    report: Option<&mut MaybeUninit<*const c_char>>,
) -> VkilnResult {
    // SAFETY: the contract.
    run(report, || Ok(store::stats(unsafe { text("folder", folder) }?)?))
}

/// Checks every record of a cache folder. Damage is no error, but in the report.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_folder_verify(
    folder: *const c_char,
    report: Option<&mut MaybeUninit<*const c_char>>,
) -> VkilnResult {
    // SAFETY: the contract.
    run(report, || Ok(store::verify(unsafe { text("folder", folder) }?)?))
}

/// Makes a cache folder as small as it can be, and mends it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_folder_gc(
    folder: *const c_char,
    report: Option<&mut MaybeUninit<*const c_char>>,
) -> VkilnResult {
    // SAFETY: the contract.
    run(report, || Ok(store::gc(unsafe { text("folder", folder) }?)?))
}
