//! A cache that Rust code opens and fills through the C interface. The benchmark of a hit uses it too.

use std::{ffi::CStr, mem::MaybeUninit, ptr};

use ash::vk;
use vkiln::capi::*;

pub const VERTEX: &[u8] = include_bytes!("../../shaders/scene.vert.dksh");

pub struct Host {
    pub cache: *mut VkilnCache,
    pub context: *mut VkilnContext,
    pub device: ash::Device,
    pub instance: ash::Instance,
    _entry: ash::Entry,
}

/// What a function writes to its last argument.
#[track_caller]
fn made<T>(call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> VkilnResult) -> T {
    let mut out = MaybeUninit::uninit();
    assert_eq!(call(Some(&mut out)), VkilnResult::VKILN_OK, "{:?}", unsafe { CStr::from_ptr(vkiln_error_message()) });
    unsafe { out.assume_init() }
}

/// The struct with its size and these members, and zeros elsewhere.
macro_rules! sized {
    ($name:ident { $($member:ident $(: $value:expr)?),* }) => {
        $name { size: size_of::<$name>() as u32, $($member $(: $value)?,)* ..std::mem::zeroed() }
    };
}

impl Host {
    pub fn open() -> Self {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        unsafe {
            let entry = ash::Entry::load().unwrap();
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None).unwrap();
            let gpu = VkilnGpu {
                size: size_of::<VkilnGpu>() as u32,
                api_version: application.api_version,
                get_instance_proc_addr: Some(entry.static_fn().get_instance_proc_addr),
                instance: instance.handle(),
                physical_device: instance.enumerate_physical_devices().unwrap()[0],
            };
            let features = made(|out| vkiln_features_recommended(&gpu, out));
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let device = made(|out| vkiln_create_device(features.as_ref(), Some(&info), out));
            let cache = made(|out| vkiln_open(&sized!(VkilnCacheInfo { device, features }), out));
            vkiln_features_destroy(features);
            let context = made(|out| vkiln_context_create(cache.as_ref(), out));
            Self { cache, context, device: ash::Device::load(instance.fp_v1_0(), device), instance, _entry: entry }
        }
    }

    /// The program of some DKSH files. Each `tag` makes another.
    pub fn program(&self, files: &[&[u8]], tag: u32) -> VkilnProgram {
        unsafe {
            let (cache, kind) = (self.cache.as_ref(), || MaybeUninit::new(VkilnCodeKind::VKILN_CODE_DKSH));
            let register = |file: &&[u8]| {
                let info = sized!(VkilnShaderInfo { kind: kind(), code: file.as_ptr().cast(), code_size: file.len() });
                made(|out| vkiln_shader(cache, &info, out))
            };
            let shaders: Vec<_> = files.iter().map(register).collect();
            let (shaders, shader_count, metadata) =
                (shaders.as_ptr(), shaders.len() as u32, ptr::from_ref(&tag).cast());
            made(|out| {
                vkiln_program(
                    cache,
                    &sized!(VkilnProgramInfo { shaders, shader_count, metadata, metadata_size: 4 }),
                    out,
                )
            })
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        unsafe {
            vkiln_context_destroy(self.context);
            vkiln_close(self.cache);
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
