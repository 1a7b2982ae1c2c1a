## Runs the demo, and inspects and edits it.
@tool
extends "driver.gd"


func drive() -> void:
	EditorInterface.play_main_scene()
	await _game_has("speed 230.0")
	var tab: Control = tabs()[0]
	await reveal(tab)

	await click_item(tab, "Tuning")
	var speed: EditorProperty = await until("the fields are shown", field.bind(tab, "hero_speed"))
	await type_into(speed, "412.5")
	await seconds(1.0)
	await until("refreshes leave the typing alone", func(): return get_viewport().gui_get_focus_owner().text == "412.5")
	await press(KEY_ENTER)
	await _game_has("speed 412.5")

	await type_into(field(tab, "seed"), "9007199254740993")
	await seconds(1.0)
	await _game_has("seed 1,")
	await press(KEY_ENTER)
	await _game_has("seed 9007199254740993")

	await type_into(field(tab, "most_enemies"), "-5")
	await press(KEY_ENTER)
	await until("the refusal is shown", func(): return "-5 is out of range for `u32`" in part(tab, "Status").text)

	await type_into(part(tab, "Search"), "swarmhero")
	await until("the search has narrowed the tree", func(): return not item(tab, "Tuning"))
	await click_item(tab, "Hero")
	var place: EditorProperty = await until("the transform is shown", field.bind(tab, "translation"))
	part(tab, "Details").ensure_control_visible(place)
	await seconds(0.3)
	await type_into(place, "75")
	await press(KEY_ENTER)
	await _game_has("hero at (75.0, 0.0)")
	await type_into(part(tab, "Search"), "")
	(await until("the tree is back", item.bind(tab, "Arena"))).collapsed = false
	await until("the arena is open", item.bind(tab, "Shrine1"))
	part(tab, "Details").scroll_vertical = 0
	await seconds(0.5)
	screenshot("inspector")

	EditorInterface.stop_playing_scene()
	await until("the tab knows that the game has stopped", func(): return "Run the game" in part(tab, "Status").text)
	EditorInterface.play_main_scene()
	await _game_has("speed 230.0")
	await reveal(tab)
	await until("the old selection has gone", func(): return not field(tab, "translation"))
	await click_item(tab, "Tuning")
	await until("the new game's fields are shown", field.bind(tab, "hero_speed"))
	await _inspect_a_second_instance_with_a_crowd()
	finish()


func _inspect_a_second_instance_with_a_crowd() -> void:
	var second := OS.create_process(OS.get_executable_path(), [
		"--headless", "--path", ProjectSettings.globalize_path("res://"),
		"--remote-debug", "tcp://127.0.0.1:%d" % port, "--", "--crowd"])
	await until("it has a tab of its own", func(): return tabs().size() == 2)
	var tab: Control = tabs()[1]
	await reveal(tab)
	(await until("its nodes are listed", item.bind(tab, "Probe"))).collapsed = false
	await click_item(tab, "▼ 99800 more")
	await until("the next page is shown", item.bind(tab, "▲ 200 before"))
	await until("the first instance has no crowd", func(): return item(tabs()[0], "Probe").get_child_count() == 0)
	OS.kill(second)


func _game_has(text: String) -> void:
	await until("the game has " + text, func():
		return FileAccess.file_exists("res://seen.txt") and text in FileAccess.get_file_as_string("res://seen.txt"))
