//! `cargo xtask new`: makes a game from `xtask/template`.

mod settings;

use std::{
    fs,
    io::{self, Write},
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    godot::{self, Godot},
    workspace,
};

#[derive(clap::Args)]
pub struct Options {
    /// The Godot project's folder. The Rust crate goes into `rust` in it
    dir: PathBuf,
    /// Adds to the Godot project that is in DIR already
    #[arg(long)]
    into: bool,
}

const COPIED: [&str; 8] = [
    "bevy/app.tscn",
    "bevy/example.gd",
    "bevy/example.tscn",
    "bevy/game.gdextension",
    "bevy/tests.tscn",
    "rust/README.md",
    "rust/src/engine_tests.rs",
    "rust/src/lib.rs",
];

pub fn run(godot: &Godot, options: &Options) -> Result<()> {
    let folder = path::absolute(&options.dir)?;
    create(&folder, options.into)?;
    println!(
        "The game is in `{}`. In its `rust` folder, run:\n\n    \
         cargo build\n    godot --path .. res://bevy/example.tscn\n\n\
         `rust/README.md` has the other commands. Here, `godot` is `{}`.",
        folder.display(),
        godot.executable().display()
    );
    Ok(())
}

/// Writes nothing unless it can write everything.
pub fn create(folder: &Path, is_existing: bool) -> Result<()> {
    let project = folder.join("project.godot");
    let settings = match (is_existing, project.exists()) {
        (true, true) => {
            // For writing too, so that a read-only file stops this before anything is written.
            let file = fs::File::options().read(true).write(true).open(&project);
            file.and_then(io::read_to_string)
                .with_context(|| format!("`{}` cannot be edited", project.display()))?
        }
        (false, false) => {
            settings::of_new_project(&folder.file_name().unwrap_or_default().to_string_lossy())
        }
        (true, false) => bail!("there is no `{}`; leave out `--into`", project.display()),
        (false, true) => bail!("`{}` exists; add to it with `--into`", project.display()),
    };
    let settings = settings::with_autoload(&settings)?;

    let copies = COPIED.map(|path| Ok((path, template(path)?)));
    let mut files = copies.into_iter().collect::<Result<Vec<_>>>()?;
    files.extend([
        ("rust/Cargo.toml", manifest()?),
        // Or else Godot would scan and export the build's files.
        ("rust/.gdignore", String::new()),
        ("rust/.gitignore", "/target\n".into()),
    ]);
    if !is_existing && !folder.join(".gitignore").exists() {
        files.push((".gitignore", "/.godot\n".into()));
    }
    let taken = files
        .iter()
        .filter_map(|(path, _)| obstacle(&folder.join(path)));
    let mut taken: Vec<_> = taken.map(|it| format!("`{}`", it.display())).collect();
    taken.dedup();
    ensure!(
        taken.is_empty(),
        "nothing was written, because this is in the way: {}",
        taken.join(", ")
    );

    let rust = folder.join("rust");
    ensure!(
        fs::read_dir(&rust).map_or(true, |mut it| it.next().is_none()),
        "nothing was written, because `{}` has files, which Godot would no longer see",
        rust.display()
    );

    fs::create_dir_all(folder.join(".godot"))
        .with_context(|| format!("`{}` cannot be written to", folder.display()))?;
    for (path, text) in files {
        let path = folder.join(path);
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::File::create_new(&path)?.write_all(text.as_bytes())
        };
        write().with_context(|| format!("`{}` cannot be written", path.display()))?;
    }
    godot::list_extension(folder, "bevy/game.gdextension")?;
    fs::write(&project, settings)
        .with_context(|| format!("`{}` cannot be written", project.display()))
}

/// Runs one of a new game's scenes, as if `library` had been built there.
pub fn play(godot: &Godot, game: &Path, library: &Path, scene: &str) -> Result<String> {
    let place = game
        .join("rust/target/debug")
        .join(workspace::library("game"));
    godot::install_library(library, &place)?;
    let mut command = godot.project(game)?;
    command.arg(format!("res://bevy/{scene}.tscn"));
    godot::play_for(command, 100)
}

