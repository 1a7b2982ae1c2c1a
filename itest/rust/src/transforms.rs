//! Transform sync.

mod child_of;
mod crossing;
mod global;
mod merging;
mod parts;
mod physics;

use bevy::math::Affine3A;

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

#[track_caller]
fn global_x(test: &TestContext, node: &Gd<impl Inherits<Node>>) -> f32 {
    let global: GlobalTransform = test.component(node).unwrap();
    global.translation().x
}

pub fn global_in_godot(node: &Gd<Node>) -> Affine3A {
    affine(&node.clone().call("get_global_transform", &[]))
}

/// From a `Transform2D` or a `Transform3D`.
pub fn affine(matrix: &Variant) -> Affine3A {
    let [a, b, c, origin] = match matrix.try_to::<Transform2D>() {
        Ok(Transform2D { a, b, origin }) => {
            let [a, b, origin] = [a, b, origin].map(|it| it.into_bevy().extend(0.0));
            [a, b, Vec3::Z, origin]
        }
        Err(_) => {
            let Transform3D { basis, origin } = matrix.to();
            [basis.col_a(), basis.col_b(), basis.col_c(), origin].map(IntoBevy::into_bevy)
        }
    };
    Affine3A::from_mat3_translation(Mat3::from_cols(a, b, c), origin)
}
