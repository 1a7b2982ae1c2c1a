//! The model of a mapped class. It keeps the user's tokens, so that errors can point at them.

mod generated;
mod hand_written;

use syn::{Data, DeriveInput, Error, Fields, Ident, Member, Path, Result};

pub use generated::{Generated, Property, class_name, generated};
pub use hand_written::{HandWritten, hand_written};

use crate::attr::Route;

/// A component that the class gives to its entities.
pub struct Component {
    pub path: Path,
    /// Whether `links` cover every field, so that the component needs no `Default`.
    pub is_complete: bool,
    pub links: Vec<Link>,
}

/// One of a component's fields, and the class's field that it comes from.
pub struct Link {
    pub member: Member,
    pub source: Ident,
    pub route: Route,
}

impl Component {
    fn from_default(path: Path, links: Vec<Link>) -> Self {
        Self {
            path,
            is_complete: false,
            links,
        }
    }

    fn newtype(path: Path, link: Link) -> Self {
        Self {
            path,
            is_complete: true,
            links: vec![link],
        }
    }
}

/// The fields of a struct that can be a Godot class, or have one generated.
pub fn fields<'a>(input: &'a DeriveInput, derive: &str) -> Result<&'a Fields> {
    if !input.generics.params.is_empty() {
        let message = format!(
            "`{derive}` does not support generics, because a Godot class is one concrete type; \
             derive it on a struct without parameters"
        );
        return Err(Error::new_spanned(&input.generics, message));
    }
    match &input.data {
        Data::Struct(data) => Ok(&data.fields),
        _ => {
            let message = format!("`{derive}` needs a struct; make this type a field of one");
            Err(Error::new_spanned(&input.ident, message))
        }
    }
}

fn first_field(span: proc_macro2::Span) -> Member {
    Member::Unnamed(syn::Index { index: 0, span })
}
