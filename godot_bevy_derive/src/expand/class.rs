//! The Godot class that `GodotNode` generates, and its defaults.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, Lit, spanned::Spanned};

use super::mappings::{construct, default_of, inbound, nested, respan};
use crate::{
    ast::{Generated, Property},
    paths,
};

pub fn definition(class: &Generated) -> TokenStream {
    let Generated {
        name,
        base,
        visibility,
        ..
    } = class;
    let component = &class.components[0].path;
    let summary = format!("Gives its entity the `{}` component.", quote!(#component));

    // A group runs until the next one, so the properties without any come first.
    let mut properties: Vec<_> = class.properties.iter().collect();
    properties.sort_by_key(|it| it.group.is_some());
    let mut open_group = None;
    let fields = properties.into_iter().map(|property| {
        let group = property
            .group
            .as_ref()
            .filter(|&it| open_group.replace(it) != Some(it));
        let group = group.map(|name| quote!(#[export_group(name = #name)]));
        let field = field(class, property);
        quote!(#group #field)
    });

    let checks = class.properties.iter().map(require_storable);

    quote! {
        #(#checks)*

        #[doc = #summary]
        #[derive(::godot::register::GodotClass)]
        #[class(init, base = #base)]
        #[allow(missing_docs)]
        #visibility struct #name {
            #[hint(base)]
            __base: ::godot::obj::Base<::godot::classes::#base>,
            #(#fields,)*
        }
    }
}

/// The statement that registers the defaults of the component's companions, if it has any.
pub fn companions(class: &Generated) -> Option<TokenStream> {
    let (component, companions) = class.components.split_first()?;
    companions.first()?;
    let defaults = nested(companions.iter().map(|companion| {
        construct(companion, |link| {
            let property = class.properties.iter().find(|it| it.field == link.source)?;
            // Without a converter no Godot type is made, so this works with no engine.
            let value = match link.route.with {
                Some(_) => initial_value(property),
                None => given_default(property)?,
            };
            let convert = inbound(&link.route, property.span);
            Some(quote!(#convert(#value)))
        })
    }));
    let (core, path) = (paths::core(), &component.path);
    Some(quote!(#core::mapping::register_companions::<#path, _>(__app, || #defaults);))
}

fn field(class: &Generated, property: &Property) -> TokenStream {
    let Property {
        field, docs, attrs, ..
    } = property;
    let rename = format_ident!("{}", property.name);
    let hint = attrs.hint.iter().map(|it| &it.value);
    let hint_string = attrs.hint_string.iter().map(|it| &it.value);
    let (ty, value) = (property_type(property), initial_value(property));
    let (declaration, value) = if attrs.route.sync.is_some() {
        let sync = paths::feature("property_sync");
        (
            quote!(#field: #sync::mapping::Live<#ty>),
            quote!(#sync::mapping::Live::new(#value)),
        )
    } else {
        let visibility = &class.visibility;
        (quote!(#visibility #field: #ty), value)
    };
    // The braces hide commas from gdext's attribute parser.
    quote! {
        #(#docs)*
        #[export]
        #[var(
            pub,
            rename = #rename,
            #(hint = #hint,)*
            #(hint_string = (::core::convert::AsRef::<str>::as_ref(&(#hint_string))),)*
        )]
        #[init(val = { let __value = #value; __value })]
        #declaration
    }
}

fn property_type(property: &Property) -> TokenStream {
    let (core, declared, select) = (paths::core(), &property.declared_type, select(property));
    quote!(<#select as #core::mapping::Exported<#declared>>::Property)
}

/// Gives one error if Godot cannot store the property.
fn require_storable(property: &Property) -> TokenStream {
    let (declared, select) = (&property.declared_type, select(property));
    let core = respan(paths::core(), declared.span());
    let select = respan(select, declared.span());
    quote_spanned!(declared.span()=> const _: () = #core::mapping::require_storable::<#declared, #select>();)
}

fn select(property: &Property) -> TokenStream {
    let (core, declared) = (paths::core(), &property.declared_type);
    quote! {
        #core::mapping::Select<{
            use #core::mapping::Fallback as _;
            #core::mapping::select(
                #core::mapping::Probe::<#declared>::HAS_COUNTERPART,
                #core::mapping::Probe::<#declared>::IS_NATIVE,
            )
        }>
    }
}

/// What the property starts at, in its Godot type.
fn initial_value(property: &Property) -> TokenStream {
    let Property {
        component,
        member,
        span,
        ..
    } = property;
    let (core, ty) = (respan(paths::core(), *span), property_type(property));
    let value = match given_default(property) {
        Some(value) => value,
        None if property.attrs.route.with.is_some() => return default_of(&ty),
        None => {
            let default = default_of(component);
            quote!({
                #[allow(unused_imports, reason = "only a field that cannot be exported needs it")]
                use #core::mapping::Fallback as _;
                #core::mapping::Probe(&#default.#member).copy()
            })
        }
    };
    quote_spanned!(*span=> #core::mapping::ToProperty::<#ty>::to_property(#value))
}

/// The value of `default`, in the declared type.
fn given_default(property: &Property) -> Option<TokenStream> {
    let (ty, default) = (
        &property.declared_type,
        &property.attrs.default.as_ref()?.value,
    );
    Some(match default {
        Expr::Lit(literal) if matches!(literal.lit, Lit::Str(_)) => {
            quote_spanned!(default.span()=> <#ty as ::core::convert::From<&str>>::from(#default))
        }
        _ => quote!(::core::convert::identity::<#ty>(#default)),
    })
}
