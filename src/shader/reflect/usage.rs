//! What an entry point statically uses: whatever an instruction in its call tree names.

use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::grammar::{Shape, is_variable};
use super::index::{Entry, Index};
use super::types::Variable;
use super::words::{Inst, malformed};
use crate::shader::Error;

/// The globals that an entry point uses, and how.
#[derive(Debug)]
pub(crate) struct Usage {
    /// For each id, whether it is named in the call tree. Only the globals' entries are read.
    named: Vec<bool>,
    /// Variables whose first index is not a constant somewhere.
    pub indexed: FxHashSet<u32>,
    /// Every id that flows into the image of a depth comparison.
    pub compared: FxHashSet<u32>,
}

impl Usage {
    /// Walks the call tree of `entry`, which must not recurse.
    pub fn of(index: &Index<'_>, entry: &Entry<'_>) -> Result<Self, Error> {
        let mut walk = Walk {
            index,
            usage: Self { named: vec![false; index.bound()], indexed: <_>::default(), compared: <_>::default() },
            compared: Vec::new(),
            calls: Vec::new(),
            non_semantic: index.non_semantic_imports(),
        };
        walk.call_tree(entry.function)?;
        walk.trace_comparisons();
        Ok(walk.usage)
    }

    /// Whether the entry point uses the global `id`.
    pub fn uses(&self, id: u32) -> bool {
        self.named.get(id as usize) == Some(&true)
    }

    /// The global variables that the entry point uses.
    pub fn variables(&self, index: &Index<'_>) -> impl Iterator<Item = Variable> {
        let variables = index.globals().filter(|inst| is_variable(inst.op()));
        variables.filter(|inst| self.uses(inst.word(2))).filter_map(|inst| index.variable(inst.word(2)))
    }
}

struct Walk<'i, 'a> {
    index: &'i Index<'a>,
    usage: Usage,
    /// The images of depth comparisons that are yet to be traced to their variables.
    compared: Vec<u32>,
    calls: Vec<Inst<'a>>,
    /// The extended instruction sets that carry no meaning, in order.
    non_semantic: Vec<u32>,
}

impl<'a> Walk<'_, 'a> {
    fn call_tree(&mut self, root: u32) -> Result<(), Error> {
        // Whether each function that has been met is still being walked.
        let mut open = FxHashMap::from_iter([(root, true)]);
        let mut stack = vec![(root, self.index.body(root))];
        while let Some((function, body)) = stack.last_mut() {
            let Some(call) = body.find(|&inst| self.visit(inst) == Op::FunctionCall) else {
                open.insert(*function, false);
                stack.pop();
                continue;
            };
            let callee = call.word(3);
            self.calls.push(call);
            match open.get(&callee) {
                Some(true) => malformed!("the function %{callee} calls itself"),
                Some(false) => {}
                None if self.index.definition(callee).op() == Op::Function => {
                    open.insert(callee, true);
                    stack.push((callee, self.index.body(callee)));
                }
                None => malformed!("%{callee} is called, but is not a function"),
            }
        }
        Ok(())
    }

    #[inline]
    fn visit(&mut self, inst: Inst<'a>) -> Op {
        let op = inst.op();
        match op {
            Op::ExtInst if self.non_semantic.binary_search(&inst.word(3)).is_ok() => return op,
            Op::AccessChain | Op::InBoundsAccessChain => {
                let is_variable = self.index.definition(inst.word(3)).op() == Op::Variable;
                if is_variable && inst.words.len() > 4 && !self.index.definition(inst.word(4)).op().is_constant() {
                    self.usage.indexed.insert(inst.word(3));
                }
            }
            Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleDrefExplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSampleProjDrefExplicitLod
            | Op::ImageDrefGather
            | Op::ImageSparseSampleDrefImplicitLod
            | Op::ImageSparseSampleDrefExplicitLod
            | Op::ImageSparseDrefGather => self.compared.push(inst.word(3)),
            _ => {}
        }
        let mut name = |id: u32| {
            if let Some(named) = self.usage.named.get_mut(id as usize) {
                *named = true;
            }
        };
        match Shape::of(inst) {
            Some(shape) => shape.ids(inst).for_each(|position| name(inst.words[position])),
            // Any word of an unknown instruction may be an id.
            None => inst.tail(1).iter().copied().for_each(name),
        }
        op
    }

    fn trace_comparisons(&mut self) {
        let mut arguments = FxHashMap::<u32, Vec<u32>>::default();
        for call in self.calls.iter().filter(|_| !self.compared.is_empty()) {
            for (parameter, &argument) in self.index.parameters(call.word(3)).zip(call.tail(4)) {
                arguments.entry(parameter).or_default().push(argument);
            }
        }
        while let Some(id) = self.compared.pop() {
            if !self.usage.compared.insert(id) {
                continue;
            }
            let inst = self.index.definition(id);
            match inst.op() {
                Op::Load | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                    self.compared.push(inst.word(3))
                }
                Op::SampledImage | Op::Image => self.compared.push(inst.word(3)),
                Op::Phi | Op::Select => self.compared.extend(inst.tail(3)),
                Op::FunctionParameter => self.compared.extend(arguments.remove(&id).unwrap_or_default()),
                _ => {}
            }
        }
    }
}
