//! The generated code. It only describes a class: the logic is in `godot_bevy_core::mapping` and
//! `godot_bevy_property_sync`.

mod class;
mod mappings;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{DeriveInput, Error, spanned::Spanned};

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
            #core::mapping::register::<#name, _>(__app, &[#(#properties),*], __mappings);
            #companions
        }
    });
    let checks = class.components.iter().map(|it| refuse_resource(&it.path));
    quote!(#definition #registration #(#checks)*)
}

pub fn hand_written(class: &HandWritten) -> TokenStream {
    let (core, name) = (paths::core(), class.name);
    let mappings = mappings::list(name, &class.components, Storage::HandWritten);
    let registration = for_each_app(&quote! {
        |__app| {
            let __mappings = #mappings;
            #core::mapping::register::<#name, _>(__app, &[], __mappings);
        }
    });
    let checks = class.components.iter().map(|it| refuse_resource(&it.path));
    quote!(#registration #(#checks)*)
}

/// Bevy's resources are components too, but each has one entity of its own.
pub fn refuse_resource(component: &(impl ToTokens + Spanned)) -> TokenStream {
    let core = mappings::respan(paths::core(), component.span());
    quote_spanned! {component.span()=>
        const _: () = {
            #[allow(unused_imports, reason = "only one of the two constants is used")]
            use #core::mapping::Fallback as _;
            ::core::assert!(
                !#core::mapping::Probe::<#component>::IS_RESOURCE,
                "a node cannot be given a `Resource`; derive `Component`, and read it with `Single`"
            );
        };
    }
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
