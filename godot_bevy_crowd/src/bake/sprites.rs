//! Bakes the sprites of a 2D scene, in the order in which Godot would draw them.

use std::rc::Rc;

use bevy_math::{Vec2, Vec4};
use godot::{
    classes::{
        AnimatedSprite2D, Material, Sprite2D, Texture2D,
        canvas_item::{TextureFilter, TextureRepeat},
    },
    prelude::*,
};
use godot_bevy_core::IntoBevy;

use super::{
    Figure, Obstacle, Part, Pose, Refusal, children_of, color_to_vec, instance_parameters,
    textures::Cutout,
};
use crate::{
    draw::{Gallery, SpriteStyle, Style},
    looks::Reel,
};

/// A node, with what it has from itself and its ancestors in the scene.
#[derive(Clone)]
struct Item {
    node: Gd<Node2D>,
    place: Transform2D,
    /// The same with each origin on a whole pixel.
    snapped: Transform2D,
    anchor: Vector2,
    modulate: Color,
    z_index: i32,
    is_z_relative: bool,
    visibility_layer: u32,
    filter: TextureFilter,
    repeat: TextureRepeat,
    material: Option<Gd<Material>>,
}

pub(super) fn bake(root: Gd<Node2D>, gallery: &mut Gallery) -> Result<Figure, Refusal> {
    let outside = Item {
        node: root.clone(),
        place: Transform2D::IDENTITY,
        snapped: Transform2D::IDENTITY,
        anchor: Vector2::ZERO,
        modulate: Color::WHITE,
        z_index: 0,
        is_z_relative: true,
        visibility_layer: 1,
        filter: TextureFilter::PARENT_NODE,
        repeat: TextureRepeat::PARENT_NODE,
        material: None,
    };
    let (mut items, mut figure) = (Vec::new(), Figure::default());
    list_subtree(outside.with_looks_of(root), true, &mut items);
    for item in items {
        let part = item.bake(&mut figure, gallery);
        figure.parts.extend(part.map_err(Refusal::of(&item.node))?);
    }
    Ok(figure)
}

/// `joins_parent` tells whether a y-sorted parent of the scene would sort the item's children.
fn list_subtree(item: Item, joins_parent: bool, items: &mut Vec<Item>) {
    if !item.node.is_y_sort_enabled() {
        let (behind, in_front): (Vec<_>, _) =
            (item.children()).partition(|it| it.node.is_draw_behind_parent_enabled());
        (behind.into_iter()).for_each(|it| list_subtree(it, false, items));
        items.push(item);
        return (in_front.into_iter()).for_each(|it| list_subtree(it, false, items));
    }
    let to_scope = item.place.affine_inverse();
    let (mut sorted, mut unvisited) = (Vec::new(), vec![item]);
    while let Some(mut item) = unvisited.pop() {
        if joins_parent {
            item.anchor = item.place.origin;
        }
        if item.node.is_y_sort_enabled() {
            unvisited.extend(item.children().rev());
        }
        sorted.push(item);
    }
    let y = |item: &Item| (to_scope * item.place.origin).y;
    sorted.sort_by(|a, b| y(a).total_cmp(&y(b)));
    for item in sorted {
        match item.node.is_y_sort_enabled() {
            true => items.push(item),
            false => list_subtree(item, false, items),
        }
    }
}

impl Item {
    fn children(&self) -> impl DoubleEndedIterator<Item = Self> {
        let shown = children_of::<Node2D>(&self.node).into_iter();
        shown.filter(|it| it.is_visible()).map(|node| {
            let local = node.get_transform();
            let origin = snap(local.origin);
            Self {
                place: self.place * local,
                snapped: self.snapped * Transform2D { origin, ..local },
                modulate: self.modulate * node.get_modulate(),
                ..self.with_looks_of(node)
            }
        })
    }

    fn with_looks_of(&self, node: Gd<Node2D>) -> Self {
        let (filter, repeat) = (node.get_texture_filter(), node.get_texture_repeat());
        let (is_z_relative, layer) = (node.is_z_relative(), node.get_visibility_layer());
        Self {
            z_index: node.get_z_index() + if is_z_relative { self.z_index } else { 0 },
            is_z_relative: self.is_z_relative && is_z_relative,
            // A viewport must show the layers of every ancestor, and nearly all show the first.
            visibility_layer: if layer == 1 {
                self.visibility_layer
            } else {
                layer
            },
            filter: if filter == TextureFilter::PARENT_NODE {
                self.filter
            } else {
                filter
            },
            repeat: if repeat == TextureRepeat::PARENT_NODE {
                self.repeat
            } else {
                repeat
            },
            material: match node.get_use_parent_material() {
                true => self.material.clone(),
                false => node.get_material(),
            },
            node,
            ..self.clone()
        }
    }

