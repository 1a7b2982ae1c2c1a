## Godot's half of each workload. Bevy's is in `bench/game`, under the same name.
extends Node

signal counted(number: int)

## The frames in which nodes are added, mirrored or moved, freed, and forgotten.
const CYCLE := 4

var size := int(OS.get_environment("SIZE"))
var born := Time.get_ticks_usec()
var frame := 0
## How many frames of each cycle are timed.
var timed_frames := CYCLE
var extra_warm_up := 0
## A workload that measures something other than frames ends by setting this.
var figure = null
var nodes: Array[Node] = []
var each_frame := func(): pass
## Added to what the Rust side has counted. Both sides must arrive at the same total.
var proof := func(): return 0

@onready var app := get_node_or_null("/root/BevyAppSingleton")


## Adds `size` nodes, in groups of 100.
func populate(make: Callable) -> Node:
	var top := Node.new()
	nodes.clear()
	for i in size:
		if i % 100 == 0:
			top.add_child(Node.new())
		nodes.append(make.call())
		top.get_child(-1).add_child(nodes[-1])
	add_child(top)
	return top


## Adds `size` sprites with two children each, under a level that is not at the origin.
func populate_scenes() -> void:
	var level := Node2D.new()
	level.position = Vector2(100, 50)
	for i in size:
		nodes.append(Sprite2D.new())
		nodes[-1].add_child(Node2D.new())
		nodes[-1].add_child(Marker2D.new())
		level.add_child(nodes[-1])
	add_child(level)


func cycle(build: Callable, moves := false) -> void:
	var top := []
	var shelf := Node.new()
	add_child(shelf)
	each_frame = func():
		match frame % CYCLE:
			0: top.append(build.call())
			1 when moves: top[0].reparent(shelf)
			2: top.pop_back().free()


## Calls `change` on a different hundredth of the nodes each frame.
func change_few(change: Callable) -> void:
	each_frame = func():
		for i in range(frame % 100, size, 100):
			change.call(nodes[i])


func sum_of(property: StringName) -> Callable:
	return func(): return int(nodes.reduce(func(sum, node): return sum + node.get(property), 0))


func idle() -> void:
	populate(func(): return Sprite2D.new())


## From before the app is built until the level is mirrored, less the time that it took to make.
func startup() -> void:
	var began := Time.get_ticks_usec()
	idle()
	var making := Time.get_ticks_usec() - began
	each_frame = func():
		if frame == 1:
			figure = Time.get_ticks_usec() - born - making


## Never with fewer than 100,000 nodes, because memory comes in large pieces.
func memory() -> void:
	size = maxi(size, 100_000)
	var before := [0]
	each_frame = func():
		if frame == 3:
			before[0] = Proof.resident_bytes()
			idle()
		elif frame == 10:
			figure = (Proof.resident_bytes() - before[0]) / size


## The proof is the deaths, and how far the oldest agent has come.
func game_loop() -> void:
	var level: Node = Node.new() if app else load("res://game_loop.gd").new()
	add_child(level)
	if app:
		Proof.spawn_under(level)
	else:
		level.populate(size, 8 if OS.get_environment("WORKLOAD").ends_with("avoiding") else 0)
	# Agents start to die in frame 50, at a steady rate.
	extra_warm_up = 30
	proof = func():
		var oldest: Node2D = level.get_children().reduce(func(a, b): return b if b.position.x > a.position.x else a)
		return (0 if app else level.deaths) + 1_000_000 * roundi(oldest.position.x / 20)


## Each agent also steers clear of eight obstacles.
func game_loop_avoiding() -> void:
	game_loop()


func cycle_sprites() -> void:
	cycle(populate.bind(func(): return Sprite2D.new()))


func cycle_generated() -> void:
	cycle(populate.bind(func(): return Mover.new()))


func cycle_carriers() -> void:
	cycle(populate.bind(func():
		var sprite := Sprite2D.new()
		sprite.add_child(Plate.new())
		return sprite))


