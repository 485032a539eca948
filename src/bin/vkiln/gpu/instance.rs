//! The Vulkan instance, the choice of a GPU, and the messages of the validation layer.

use std::ffi::{CStr, c_void};

use anyhow::{Context, Result, ensure};
use ash::{ext::debug_utils, vk};
use parking_lot::Mutex;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";
const NO_DRIVER: &str = "no Vulkan driver works here; on Debian, install libvulkan1 and mesa-vulkan-drivers";

/// Messages arrive on any thread, the cache's workers included.
static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// What the validation layer has said since the last call. It is silent where it is not loaded.
pub fn take_messages() -> Vec<String> {
    std::mem::take(&mut MESSAGES.lock())
}

unsafe extern "system" fn collect_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes data whose strings are null or terminated, and alive during the call.
    let parts = unsafe { [(*data).message_id_name_as_c_str(), (*data).message_as_c_str()] };
    let [id, text] = parts.map(|part| part.unwrap_or_default().to_string_lossy());
    MESSAGES.lock().push(format!("{id}: {text}"));
    vk::FALSE
}

pub struct Instance {
    pub raw: ash::Instance,
    pub api_version: u32,
    messenger: Option<(debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Keeps the loader in memory.
    _entry: ash::Entry,
}

impl Instance {
    /// An instance of `api_version`, or of the loader's version if that is older.
    pub fn new(api_version: u32, validate: bool) -> Result<Self> {
        // SAFETY: the system's Vulkan loader is trusted, and the queries take no handle.
        let (entry, loader_version, extensions) = unsafe {
            let entry = ash::Entry::load().context(NO_DRIVER)?;
            let version = entry.try_enumerate_instance_version()?.unwrap_or(vk::API_VERSION_1_0);
            let extensions = entry.enumerate_instance_extension_properties(None)?;
            (entry, version, extensions)
        };
        ensure!(loader_version >= vk::API_VERSION_1_1, "the Vulkan loader is older than version 1.1");
        let api_version = api_version.min(loader_version);
        let listens = extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(debug_utils::NAME));

        // The layer repeats a message only ten times by default, which would let later cases pass.
        let mut no_limit = vk::LayerSettingEXT::default()
            .layer_name(VALIDATION_LAYER)
            .setting_name(c"duplicate_message_limit")
            .ty(vk::LayerSettingTypeEXT::UINT32)
            .values(&[0; 4]);
        no_limit.value_count = 1;
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(std::slice::from_ref(&no_limit));
        let application = vk::ApplicationInfo::default().application_name(c"vkiln").api_version(api_version);
        let (layers, extensions) = ([VALIDATION_LAYER.as_ptr()], [debug_utils::NAME.as_ptr()]);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_layer_names(&layers[..validate.into()])
            .enabled_extension_names(&extensions[..listens.into()])
            .push_next(&mut settings);
        // SAFETY: all that `info` points to outlives the call.
        let raw = match unsafe { entry.create_instance(&info, None) } {
            Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => anyhow::bail!("the Vulkan validation layer is not installed"),
            result => result.context(NO_DRIVER)?,
        };

        let mut instance = Self { raw, api_version, messenger: None, _entry: entry };
        if listens {
            use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type};
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(Type::VALIDATION | Type::PERFORMANCE)
                .pfn_user_callback(Some(collect_message));
            let utils = debug_utils::Instance::new(&instance._entry, &instance.raw);
            // SAFETY: the extension is enabled, and the callback touches only a static.
            let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) }?;
            instance.messenger = Some((utils, messenger));
        }
        Ok(instance)
    }

    /// Every GPU: at least one.
    fn gpus(&self) -> Result<Vec<(vk::PhysicalDevice, vk::PhysicalDeviceProperties)>> {
        // SAFETY: the instance is alive, and the devices are its own.
        let gpus: Vec<_> = unsafe {
            let devices = self.raw.enumerate_physical_devices().context(NO_DRIVER)?;
            devices.into_iter().map(|device| (device, self.raw.get_physical_device_properties(device))).collect()
        };
        ensure!(!gpus.is_empty(), NO_DRIVER);
        Ok(gpus)
    }

    /// The GPU with this number or with this text in its name, or else the most capable kind.
    pub fn choose(&self, wanted: Option<&str>) -> Result<(vk::PhysicalDevice, vk::PhysicalDeviceProperties)> {
        use vk::PhysicalDeviceType as Type;

        let gpus = self.gpus()?;
        let names: Vec<_> = gpus.iter().map(|(_, properties)| name_of(properties)).collect();
        let position = match wanted {
            Some(text) => match text.parse() {
                Ok(number @ 0..10) => (number < gpus.len()).then_some(number),
                _ => names.iter().position(|name| name.to_lowercase().contains(&text.to_lowercase())),
            },
            None => (0..gpus.len()).min_by_key(|&position| {
                let kinds = [Type::DISCRETE_GPU, Type::INTEGRATED_GPU, Type::VIRTUAL_GPU];
                kinds.iter().position(|&kind| kind == gpus[position].1.device_type).unwrap_or(kinds.len())
            }),
        };
        position.map(|position| gpus[position]).with_context(|| {
            let list: Vec<_> = names.iter().enumerate().map(|(number, name)| format!("{number}: {name}")).collect();
            format!("no GPU matches {:?}; this machine has {}", wanted.unwrap_or_default(), list.join(", "))
        })
    }
}

/// The name of every GPU: at least one.
pub fn names() -> Result<Vec<String>> {
    Ok(Instance::new(vk::API_VERSION_1_1, false)?.gpus()?.iter().map(|(_, properties)| name_of(properties)).collect())
}

pub fn name_of(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a `Gpu` destroys its device before its instance.
        unsafe {
            if let Some((utils, messenger)) = &self.messenger {
                utils.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}
