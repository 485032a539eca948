//! A capture's draw state in the cache's terms.

use ash::vk;
use vkiln::{
    AttachmentBlend, Blend, BlendEquation, Context, DepthStencil, Raster, VertexAttribute, VertexBinding, VertexInput,
};

use crate::capture::Draw;

pub struct DrawState {
    pub vertex_input: VertexInput,
    pub raster: Raster,
    pub depth_stencil: DepthStencil,
    pub blend: Blend,
}

impl DrawState {
    pub fn of(draw: &Draw) -> Self {
        let state = &draw.state;
        let bindings = (0..).zip(&draw.vertex_buffers).map(|(binding, buffer)| VertexBinding {
            rate: buffer.rate,
            ..VertexBinding::per_vertex(binding, buffer.stride.into())
        });
        let attributes = draw.attributes.iter().map(|attribute| VertexAttribute {
            location: attribute.location.into(),
            binding: attribute.binding.into(),
            format: attribute.format.vk,
            offset: attribute.offset.into(),
        });
        let attachments = (0..state.blend.len().max(state.write_mask.len())).map(|index| AttachmentBlend {
            equation: state.blend.get(index).copied().flatten().map(|blend| BlendEquation {
                src_color: blend.src_color,
                dst_color: blend.dst_color,
                color_op: blend.color_op,
                src_alpha: blend.src_alpha,
                dst_alpha: blend.dst_alpha,
                alpha_op: blend.alpha_op,
            }),
            write_mask: vk::ColorComponentFlags::from_raw(state.write_mask.get(index).map_or(15, |&mask| mask.into())),
        });
        Self {
            vertex_input: VertexInput { bindings: bindings.collect(), attributes: attributes.collect() },
            raster: Raster {
                topology: draw.topology,
                patch_size: draw.patch_size.unwrap_or(0).into(),
                cull: state.cull,
                front_face: state.front_face,
                ..Raster::default()
            },
            depth_stencil: DepthStencil {
                depth_test: state.depth_test,
                depth_write: state.depth_write,
                depth_compare: state.depth_compare,
                ..DepthStencil::default()
            },
            blend: Blend { attachments: attachments.collect(), logic_op: None },
        }
    }

    pub fn apply(&self, draws: &mut Context) {
        draws.set_vertex_input(&self.vertex_input);
        draws.set_raster(&self.raster);
        draws.set_depth_stencil(&self.depth_stencil);
        draws.set_blend(&self.blend);
    }
}
