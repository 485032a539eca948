//! `--config`.

use std::fs;

use tempfile::tempdir;

use crate::support::{Vkiln, pack};

#[test]
fn a_file_from_any_editor_gives_its_settings() {
    for (start, line_end) in [("", "\n"), ("", "\r\n"), ("\u{feff}", "\r\n")] {
        let folder = tempdir().unwrap();
        let (file, cache) = (folder.path().join("vkiln.toml"), folder.path().join("naïve cache"));
        fs::write(&file, format!("{start}# Mine{line_end}directory = '{}'{line_end}", cache.display())).unwrap();
        Vkiln::on("radv", "play --no-draw --only ui/000").arg(pack("game")).arg("--config").arg(&file).passes();
        assert!(Vkiln::on("radv", "warm").cache(&cache).succeeds()["pipelines"].as_u64() > Some(0));
    }
}

#[test]
fn a_mistake_is_reported_with_its_key_and_line() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("vkiln.toml");
    for (mistake, key) in [("directroy = 'cache'", "directroy"), ("directory = 7", "directory")] {
        fs::write(&file, format!("# Mine\r\n\r\n{mistake}\r\n")).unwrap();
        let error = Vkiln::without_gpu("play --config").arg(&file).error();
        assert!(error.contains(key) && error.contains("line 3") && error.contains("vkiln.toml"), "{error}");
    }
}
