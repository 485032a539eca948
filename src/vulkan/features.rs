//! Which features and extensions are worth enabling, and which ones a host did enable.

use std::{
    collections::BTreeSet,
    ffi::{CStr, c_char, c_void},
};

use ash::vk;

use super::{
    chain::{array, extensions_of},
    feature_table::{DEPENDENCIES, GROUPS, Group, IMPLIED_BY_1_3, IMPLIED_BY_EXTENSION, VERSION_GROUPS},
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

        // SAFETY: the chain starts with a `VkPhysicalDeviceFeatures2`, and holds only structures that the device knows.
        unsafe {
            let (head, _links) = features.complete_chain(std::ptr::null());
            instance.get_physical_device_features2(physical_device, &mut *head.cast_mut().cast());
            features.read_chain(head);
        }
        features.drop_unusable();
        Ok(features)
    }

    /// What a host enabled on a device that it made itself. `api_version` is the lesser of the instance's and the
    /// device's. A feature counts only with its extension, or where the version includes it.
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
        features.drop_unusable();
        Ok(features)
    }

    /// Creates a device from `info`, with these features and extensions added to its own.
    ///
    /// Vulkan takes each feature from one structure only. Where the chain of `info` already has that structure, the
    /// feature is switched on there, in place.
    ///
    /// # Errors
    /// The driver's.
    ///
    /// # Safety
    /// As for `vkCreateDevice`, and the structures of features in the chain of `info` can be written.
    pub unsafe fn create_device(
        &self,
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo<'_>,
    ) -> Result<ash::Device, Error> {
        // SAFETY: the caller's pointers are valid; `core` and the links live until the call returns.
        unsafe {
            let mut core =
                info.p_enabled_features.as_ref().map(|&core| vk::PhysicalDeviceFeatures2::default().features(core));
            let head = core.as_mut().map_or(info.p_next, |core| {
                core.p_next = info.p_next.cast_mut();
                std::ptr::from_mut(core).cast_const().cast()
            });
            let (head, _links) = self.complete_chain(head);
            self.write_chain(head);
            let theirs = array(info.pp_enabled_extension_names, info.enabled_extension_count);
            let names: BTreeSet<&CStr> =
                theirs.iter().map(|&name| CStr::from_ptr(name)).chain(self.extensions()).collect();
            let names: Vec<*const c_char> = names.iter().map(|name| name.as_ptr()).collect();
            let info = vk::DeviceCreateInfo { p_next: head, p_enabled_features: std::ptr::null(), ..*info };
            let created = instance.create_device(physical_device, &info.enabled_extension_names(&names), None);
            created.map_err(Error::driver("vkCreateDevice"))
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
            None => self.enabled_flags().any(|flag| names_flag(name, flag)),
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
            let known = GROUPS
                .iter()
                .chain(VERSION_GROUPS)
                .flat_map(|group| group.flags)
                .any(|(flag, _)| names_flag(name, flag));
            ensure!(known, "{name} is not a feature or an extension that vkiln uses");
            self.flags.retain(|flag| !names_flag(name, flag));
            for (extension, _) in IMPLIED_BY_EXTENSION.iter().filter(|(_, flag)| names_flag(name, flag)) {
                self.extensions.remove(extension);
            }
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
        let (included, absent): (Vec<&Group>, Vec<_>) = GROUPS.iter().partition(|group| self.includes(group));
        let lists = |groups: &[&Group], flag| groups.iter().flat_map(|group| group.flags).any(|&(own, _)| own == flag);
        let implied = |flag| self.api_version >= vk::API_VERSION_1_3 && IMPLIED_BY_1_3.contains(&flag);
        self.flags.retain(|&flag| implied(flag) || lists(&included, flag) || !lists(&absent, flag));
        if !self.flags.contains("multiview") {
            self.flags.retain(|flag| !flag.starts_with("multiview_"));
        }
    }

    fn enabled_flags(&self) -> impl Iterator<Item = &'static str> {
        let implied = IMPLIED_BY_EXTENSION.iter().filter(|(extension, _)| self.extensions.contains(extension));
        self.flags.iter().chain(implied.map(|(_, flag)| flag)).copied()
    }

    /// Puts a zeroed structure before `tail` for each included group whose flags have no place there. Returns the new
    /// head, and the structures as words, which keep them aligned.
    ///
    /// # Safety
    /// `tail` is null or a valid `pNext` chain.
    unsafe fn complete_chain(&self, tail: *const c_void) -> (*const c_void, Vec<Vec<u64>>) {
        // SAFETY: as the caller promises.
        let mut placed: BTreeSet<_> = unsafe { flags_in(tail) }.map(|(flag, _)| flag).collect();
        let (mut head, mut links) = (tail, Vec::new());
        for group in GROUPS.iter().rev().filter(|group| self.includes(group)) {
            if group.flags.iter().all(|(flag, _)| placed.contains(flag)) {
                continue;
            }
            placed.extend(group.flags.iter().map(|&(flag, _)| flag));
            let mut link = vec![0u64; group.size.div_ceil(8)];
            let header = link.as_mut_ptr().cast::<vk::BaseInStructure<'_>>();
            // SAFETY: the link is zeroed, aligned and at least as large as the header.
            unsafe { ((*header).s_type, (*header).p_next) = (group.structure, head.cast()) };
            head = header.cast();
            links.push(link);
        }
        (head, links)
    }

    /// # Safety
    /// `head` is null or a valid `pNext` chain.
    unsafe fn read_chain(&mut self, head: *const c_void) {
        // SAFETY: as the caller promises.
        self.flags.extend(unsafe { flags_in(head).filter(|&(_, at)| *at != vk::FALSE) }.map(|(flag, _)| flag));
    }

    /// # Safety
    /// `head` is a valid `pNext` chain whose structures of features can be written.
    unsafe fn write_chain(&self, head: *const c_void) {
        let enabled: BTreeSet<_> = self.enabled_flags().collect();
        // SAFETY: as the caller promises.
        unsafe { flags_in(head).filter(|(flag, _)| enabled.contains(flag)).for_each(|(_, at)| *at = vk::TRUE) };
    }
}

/// Each known feature that has a place in a chain, and that place.
///
/// # Safety
/// `head` is null or a valid `pNext` chain, which outlives the iterator.
unsafe fn flags_in(head: *const c_void) -> impl Iterator<Item = (&'static str, *mut vk::Bool32)> {
    // SAFETY: as the caller promises.
    unsafe { extensions_of(head) }.flat_map(|(structure, link)| {
        let groups = GROUPS.iter().chain(VERSION_GROUPS).filter(move |group| group.structure == structure);
        let place = move |offset| link.wrapping_byte_add(offset).cast_mut().cast();
        groups.flat_map(|group| group.flags).map(move |&(flag, offset)| (flag, place(offset)))
    })
}

fn extension_group(name: &str) -> Option<&'static Group> {
    GROUPS.iter().find(|group| group.extension.is_some_and(|extension| extension.to_bytes() == name.as_bytes()))
}

/// Whether Vulkan's `name` is ash's `field`: they differ only in case and underscores.
fn names_flag(name: &str, field: &str) -> bool {
    name.bytes().map(|letter| letter.to_ascii_lowercase()).eq(field.bytes().filter(|&letter| letter != b'_'))
}
