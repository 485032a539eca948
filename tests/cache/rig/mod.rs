//! A small Vulkan host whose driver can be watched, held up and made to fail.

mod canvas;
mod hooks;
mod shaders;

use std::{
    env,
    ffi::c_void,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use ash::{ext::debug_utils, vk};
pub use canvas::{COLOR, Canvas, DEPTH, target};
pub use hooks::{Gate, Hooks};
pub use shaders::{FULL_SCREEN, Glsl, Shaders, glsl, tint};
use vkiln::{Config, DeviceFeatures, HostDevice, PipelineCache, shader::Translator};

pub struct Rig {
    pub device: ash::Device,
    pub instance: ash::Instance,
    pub physical_device: vk::PhysicalDevice,
    pub features: DeviceFeatures,
    pub hooks: Arc<Hooks>,
    messenger: (debug_utils::Instance, vk::DebugUtilsMessengerEXT),
    messages: Box<Mutex<Vec<String>>>,
    _entry: ash::Entry,
}

unsafe extern "system" fn collect(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    let (messages, text) = unsafe { (&*messages.cast::<Mutex<Vec<String>>>(), (*data).message_as_c_str()) };
    messages.lock().unwrap().push(text.unwrap_or_default().to_string_lossy().into_owned());
    vk::FALSE
}

impl Rig {
    pub fn new() -> Self {
        Self::with(vk::API_VERSION_1_3, |features| features)
    }

    /// Vulkan 1.1 with no extensions.
    pub fn baseline() -> Self {
        Self::with(vk::API_VERSION_1_1, DeviceFeatures::without_extensions)
    }

    pub fn without(names: &[&str]) -> Self {
        Self::with(vk::API_VERSION_1_3, |mut features| {
            names.iter().for_each(|name| features.disable(name).unwrap());
            features
        })
    }

    fn with(version: u32, choose: impl FnOnce(DeviceFeatures) -> DeviceFeatures) -> Self {
        use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type};
        let application = vk::ApplicationInfo::default().api_version(version);
        let (layers, extensions) = ([c"VK_LAYER_KHRONOS_validation".as_ptr()], [debug_utils::NAME.as_ptr()]);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        let messages = Box::<Mutex<Vec<String>>>::default();
        let listener = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Type::VALIDATION | Type::PERFORMANCE)
            .pfn_user_callback(Some(collect))
            .user_data((&raw const *messages).cast_mut().cast());
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        unsafe {
            let entry = ash::Entry::load().expect("a Vulkan loader");
            let instance = entry.create_instance(&info, None).expect("a driver and the validation layer");
            let utils = debug_utils::Instance::new(&entry, &instance);
            let messenger = utils.create_debug_utils_messenger(&listener, None).unwrap();
            let physical_device = instance.enumerate_physical_devices().unwrap()[0];
            let features = choose(DeviceFeatures::recommended(&instance, physical_device, version).unwrap());
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let (device, hooks) =
                Hooks::wrap(&instance, features.create_device(&instance, physical_device, &info).unwrap());
            Self {
                device,
                instance,
                physical_device,
                features,
                hooks,
                messenger: (utils, messenger),
                messages,
                _entry: entry,
            }
        }
    }

    pub fn open(&self, config: Config) -> PipelineCache {
        self.open_with(config, Glsl::version("1"))
    }

    pub fn open_with(&self, config: Config, translator: Arc<dyn Translator>) -> PipelineCache {
        let Self { instance, physical_device, device, features, .. } = self;
        let device = HostDevice { instance, physical_device: *physical_device, device, features };
        unsafe { PipelineCache::open(device, config, [translator]) }.unwrap()
    }
}

impl Drop for Rig {
    /// The layer reports any object that is left, so every test also checks for leaks.
    fn drop(&mut self) {
        if thread::panicking() {
            return eprintln!("{}", self.messages.lock().unwrap().join("\n"));
        }
        unsafe {
            self.device.destroy_device(None);
            self.messenger.0.destroy_debug_utils_messenger(self.messenger.1, None);
            self.instance.destroy_instance(None);
        }
        let messages = self.messages.lock().unwrap();
        assert!(messages.is_empty(), "{}", messages.join("\n"));
    }
}

/// The default settings, changed by `change`.
pub fn config(change: impl FnOnce(&mut Config)) -> Config {
    let mut config = Config::default();
    change(&mut config);
    config
}

/// Settings under which each pipeline is exactly one call of the driver, made when a draw asks.
pub fn monolithic(folder: Option<&Path>) -> Config {
    config(|it| (it.libraries, it.speculate, it.directory) = (false, false, folder.map(Path::to_owned)))
}

/// Waits for something that another thread brings about.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        thread::sleep(Duration::from_millis(2));
    }
}

/// What this process was started to do by [`child`], and in which folder.
pub fn role() -> Option<(String, PathBuf)> {
    Some((env::var("VKILN_TEST_ROLE").ok()?, env::var_os("VKILN_TEST_FOLDER")?.into()))
}

/// The current test again in a process of its own, behind `wrapper`, where [`role`] tells it what to do.
pub fn rerun(wrapper: &[&str], role: &str, folder: &Path) -> Command {
    let mut command = Command::new("env");
    command.args(wrapper).arg(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env("VKILN_TEST_ROLE", role).env("VKILN_TEST_FOLDER", folder);
    command
}

/// Runs [`rerun`] on `driver`.
pub fn child(driver: &str, role: &str, folder: &Path, variables: &[&str]) -> Output {
    let with_driver = [concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/with-driver"), driver, "env"];
    rerun(&[&with_driver, variables].concat(), role, folder).output().unwrap()
}

#[track_caller]
pub fn passes(output: Output) {
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
}
