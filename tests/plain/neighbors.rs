//! `Neighbors`, against looking at every entity.

use bevy::{ecs::system::RunSystemOnce, prelude::*};
use godot_bevy::prelude::*;
use proptest::{prelude::*, test_runner::RngSeed};

/// Mostly close together or on one spot, with some far away and some that are nowhere.
fn point() -> impl Strategy<Value = Vec3> {
    let axis = || prop_oneof![20 => -30.0..30.0_f32, 8 => Just(2.0), 1 => -1e6..1e6_f32];
    prop_oneof![
        20 => (axis(), axis()).prop_map(|(x, y)| Vec3::new(x, y, 0.0)),
        10 => Just(Vec3::X),
        5 => (axis(), axis(), axis()).prop_map(Vec3::from),
        1 => Just(Vec3::NAN),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    #[test]
    fn answers_are_those_of_a_full_search(
        all in prop::collection::vec((point(), 1..4_u32), 0..600),
        questions in prop::collection::vec((point(), 0.0..40.0_f32, 1..4_u32), 30),
    ) {
        let mut app = App::new();
        let world = app.add_plugins(GodotDefaultPlugins).world_mut();
        let spawn = |(place, layers)| {
            (world.spawn((Transform::from_translation(place), NeighborLayers(layers))).id(), place, layers)
        };
        let all = Vec::from_iter(all.into_iter().map(spawn));
        let check = move |neighbors: Neighbors| {
            for &(point, radius, layers) in &questions {
                let on_layers = all.iter().filter(|it| it.2 & layers != 0);
                let distances = on_layers.map(|it| (it.0, Vec3A::from(it.1).distance(point.into())));
                let distances = Vec::from_iter(distances.filter(|it| it.1.is_finite()));

                let mut found = Vec::from_iter(neighbors.within(point, radius, layers).map(|it| it.entity));
                let mut expected = Vec::from_iter(distances.iter().filter(|it| it.1 <= radius).map(|it| it.0));
                found.sort();
                expected.sort();
                assert_eq!(found, expected);

                let is_odd = |entity: Entity| entity.index_u32() % 2 == 1;
                let found = neighbors.nearest_where(point, layers, |it| is_odd(it.entity));
                let expected = distances.iter().filter(|it| is_odd(it.0)).map(|it| it.1).reduce(f32::min);
                assert_eq!(found.map(|it| it.distance), expected);
            }
        };
        world.run_system_once(check).unwrap();
    }
}

#[test]
fn without_the_plugin_the_error_names_it() {
    let error = World::new().run_system_once(|_: Neighbors| {}).unwrap_err();
    assert!(error.to_string().contains("GodotCrowdPlugin"), "{error}");
}
