//! A checker for `NonUniform`, which `spirv-val` lacks. It reads the module alone.
//!
//! A value varies if it depends on an input variable. An access through a descriptor whose index varies must have the
//! decoration on the operand that it consumes, and the module must declare the capability of that descriptor's class.

use std::collections::{HashMap, HashSet};

use rspirv::{
    dr::{Instruction, Module, Operand},
    spirv::{Capability, Decoration, Dim, Op, StorageClass},
};

/// How many accesses needed the decoration, or the first that lacks something.
pub fn check(module: &Module) -> Result<usize, String> {
    let definitions: HashMap<u32, &Instruction> =
        module.all_inst_iter().filter_map(|i| Some((i.result_id?, i))).collect();
    let decorates = |inst: &&Instruction| inst.operands.get(1) == Some(&Operand::Decoration(Decoration::NonUniform));
    let decorated: HashSet<u32> =
        module.annotations.iter().filter(decorates).map(|i| i.operands[0].unwrap_id_ref()).collect();
    let declared: HashSet<_> = module.capabilities.iter().map(|inst| inst.operands[0].unwrap_capability()).collect();

    let mut varying = HashSet::new();
    // The ids that name a descriptor whose index varies, with the capability of its class.
    let mut descriptors: HashMap<u32, Capability> = HashMap::new();
    let mut accesses = 0;
    for inst in module.all_inst_iter().filter(|inst| inst.class.opcode != Op::Decorate) {
        let ids: Vec<u32> = inst.operands.iter().filter_map(Operand::id_ref_any).collect();
        if inst.operands.first() == Some(&Operand::StorageClass(StorageClass::Input))
            || ids.iter().any(|id| varying.contains(id))
        {
            varying.extend(inst.result_id);
        }
        if let (Op::AccessChain, [array, index, ..]) = (inst.class.opcode, &ids[..])
            && let (true, Some(capability)) = (varying.contains(index), class_capability(&definitions, *array))
        {
            descriptors.insert(inst.result_id.unwrap(), capability);
        }
        let Some((&consumed, &capability)) = ids.iter().find_map(|id| descriptors.get_key_value(id)) else { continue };
        let result = inst.result_type.map(|ty| definitions[&ty].class.opcode);
        if matches!(result, Some(Op::TypePointer | Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)) {
            descriptors.insert(inst.result_id.unwrap(), capability);
        } else if !decorated.contains(&consumed) {
            return Err(format!("{:?} consumes %{consumed}, which is not NonUniform", inst.class.opcode));
        } else if !declared.contains(&capability) || !declared.contains(&Capability::ShaderNonUniform) {
            return Err(format!("{:?} needs {capability:?} and ShaderNonUniform", inst.class.opcode));
        } else {
            accesses += 1;
        }
    }
    Ok(accesses)
}

/// The capability for indexing `variable` non-uniformly, if it is an array of descriptors.
fn class_capability(definitions: &HashMap<u32, &Instruction>, variable: u32) -> Option<Capability> {
    let variable = Some(definitions[&variable]).filter(|inst| inst.class.opcode == Op::Variable)?;
    let array = definitions[&definitions[&variable.result_type?].operands[1].unwrap_id_ref()];
    matches!(array.class.opcode, Op::TypeArray | Op::TypeRuntimeArray).then_some(())?;
    let element = definitions[&array.operands[0].unwrap_id_ref()];
    Some(match (variable.operands[0].unwrap_storage_class(), element.class.opcode) {
        (StorageClass::Uniform, _) => Capability::UniformBufferArrayNonUniformIndexing,
        (StorageClass::StorageBuffer, _) => Capability::StorageBufferArrayNonUniformIndexing,
        (StorageClass::UniformConstant, Op::TypeImage) => {
            match (element.operands[1].unwrap_dim(), element.operands[5].unwrap_literal_bit32()) {
                (Dim::DimSubpassData, _) => Capability::InputAttachmentArrayNonUniformIndexing,
                (Dim::DimBuffer, 1) => Capability::UniformTexelBufferArrayNonUniformIndexing,
                (Dim::DimBuffer, _) => Capability::StorageTexelBufferArrayNonUniformIndexing,
                (_, 1) => Capability::SampledImageArrayNonUniformIndexing,
                _ => Capability::StorageImageArrayNonUniformIndexing,
            }
        }
        (StorageClass::UniformConstant, _) => Capability::SampledImageArrayNonUniformIndexing,
        _ => return None,
    })
}
