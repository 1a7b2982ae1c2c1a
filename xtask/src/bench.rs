//! `cargo xtask bench`: builds one game against us and against the peer, and runs them in turn.

mod builds;
mod chart;
mod side;
mod workloads;

use std::{fmt, fs, path::PathBuf};

use anyhow::{Result, ensure};
use side::{Builder, Side};
use workloads::{WORKLOADS, Workload};

use crate::godot::{Godot, Renderer};

#[derive(clap::Args)]
pub struct Options {
    /// Runs only the workloads whose names contain this
    filter: Option<String>,
    /// How many nodes or events a workload has
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(100..))]
    size: u32,
    /// How many times each side runs each workload
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Leaves the peer out
    #[arg(long)]
    alone: bool,
    /// Compares builds without `experimental-threads`, which both sides have by default
    #[arg(long)]
    no_threads: bool,
    /// Runs debug builds in the editor's executable, as during development
    #[arg(long)]
    debug: bool,
    /// Runs in a window under Xvfb, with this rendering method, and not headless
    #[arg(long, value_enum)]
    renderer: Option<Renderer>,
    /// Draws the ratios into this SVG file
    #[arg(long, value_name = "FILE", conflicts_with = "alone")]
    chart: Option<PathBuf>,
    /// Times the builds of a minimal game, and no workload
    #[arg(long, conflicts_with_all = ["filter", "size", "debug", "chart", "no_threads"])]
    builds: bool,
}

pub fn run(godot: &Godot, options: &Options) -> Result<()> {
    if options.builds {
        return builds::run(options.rounds, options.alone);
    }
    let filter = options.filter.as_deref().unwrap_or_default();
    let names: Vec<_> = WORKLOADS.iter().map(|it| it.name).collect();
    ensure!(
        names.iter().any(|name| name.contains(filter)),
        "no workload matches `{filter}`; there are {}",
        names.join(", ")
    );

    let builder = Builder {
        godot,
        is_debug: options.debug,
        has_threads: !options.no_threads,
        renderer: options.renderer,
    };
    let no_app = builder.without_app()?;
    let mut sides = vec![builder.ours()?];
    if !options.alone {
        sides.extend(builder.peers()?);
    }

    let (size, rounds) = (options.size, options.rounds);
    println!("Median µs with {size} items, and the range of {rounds} rounds");
    let other = if options.no_threads {
        "with"
    } else {
        "without"
    };
    println!("| Workload | Name | Ours | Peer | Peer {other} threads | Times better |");
    println!("| --- | --- | ---: | ---: | ---: | ---: |");
    let mut ratios = Vec::new();
    for workload in WORKLOADS.iter().filter(|it| it.name.contains(filter)) {
        let sides = &sides[..if workload.has_peer() { sides.len() } else { 1 }];
        let row = Row::measure(workload, sides, &no_app, options)?;
        println!("{row}");
        ratios.extend(row.ratio().map(|ratio| (workload.title, ratio)));
    }
    if let Some(file) = &options.chart {
        fs::write(file, chart::draw(&ratios, size))?;
    }
    Ok(())
}

struct Row<'a> {
    workload: &'a Workload,
    /// Ours first.
    sides: Vec<Figures>,
    without_app: Figures,
}

impl<'a> Row<'a> {
    fn measure(
        workload: &'a Workload,
        sides: &[Side],
        no_app: &Side,
        &Options { size, rounds, .. }: &Options,
    ) -> Result<Self> {
        let (name, mut agreed) = (workload.name, None);
        let mut proven = |side: &Side| {
            let (figure, proof) = side.measure(name, size)?;
            let (side, agreed) = (side.name, *agreed.get_or_insert(proof));
            ensure!(proof != 0, "{side} did no work in {name}");
            ensure!(
                proof == agreed,
                "{name} gives {proof} on {side}, but {agreed} before"
            );
            Ok(figure)
        };
        let (mut figures, mut without_app) = (vec![Vec::new(); sides.len()], Vec::new());
        for _ in 0..rounds {
            if workload.is_net() {
                without_app.push(no_app.measure(name, size)?.0);
            } else if workload.has_gdscript() {
                without_app.push(proven(no_app)?);
            }
            for (side, figures) in sides.iter().zip(&mut figures) {
                figures.push(proven(side)?);
            }
        }
        let without_app = Figures::new(without_app);
        if workload.is_net() {
            (figures.iter_mut().flatten()).for_each(|it| *it -= without_app.median());
        }
        Ok(Self {
            workload,
            sides: figures.into_iter().map(Figures::new).collect(),
            without_app,
        })
    }

    /// How we compare to the peer that is built as we are.
    fn ratio(&self) -> Option<f64> {
        Some(self.sides.get(1)?.median() / self.sides[0].median())
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "| {}", self.workload.title)?;
        if self.workload.is_net() {
            write!(f, ", net of {:.0}", self.without_app.median())?;
        } else if self.workload.has_gdscript() {
            write!(f, "; in GDScript {:.0}", self.without_app.median())?;
        }
        write!(f, " | `{}` |", self.workload.name)?;
        for side in &self.sides {
            write!(f, " {side:.0} |")?;
        }
        match self.ratio() {
            Some(ratio) => write!(f, " {ratio:.2} |"),
            None => write!(f, " | | |"),
        }
    }
}

/// One for each round, in order of size. They show as the median and the range.
struct Figures(Vec<f64>);

impl Figures {
    fn new(mut figures: Vec<f64>) -> Self {
        figures.sort_by(f64::total_cmp);
        Self(figures)
    }

    fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (median, digits) = (self.median(), f.precision().unwrap_or_default());
        match self.0[..] {
            [low, .., high] => write!(f, "{median:.digits$} ({low:.digits$}–{high:.digits$})"),
            _ => write!(f, "{median:.digits$}"),
        }
    }
}
