//! Random edits of the tree and the world, against a model of the mirror.

mod events;
mod tree;

use bevy::ecs::entity_disabling::Disabled;
use godot::classes::ScrollContainer;
use godot_bevy::{IncludeDisabled, NodeRow, NodeTable};
use proptest::{collection::vec, prelude::*};

use crate::{
    carriers::{Armor, plate},
    support::*,
};
use events::{Sent, Turnover};
use tree::{Kind, Model, Row};

/// A number picks a node, modulo how many are alive. As a parent, one more picks the test's root.
#[derive(Debug, Clone, Copy)]
enum Op {
    Create(Kind, usize),
    Move(usize, usize),
    Detach(usize),
    Rename(usize),
    Free(usize),
    QueueFree(usize),
    Despawn(usize),
    Protect(usize),
    RemoveHandle(usize),
    SpawnWithHandle(usize, bool),
    MoveHandle(usize, usize),
    Retain(usize),
    /// With Bevy's component, or with one of the game's.
    ToggleDisabled(usize, bool),
    TogglePause,
    ToggleMirror,
    ToggleDrain,
    /// An event, which may be aimed at a node's entity.
    Send(Option<usize>),
    Frame(u32),
}

#[derive(Component, Default)]
struct Asleep;

/// Which sets are gated.
#[derive(Resource, Default, Clone, Copy)]
struct Gates {
    mirror: bool,
    drain: bool,
}

#[derive(Event)]
struct Look;

#[derive(EntityEvent)]
struct Poke(Entity);

struct Probe;

impl NodeRow for Probe {
    type Class = Node;
}

fn op() -> impl Strategy<Value = Op> {
    let pick = || 0..12_usize;
    let kind = prop_oneof![5 => Just(Kind::Plain), 1 => Just(Kind::Excluded), 3 => Just(Kind::Carrier), 1 => Just(Kind::Scroller)];
    prop_oneof![
        5 => (0..=3_u32).prop_map(Op::Frame),
        8 => (kind, pick()).prop_map(|(kind, parent)| Op::Create(kind, parent)),
        5 => (pick(), pick()).prop_map(|(node, parent)| Op::Move(node, parent)),
        2 => pick().prop_map(Op::Detach),
        2 => pick().prop_map(Op::Rename),
        1 => pick().prop_map(Op::Free),
        1 => pick().prop_map(Op::QueueFree),
        1 => pick().prop_map(Op::Despawn),
        1 => pick().prop_map(Op::Protect),
        1 => pick().prop_map(Op::RemoveHandle),
        2 => (pick(), any::<bool>()).prop_map(|(node, armored)| Op::SpawnWithHandle(node, armored)),
        1 => (pick(), pick()).prop_map(|(from, to)| Op::MoveHandle(from, to)),
        1 => pick().prop_map(Op::Retain),
        2 => (pick(), any::<bool>()).prop_map(|(node, is_bevys)| Op::ToggleDisabled(node, is_bevys)),
        2 => prop_oneof![Just(Op::TogglePause), Just(Op::ToggleMirror), Just(Op::ToggleDrain)],
        6 => proptest::option::of(pick()).prop_map(Op::Send),
    ]
}

#[godot_test(timeout = 3600)]
async fn the_mirror_matches_a_model_of_the_tree(test: TestContext) {
    check_model(vec(op(), 0..70), async |ops| {
        let mut run = Run::start(&test).await;
        let mut verdict = Ok(());
        for &op in ops {
            if verdict.is_ok() {
                verdict = run.apply(op).await;
            }
        }
        test.tree().set_pause(false);
        test.world(|world| world.insert_resource(Gates::default()));
        for _ in 0..2 {
            if verdict.is_ok() {
                verdict = run.frame(1).await;
            }
        }
        for (number, node) in run.nodes.into_iter().enumerate() {
            if node.is_instance_valid() && !run.model.is_internal(number) {
                node.free();
            }
        }
        test.take_logs(&["WARNING", "was not attached"]);
        test.take_logs(&["WARNING", "was discarded"]);
        test.take_logs(&["WARNING", "its carrier was used up"]);
        verdict
    })
    .await;
}

/// The real nodes, by the model's numbers.
struct Run<'a> {
    test: &'a TestContext,
    model: Model,
    nodes: Vec<Gd<Node>>,
    /// The world as `PreUpdate` saw it, before the frame freed its queued nodes.
    seen: Trace<(Vec<Row>, usize)>,
    /// The events that have not arrived, and what the observers of the others saw.
    sent: Vec<Sent>,
    views: Trace<Vec<Entity>>,
    /// Whether the next delivery may be late, or come before its batch.
    was_gated: bool,
}

