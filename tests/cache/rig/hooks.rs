//! Wraps the real driver's function table.

use std::{
    collections::HashMap,
    ffi::{CStr, c_void},
    slice,
    sync::{Arc, Condvar, LazyLock, Mutex, OnceLock},
};

use ash::vk;

static DEVICES: LazyLock<Mutex<HashMap<vk::Device, Arc<Hooks>>>> = LazyLock::new(Mutex::default);

/// A call of `vkCreateGraphicsPipelines` that has shaders.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// The fragment stage's first specialization constant, which the tests tell pipelines apart by.
    pub tint: Option<u32>,
    pub is_library: bool,
    pub may_compile: bool,
}

type Hook = dyn Fn(Call) -> Option<vk::Result> + Send + Sync;

pub struct Hooks {
    real: ash::Device,
    before: Mutex<Option<Arc<Hook>>>,
    /// Runs before each link of libraries.
    pub before_link: OnceLock<fn()>,
    /// Runs before a pipeline cache is made from stored data.
    pub before_blob: OnceLock<fn()>,
    pub calls: Mutex<Vec<Call>>,
    pub destroyed: Mutex<Vec<vk::Pipeline>>,
    /// The initial data of each pipeline cache.
    pub blobs: Mutex<Vec<Vec<u8>>>,
}

impl Hooks {
    pub(super) fn wrap(instance: &ash::Instance, real: ash::Device) -> (ash::Device, Arc<Self>) {
        let handle = real.handle();
        let load = |name: &CStr| match name.to_bytes() {
            b"vkCreateGraphicsPipelines" => create as *const c_void,
            b"vkDestroyPipeline" => destroy as *const c_void,
            b"vkCreatePipelineCache" => create_cache as *const c_void,
            _ => unsafe { instance.get_device_proc_addr(handle, name.as_ptr()) }.map_or(std::ptr::null(), |it| it as _),
        };
        let (before, before_link, before_blob, calls, destroyed, blobs) = Default::default();
        let hooks = Arc::new(Self { real, before, before_link, before_blob, calls, destroyed, blobs });
        DEVICES.lock().unwrap().insert(handle, hooks.clone());
        (unsafe { ash::Device::load_with(load, handle) }, hooks)
    }

    /// Runs `hook` before each call. A result that it gives is returned in place of the driver's.
    pub fn before(&self, hook: impl Fn(Call) -> Option<vk::Result> + Send + Sync + 'static) {
        *self.before.lock().unwrap() = Some(Arc::new(hook));
    }

    /// Holds up the compiles that `selects` until the gate is opened.
    pub fn hold(&self, selects: impl Fn(Call) -> bool + Send + Sync + 'static) -> Gate {
        let state = Arc::<(Mutex<(bool, usize)>, Condvar)>::default();
        let gate = Gate(state.clone());
        self.before(move |call| {
            if call.may_compile && selects(call) {
                let mut guard = state.0.lock().unwrap();
                guard.1 += 1;
                drop(state.1.wait_while(guard, |(open, _)| !*open));
            }
            None
        });
        gate
    }

    pub fn compiles(&self) -> Vec<Call> {
        self.calls.lock().unwrap().iter().copied().filter(|call| call.may_compile).collect()
    }
}

/// It opens when it is dropped.
pub struct Gate(Arc<(Mutex<(bool, usize)>, Condvar)>);

impl Gate {
    pub fn await_arrival(&self) {
        super::eventually(|| self.0.0.lock().unwrap().1 > 0);
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.0.0.lock().unwrap().0 = true;
        self.0.1.notify_all();
    }
}

fn hooks_of(device: vk::Device) -> Arc<Hooks> {
    DEVICES.lock().unwrap()[&device].clone()
}

unsafe extern "system" fn create(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    info: *const vk::GraphicsPipelineCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Pipeline,
) -> vk::Result {
    let hooks = hooks_of(device);
    unsafe {
        if (*info).stage_count > 0 {
            let last = &*(*info).p_stages.add((*info).stage_count as usize - 1);
            let call = Call {
                tint: last
                    .p_specialization_info
                    .as_ref()
                    .map(|constants| constants.p_data.cast::<u32>().read_unaligned()),
                is_library: (*info).flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR),
                may_compile: !(*info).flags.contains(vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED),
            };
            hooks.calls.lock().unwrap().push(call);
            let hook = hooks.before.lock().unwrap().clone();
            if let Some(result) = hook.and_then(|hook| hook(call)) {
                return result;
            }
        } else if !(*info).flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR) {
            hooks.before_link.get().inspect(|hook| hook());
        }
        (hooks.real.fp_v1_0().create_graphics_pipelines)(device, cache, count, info, allocator, out)
    }
}

unsafe extern "system" fn destroy(device: vk::Device, pipeline: vk::Pipeline, _: *const vk::AllocationCallbacks<'_>) {
    let hooks = hooks_of(device);
    hooks.destroyed.lock().unwrap().push(pipeline);
    unsafe { hooks.real.destroy_pipeline(pipeline, None) }
}

unsafe extern "system" fn create_cache(
    device: vk::Device,
    info: *const vk::PipelineCacheCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::PipelineCache,
) -> vk::Result {
    let hooks = hooks_of(device);
    unsafe {
        if (*info).initial_data_size > 0 {
            hooks.before_blob.get().inspect(|hook| hook());
            hooks
                .blobs
                .lock()
                .unwrap()
                .push(slice::from_raw_parts((*info).p_initial_data.cast(), (*info).initial_data_size).to_vec());
        }
        (hooks.real.fp_v1_0().create_pipeline_cache)(device, info, allocator, out)
    }
}
