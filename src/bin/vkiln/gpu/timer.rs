//! Measures on the GPU's own clock.

use std::time::Duration;

use anyhow::{Result, ensure};
use ash::vk;

use super::{Gpu, Owned, Stream, Unsupported};

/// A pair of timestamps.
pub struct Timer<'gpu>(Owned<'gpu, vk::QueryPool>);

impl<'gpu> Timer<'gpu> {
    pub fn new(gpu: &'gpu Gpu) -> Result<Self> {
        let has_clock = gpu.properties.limits.timestamp_compute_and_graphics == vk::TRUE;
        ensure!(has_clock, Unsupported("timestampComputeAndGraphics".into()));
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: every device takes this create-info.
        unsafe { Owned::new(gpu, &info) }.map(Self)
    }

    /// Times the commands that `record` adds to `stream`, which is outside a render pass before and after.
    pub fn time(&self, stream: &Stream<'_>, record: impl FnOnce()) {
        let (device, end) = (&stream.gpu.device, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
        // SAFETY: the buffer is recording outside a render pass, and the queries are reset before they are written.
        unsafe {
            device.cmd_reset_query_pool(stream.cmd, *self.0, 0, 2);
            device.cmd_write_timestamp(stream.cmd, end, *self.0, 0);
            record();
            device.cmd_write_timestamp(stream.cmd, end, *self.0, 1);
        }
    }

    /// The latest time. The stream has been flushed since.
    pub fn elapsed(&self) -> Result<Duration> {
        let (gpu, mut ticks) = (self.0.gpu, [0u32; 2]);
        // SAFETY: the pool has two queries, and their low 32 bits are valid on any queue that has a clock.
        unsafe { gpu.device.get_query_pool_results(*self.0, 0, &mut ticks, vk::QueryResultFlags::empty()) }?;
        let nanoseconds =
            f64::from(ticks[1].wrapping_sub(ticks[0])) * f64::from(gpu.properties.limits.timestamp_period);
        Ok(Duration::from_nanos(nanoseconds as u64))
    }
}
