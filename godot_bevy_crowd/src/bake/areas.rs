//! Bakes a scene's areas and their shapes.

use bevy_math::Affine3A;
use godot::prelude::*;

use super::{Obstacle, Refusal, children_of};
use crate::touch::{Area, Body, Piece, affine_2d, affine_3d};

pub(super) fn bake(root: &Gd<Node>, is_3d: bool) -> Result<Option<Body>, Refusal> {
    let local = |node: &Node| match is_3d {
        true => node.get("transform").try_to().map(affine_3d),
        false => node.get("transform").try_to().map(affine_2d),
    };
    let (mut areas, mut unvisited) = (Vec::new(), vec![(root.clone(), Affine3A::IDENTITY)]);
    while let Some((node, place)) = unvisited.pop() {
        let children = children_of::<Node>(&node).into_iter();
        let children = children.filter_map(|it| Some((it.clone(), place * local(&it).ok()?)));
        let children = Vec::from_iter(children);
        if node.is_class("Area2D") || node.is_class("Area3D") {
            let mut pieces = Vec::new();
            for (child, place) in &children {
                if let Ok(shape) = child.get("shape").try_to::<Gd<Resource>>()
                    && !child.get("disabled").booleanize()
                {
                    let unfit =
                        || Refusal(child.clone(), Obstacle::Shape(shape.get_class().into()));
                    pieces.push(Piece::primitive(&shape, *place).ok_or_else(unfit)?);
                }
            }
            let mask = node.get("collision_mask").to();
            areas.push(Area {
                layers: node.get("collision_layer").to(),
                mask: if node.get("monitoring").booleanize() {
                    mask
                } else {
                    0
                },
                is_monitorable: node.get("monitorable").booleanize(),
                pieces,
            });
        }
        unvisited.extend(children);
    }
    Ok((!areas.is_empty()).then(|| Body::new(areas)))
}
