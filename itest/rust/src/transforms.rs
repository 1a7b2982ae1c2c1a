//! Transform sync.

mod merging;
mod parts;
mod physics;

use crate::support::*;

#[track_caller]
fn transform(test: &TestContext, node: &Gd<impl Inherits<Node>>) -> Transform {
    test.component(node).unwrap()
}

#[track_caller]
fn edit(test: &TestContext, node: &Gd<impl Inherits<Node>>, edit: impl FnOnce(&mut Transform)) {
    test.edit(node, |entity| edit(&mut entity.get_mut().unwrap()));
}

/// Edits the only transform there is.
fn edit_only(edit: fn(&mut Transform)) -> impl Fn(Single<&mut Transform>) {
    move |mut transform| edit(&mut transform)
}

fn start(test: &TestContext, builder: impl FnOnce(&mut App)) {
    test.start(|app| builder(app.add_plugins(GodotDefaultPlugins)));
}
