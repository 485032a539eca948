//! The host's loader, and the features of its device.

use std::{
    ffi::c_char,
    mem::{self, MaybeUninit},
    ptr,
};

use ash::vk::Handle;

use super::{
    arguments::{create, destroy, given, text},
    names::*,
    status::{Failure, Outcome, VkilnResult, guard, guard_value},
};
use crate::{DeviceFeatures, Error};

/// The host's instance, and the GPU that it chose.
#[repr(C)]
pub struct VkilnGpu {
    /// `sizeof(VkilnGpu)`.
    pub size: u32,
    /// The `apiVersion` that the instance was created with: 1.1 or later.
    pub api_version: u32,
    /// Every Vulkan function is loaded through this. vkiln links no loader.
    pub get_instance_proc_addr: PFN_vkGetInstanceProcAddr,
    /// The instance.
    pub instance: VkInstance,
    /// The GPU.
    pub physical_device: VkPhysicalDevice,
}

/// A GPU, with the features and extensions that vkiln may use on it.
pub struct VkilnFeatures {
    pub(super) instance: ash::Instance,
    pub(super) physical_device: VkPhysicalDevice,
    pub(super) features: DeviceFeatures,
}

pub(super) fn handle<H: Handle + Copy>(name: &str, handle: H) -> Outcome<H> {
    given(name, Some(handle).filter(|it| !it.is_null()))
}

impl VkilnFeatures {
    /// # Safety
    /// The contract.
    unsafe fn new(
        gpu: *const VkilnGpu,
        find: impl FnOnce(&ash::Instance, &VkilnGpu) -> Result<DeviceFeatures, Error>,
    ) -> Outcome<Self> {
        // SAFETY: the contract; a function pointer or null has the size of a pointer.
        unsafe {
            let gpu = super::arguments::sized(gpu)?;
            let load = given("get_instance_proc_addr", gpu.get_instance_proc_addr)?;
            let instance = handle("instance", gpu.instance)?;
            let physical_device = handle("physical_device", gpu.physical_device)?;
            // ash stands in for a missing function with one that aborts.
            for name in [c"vkGetDeviceProcAddr", c"vkGetPhysicalDeviceProperties", c"vkGetPhysicalDeviceFeatures2"] {
                if load(instance, name.as_ptr()).is_none() {
                    return Err(Failure::invalid(format!("the loader has no {name:?}: the instance needs Vulkan 1.1")));
                }
            }
            let instance = ash::Instance::load_with(|name| mem::transmute(load(instance, name.as_ptr())), instance);
            Ok(Self { features: find(&instance, gpu)?, instance, physical_device })
        }
    }
}

/// What the host enabled on a device that it made itself, from the `info` that it gave `vkCreateDevice`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_features_enabled(
    gpu: *const VkilnGpu,
    info: Option<&VkDeviceCreateInfo<'_>>,
    features: Option<&mut MaybeUninit<*mut VkilnFeatures>>,
) -> VkilnResult {
    // SAFETY: the contract.
    create("features", features, || unsafe {
        let info = given("info", info)?;
        VkilnFeatures::new(gpu, |instance, gpu| {
            let of_device = instance.get_physical_device_properties(gpu.physical_device).api_version;
            DeviceFeatures::of_create_info(gpu.api_version.min(of_device), info)
        })
    })
}

/// All that the GPU supports and that is worth enabling, for `vkiln_create_device`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_features_recommended(
    gpu: *const VkilnGpu,
    features: Option<&mut MaybeUninit<*mut VkilnFeatures>>,
) -> VkilnResult {
    // SAFETY: the contract.
    create("features", features, || unsafe {
        VkilnFeatures::new(gpu, |instance, gpu| {
            DeviceFeatures::recommended(instance, gpu.physical_device, gpu.api_version)
        })
    })
}

/// Calls `vkCreateDevice` with these features and extensions added to those of `info`. The host destroys the device.
///
/// Where the chain of `info` already has the structure that holds a feature, it is switched on there, in place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_create_device(
    features: Option<&VkilnFeatures>,
    info: Option<&VkDeviceCreateInfo<'_>>,
    device: Option<&mut MaybeUninit<VkDevice>>,
) -> VkilnResult {
    guard(|| {
        let (gpu, info, device) = (given("features", features)?, given("info", info)?, given("device", device)?);
        // SAFETY: the contract.
        device.write(unsafe { gpu.features.create_device(&gpu.instance, gpu.physical_device, info) }?.handle());
        Ok(())
    })
}

/// Whether a feature or an extension is among them, by Vulkan's name: "shaderInt64", "VK_KHR_push_descriptor".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_features_has(features: Option<&VkilnFeatures>, name: *const c_char) -> VkBool32 {
    // SAFETY: the contract.
    guard_value(false, || Ok(given("features", features)?.features.has(unsafe { text("name", name) }?))).into()
}

/// The name of one of the extensions, or null past the last.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_features_extension(features: Option<&VkilnFeatures>, index: u32) -> *const c_char {
    features.and_then(|it| it.features.extensions().nth(index as usize)).map_or(ptr::null(), |name| name.as_ptr())
}

/// Removes a feature or an extension, and all that needs it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_features_disable(
    features: Option<&mut VkilnFeatures>,
    name: *const c_char,
) -> VkilnResult {
    // SAFETY: the contract.
    guard(|| Ok(given("features", features)?.features.disable(unsafe { text("name", name) }?)?))
}

/// Frees them. A cache that was opened with them has its own copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_features_destroy(features: *mut VkilnFeatures) {
    // SAFETY: the contract.
    unsafe { destroy(features) }
}
