//! Recipes as records: saving the one of a draw, and turning a stored one back into a key and answers.
//!
//! A recipe refers to its program, and a graphics one also to its target and its four groups of state, each a `Part`
//! that many recipes share. Its payload is one byte if the alpha test is on, and otherwise empty.

use std::sync::Arc;

use serde::Serialize;

use super::{
    Shared,
    draw::Draw,
    key::{Field, Key},
    plan::{Plan, Program},
    shaders::{Reach, Shader, Shaders},
};
use crate::{
    model::{Error, Id, ProgramOptions, ProgramRecipe, ShaderRecipe, decode, encode, ensure},
    shader::{Answer, Code, GuestQuestion},
    store::{Kind, Record, Store},
};

/// The guest's answers for each shader of a program.
pub(super) type Answers = Vec<Vec<(GuestQuestion, Answer)>>;

/// A stored program that has been read.
pub(super) struct StoredProgram {
    program: Program,
    answers: Answers,
}

/// A record that another refers to.
pub(crate) fn stored(store: &Store, kind: Kind, key: Id) -> Result<Record, Error> {
    store.get(kind, key).ok_or_else(|| Error::Storage(format!("the stored {kind:?} {key} is missing or damaged")))
}

/// The recorded answer for the shader at `position`, if there is one.
pub(super) fn recorded(answers: &Answers, position: usize, question: GuestQuestion) -> Option<Answer> {
    answers.get(position)?.iter().find(|(asked, _)| *asked == question).map(|&(_, answer)| answer)
}

pub(super) fn code_record(code: &Code) -> Record {
    Record::content(Kind::Code, &[], encode(code))
}

/// The record of a target or of a group of state.
pub(super) fn part_record(value: &impl Serialize) -> Record {
    Record::content(Kind::Part, &[], encode(value))
}

pub(super) fn program_record(code: &[Id], shaders: Vec<ShaderRecipe>, options: ProgramOptions) -> Record {
    Record::content(Kind::Part, code, encode(&ProgramRecipe { shaders, options }))
}

pub(super) fn recipe_record(parts: &[Id], alpha_test: bool) -> Record {
    Record::content(Kind::Recipe, parts, vec![1; alpha_test.into()])
}

fn malformed(recipe: &Record) -> Error {
    Error::Invalid(format!("recipe {} does not have the parts of its program", recipe.key))
}

/// A recipe's program, its other parts unless it is for compute, and whether its alpha test is on.
pub(super) fn split(recipe: &Record) -> Result<(Id, Option<[Id; 5]>, bool), Error> {
    let (&program, state) = recipe.refs.split_first().ok_or_else(|| malformed(recipe))?;
    Ok((program, state.try_into().ok(), recipe.payload == [1]))
}

/// Names the shaders of a stored program, whose code is not read.
pub(super) fn read_program(
    store: &Store,
    known: &Shaders,
    key: Id,
) -> Result<(Vec<Shader>, Answers, ProgramOptions), Error> {
    let record = stored(store, Kind::Part, key)?;
    let ProgramRecipe { shaders, options } = decode(&record.payload, "program")?;
    ensure!(shaders.len() == record.refs.len(), "stored program {key} does not refer to its code");
    let named =
        shaders.iter().zip(&record.refs).map(|(it, &code)| known.named(code, &it.translator, it.stage).map(Shader));
    Ok((named.collect::<Result<_, _>>()?, shaders.into_iter().map(|shader| shader.answers).collect(), options))
}

impl Shared {
    /// Has the recipe of a draw stored.
    pub fn note_recipe(&self, key: Key, plan: &Arc<Plan>) {
        if self.store.is_some() {
            self.unsaved.push((key, plan.clone()));
        }
    }

    /// Hands the store the recipes of the draws that contexts have met, and notes their use in that order.
    pub fn save_recipes(&self) {
        let (Some(store), _saving) = (&self.store, self.saving.lock()) else { return };
        while let Some((key, plan)) = self.unsaved.pop() {
            let record = self.recipe_of(store, key, &plan);
            let recipe = record.key;
            store.put(record, None);
            store.touch(recipe);
        }
    }

    /// The recipe of a draw with `key`. What it refers to is stored.
    pub fn recipe_of(&self, store: &Store, key: Key, plan: &Plan) -> Record {
        let mut parts = smallvec::SmallVec::<[Id; 6]>::new();
        parts.push(*plan.saved.get_or_init(|| self.save_program(store, plan)));
        if !self.programs.get(key.get(Field::PROGRAM)).is_compute {
            self.states.save(store, key);
            parts.extend(self.states.ids(key));
        }
        recipe_record(&parts, key.get(Field::ALPHA_TEST) != 0)
    }

    fn save_program(&self, store: &Store, plan: &Plan) -> Id {
        let (mut code, mut shaders) = (Vec::new(), Vec::new());
        for variant in &plan.variants {
            let entry = self.shaders.get(variant.shader);
            self.shaders.save(store, variant.shader);
            code.push(entry.id);
            let translator = self.shaders.translator_name(variant.shader).to_owned();
            shaders.push(ShaderRecipe { translator, stage: entry.stage, answers: variant.guest_answers().collect() });
        }
        let record = program_record(&code, shaders, (*plan.options).clone());
        let key = record.key;
        store.put(record, None);
        key
    }

    /// The draw of a stored recipe, which is checked like a host's. A question with no stored answer gets its
    /// likeliest, or fails this recipe until the game draws it.
    pub fn load_recipe(&self, store: &Store, recipe: &Record) -> Result<Draw, Error> {
        let (program, state, alpha_test) = split(recipe)?;
        let stored = self.load_program(store, program)?;
        let key = match (stored.program.is_compute, state) {
            (true, _) => Key::default(),
            (false, Some(ids)) => self.states.load(&self.gpu, store, ids)?.with(Field::ALPHA_TEST, alpha_test.into()),
            (false, None) => return Err(malformed(recipe)),
        };
        let guest = |position, _, question| recorded(&stored.answers, position, question);
        let key = key.with(Field::PROGRAM, stored.program.index);
        let draw = self.resolve(key, &guest, Reach::Translate, false)?.ok_or_else(|| malformed(recipe))?;
        self.warmed.insert(key, draw.clone());
        Ok(draw)
    }

    fn load_program(&self, store: &Store, key: Id) -> Result<Arc<StoredProgram>, Error> {
        if let Some(known) = self.stored_programs.get(&key) {
            return Ok(known.clone());
        }
        let (shaders, answers, options) = read_program(store, &self.shaders, key)?;
        let stored = Arc::new(StoredProgram { program: self.program(&shaders, options)?.0, answers });
        self.stored_programs.insert(key, stored.clone());
        Ok(stored)
    }
}
