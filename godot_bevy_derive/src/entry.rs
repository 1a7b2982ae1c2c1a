//! The attributes that register a function.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemFn, LitInt, Result, parse::Parser};

use crate::paths;

pub fn bevy_app(function: &ItemFn) -> TokenStream {
    let (core, name) = (paths::core(), &function.sig.ident);
    quote! {
        #function

        const _: () = {
            const _: () = <::godot::classes::Node as #core::setup::SameGodot>::CHECK;

            struct GodotBevyExtension;

            #[::godot::init::gdextension]
            unsafe impl ::godot::init::ExtensionLibrary for GodotBevyExtension {
                fn on_stage_init(_: ::godot::init::InitStage) {
                    #core::set_app_builder(#name);
                }

                fn on_main_loop_frame() {
                    #core::setup::check_for_app();
                }
            }
        };
    }
}

pub fn godot_test(arguments: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let (mut is_ignored, mut timeout) = (false, 30_u64);
    let parser = syn::meta::parser(|argument| {
        if argument.path.is_ident("ignore") {
            is_ignored = true;
        } else if argument.path.is_ident("timeout") {
            timeout = argument.value()?.parse::<LitInt>()?.base10_parse()?;
        } else {
            return Err(argument.error("expected `ignore` or `timeout = SECONDS`"));
        }
        Ok(())
    });
    parser.parse2(arguments)?;
    if function.sig.asyncness.is_none() || function.sig.inputs.len() != 1 {
        let remedy = "write the test as `async fn name(test: TestContext)`";
        return Err(Error::new_spanned(&function.sig, remedy));
    }

    let (testkit, name) = (paths::testkit(), &function.sig.ident);
    Ok(quote! {
        #function

        #testkit::inventory::submit! {
            #testkit::TestCase {
                path: ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name)),
                is_ignored: #is_ignored,
                timeout: ::core::time::Duration::from_secs(#timeout),
                run: |test| ::std::boxed::Box::pin(#name(test)),
            }
        }
    })
}