    fn bake(&self, figure: &mut Figure, gallery: &mut Gallery) -> Result<Option<Part>, Obstacle> {
        let (cutouts, first_pose, reel) = match_class! { self.node.clone(),
            sprite @ Sprite2D => (self.sheet_frames(&sprite), sprite.get_frame() as usize, None),
            sprite @ AnimatedSprite2D => match Reel::new(&sprite) {
                Some((reel, textures)) => {
                    let whole = |texture: Gd<Texture2D>| {
                        self.cutout(Rect2::new(Vector2::ZERO, texture.get_size()), texture, false)
                    };
                    (textures.into_iter().map(|it| it.map(whole)).collect(), 0, Some(reel))
                }
                None => return Ok(None),
            },
            _ => return Ok(None),
        };
        let poses = cutouts.into_iter().map(|cutout| match cutout {
            Some(cutout) => self.pose(cutout, figure, gallery),
            None => Ok(Pose::default()),
        });
        let part = Part {
            poses: poses.collect::<Result<_, _>>()?,
            first_pose,
            reel,
            color: color_to_vec(self.modulate * self.node.get_self_modulate()),
            anchor: self.anchor.into_bevy(),
        };
        Ok(Some(part).filter(|it| it.poses.iter().any(|it| it.style.is_some())))
    }

    fn sheet_frames(&self, sprite: &Sprite2D) -> Vec<Option<Cutout>> {
        let Some(texture) = sprite.get_texture() else {
            return Vec::new();
        };
        let sheet = match sprite.is_region_enabled() {
            true => sprite.get_region_rect(),
            false => Rect2::new(Vector2::ZERO, texture.get_size()),
        };
        let clips = sprite.is_region_enabled() && sprite.is_region_filter_clip_enabled();
        let counts = Vector2i::new(sprite.get_hframes(), sprite.get_vframes());
        let size = sheet.size / counts.to_vector2();
        let frames = (0..counts.x * counts.y).map(|frame| {
            let cell = Vector2i::new(frame % counts.x, frame / counts.x).to_vector2();
            let source = Rect2::new(sheet.position + cell * size, size);
            Some(self.cutout(source, texture.clone(), clips))
        });
        frames.collect()
    }

    /// Both classes of sprite have these properties.
    fn cutout(&self, source: Rect2, texture: Gd<Texture2D>, clips_filter: bool) -> Cutout {
        let is_on = |property| real::from(self.node.get(property).booleanize());
        let corner =
            self.node.get("offset").to::<Vector2>() - source.size * is_on("centered") / 2.0;
        let signs = Vector2::ONE - Vector2::new(is_on("flip_h"), is_on("flip_v")) * 2.0;
        Cutout {
            texture,
            source,
            target: Rect2::new(corner, source.size * signs),
            clips_filter,
        }
    }

    fn pose(
        &self,
        cutout: Cutout,
        figure: &mut Figure,
        gallery: &mut Gallery,
    ) -> Result<Pose, Obstacle> {
        let snapping = snap(cutout.target.position) - cutout.target.position;
        let Some(cutout) = cutout.resolve()? else {
            return Ok(Pose::default());
        };
        let material = gallery.adapt(self.material.clone())?;
        let repeats = ![TextureRepeat::PARENT_NODE, TextureRepeat::DISABLED].contains(&self.repeat);
        // A shader may go by the texture's size, or look beside the region.
        let packed = (!material.has_own_shader() && (!repeats || cutout.clips_filter))
            .then(|| gallery.pack(&cutout.texture, cutout.source, cutout.clips_filter))
            .flatten();
        // An export for a server has placeholders, which nobody sees.
        if packed.is_none()
            && cutout.clips_filter
            && !cutout.texture.is_class("PlaceholderTexture2D")
        {
            return Err(Obstacle::FilterClip);
        }
        let corners = cutout.corners();
        let picture =
            gallery.add_picture(corners, packed.as_ref().map_or(cutout.source, |it| it.1));
        let page = packed.map(|it| it.0);
        let style = Rc::new(Style::Sprite(SpriteStyle {
            texture: page.as_ref().map_or(cutout.texture, |it| it.texture()),
            page,
            material,
            parameters: instance_parameters(&self.node),
            z_index: self.z_index.clamp(-4096, 4096),
            is_z_relative: self.is_z_relative,
            light_mask: self.node.get_light_mask(),
            visibility_layer: self.visibility_layer,
            filter: self.filter,
            repeat: self.repeat,
        }));
        let known = figure.styles.iter().position(|it| *it == style);
        let number = known.unwrap_or(figure.styles.len());
        figure.styles.extend(known.is_none().then_some(style));
        figure.reach = figure.reach.max(
            corners
                .position
                .abs()
                .coord_max(corners.end().abs())
                .into_bevy(),
        );

        let Transform2D { a, b, origin } = self.place;
        let ([a, b, origin], code) = ([a, b, origin].map(IntoBevy::into_bevy), picture.code());
        let code: Vec2 = a * code.x + b * code.y;
        figure.pictures.push(picture);
        Ok(Pose {
            rows: [
                Vec4::new(a.x, b.x, code.x, origin.x),
                Vec4::new(a.y, b.y, code.y, origin.y),
                Vec4::ZERO,
            ],
            snapped: (self.snapped * snapping).into_bevy(),
            style: Some(number as u16),
        })
    }
}

fn snap(point: Vector2) -> Vector2 {
    (point + Vector2::splat(0.5)).floor()
}