func cycle_moved_groups() -> void:
	cycle(populate.bind(func(): return Node.new()), true)


## All under one parent.
func cycle_moved_siblings() -> void:
	cycle(func():
		var top := Node.new()
		for i in size:
			top.add_child(Node.new())
		add_child(top)
		return top, true)


## A chain half as deep as `size`, or as deep as Godot's own recursion allows.
func cycle_moved_chain() -> void:
	cycle(func():
		var top := Node.new()
		for i in mini(size >> 1, 5000):
			var parent := Node.new()
			parent.add_child(top)
			top = parent
		add_child(top)
		return top, true)


## Scenes of three nodes, timed until they are mirrored. Without an app, this script spawns them.
func cycle_spawn() -> void:
	var scene: PackedScene = load("res://enemy.tscn")
	timed_frames = 3
	each_frame = func():
		match frame % CYCLE:
			0:
				var level := Node.new()
				add_child(level)
				if app:
					Proof.spawn_under(level)
				else:
					for i in size:
						level.add_child(scene.instantiate())
			3: get_child(0).free()


func sync_idle() -> void:
	populate(func(): return Mover.new())


func sync_script_few() -> void:
	sync_idle()
	change_few(func(node: Mover): node.speed += 1.0)


func sync_bevy_all() -> void:
	sync_idle()
	proof = sum_of(&"speed")


func sync_hand_written() -> void:
	populate(func(): return HandMover.new())
	change_few(func(node: HandMover): node.speed += 1.0)


func sync_strings() -> void:
	populate(func(): return Sign.new())
	change_few(func(node: Sign): node.text = "changed in frame %d" % frame)


func sync_converters() -> void:
	populate(func(): return Dial.new())
	change_few(func(node: Dial): node.turns += 1.0)


## A script changes a hundredth of the nodes, and so does Bevy.
func sync_many_classes() -> void:
	populate(func(): return ClassDB.instantiate("Kind%d" % (nodes.size() % 8)))
	change_few(func(node: Node): node.speed += 1.0)
	proof = sum_of(&"level")


func sync_to_godot() -> void:
	populate(func(): return Gauge.new())
	proof = sum_of(&"reading")


## Bevy changes a hundredth of the sources of bound properties.
func bind_few() -> void:
	populate(func(): return Sprite2D.new())
	proof = sum_of(&"z_index")


## Ten times `size` events.
func send_rust() -> void:
	each_frame = func(): Proof.send_from_rust(size * 10)


## The same, with one bind of the app.
func send_rust_bound() -> void:
	each_frame = func(): Proof.send_from_rust_bound(size * 10)


## Ten times `size` events, from four threads.
func send_threads() -> void:
	pass


func send_int() -> void:
	each_frame = func():
		for i in size:
			app.send_event(&"int", i)


## The peer has no such call, so it gets them one by one.
func send_batch() -> void:
	var numbers := PackedInt64Array(range(size))
	if app.has_method(&"send_events"):
		each_frame = func(): app.send_events(&"int", numbers)
	else:
		send_int()


func send_dictionary() -> void:
	each_frame = func():
		for i in size:
			app.send_event(&"dictionary", {"amount": i})


## The peer has no such call, so its payload is the node.
func send_aimed() -> void:
	populate(func(): return Node.new())
	if app.has_method(&"send_event_to"):
		each_frame = func():
			for node in nodes:
				app.send_event_to(node, &"poke", null)
	else:
		each_frame = func():
			for node in nodes:
				app.send_event(&"poke", node)


func signal_to_bevy() -> void:
	each_frame = func():
		for i in size:
			counted.emit(i)


## The peer has no such feature, so its observer emits this script's signal.
func signal_to_script() -> void:
	var total := [0]
	var source: Object = app.get(&"events") if app.get(&"events") else self
	source.connect(&"counted", func(number: int): total[0] += number)
	proof = func(): return total[0]


func move_2d() -> void:
	populate(func(): return Sprite2D.new())
	proof = func(): return int(nodes[-1].position.x)


