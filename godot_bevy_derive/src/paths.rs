//! How generated code names our crates: directly if the game depends on them, and otherwise
//! through the meta crate.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

const META_PACKAGE: &str = "godot_bevy_plugins";
const META_LIBRARY: &str = "godot_bevy";

pub fn core() -> TokenStream {
    dependency("godot_bevy_core").unwrap_or_else(meta)
}

pub fn testkit() -> TokenStream {
    dependency("godot_bevy_testkit").unwrap_or_else(|| quote!(::godot_bevy_testkit))
}

/// The crate `godot_bevy_<name>`, which the meta crate re-exports as `<name>`.
pub fn feature(name: &str) -> TokenStream {
    dependency(&format!("godot_bevy_{name}")).unwrap_or_else(|| {
        let (meta, module) = (meta(), format_ident!("{name}"));
        quote!(#meta::#module)
    })
}

/// Whether [`feature`] can lead anywhere.
pub fn has_feature(name: &str) -> bool {
    dependency(&format!("godot_bevy_{name}")).is_some()
        || dependency("godot_bevy_core").is_none()
        || dependency(META_PACKAGE).is_some()
}

fn meta() -> TokenStream {
    dependency(META_PACKAGE).unwrap_or_else(|| quote!(::godot_bevy))
}

fn dependency(package: &str) -> Option<TokenStream> {
    let name = match crate_name(package).ok()? {
        FoundCrate::Name(name) => name,
        // Our crates use the macros only in their tests, which link to them by name.
        FoundCrate::Itself => package.to_owned(),
    };
    let library = format_ident!(
        "{}",
        if name == META_PACKAGE {
            META_LIBRARY
        } else {
            &name
        }
    );
    Some(quote!(::#library))
}
