//! The description of each component of a class, for both kinds of class.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Ident, spanned::Spanned};

use crate::{
    ast::{Component, Link},
    attr::{Direction, Route},
    paths,
};

/// How a class stores its live properties.
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// In a `Live<T>`, which reports changes.
    Generated,
    /// In a plain field, which is polled.
    HandWritten,
}

pub fn list(class: &Ident, components: &[Component], storage: Storage) -> TokenStream {
    nested(components.iter().map(|it| mapping(class, it, storage)))
}

/// An expression that makes the component. `value_of` gives `None` to leave a field's default.
pub fn construct(
    component: &Component,
    value_of: impl Fn(&Link) -> Option<TokenStream>,
) -> TokenStream {
    let path = &component.path;
    let (members, values): (Vec<_>, Vec<_>) = (component.links.iter())
        .filter_map(|link| Some((&link.member, value_of(link)?)))
        .unzip();
    if component.is_complete && members.len() == component.links.len() {
        let mut path = path.clone();
        for segment in &mut path.segments {
            if let syn::PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                arguments.colon2_token.get_or_insert_default();
            }
        }
        return quote!(#path { #(#members: #values),* });
    }
    // Not `..Default::default()`, which private fields and `Drop` both rule out.
    let default = default_of(path);
    quote!({
        let mut __component = #default;
        let __fields = &mut __component;
        #(__fields.#members = #values;)*
        __component
    })
}

pub fn default_of(ty: &(impl quote::ToTokens + Spanned)) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default())
}

/// The function from a property's value to a field's.
pub fn inbound(route: &Route, span: Span) -> TokenStream {
    let core = respan(paths::core(), span);
    match &route.with {
        Some(with) => quote::ToTokens::to_token_stream(&with.value),
        None => quote_spanned!(span=> #core::mapping::FromProperty::from_property),
    }
}

fn outbound(route: &Route, span: Span) -> TokenStream {
    let core = respan(paths::core(), span);
    match &route.into {
        Some(into) => quote::ToTokens::to_token_stream(&into.value),
        None => quote_spanned!(span=> #core::mapping::ToProperty::to_property),
    }
}

fn mapping(class: &Ident, component: &Component, storage: Storage) -> TokenStream {
    let (core, path) = (paths::core(), &component.path);
    let build = construct(
        component,
        |Link {
             member,
             source,
             route,
         }| {
            let convert = inbound(route, member.span());
            Some(match (storage, &route.sync) {
                (Storage::Generated, Some(_)) => quote!(#convert(__class.#source.get())),
                _ => quote!(#convert(__class.#source.clone())),
            })
        },
    );
    let creation = quote!(#core::mapping::CreationOnly::<#class, #path>(|__class| #build));

    let fields: Vec<_> = (component.links.iter())
        .filter_map(|link| live_field(class, component, link, storage))
        .collect();
    if fields.is_empty() {
        return creation;
    }
    let (sync, fields) = (paths::feature("property_sync"), nested(fields.into_iter()));
    quote!(#sync::mapping::LiveMapping::new(__app, #creation, #fields))
}

fn live_field(
    class: &Ident,
    component: &Component,
    Link {
        member,
        source,
        route,
    }: &Link,
    storage: Storage,
) -> Option<TokenStream> {
    let direction = route.sync.as_ref()?;
    let (span, path) = (direction.span, &component.path);
    let sync = respan(paths::feature("property_sync"), span);
    let property = match storage {
        Storage::Generated => {
            quote_spanned!(span=> #sync::mapping::Property::Generated(|__class| &__class.#source))
        }
        Storage::HandWritten => {
            quote_spanned! {span=>
                #sync::mapping::Property::HandWritten(|__class| &__class.#source, |__class| &mut __class.#source)
            }
        }
    };
    let (name, into) = (quote!(#member).to_string(), outbound(route, span));
    let field = quote_spanned! {span=>
        #sync::mapping::Field::<#class, #path, _, _>::to_godot(#name, #property, |__it| &__it.#member, #into)
    };
    Some(match direction.value {
        Direction::ToGodot => field,
        Direction::TwoWay => {
            let with = inbound(route, span);
            quote_spanned!(span=> #field.two_way(|__it| &mut __it.#member, #with))
        }
    })
}

/// `(first, (second, ()))`, which has no limit on its length.
pub fn nested(items: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    items.rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}

/// So that an error about a path's bounds points at the user's token, not at the derive.
pub fn respan(tokens: TokenStream, span: Span) -> TokenStream {
    let respanned = tokens.into_iter().map(|mut token| {
        token.set_span(span);
        token
    });
    respanned.collect()
}