impl<'a> Run<'a> {
    async fn start(test: &'a TestContext) -> Self {
        let (seen, views) = (Trace::new(), Trace::new());
        BevyApp::restart(&test.app()).unwrap();
        test.start_core(|app| {
            type Visible<'w, 's> = Query<'w, 's, Entity, (Allow<Disabled>, Allow<Asleep>)>;
            let (looks, pokes) = (views.clone(), views.clone());
            app.register_disabling_component::<Asleep>();
            app.init_resource::<Gates>()
                .configure_sets(
                    First,
                    SceneTreeSet::Apply.run_if(|it: Res<Gates>| !it.mirror),
                )
                .configure_sets(
                    First,
                    EventBridgeSet::Drain.run_if(|it: Res<Gates>| !it.drain),
                )
                .add_node_table(|_: &Gd<Node>, _| Some(Probe))
                .add_observer(move |_: On<Look>, all: Visible| looks.push(all.iter().collect()))
                .add_observer(move |_: On<Poke>, all: Visible| pokes.push(all.iter().collect()))
                .add_systems(PreUpdate, seen.watch(observe));
        });
        let root = test.add(node("n0"));
        test.frame().await;
        seen.take();
        let (above, entity) = (
            test.entity(&test.root()).unwrap(),
            test.entity(&root).unwrap(),
        );
        Self {
            test,
            model: Model::new(root.instance_id(), entity, above),
            nodes: vec![root],
            seen,
            sent: Vec::new(),
            views,
            was_gated: false,
        }
    }

    async fn apply(&mut self, op: Op) -> Result<(), String> {
        let Self {
            test, model, nodes, ..
        } = self;
        let alive = model.alive();
        let among = |nodes: &[usize], pick: usize| {
            (nodes.len() > 1).then(|| nodes[1 + pick % (nodes.len() - 1)])
        };
        // A game may use an internal child's entity, but must leave its node where it is.
        let own: Vec<_> = alive
            .iter()
            .copied()
            .filter(|&it| !model.is_internal(it))
            .collect();
        let (parent, chosen) = (
            |pick: usize| own[pick % own.len()],
            |pick| among(&own, pick),
        );
        let entity_of = |pick| among(&alive, pick).and_then(|it| Some((it, model.entity(it)?)));
        let handle = |node: usize| GodotNodeHandle::new(&nodes[node]);
        match op {
            Op::Frame(steps) => return self.frame(steps).await,
            Op::Create(kind, pick) => {
                let name = format!("n{}", nodes.len());
                let new = match kind {
                    Kind::Plain => node(&name),
                    Kind::Excluded => excluded(node(&name)),
                    Kind::Carrier => named(plate(nodes.len() as i32), &name).upcast(),
                    Kind::Scroller | Kind::Internal => {
                        named(ScrollContainer::new_alloc(), &name).upcast()
                    }
                };
                model.create(new.instance_id(), kind, name, parent(pick));
                let mut number = nodes.len();
                nodes.push(under(&nodes[parent(pick)], new));
                while let Some(owner) = nodes.get(number) {
                    for part in owner
                        .get_children_ex()
                        .include_internal(true)
                        .done()
                        .iter_shared()
                    {
                        model.create(
                            part.instance_id(),
                            Kind::Internal,
                            part.get_name().to_string(),
                            number,
                        );
                        nodes.push(part);
                    }
                    number += 1;
                }
            }
            Op::Retain(pick) => entity_of(pick).into_iter().for_each(|(it, _)| {
                test.edit(&nodes[it], |entity| {
                    entity.retain::<(GodotNodeHandle, Armor, ProtectedNodeEntity, Asleep)>();
                });
            }),
            Op::ToggleDisabled(pick, is_bevys) => {
                entity_of(pick).into_iter().for_each(|(it, _)| {
                    test.edit(
                        &nodes[it],
                        if is_bevys {
                            toggle::<Disabled>
                        } else {
                            toggle::<Asleep>
                        },
                    );
                });
            }
            Op::TogglePause => test.tree().set_pause(!test.tree().is_paused()),
            Op::ToggleMirror => test.world(|world| world.resource_mut::<Gates>().mirror ^= true),
            Op::ToggleDrain => test.world(|world| world.resource_mut::<Gates>().drain ^= true),
            Op::Send(pick) => {
                let target = pick.and_then(entity_of).map(|(_, entity)| entity);
                match target {
                    Some(target) => send_event(&test.app(), Poke(target)),
                    None => send_event(&test.app(), Look),
                };
                self.sent.push(Sent::new(model, target));
            }
            Op::Move(pick, to) => {
                if let Some(it) = chosen(pick).filter(|&it| !model.is_within(parent(to), it)) {
                    unparent(&nodes[it]);
                    under(&nodes[parent(to)], nodes[it].clone());
                    model.set_parent(it, Some(parent(to)));
                }
            }
            Op::Detach(pick) => chosen(pick).into_iter().for_each(|it| {
                unparent(&nodes[it]);
                model.set_parent(it, None);
            }),
            Op::Rename(pick) => chosen(pick)
                .into_iter()
                .for_each(|it| nodes[it].set_name(model.rename(it))),
            Op::Free(pick) => chosen(pick).into_iter().for_each(|it| {
                nodes[it].clone().free();
                model.free(it);
            }),
            Op::QueueFree(pick) => chosen(pick).into_iter().for_each(|it| {
                nodes[it].queue_free();
                model.queue_free(it);
            }),
            Op::Despawn(pick) => entity_of(pick).into_iter().for_each(|(it, entity)| {
                test.world(|world| world.despawn(entity));
                model.despawn(it);
            }),
            Op::Protect(pick) => entity_of(pick).into_iter().for_each(|(it, entity)| {
                test.insert(&nodes[it], ProtectedNodeEntity);
                model.protect(entity);
            }),
            Op::RemoveHandle(pick) => entity_of(pick).into_iter().for_each(|(it, _)| {
                test.edit(&nodes[it], |entity| {
                    entity.remove::<GodotNodeHandle>();
                });
                model.remove_handle(it);
            }),
            Op::SpawnWithHandle(pick, is_armored) => {
                if let Some(it) = chosen(pick).filter(|&it| !model.is_carrier(it)) {
                    let entity = test.world(|world| match is_armored {
                        true => world.spawn((handle(it), Armor(-1))).id(),
                        false => world.spawn(handle(it)).id(),
                    });
                    model.spawn(entity, is_armored.then_some(-1));
                    model.give_handle(entity, it, false);
                }
            }
            Op::MoveHandle(from, to) => {
                if let (Some((from, entity)), Some(to)) = (entity_of(from), chosen(to))
                    && from != to
                    && !model.is_carrier(to)
                {
                    test.insert(&nodes[from], handle(to));
                    let was_mirrored = model.remove_handle(from);
                    model.give_handle(entity, to, was_mirrored);
                }
            }
        }
        Ok(())
    }

