//! Sends Bevy's log macros and failed systems to Godot's output.

use std::sync::OnceLock;

use bevy_ecs::{
    error::{BevyError, ErrorContext, Severity, match_severity},
    system::SystemParamValidationError,
};
use godot::{
    global::{PrintLevel, PrintSource},
    prelude::godot_print,
};
use parking_lot::RwLock;
use tracing::{Dispatch, Event, Level, Subscriber};
use tracing_log::NormalizeEvent;
use tracing_subscriber::{
    EnvFilter, Layer, Registry,
    fmt::{FormatFields, format},
    layer::{Context, SubscriberExt},
    reload,
    util::SubscriberInitExt,
};

use super::{engine::has_engine, report};

static FILTER: OnceLock<reload::Handle<EnvFilter, Registry>> = OnceLock::new();
static CUSTOM_LAYER: RwLock<Option<Dispatch>> = RwLock::new(None);

/// A process has one logger. Call this before the game can add Bevy's, which writes to stderr.
pub fn install() {
    let (filter, handle) = reload::Layer::new(filter("info"));
    let subscriber = Registry::default().with(filter).with(GodotOutput);
    // This fails when the game or an earlier app has set a logger, which is then the one to keep.
    if subscriber.try_init().is_ok() {
        FILTER.get_or_init(|| handle);
    }
}

/// Takes over the settings of Bevy's `LogPlugin`, if the game has added one.
#[cfg(not(target_family = "wasm"))]
pub fn follow_log_plugin(app: &mut bevy_app::App) {
    let plugins = app.get_added_plugins::<bevy_log::LogPlugin>();
    if let (Some(plugin), Some(handle)) = (plugins.first(), FILTER.get()) {
        let _ = handle.reload(filter(&format!("{},{}", plugin.level, plugin.filter)));
        let layer = (plugin.custom_layer)(app);
        let dispatch = layer.map(|it| Dispatch::new(Registry::default().with(it)));
        *CUSTOM_LAYER.write() = dispatch;
    }
}

fn filter(defaults: &str) -> EnvFilter {
    let overrides = std::env::var("RUST_LOG").unwrap_or_default();
    EnvFilter::new(format!("{defaults},{overrides}"))
}

struct GodotOutput;

impl<S: Subscriber> Layer<S> for GodotOutput {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let custom = CUSTOM_LAYER.read().clone();
        if let Some(custom) = custom.filter(|it| it.enabled(event.metadata())) {
            custom.event(event);
        }
        let normalized = event.normalized_metadata();
        let metadata = normalized.as_ref().unwrap_or(event.metadata());
        // `LogPlugin` complains that there is a logger already. A thread may outlive the engine.
        if metadata.target() == "bevy_log" || !has_engine() {
            return;
        }
        let mut text = String::new();
        let fields = format::DefaultFields::new();
        let formatted = fields.format_fields(format::Writer::new(&mut text), event);
        if formatted.is_err() {
            text += " (a value could not be formatted)";
        }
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
pub fn log_error(error: BevyError, context: ErrorContext) {
    if !matches!(error.severity(), Severity::Panic) {
        return match_severity(error, context);
    }
    let remedy = match error.downcast_ref::<SystemParamValidationError>() {
        Some(_) => "\nIf a plugin provides that parameter, add that plugin",
        None => "",
    };
    report::error([format!("{context}: {error}").trim_end(), remedy].concat());
}
