//! Turns a scene into a [`Kind`]: all that its copies share.

mod areas;
mod checks;
mod meshes;
mod sprites;
mod textures;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use bevy_ecs::prelude::*;
use bevy_math::{Vec2, Vec4};
use bevy_platform::collections::HashMap;
use bevy_transform::prelude::*;
use godot::{classes::node::PhysicsInterpolationMode, prelude::*};
use godot_bevy_core::{EXCLUDE_META, GodotResourceHandle, Template, Treatment};
use godot_bevy_scene::{SceneError, forms::Library};
use godot_bevy_transform::SpatialNode;

use crate::{
    BakedScene, SpriteAnimation,
    draw::{Gallery, PictureKey, Style},
    looks::Reel,
    touch::Body,
};
pub(crate) use checks::Obstacle;

pub(crate) struct Kind {
    scene: Gd<PackedScene>,
    pub template: Template,
    pub is_3d: bool,
    /// The root's, which the entity's components replace.
    pub transform: Transform,
    pub is_visible: bool,
    pub modulate: Vec4,
    pub animation: Option<SpriteAnimation>,
    /// `None` if the parent decides.
    pub is_interpolated: Option<bool>,
    /// In the order in which they are drawn.
    pub parts: Vec<Part>,
    pub styles: Vec<Rc<Style>>,
    /// How far any picture extends from its sprite's origin.
    pub reach: Vec2,
    pub body: Option<Body>,
    /// Whether the game was told that a copy cannot detect.
    pub has_warned: Cell<bool>,
    /// What the last copy has kept of its request.
    pub spent: RefCell<Option<BakedScene>>,
    _pictures: Vec<PictureKey>,
}

/// A sprite or a mesh.
pub(crate) struct Part {
    pub poses: Vec<Pose>,
    /// The authored one of `poses`.
    pub first_pose: usize,
    pub reel: Option<Reel>,
    /// Without the root's `modulate`.
    pub color: Vec4,
    /// The point by which a y-sorted parent sorts it.
    pub anchor: Vec2,
}

/// How a part looks in one frame of its sheet or animation.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pose {
    /// Its matrix within the root, by rows. See [`PictureKey`] for the third column in 2D.
    pub rows: [Vec4; 3],
    /// Its origin within the root, in a viewport that snaps transforms to pixels.
    pub snapped: Vec2,
    /// `None` for a frame that shows nothing. In 3D, the next style is its mirror image.
    pub style: Option<u16>,
}

/// What baking a scene's visible nodes gives.
#[derive(Default)]
struct Figure {
    parts: Vec<Part>,
    styles: Vec<Rc<Style>>,
    pictures: Vec<PictureKey>,
    reach: Vec2,
}

/// The baked scenes, and the failures.
#[derive(Default)]
pub(crate) struct Kinds(HashMap<InstanceId, Result<Rc<Kind>, SceneError>>);

impl Kinds {
    /// That of the entity's [`BakedScene`].
    pub fn of(world: &mut World, entity: Entity) -> Result<Rc<Kind>, SceneError> {
        let request = world
            .get::<BakedScene>(entity)
            .expect("the caller has looked");
        let library = world.non_send::<Library>();
        let id = library.id_of(request.source())?;
        if let Some(known) = world.non_send::<Self>().0.get(&id) {
            return known.clone();
        }
        let scene = library.get(request.source())?;
        Self::drop_unused(world);
        let kind = Kind::bake(world, scene).map(Rc::new);
        world.non_send_mut::<Self>().0.insert(id, kind.clone());
        kind
    }

    /// Forgets the scenes that have no copies, and that nothing else keeps loaded.
    pub fn drop_unused(world: &mut World) {
        let is_unused = |id: &InstanceId, kind: &mut Result<Rc<Kind>, _>| match kind {
            Ok(kind) if Rc::strong_count(kind) == 1 => {
                kind.spent.take();
                kind.scene.get_reference_count() == 1
            }
            Ok(_) => false,
            Err(_) => !id.lookup_validity(),
        };
        (world.non_send_mut::<Self>().0).retain(|id, kind| !is_unused(id, kind));
    }
}

