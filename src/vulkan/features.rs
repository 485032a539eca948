//! Which features and extensions are worth enabling, and which ones a host did enable.

use std::{
    collections::BTreeSet,
    ffi::{CStr, c_char, c_void},
};

use ash::vk;

use super::{
    chain::{array, extensions_of},
    feature_table::{DEPENDENCIES, GROUPS, Group, IMPLIED_BY_1_3, VERSION_GROUPS},
};
use crate::model::{Error, ensure};

/// The features and extensions of a device that the cache knows of. It uses no others.
///
/// Names are Vulkan's: `"shaderInt64"`, `"VK_EXT_graphics_pipeline_library"`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceFeatures {
    api_version: u32,
    extensions: BTreeSet<&'static CStr>,
    flags: BTreeSet<&'static str>,
}

impl DeviceFeatures {
    /// All that `physical_device` supports and that is worth enabling. `api_version` is the instance's, 1.1 or later.
    ///
    /// # Errors
    /// The instance or the device is older than Vulkan 1.1, or the driver cannot list its extensions.
    ///
    /// # Safety
    /// `physical_device` belongs to `instance`, which was created with at least `api_version`.
    pub unsafe fn recommended(
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        api_version: u32,
    ) -> Result<Self, Error> {
        // SAFETY: the handles belong together.
        let (properties, offered) = unsafe {
            (
                instance.get_physical_device_properties(physical_device),
                instance.enumerate_device_extension_properties(physical_device),
            )
        };
        let offered = offered.map_err(Error::driver("vkEnumerateDeviceExtensionProperties"))?;
        let mut features = Self::none(api_version.min(properties.api_version))?;
        let needed =
            GROUPS.iter().filter(|group| group.core > features.api_version).filter_map(|group| group.extension);
        features.extensions =
            needed.filter(|&name| offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(name))).collect();