func move_3d() -> void:
	populate(func(): return Node3D.new())
	proof = func(): return int(nodes[-1].position.x)


func move_2d_two_way() -> void:
	move_2d()


## We sync both ways, and the peer one way.
func move_2d_defaults() -> void:
	move_2d()


func move_2d_scenes() -> void:
	populate_scenes()
	proof = func(): return int(nodes[-1].get_child(1).global_position.x)


func read_2d_scenes() -> void:
	populate_scenes()
	change_few(func(node: Node2D): node.position.x += 1.0)


func read_2d() -> void:
	populate(func(): return Sprite2D.new())
	change_few(func(node: Node2D): node.position.x += 1.0)


func try_get() -> void:
	idle()


## The peer has no such call, so it gets `try_get`.
func with_node() -> void:
	idle()


func plugins_idle() -> void:
	populate(func(): return Node.new())


## A tap in each frame, and `size` questions about it. Without an app, this script asks them.
func plugins_input() -> void:
	var total := [0]
	var names: Array[StringName] = [&"ui_accept", &"ui_cancel"]
	var ask := func():
		if not app:
			for i in size:
				if Input.is_action_just_pressed(names[i & 1]):
					total[0] += 1
	# The app asks in the last frame too.
	proof = func():
		ask.call()
		return total[0]
	each_frame = func():
		ask.call()
		for is_pressed in [true, false]:
			var event := InputEventKey.new()
			event.keycode = KEY_ENTER
			event.pressed = is_pressed
			Input.parse_input_event(event)


## A tenth of `size` areas, which a wall enters or leaves in each frame.
func plugins_collisions() -> void:
	_add_detectors(int(size * 0.1), func(): return Area2D.new())
	var wall := CharacterBody2D.new()
	var side := RectangleShape2D.new()
	side.size = Vector2(size * 12, 10)
	wall.add_child(_shape(side))
	add_child(wall)
	each_frame = func(): wall.position.y = frame % 2 * 100


## `size` areas that stand still on one floor.
func plugins_collisions_still() -> void:
	_add_floor(0.0)
	_add_detectors(size, func(): return Area2D.new())


## The same, and Bevy is told that the floor stays as it is.
func plugins_collisions_still_fixed() -> void:
	plugins_collisions_still()


## A tenth of `size` areas that fly along one floor.
func plugins_collisions_moving() -> void:
	_add_floor(0.0)
	_add_detectors(int(size * 0.1), func(): return Area2D.new())
	each_frame = func():
		for area: Area2D in nodes:
			area.position.x += 1.0


## A tenth of `size` rigid bodies that sleep on one floor.
func plugins_collisions_asleep() -> void:
	_add_floor(19.9)
	_add_detectors(int(size * 0.1), func():
		var body := RigidBody2D.new()
		body.contact_monitor = true
		body.max_contacts_reported = 4
		return body)
	extra_warm_up = 60


func plugins_collisions_asleep_fixed() -> void:
	plugins_collisions_asleep()


func _add_floor(y: float) -> void:
	var ground := StaticBody2D.new()
	var side := RectangleShape2D.new()
	side.size = Vector2(size * 200, 20)
	ground.position.y = y
	ground.add_child(_shape(side))
	add_child(ground)


## Without an app, this script hears of their collisions.
func _add_detectors(count: int, make: Callable) -> void:
	var total := [0]
	var hear := func(_body: Node): total[0] += 1
	var disc := CircleShape2D.new()
	for i in count:
		var detector: CollisionObject2D = make.call()
		detector.position.x = i * 50
		detector.add_child(_shape(disc))
		add_child(detector)
		nodes.append(detector)
		if not app:
			detector.connect(&"body_entered", hear)
			detector.connect(&"body_exited", hear)
	proof = func(): return total[0]


func _shape(shape: Shape2D) -> CollisionShape2D:
	var node := CollisionShape2D.new()
	node.shape = shape
	return node


func plugins_inspector_page() -> void:
	pass


func plugins_inspector_search() -> void:
	pass
