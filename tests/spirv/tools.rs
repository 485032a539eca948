//! Khronos's tools, and short ways to call a translator.

use std::process::Command;

use vkiln::shader::{Answer, Asker, Code, Error, Module, Options, Question, Spirv, SpirvLift, Translator};

/// Runs `program` on a file that holds `input`, and returns what it wrote to its output file, or its complaint.
fn run(program: &str, arguments: &[&str], input: &[u8], writes_output: bool) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in"), input).unwrap();
    let mut command = Command::new(program);
    command
        .current_dir(&folder)
        .args(arguments)
        .arg("in")
        .args(writes_output.then_some(["-o", "out"]).iter().flatten());
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned());
    }
    Ok(if writes_output { std::fs::read(folder.path().join("out")).unwrap() } else { output.stdout })
}

/// Compiles GLSL 4.60 for a Vulkan version such as `vulkan1.1`.
pub fn compile_for(target: &str, stage: &str, source: &str) -> Vec<u8> {
    let source = format!("#version 460\n{source}");
    let arguments = ["-V", "--target-env", target, "-S", stage];
    run("glslangValidator", &arguments, source.as_bytes(), true).unwrap_or_else(|error| panic!("{error}"))
}

pub fn compile(stage: &str, source: &str) -> Vec<u8> {
    compile_for("vulkan1.1", stage, source)
}

pub fn assemble(text: &str) -> Vec<u8> {
    run("spirv-as", &["--target-env", "vulkan1.1"], text.as_bytes(), true).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs some of `spirv-opt`'s passes.
pub fn optimize(bytes: &[u8], passes: &[&str]) -> Vec<u8> {
    run("spirv-opt", passes, bytes, true).unwrap_or_else(|error| panic!("{error}"))
}

pub fn load(words: &[u32]) -> rspirv::dr::Module {
    rspirv::dr::load_words(words).unwrap()
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(bytes)
}

pub fn disassemble(words: &[u32]) -> String {
    String::from_utf8(run("spirv-dis", &["--no-indent"], bytemuck::cast_slice(words), false).unwrap()).unwrap()
}

#[track_caller]
pub fn validate(words: &[u32]) {
    if let Err(complaint) = run("spirv-val", &["--target-env", "vulkan1.3"], bytemuck::cast_slice(words), false) {
        panic!("{complaint}\n{}", disassemble(words));
    }
}

/// The one module that `translator` makes of `code`, and the questions that it asked `oracle`.
pub fn translate(
    translator: &dyn Translator,
    code: &Code,
    options: &Options,
    mut oracle: impl FnMut(Question) -> Option<Answer>,
) -> Result<(Module, Vec<Question>), Error> {
    let mut asker = Asker::new(&mut oracle);
    let mut translation = translator.translate(code, options, &mut asker)?;
    Ok((translation.modules.remove(0), asker.into_asked().into_iter().map(|(question, _)| question).collect()))
}

/// Passes a module through with every answer at its likeliest.
pub fn pass_through(bytes: &[u8], options: &Options) -> Result<Module, Error> {
    Ok(translate(&Spirv, &Spirv::code(bytes)?, options, |_| None)?.0)
}

/// Takes a module through the IR with every answer at its likeliest.
pub fn try_lift(bytes: &[u8], options: &Options) -> Result<Module, Error> {
    Ok(translate(&SpirvLift, &SpirvLift::code(bytes)?, options, |_| None)?.0)
}

/// The same, for a module that must come out valid.
#[track_caller]
pub fn lift(bytes: &[u8]) -> Module {
    let module = try_lift(bytes, &Options::default()).unwrap();
    validate(&module.words);
    module
}
