//! Imports run one way, and front ends and back ends never meet.

use std::{fs, path::Path};

/// Each folder of `src`, with the modules that its files may not name.
const FORBIDDEN: [(&str, &[&str]); 9] = [
    ("cache", &["capi", "fossilize"]),
    ("vulkan", &["capi", "fossilize", "cache", "store", "workers"]),
    ("store", &["capi", "fossilize", "cache", "vulkan", "workers"]),
    ("workers", &["capi", "fossilize", "cache", "vulkan", "store", "model", "shader"]),
    ("model", &["capi", "fossilize", "cache", "vulkan", "store", "workers"]),
    ("shader", &["capi", "fossilize", "cache", "vulkan", "store", "workers", "model"]),
    ("shader/front", &["back"]),
    ("shader/back", &["front"]),
    ("shader/ir", &["front", "back"]),
];

/// The words and punctuation of a file, without its comments.
fn tokens(source: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut found = Vec::new();
    for line in source.lines() {
        let mut rest = line.split("//").next().unwrap().trim_start();
        while let Some(first) = rest.chars().next() {
            let end =
                if is_word(first) { rest.find(|it| !is_word(it)).unwrap_or(rest.len()) } else { first.len_utf8() };
            found.push(&rest[..end]);
            rest = rest[end..].trim_start();
        }
    }
    found
}

/// Every path that starts with `crate` or `super`, from the crate's root, for a file that is the module `here`.
fn paths(source: &str, here: &[&str]) -> Vec<Vec<String>> {
    fn tree<'a>(tokens: &mut &[&'a str], mut path: Vec<&'a str>, found: &mut Vec<Vec<String>>) {
        while let [first, rest @ ..] = *tokens {
            *tokens = rest;
            match *first {
                "crate" => path.clear(),
                "super" => _ = path.pop(),
                "{" => {
                    while let [next, rest @ ..] = *tokens {
                        match *next {
                            "}" => return *tokens = rest,
                            "," => *tokens = rest,
                            _ => tree(tokens, path.clone(), found),
                        }
                    }
                }
                name => path.push(name),
            }
            match *tokens {
                [":", ":", rest @ ..] => *tokens = rest,
                _ => break,
            }
        }
        found.push(path.into_iter().map(str::to_owned).collect());
    }
    let (all, mut found) = (tokens(source), Vec::new());
    let mut rest = &all[..];
    while let Some(start) = rest.windows(2).position(|pair| matches!(pair, ["crate" | "super", ":"])) {
        rest = &rest[start..];
        tree(&mut rest, here.to_vec(), &mut found);
    }
    found
}

fn offences(path: &Path, module: &[&str], forbidden: &[&str], found: &mut Vec<String>) -> usize {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        let visit = |entry: std::path::PathBuf| {
            let name = entry.file_stem().unwrap().to_str().unwrap();
            let inner: Vec<_> = module.iter().copied().chain(Some(name).filter(|&name| name != "mod")).collect();
            offences(&entry, &inner, forbidden, found)
        };
        return entries.map(visit).sum();
    }
    for named in paths(&fs::read_to_string(path).unwrap(), module) {
        let folder = if named.first().is_some_and(|it| it == "shader") && named.len() > 1 {
            &named[..2]
        } else {
            &named[..named.len().min(1)]
        };
        // The root's own names are those of the layers above, re-exported.
        let is_of_root = named.len() == 1 && named[0].starts_with(char::is_uppercase);
        if is_of_root || folder.iter().any(|name| forbidden.contains(&name.as_str())) {
            found.push(format!("{} names {}", path.display(), named.join("::")));
        }
    }
    1
}

#[test]
fn imports_run_one_way() {
    let (source, mut found) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new());
    for (folder, forbidden) in FORBIDDEN {
        let module: Vec<_> = folder.split('/').collect();
        assert!(offences(&source.join(folder), &module, forbidden, &mut found) > 1, "{folder} is empty");
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn the_check_sees_every_way_of_naming_a_module() {
    let source = "use crate::{model::Id, store::{self, Kind}}; // crate::capi\n fn f() { super::super::cache::g() }";
    let found: Vec<_> = paths(source, &["vulkan", "gpu"]).iter().map(|path| path.join("::")).collect();
    assert_eq!(found, ["model::Id", "store::self", "store::Kind", "cache::g"]);
}
