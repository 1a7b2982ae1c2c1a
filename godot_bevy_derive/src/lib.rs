//! The macros of godot_bevy. Use them through `godot_bevy::prelude`, or through the crate of the
//! feature that they belong to.
//!
//! A derive reads its attributes (`attr`), builds a model of the class (`ast`), checks it (`valid`)
//! and describes it to ordinary generic code in the other crates (`expand`).

mod ast;
mod attachable;
mod attr;
mod entry;
mod expand;
mod paths;
mod valid;

use proc_macro::TokenStream;
use syn::{DeriveInput, Error, ItemFn, parse_macro_input};

/// Generates a Godot class from a component. Each node of that class gives its entity the
/// component, with the values that were authored in the editor.
///
#[doc = include_str!("examples/godot_node.md")]
///
/// | Place | In `#[gdbevy(…)]` |
/// | --- | --- |
/// | struct | `base = Class` (default `Node`), `class_name = Name` (default `<Struct>BevyComponent`) |
/// | struct | `require(Marker)` |
/// | struct | `require(speed: Speed, as = f32, …)` for a newtype, with property keys |
/// | struct | `require(stats: Stats { health(as = i32, …), … })`, with property keys |
/// | field | `export`, with property keys. Fields without it come from `Default` |
///
/// The property keys are `sync = two_way | to_godot`, `with = path`, `into = path`, `as = Type`,
/// `default = expr`, `hint = NAME`, `hint_string = expr` and `description = "…"`.
#[proc_macro_derive(GodotNode, attributes(gdbevy))]
pub fn derive_godot_node(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    let expansion = ast::generated(&input).and_then(|class| {
        valid::generated(&class)?;
        Ok(expand::generated(&class))
    });
    expansion
        .unwrap_or_else(|error| expand::stub(&input, &error))
        .into()
}

/// Gives components to the entities of a hand-written Godot class.
///
#[doc = include_str!("examples/bevy_components.md")]
///
/// | Place | In `#[gdbevy(…)]` |
/// | --- | --- |
/// | struct | `require(Marker)` |
/// | struct | `require(Stats { health: max_health, … })`. Unlisted fields come from `Default` |
/// | field | `component = Newtype` |
/// | a field that either form reads | `sync = two_way \| to_godot`, `with = path`, `into = path` |
#[proc_macro_derive(BevyComponents, attributes(gdbevy))]
pub fn derive_bevy_components(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    let expansion = ast::hand_written(&input).and_then(|class| {
        valid::hand_written(&class)?;
        Ok(expand::hand_written(&class))
    });
    expansion.unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a Godot class a carrier: a child node that becomes a component on its parent's entity,
/// and is then freed.
///
/// Name the component with `#[gdbevy(target = Component)]`, and implement `From<&Carrier>` for it.
///
#[doc = include_str!("examples/attachable_component.md")]
#[proc_macro_derive(AttachableComponent, attributes(gdbevy))]
pub fn derive_attachable_component(input: TokenStream) -> TokenStream {
    attachable::expand(&parse_macro_input!(input as DeriveInput))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// Marks the `fn(&mut App)` that builds the game, and makes the crate a GDExtension with the entry
/// symbol `gdext_rust_init`.
///
/// A crate that has its own `ExtensionLibrary` calls `set_app_builder` instead.
///
#[doc = include_str!("examples/bevy_app.md")]
#[proc_macro_attribute]
pub fn bevy_app(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as syn::parse::Nothing);
    entry::bevy_app(&parse_macro_input!(item as ItemFn)).into()
}

/// Registers an `async fn(TestContext)` as a test that runs inside Godot.
///
/// `timeout = SECONDS` replaces the limit of 30 seconds. With `ignore`, the test runs only when the
/// filter is its whole name.
///
#[doc = include_str!("examples/godot_test.md")]
#[proc_macro_attribute]
pub fn godot_test(arguments: TokenStream, item: TokenStream) -> TokenStream {
    entry::godot_test(arguments.into(), &parse_macro_input!(item as ItemFn))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}
