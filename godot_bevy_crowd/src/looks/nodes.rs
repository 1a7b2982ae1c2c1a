//! Shows the same looks on an entity that has nodes, so that it does not change as it switches.

use std::mem::take;

use bevy_app::App;
use bevy_ecs::{prelude::*, system::SystemState};
use godot::{
    classes::{AnimatedSprite2D, Sprite2D},
    prelude::*,
};
use godot_bevy_core::{IncludeDisabled, MirrorAppExt, Mirrored, NodeRow, NodeTable};

use super::{Reel, SpriteAnimation, SpriteFrame, Tint, Visible};
use crate::crowds::Crowds;

/// What was authored, for when a component is removed.
struct Authored {
    visible: Variant,
    modulate: Variant,
    sheets: Vec<(Gd<Sprite2D>, i32)>,
    reels: Vec<(Gd<AnimatedSprite2D>, Reel)>,
    /// What the nodes were last given. Scripts may change what has no component.
    shown: Looks,
}

impl NodeRow for Authored {
    type Class = Node;
}

#[derive(Default, Clone, Copy, PartialEq)]
struct Looks {
    visible: Option<Visible>,
    tint: Option<Tint>,
    frame: Option<SpriteFrame>,
    animation: Option<SpriteAnimation>,
}

type HasNews = Or<(
    Changed<Visible>,
    Changed<Tint>,
    Changed<SpriteFrame>,
    Changed<SpriteAnimation>,
    Added<Mirrored>,
)>;
type HasLooks = Or<(
    With<Visible>,
    With<Tint>,
    With<SpriteFrame>,
    With<SpriteAnimation>,
)>;

pub(crate) fn install(app: &mut App) {
    app.add_node_table(|_: &Gd<Node>, _| None::<Authored>);
}

pub(crate) fn show_on_nodes(
    world: &mut World,
    news: &mut SystemState<Query<Entity, (With<Mirrored>, HasLooks, HasNews, IncludeDisabled)>>,
    animated: &mut QueryState<Entity, (With<Mirrored>, With<SpriteAnimation>, IncludeDisabled)>,
) {
    let mut due = take(&mut world.non_send_mut::<Crowds>().restored);
    due.retain(|&it| world.get::<Mirrored>(it).is_some());
    due.extend(news.get(world).iter().flatten());
    for &entity in &due {
        NodeTable::open(world, entity, Authored::new);
    }
    let animated = Vec::from_iter(animated.iter(world));
    if due.is_empty() && animated.is_empty() {
        return;
    }
    NodeTable::<Authored>::scope(&mut world.into(), |table, world| {
        for entity in due {
            let looks = Looks {
                visible: world.get(entity).copied(),
                tint: world.get(entity).copied(),
                frame: world.get(entity).copied(),
                animation: world.get(entity).copied(),
            };
            if let Some((row, node)) = table.get_mut(entity) {
                row.show(node, looks);
            }
        }
        // The sprites play by themselves, later in this frame. The component only keeps step.
        for entity in animated {
            if let Some((row, node)) = table.get_mut(entity)
                && node.is_inside_tree()
                && node.can_process()
                && let Some(mut animation) = world.get_mut::<SpriteAnimation>(entity)
            {
                let animation = animation.bypass_change_detection();
                animation.advance(
                    row.reels.iter().map(|it| &it.1),
                    node.get_process_delta_time(),
                );
                row.shown.animation = Some(*animation);
            }
        }
    });
}

/// What the first sprite at or under `root` that is playing plays.
pub(crate) fn animation_of(root: &Gd<Node>) -> Option<SpriteAnimation> {
    let reels = Authored::new(root).reels;
    reels.iter().find_map(|(sprite, reel)| reel.resume(sprite))
}

impl Authored {
    fn new(root: &Gd<Node>) -> Self {
        let (mut sheets, mut reels, mut unvisited) = (Vec::new(), Vec::new(), vec![root.clone()]);
        while let Some(node) = unvisited.pop() {
            unvisited.extend(
                Vec::from_iter(node.get_children().iter_shared())
                    .into_iter()
                    .rev(),
            );
            match_class! { node,
                sprite @ Sprite2D => sheets.push((sprite.clone(), sprite.get_frame())),
                sprite @ AnimatedSprite2D => reels.extend(Reel::new(&sprite).map(|it| (sprite, it.0))),
                _ => {}
            }
        }
        Self {
            visible: root.get("visible"),
            modulate: root.get("modulate"),
            sheets,
            reels,
            shown: Looks::default(),
        }
    }

    fn show(&mut self, root: &mut Node, looks: Looks) {
        let shown = std::mem::replace(&mut self.shown, looks);
        if looks.tint != shown.tint {
            let tint = (looks.tint).map(|Tint(it)| Color::from_rgba(it.x, it.y, it.z, it.w));
            root.set(
                "modulate",
                &tint.map_or(self.modulate.clone(), |it| it.to_variant()),
            );
        }
        if looks.visible != shown.visible {
            let visible = looks.visible.map(|it| it.0.to_variant());
            root.set("visible", visible.as_ref().unwrap_or(&self.visible));
        }
        let held = looks
            .frame
            .map(|it| it.0.min(i32::MAX.cast_unsigned()).cast_signed());
        for (sprite, authored) in self
            .sheets
            .iter_mut()
            .filter(|_| looks.frame != shown.frame)
        {
            if sprite.is_instance_valid() {
                let last = sprite.get_hframes() * sprite.get_vframes() - 1;
                sprite.set_frame(held.unwrap_or(*authored).min(last));
            }
        }
        if (looks.frame, looks.animation) == (shown.frame, shown.animation) {
            return;
        }
        let animation = looks.animation.unwrap_or_default();
        // A script may have started an animation that the component knows nothing of.
        let is_idle = held.is_none() && animation.name().is_none() && shown == Looks::default();
        for (sprite, reel) in self.reels.iter_mut().filter(|it| it.0.is_instance_valid()) {
            // A sprite that starts to play now gets its first turn only in the next frame.
            let mut animation = animation;
            if !sprite.is_playing() && sprite.is_inside_tree() && sprite.can_process() {
                animation.seconds += sprite.get_process_delta_time() * f64::from(animation.speed);
            }
            let position = reel.position(&animation);
            if is_idle && (!position.is_playing || sprite.get_animation() != position.name.0) {
                continue;
            }
            (sprite
                .play_ex()
                .name(position.name.0)
                .custom_speed(animation.speed))
            .done();
            let frame = held.unwrap_or(position.frame as i32);
            sprite.set_frame_and_progress(frame, position.progress);
            if held.is_some() || !position.is_playing {
                sprite.pause();
            }
        }
    }
}
