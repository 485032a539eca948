//! The names that debuggers show.

use std::{
    collections::HashMap,
    ffi::{CStr, c_char},
    fs, mem,
    sync::{Mutex, OnceLock},
};

use ash::vk::{self, Handle};
use vkiln::{shader::Stage, *};

use crate::rig::*;

const SET_NAME: &CStr = c"vkSetDebugUtilsObjectNameEXT";

static REAL: OnceLock<vk::PFN_vkGetDeviceProcAddr> = OnceLock::new();
static NAMES: Mutex<Vec<(vk::Pipeline, String)>> = Mutex::new(Vec::new());

unsafe extern "system" fn load(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    unsafe {
        let spy: vk::PFN_vkSetDebugUtilsObjectNameEXT = set_name;
        if CStr::from_ptr(name) == SET_NAME { mem::transmute_copy(&spy) } else { REAL.wait()(device, name) }
    }
}

/// The validation layer then checks that the handle is a live one of its type.
unsafe extern "system" fn set_name(device: vk::Device, info: *const vk::DebugUtilsObjectNameInfoEXT<'_>) -> vk::Result {
    unsafe {
        let name = (*info).object_name_as_c_str().unwrap().to_string_lossy().into_owned();
        NAMES.lock().unwrap().push((vk::Pipeline::from_raw((*info).object_handle), name));
        let real: vk::PFN_vkSetDebugUtilsObjectNameEXT = mem::transmute(REAL.wait()(device, SET_NAME.as_ptr()));
        real(device, info)
    }
}

#[test]
fn a_pipeline_is_named_after_the_dumps_of_its_shaders() {
    let (rig, dump) = (Rig::new(), tempfile::tempdir().unwrap());
    let Rig { instance: real, physical_device, device, features, .. } = &rig;
    REAL.set(real.fp_v1_0().get_device_proc_addr).unwrap();
    let first = ash::InstanceFnV1_0 { get_device_proc_addr: load, ..*real.fp_v1_0() };
    let instance = &ash::Instance::from_parts_1_3(real.handle(), first, real.fp_v1_1().clone(), real.fp_v1_3().clone());

    // The names of a draw's pipeline, of a dispatch's, and of everything.
    let names = |libraries, name_objects| {
        let settings = config(|it| {
            (it.libraries, it.name_objects, it.speculate, it.optimize) = (libraries, name_objects, false, false);
            it.dump_shaders = Some(dump.path().into());
        });
        let host = HostDevice { instance, physical_device: *physical_device, device, features };
        let cache = unsafe { PipelineCache::open(host, settings, [Glsl::version("1")]) }.unwrap();
        let compute = cache.program_of([glsl(Stage::Compute, "void main() {}")], Default::default()).unwrap();
        let handles = [cache.tinted(1), compute]
            .map(|program| cache.drawing(program).lookup(&(), Miss::Wait).unwrap().unwrap().handle());
        let all: HashMap<_, _> = NAMES.lock().unwrap().drain(..).collect();
        (handles.map(|handle| all.get(&handle).cloned().unwrap_or_default()), all.into_values().collect::<Vec<_>>())
    };
    assert!(names(true, false).1.is_empty());
    let [vertex, fragment, compute] = ["vert.spv", "frag.spv", "comp.spv"].map(|ending| {
        let mut files = fs::read_dir(&dump).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
        files.find(|name| name.ends_with(ending)).unwrap()[..8].to_owned()
    });
    assert_eq!(names(false, true).0, [format!("vkiln {vertex} {fragment} Whole"), format!("vkiln {compute} Whole")]);
    let ([linked, _], all) = names(true, true);
    assert_eq!(linked, format!("vkiln {vertex} {fragment} linked"));
    assert!(all.contains(&format!("vkiln {vertex} PreRaster")) && all.contains(&format!("vkiln {fragment} Fragment")));
}
