//! `AttachableComponent`, whose grammar is one key.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::{DeriveInput, Error, Result, spanned::Spanned};

use crate::{
    ast,
    attr::{Attrs, Place},
    expand, paths,
};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    for field in ast::fields(input, "AttachableComponent")? {
        Attrs::read(&field.attrs, Place::CarrierField)?;
    }
    let class = &input.ident;
    let Some(target) = Attrs::read(&input.attrs, Place::Carrier)?.target else {
        let remedy = "name the component that this carries: add `#[gdbevy(target = Component)]`";
        return Err(Error::new_spanned(class, remedy));
    };
    let (attachable, target) = (paths::feature("attachable"), target.value);
    let mut expansion = expand::for_each_app(&quote_spanned! {target.span()=>
        #attachable::register_carrier::<#class, #target>
    });
    expansion.extend(expand::refuse_resource(&target));
    Ok(expansion)
}