/// The file itself, or a file where one of its folders must be.
fn obstacle(file: &Path) -> Option<PathBuf> {
    let nearest = file.ancestors().find(|it| it.symlink_metadata().is_ok())?;
    (nearest == file || !nearest.is_dir()).then(|| nearest.to_owned())
}

pub fn template(path: &str) -> Result<String> {
    Ok(xshell::Shell::new()?.read_file(workspace::root().join("xtask/template").join(path))?)
}

fn manifest() -> Result<String> {
    let quoted = |path: PathBuf| {
        let path = path
            .to_str()
            .context("Cargo needs this checkout's path to be Unicode")?;
        anyhow::Ok(toml::Value::from(path).to_string())
    };
    Ok(template("rust/Cargo.toml.in")?
        .replace("@PLUGINS@", &quoted(workspace::root())?)
        .replace(
            "@TESTKIT@",
            &quoted(workspace::root().join("godot_bevy_testkit"))?,
        ))
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::godot::tests::ready;

    /// The workspace builds the template's library.
    fn play(game: &Path, scene: &str) -> Result<String> {
        let library = workspace::root()
            .join("target/debug")
            .join(workspace::library("game"));
        super::play(ready(), game, &library, scene)
    }

    #[test]
    fn a_new_game_runs_and_passes_its_test() {
        let parent = TempDir::new().unwrap();
        // Windows allows no quotes in a name.
        let name = if cfg!(windows) {
            "my gäme"
        } else {
            "my \"gäme\""
        };
        let game = parent.path().join(name);
        create(&game, false).unwrap();
        assert!(
            play(&game, "example")
                .unwrap()
                .contains("the dummy has 93 health left")
        );
        assert!(play(&game, "tests").unwrap().contains("1 passed, 0 failed"));
        assert!(
            create(&game, false)
                .unwrap_err()
                .to_string()
                .contains("`--into`")
        );
    }

    #[test]
    fn an_existing_project_gets_the_same_and_keeps_its_settings() {
        let game = TempDir::with_prefix("öld game ").unwrap();
        let project = game.path().join("project.godot");
        assert!(
            create(game.path(), true)
                .unwrap_err()
                .to_string()
                .contains("leave out")
        );
        let settings = "\u{feff}; Mine\r\n\r\nconfig_version=5\r\n\r\n[application]\r\n\r\nconfig/name=\"Öld\"\r\n";
        fs::write(&project, settings).unwrap();

        for (obstacle, named) in [
            ("bevy", "bevy"),
            ("rust/art.png", "rust"),
            (".godot", "cannot be written"),
            ("bevy/app.tscn", "app.tscn"),
        ] {
            xshell::Shell::new()
                .unwrap()
                .write_file(game.path().join(obstacle), "mine")
                .unwrap();
            let error = create(game.path(), true).unwrap_err().to_string();
            assert!(error.contains(named), "{error}");
            assert_eq!(fs::read_to_string(&project).unwrap(), settings);
            assert!(!game.path().join("rust/Cargo.toml").exists());
            fs::remove_file(game.path().join(obstacle)).unwrap();
        }
        create(game.path(), true).unwrap();
        assert!(fs::read_to_string(&project).unwrap().starts_with(settings));
        assert!(play(game.path(), "example").unwrap().contains("93 health"));
    }

    #[test]
    fn a_missing_autoload_is_named() {
        let game = TempDir::new().unwrap();
        create(game.path(), false).unwrap();
        fs::write(game.path().join("project.godot"), "config_version=5\n").unwrap();
        let scene = "[gd_scene format=3]\n[node name=\"Dummy\" type=\"ExampleDummy\"]\n";
        fs::write(game.path().join("bevy/level.tscn"), scene).unwrap();
        let output = play(game.path(), "level").unwrap_err().to_string();
        assert_eq!(output.matches("WARNING").count(), 1, "{output}");
        assert!(
            output.contains("autoload named `BevyAppSingleton`"),
            "{output}"
        );
    }
}
