//! Sends Bevy's log macros and failed systems to Godot's output.

use bevy_ecs::error::{BevyError, ErrorContext, Severity, match_severity};
use godot::{
    global::{PrintLevel, PrintSource},
    prelude::godot_print,
};
use tracing::{Event, Level, Subscriber, subscriber::DefaultGuard};
use tracing_log::NormalizeEvent;
use tracing_subscriber::{
    Layer,
    filter::Targets,
    fmt::{FormatFields, format},
    layer::{Context, SubscriberExt},
    util::SubscriberInitExt,
};

use crate::{report, setup};

/// Captures this thread's logs while a game builds its app, and may yet add a logger of its own.
pub(crate) fn capture() -> DefaultGuard {
    tracing::subscriber::set_default(subscriber())
}

/// Captures all logs from now on.
pub(crate) fn install() {
    // This fails when the game or an earlier app has set a logger, which is then the one to keep.
    let _ = subscriber().try_init();
}

fn subscriber() -> impl Subscriber + Send + Sync {
    let everything_from_info = Targets::new().with_default(Level::INFO);
    let wanted = std::env::var("RUST_LOG")
        .ok()
        .and_then(|it| it.parse().ok());
    tracing_subscriber::registry()
        .with(wanted.unwrap_or(everything_from_info))
        .with(GodotOutput)
}

struct GodotOutput;

impl<S: Subscriber> Layer<S> for GodotOutput {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        let writer = format::Writer::new(&mut text);
        if format::DefaultFields::new()
            .format_fields(writer, event)
            .is_err()
        {
            text += " (a value could not be formatted)";
        }
        let normalized = event.normalized_metadata();
        let metadata = normalized.as_ref().unwrap_or(event.metadata());
        let source = PrintSource {
            function: metadata.target(),
            file: metadata.file().unwrap_or_default(),
            line: metadata.line().unwrap_or_default(),
        };
        match *metadata.level() {
            Level::ERROR => report::show(PrintLevel::Error, text, source),
            Level::WARN => report::show(PrintLevel::Warn, text, source),
            _ => godot_print!("{text}"),
        }
    }
}

/// Bevy's default is to panic on an error, which would stop the game.
pub(crate) fn log_error(error: BevyError, context: ErrorContext) {
    match error.severity() {
        Severity::Panic => {
            let message = format!("{context}: {error}");
            report::error([message.trim_end(), setup::remedy(&message)].concat());
        }
        _ => match_severity(error, context),
    }
}
