//! A `VkPipelineCache`.

use std::sync::Arc;

use ash::vk;

use super::Gpu;
use crate::model::Error;

/// The size of the header that is all that a driver with no cache data returns.
const HEADER_BYTES: usize = 32;

pub(crate) struct DriverCache {
    gpu: Arc<Gpu>,
    pub(super) handle: vk::PipelineCache,
}

impl DriverCache {
    /// `blob` is empty, or what [`Self::blob`] gave on this driver and has passed its checksum since. Drivers trust it.
    pub fn new(gpu: &Arc<Gpu>, blob: &[u8]) -> Result<Self, Error> {
        let info = vk::PipelineCacheCreateInfo::default().initial_data(blob);
        // SAFETY: the data is exactly what this driver returned.
        let handle = unsafe { gpu.device.create_pipeline_cache(&info, None) };
        Ok(Self { gpu: gpu.clone(), handle: handle.map_err(Error::driver("vkCreatePipelineCache"))? })
    }

    /// The driver's data, unless it keeps none.
    pub fn blob(&self) -> Result<Option<Vec<u8>>, Error> {
        // SAFETY: the cache is ours and internally synchronized. ash asks again if the data grows meanwhile.
        let blob = unsafe { self.gpu.device.get_pipeline_cache_data(self.handle) };
        Ok(Some(blob.map_err(Error::driver("vkGetPipelineCacheData"))?).filter(|blob| blob.len() > HEADER_BYTES))
    }
}

impl Drop for DriverCache {
    fn drop(&mut self) {
        // SAFETY: a creation call borrows the cache for as long as it runs, and pipelines do not need it afterwards.
        unsafe { self.gpu.device.destroy_pipeline_cache(self.handle, None) };
    }
}
