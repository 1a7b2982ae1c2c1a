//! The generated code. It only describes a class: the logic is in `godot_bevy_core::mapping` and
//! `godot_bevy_property_sync`.

mod class;
mod mappings;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error};

use crate::{
    ast::{self, Generated, HandWritten},
    paths,
};
use mappings::Storage;

pub fn generated(class: &Generated) -> TokenStream {
    let (core, name) = (paths::core(), &class.name);
    let definition = class::definition(class);
    let properties = class.properties.iter().map(|it| &it.name);
    let companions = class::companions(class);
    let mappings = mappings::list(name, &class.components, Storage::Generated);
    let registration = for_each_app(&quote! {
        |__app| {
            let __mappings = #mappings;
            #core::mapping::register::<#name>(__app, &[#(#properties),*], __mappings);
            #companions
        }
    });
    quote!(#definition #registration)
}

pub fn hand_written(class: &HandWritten) -> TokenStream {
    let (core, name) = (paths::core(), class.name);
    let mappings = mappings::list(name, &class.components, Storage::HandWritten);
    for_each_app(&quote! {
        |__app| {
            let __mappings = #mappings;
            #core::mapping::register::<#name>(__app, &[], __mappings);
        }
    })
}

/// The error, with an empty class so that its uses give no further errors.
pub fn stub(input: &DeriveInput, error: &Error) -> TokenStream {
    let (error, visibility, name) = (error.to_compile_error(), &input.vis, ast::class_name(input));
    if name == input.ident {
        return error;
    }
    quote! {
        #error

        #[doc(hidden)]
        #[derive(::godot::register::GodotClass)]
        #[class(init, base = Node)]
        #visibility struct #name {}
    }
}

/// Has the core run `function` on every app.
pub fn for_each_app(function: &TokenStream) -> TokenStream {
    let core = paths::core();
    quote!(#core::mapping::inventory::submit! { #core::mapping::AppRegistration(#function) })
}
