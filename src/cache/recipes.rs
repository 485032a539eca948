//! Recipes as records: saving the one of a draw, and turning a stored one back into a key and answers.
//!
//! A recipe refers to its program, and a graphics one also to its target and its four groups of state, each a `Part`
//! that many recipes share. Its payload is one byte if the alpha test is on, and otherwise empty.

use std::sync::Arc;

use super::{
    Shared,
    draw::Draw,
    key::{Field, Key},
    plan::{Plan, Program},
    shaders::{Reach, Shader},
};
use crate::{
    model::{Error, Id, ProgramRecipe, ShaderRecipe, decode, encode, ensure},
    shader::{Answer, GuestQuestion, Question},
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

impl Shared {
    /// Stores the recipe of a draw with `key`, and notes its use. Returns the recipe's key.
    pub fn save_recipe(&self, store: &Store, key: Key, plan: &Plan) -> Id {
        let mut parts = smallvec::SmallVec::<[Id; 6]>::new();
        parts.push(*plan.saved.get_or_init(|| self.save_program(store, plan)));
        if !self.programs.get(key.get(Field::PROGRAM)).is_compute {
            self.states.save(store, key);
            parts.extend(self.states.ids(key));
        }
        let record = Record::content(Kind::Recipe, &parts, vec![1; key.get(Field::ALPHA_TEST) as usize]);
        let recipe = record.key;
        store.put(record, None);
        store.touch(recipe);
        recipe
    }

    fn save_program(&self, store: &Store, plan: &Plan) -> Id {
        let (mut code, mut shaders) = (Vec::new(), Vec::new());
        for variant in &plan.variants {
            let entry = self.shaders.get(variant.shader);
            self.shaders.save(store, variant.shader);
            code.push(entry.id);
            let answers = variant.asked.iter().filter_map(|&(question, answer)| match question {
                Question::Guest(question) => Some((question, answer)),
                Question::State(_) => None,
            });
            let translator = self.shaders.translator_name(variant.shader).to_owned();
            shaders.push(ShaderRecipe { translator, stage: entry.stage, answers: answers.collect() });
        }
        let record =
            Record::content(Kind::Part, &code, encode(&ProgramRecipe { shaders, options: (*plan.options).clone() }));
        let key = record.key;
        store.put(record, None);
        key
    }

    /// The draw of a stored recipe, which is checked like a host's. A question with no stored answer gets its
    /// likeliest, or fails this recipe until the game draws it.
    pub fn load_recipe(&self, store: &Store, recipe: &Record) -> Result<Draw, Error> {
        let malformed = || Error::Invalid(format!("recipe {} does not have the parts of its program", recipe.key));
        let (&program, state) = recipe.refs.split_first().ok_or_else(malformed)?;
        let stored = self.load_program(store, program)?;
        let key = match (stored.program.is_compute, state.try_into()) {
            (true, _) => Key::default(),
            (false, Ok(ids)) => {
                self.states.load(&self.gpu, store, ids)?.with(Field::ALPHA_TEST, (recipe.payload == [1]).into())
            }
            (false, Err(_)) => return Err(malformed()),
        };
        let guest = |position, _, question| recorded(&stored.answers, position, question);
        self.resolve(key.with(Field::PROGRAM, stored.program.index), &guest, Reach::Translate, false)?
            .ok_or_else(malformed)
    }

    fn load_program(&self, store: &Store, key: Id) -> Result<Arc<StoredProgram>, Error> {
        if let Some(known) = self.stored_programs.get(&key) {
            return Ok(known.clone());
        }
        let record = stored(store, Kind::Part, key)?;
        let ProgramRecipe { shaders, options } = decode(&record.payload, "program")?;
        ensure!(shaders.len() == record.refs.len(), "stored program {key} does not refer to its code");
        let named = shaders
            .iter()
            .zip(&record.refs)
            .map(|(it, &code)| self.shaders.named(code, &it.translator, it.stage).map(Shader));
        let (program, _) = self.program(&named.collect::<Result<Vec<_>, _>>()?, options)?;
        let stored =
            Arc::new(StoredProgram { program, answers: shaders.into_iter().map(|shader| shader.answers).collect() });
        self.stored_programs.insert(key, stored.clone());
        Ok(stored)
    }
}