    async fn frame(&mut self, steps: u32) -> Result<(), String> {
        // Godot cannot go without a step for ever.
        let steps = if self.model.count_frame().is_multiple_of(40) {
            1
        } else {
            steps
        };
        self.test.frame_with_steps(steps).await;
        let (mut found, indexed) = self.seen.take().remove(0);
        let gates = self.test.world(|world| *world.resource::<Gates>());
        let turnover = Turnover::new(&self.model);
        let mut expected = self.model.first(&found, gates.mirror);
        // Without a batch, names and parents stay as they were.
        for row in found
            .iter_mut()
            .chain(&mut expected)
            .filter(|_| gates.mirror)
        {
            (row.name, row.parent, row.children) = Default::default();
        }
        let handles = expected.iter().filter(|row| row.node.is_some()).count();
        ensure_eq("entities", found, expected)?;
        ensure_eq("index size", indexed, handles + 1)?;

        let sent = if gates.drain {
            Vec::new()
        } else {
            std::mem::take(&mut self.sent)
        };
        let views = self.views.take();
        ensure_eq("events", views.len(), sent.len())?;
        let is_gated = gates.mirror || gates.drain;
        if !std::mem::replace(&mut self.was_gated, is_gated) && !is_gated {
            for (sent, seen) in sent.iter().zip(views) {
                turnover.check(&self.model, sent, &seen)?;
            }
        }

        self.model.free_queued();
        let alive = (0..self.nodes.len()).filter(|&it| self.nodes[it].is_instance_valid());
        ensure_eq("live nodes", alive.collect(), self.model.alive())
    }
}

fn toggle<C: Component + Default>(entity: &mut EntityWorldMut) {
    if entity.take::<C>().is_none() {
        entity.insert(C::default());
    }
}

fn unparent(node: &Gd<Node>) {
    if node.get_parent().is_some() {
        detach(node);
    }
}

fn observe(world: &mut World) -> (Vec<Row>, usize) {
    let mut query = world.query_filtered::<EntityRef, (
        Without<bevy::ecs::resource::IsResource>,
        Without<Observer>,
        IncludeDisabled,
    )>();
    let rows: Vec<_> = (world.non_send_mut::<NodeTable<Probe>>().iter_mut())
        .map(|it| it.0)
        .collect();
    let index = world.resource::<NodeEntityIndex>();
    let row = |entity: EntityRef| {
        let node = entity.get::<GodotNodeHandle>().map(|it| it.instance_id());
        let mut children = Vec::from_iter(entity.get::<GodotChildren>().into_iter().flatten());
        children.sort();
        Row {
            entity: entity.id(),
            node,
            is_indexed: node.and_then(|id| index.get(id)) == Some(entity.id()),
            name: entity.get::<Name>().map(Name::to_string),
            parent: entity.get().map(GodotChildOf::parent),
            children,
            armor: entity.get::<Armor>().map(|it| it.0),
            is_mirrored: entity.contains::<Mirrored>(),
            has_row: rows.contains(&entity.id()),
        }
    };
    let mut rows: Vec<_> = query
        .iter(world)
        .map(row)
        .filter(|it| it.name.as_deref() != Some("Test"))
        .collect();
    rows.sort_by_key(|row| row.entity);
    (rows, index.len())
}