impl Kind {
    pub fn scene_id(&self) -> InstanceId {
        self.scene.instance_id_unchecked()
    }

    /// One that asks for this scene.
    pub fn request(&self) -> BakedScene {
        let last = self.spent.borrow().as_ref().map(|it| it.source().clone());
        last.unwrap_or_else(|| GodotResourceHandle::new(self.scene.clone()).into())
            .into()
    }

    fn bake(world: &mut World, scene: Gd<PackedScene>) -> Result<Self, SceneError> {
        let root = scene.instantiate().ok_or(SceneError::Damaged)?;
        let template = Template::new(world, root.clone());
        let treatment = Treatment::of(world, &root);
        if root.has_meta(EXCLUDE_META)
            || matches!(treatment, Treatment::Claimed | Treatment::Ignored)
        {
            return Err(SceneError::NotMirrored);
        }
        let is_3d = root.is_class("Node3D");
        let refuse = |Refusal(node, obstacle)| SceneError::CannotBake {
            node: match node == root {
                true => format!("its root, a {},", node.get_class()),
                false => format!("the {} `{}`", node.get_class(), root.get_path_to(&node)),
            },
            reason: obstacle.to_string(),
        };
        checks::check_scene(world, &root).map_err(refuse)?;
        let body = areas::bake(&root, is_3d).map_err(refuse)?;
        let figure = match is_3d {
            true => Ok(meshes::bake(root.clone().cast())),
            false => sprites::bake(root.clone().cast(), &mut world.non_send_mut::<Gallery>()),
        };
        let figure = figure.map_err(refuse)?;
        let mut spatial = SpatialNode::new(root.clone()).expect("its class was checked");
        let has_reel = figure.parts.iter().any(|it| it.reel.is_some());
        Ok(Self {
            scene,
            template,
            is_3d,
            transform: spatial.edit(|_| {}),
            is_visible: root.get("visible").booleanize(),
            modulate: root
                .get("modulate")
                .try_to()
                .map_or(Vec4::ONE, color_to_vec),
            animation: has_reel.then(SpriteAnimation::default),
            is_interpolated: match root.get_physics_interpolation_mode() {
                PhysicsInterpolationMode::INHERIT => None,
                mode => Some(mode == PhysicsInterpolationMode::ON),
            },
            parts: figure.parts,
            styles: figure.styles,
            reach: figure.reach,
            body,
            has_warned: Cell::new(false),
            spent: RefCell::default(),
            _pictures: figure.pictures,
        })
    }
}

/// The node that keeps a scene from being baked.
struct Refusal(Gd<Node>, Obstacle);

impl Refusal {
    fn of<T: Inherits<Node>>(node: &Gd<T>) -> impl Fn(Obstacle) -> Self {
        |obstacle| Self(node.clone().upcast(), obstacle)
    }
}

pub(crate) fn color_to_vec(color: Color) -> Vec4 {
    Vec4::new(color.r, color.g, color.b, color.a)
}

fn children_of<T: Inherits<Node>>(node: &Node) -> Vec<Gd<T>> {
    let children = node.get_children_ex().include_internal(true).done();
    (children.iter_shared().filter_map(|it| it.try_cast().ok())).collect()
}

/// The values of the shader's `instance uniform`s that were set on `node`.
fn instance_parameters(node: &Node) -> Vec<(StringName, Variant)> {
    let properties = node.get_property_list();
    let parameters = properties.iter_shared().filter_map(|property| {
        let path = property.at("name").to_string();
        let name = path.strip_prefix("instance_shader_parameters/")?;
        Some((name.into(), node.get(&path)))
    });
    parameters.filter(|it| !it.1.is_nil()).collect()
}
