## Plays two rounds with key events, when there is no display or the game is run with `-- --bot`.
extends Node

## Where it runs, in a circle that passes the four shrines.
const ROUTE: Array[Vector2] = [Vector2(600, 400), Vector2(-600, 400), Vector2(-600, -400), Vector2(600, -400)]

var _is_alive := false


func _ready() -> void:
	if DisplayServer.get_name() != "headless" and "--bot" not in OS.get_cmdline_user_args():
		return
	BevyAppSingleton.events.died.connect(func(summary: String):
		_is_alive = false
		print(summary))
	for round_number in [1, 2, 3]:
		await _press_button()
		print("Round %d begins with %d nodes and %d objects" % [
			round_number, get_tree().get_node_count(), Performance.get_monitor(Performance.OBJECT_COUNT)])
		if round_number < 3:
			await _play()
	get_tree().quit()


## Presses the button that has the focus, and waits until the game runs.
func _press_button() -> void:
	await _frames(45)
	print("Pressing ", get_viewport().gui_get_focus_owner().text)
	_tap(KEY_ENTER)
	while get_tree().paused:
		await _frames(1)


func _play() -> void:
	_is_alive = true
	var hero: Node2D = get_tree().current_scene.get_node("Hero")
	var goal := 0
	var frame := 0
	while _is_alive:
		var way := ROUTE[goal % ROUTE.size()] - hero.position
		if way.length() < 30:
			goal += 1
		_hold(KEY_A, way.x < -10)
		_hold(KEY_D, way.x > 10)
		_hold(KEY_W, way.y < -10)
		_hold(KEY_S, way.y > 10)
		frame += 1
		if frame % 100 == 0:
			_tap(KEY_SPACE)
		if frame == 250:
			_tap(KEY_ESCAPE)
			await _press_button()
		await _frames(1)
	for key in [KEY_A, KEY_D, KEY_W, KEY_S]:
		_hold(key, false)


func _frames(count: int) -> void:
	for i in count:
		await get_tree().process_frame


func _hold(key: Key, is_held: bool) -> void:
	if Input.is_physical_key_pressed(key) != is_held:
		_send(key, is_held)


func _tap(key: Key) -> void:
	_send(key, true)
	_send(key, false)


func _send(key: Key, is_pressed: bool) -> void:
	var event := InputEventKey.new()
	event.keycode = key
	event.physical_keycode = key
	event.pressed = is_pressed
	Input.parse_input_event(event)