        let mut chain = features.chain(|_| false);
        // SAFETY: the chain starts with a `VkPhysicalDeviceFeatures2`, and holds only structures that the device knows.
        unsafe {
            let head = chain[0].as_mut_ptr();
            instance.get_physical_device_features2(physical_device, &mut *head.cast());
            features.read_chain(head.cast());
        }
        features.drop_unusable();
        Ok(features)
    }

    /// What a host enabled on a device that it made itself. `api_version` is the lesser of the instance's and the
    /// device's.
    ///
    /// # Errors
    /// The version is older than Vulkan 1.1.
    ///
    /// # Safety
    /// The pointers in `info` are valid.
    pub unsafe fn of_create_info(api_version: u32, info: &vk::DeviceCreateInfo<'_>) -> Result<Self, Error> {
        let mut features = Self::none(api_version)?;
        // SAFETY: as the caller promises.
        unsafe {
            for &name in array(info.pp_enabled_extension_names, info.enabled_extension_count) {
                let name = CStr::from_ptr(name);
                features
                    .extensions
                    .extend(GROUPS.iter().filter_map(|group| group.extension).find(|&known| known == name));
            }
            features.read_chain(info.p_next);
            if let Some(&core) = info.p_enabled_features.as_ref() {
                let wrapped = vk::PhysicalDeviceFeatures2::default().features(core);
                features.read_chain((&raw const wrapped).cast());
            }
        }
        Ok(features)
    }

    /// Creates a device from `info` with these features and extensions added.
    ///
    /// # Errors
    /// The driver's.
    ///
    /// # Safety
    /// As for `vkCreateDevice`. `info` may name other extensions, and other features in their own structures, but has
    /// no `pEnabledFeatures` and none of the structures that hold the features here.
    pub unsafe fn create_device(
        &self,
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo<'_>,
    ) -> Result<ash::Device, Error> {
        let mut chain = self.chain(|flag| self.flags.contains(flag));
        let last = chain.len() - 1;
        // SAFETY: every link starts with the common header, and the caller's arrays are valid.
        unsafe {
            (*chain[last].as_mut_ptr().cast::<vk::BaseInStructure<'_>>()).p_next = info.p_next.cast();
            let theirs = array(info.pp_enabled_extension_names, info.enabled_extension_count);
            let names: BTreeSet<&CStr> =
                theirs.iter().map(|&name| CStr::from_ptr(name)).chain(self.extensions()).collect();
            let names: Vec<*const c_char> = names.iter().map(|name| name.as_ptr()).collect();
            let info =
                vk::DeviceCreateInfo { p_next: chain[0].as_ptr().cast(), ..info.enabled_extension_names(&names) };
            instance.create_device(physical_device, &info, None).map_err(Error::driver("vkCreateDevice"))
        }
    }

    /// The version of Vulkan that the device is used at.
    pub fn api_version(&self) -> u32 {
        self.api_version
    }

    /// The extensions.
    pub fn extensions<'a>(&self) -> impl Iterator<Item = &'a CStr> {
        self.extensions.iter().map(|&name| name as &CStr)
    }

    /// Whether the feature or extension called `name` is here. An extension counts where the version includes it.
    pub fn has(&self, name: &str) -> bool {
        match extension_group(name) {
            Some(group) => self.includes(group),
            None => self.flags.iter().any(|flag| names_flag(name, flag)),
        }
    }

    /// Removes the feature or extension called `name`, and all that needs it.
    ///
    /// # Errors
    /// The cache knows nothing of that name.
    pub fn disable(&mut self, name: &str) -> Result<(), Error> {
        if let Some(group) = extension_group(name) {
            self.extensions.retain(|&extension| Some(extension) != group.extension);
            self.flags.retain(|flag| group.flags.iter().all(|(own, _)| own != flag));
        } else {
            let known = GROUPS.iter().flat_map(|group| group.flags).any(|(flag, _)| names_flag(name, flag));
            ensure!(known, "{name} is not a feature or an extension that vkiln uses");
            self.flags.retain(|flag| !names_flag(name, flag));
        }
        self.drop_unusable();
        Ok(())
    }

    /// Only what the version itself offers.
    #[must_use]
    pub fn without_extensions(mut self) -> Self {
        self.extensions.clear();
        self.drop_unusable();
        self
    }

    fn none(api_version: u32) -> Result<Self, Error> {
        if api_version < vk::API_VERSION_1_1 {
            return Err(Error::MissingFeature("Vulkan 1.1".into()));
        }
        let implied = IMPLIED_BY_1_3.into_iter().filter(|_| api_version >= vk::API_VERSION_1_3);
        Ok(Self { api_version, extensions: BTreeSet::new(), flags: implied.collect() })
    }

    fn includes(&self, group: &Group) -> bool {
        group.core <= self.api_version || group.extension.is_some_and(|name| self.extensions.contains(name))
    }

    fn drop_unusable(&mut self) {
        for (extension, needs) in DEPENDENCIES {
            if !GROUPS.iter().any(|group| group.extension == Some(needs) && self.includes(group)) {
                self.extensions.remove(extension);
            }
        }
        for group in GROUPS {
            if !self.includes(group) {
                let implied = |flag| self.api_version >= vk::API_VERSION_1_3 && IMPLIED_BY_1_3.contains(&flag);
                self.flags.retain(|&flag| implied(flag) || group.flags.iter().all(|&(own, _)| own != flag));
            }
        }
    }

    /// One linked structure for each included group, with the flags that `set` accepts. Words keep them aligned.
    fn chain(&self, set: impl Fn(&str) -> bool) -> Vec<Box<[u64]>> {
        let groups = || GROUPS.iter().filter(|group| !group.flags.is_empty() && self.includes(group));
        let mut links: Vec<Box<[u64]>> = groups().map(|group| vec![0; group.size.div_ceil(8)].into()).collect();
        let mut next = std::ptr::null_mut();
        for (group, link) in groups().rev().zip(links.iter_mut().rev()) {
            for &(flag, offset) in group.flags {
                bytemuck::cast_slice_mut::<u64, vk::Bool32>(link)[offset / 4] = set(flag).into();
            }
            let header = link.as_mut_ptr().cast::<vk::BaseOutStructure<'_>>();
            // SAFETY: the link is zeroed, aligned and at least as large as the header.
            unsafe { ((*header).s_type, (*header).p_next) = (group.structure, next) };
            next = header;
        }
        links
    }

    /// # Safety
    /// `head` is null or a valid `pNext` chain.
    unsafe fn read_chain(&mut self, head: *const c_void) {
        // SAFETY: as the caller promises.
        for (structure, link) in unsafe { extensions_of(head) } {
            for group in GROUPS.iter().chain(VERSION_GROUPS).filter(|group| group.structure == structure) {
                // SAFETY: the link has the type that the offsets were taken from.
                let is_set = |offset| unsafe { *link.byte_add(offset).cast::<vk::Bool32>() } != vk::FALSE;
                self.flags.extend(group.flags.iter().filter(|&&(_, offset)| is_set(offset)).map(|&(flag, _)| flag));
            }
        }
    }
}

fn extension_group(name: &str) -> Option<&'static Group> {
    GROUPS.iter().find(|group| group.extension.is_some_and(|extension| extension.to_bytes() == name.as_bytes()))
}

/// Whether Vulkan's `name` is ash's `field`: they differ only in case and underscores.
fn names_flag(name: &str, field: &str) -> bool {
    name.bytes().map(|letter| letter.to_ascii_lowercase()).eq(field.bytes().filter(|&letter| letter != b'_'))
}
