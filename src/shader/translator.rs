//! The contract between the cache and any translator, built in or the host's own.

use serde::{Deserialize, Serialize, Serializer};

use super::{Asker, Error, Interface, Options, Stage};

/// Guest code, with all that its translator needs besides answers. Equal code is one shader.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code {
    /// The [`Translator::name`] of the translator that reads it.
    pub translator: String,
    /// Its stage, or the first of them if it holds a whole program.
    pub stage: Stage,
    /// The code. It is stored for ever, so every later version of the translator must read it.
    #[serde(serialize_with = "in_one_piece")]
    pub bytes: Vec<u8>,
}

/// Gives the same encoding as a list of bytes. Written one by one, they took most of the time of registering a shader.
fn in_one_piece<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// One translated stage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// The stage that it runs in.
    pub stage: Stage,
    /// The name of its entry point.
    pub entry_point: String,
    /// The SPIR-V.
    pub words: Vec<u32>,
    /// What it reads and writes.
    pub interface: Interface,
}

/// The result of translating one [`Code`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Translation {
    /// One module, or one for each stage of a whole program, in pipeline order.
    pub modules: Vec<Module>,
    /// Bytes that the cache stores and hands back to the host with each pipeline, and never reads.
    pub metadata: Vec<u8>,
    /// Each place where the device could not do exactly what the guest asked, such as a rounding mode.
    pub approximations: Vec<String>,
    /// How many guest instructions were translated.
    pub instructions: u32,
}

/// Turns guest code into SPIR-V. It runs on the cache's workers, and on threads that wait for a pipeline.
pub trait Translator: Send + Sync {
    /// The name that [`Code::translator`] knows it by. It never changes.
    fn name(&self) -> &str;

    /// Text that changes whenever the output might. Stored SPIR-V of any other version is translated again.
    fn version(&self) -> &str;

    /// Translates `code`. The result must depend on nothing but the arguments and the answers that `asker` gives.
    ///
    /// # Errors
    /// The error reaches every draw that needs this code with these answers, and no other.
    fn translate(&self, code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<Translation, Error>;
}
